import numpy as np
import tensorflow as tf
from case import INF, NAN, bools, case, const, f32, f64, fixed, floats, i32, i64, ints, op, strings

BIG = 2**60 + 1
NO_AXES = const([], tf.int32)

for kind in ["Sum", "Prod", "Max", "Min", "Mean", "EuclideanNorm"]:
    op(kind, floats(2, 3, 2), [-1, 0])
    op(kind, floats(2, 0, 2), [-1, 0])
    op(kind, floats(2, 3), 1, keep_dims=True).at_most(4)
    op(kind, floats(2, 3, low=0), NO_AXES)
    op(kind, floats(2, 3, 2, low=0), i32([-1, 1])).also(floats(2, low=0), i32([])).also(floats(2, 3), i32(0))
    op(kind, floats(2, 0), 1).only("fixed")
    op(kind, ints(3, 4), 1).only("sizes")
    op(kind, f64(floats(2, 3)), 0).only("fixed")
for kind in ["Sum", "Prod", "Max", "Min"]:
    op(kind, floats(2, 0), 1).only("sizes")
    op(kind, ints(2, 0), 1).only("fixed")
    op(kind, ints(2, 3, low=50, high=127, dtype=np.int8), 1).only("fixed")
op("Prod", i64([2**40 + 1, -3]), 0)
for kind in ["Sum", "Max", "Min", "Mean"]:
    op(kind, i64([[BIG, 3, 1], [-BIG, 2, 1]]), 1).only("sizes")
for kind in ["Max", "Min"]:
    op(kind, i64([[2**31 + 5, 5] * 4, [-(2**63), -1] * 4, [BIG + 1, BIG] * 4]), 1).also(ints(2, 0, dtype=np.int64))
op("Sum", floats(2, 0, 2), [-1, 0])
op("Sum", i32([2**31 - 1, 5, -10]), 0).only("fixed")
op("Mean", i32([2**31 - 1, 2**31 - 3]), 0).only("fixed")
op("Max", f32([[-INF, -INF], [1, INF]]), 1)
op("Min", f32([[INF, INF], [1, -INF]]), 1)
case("sum_of_all", tf.reduce_sum, floats(2, 3)).also(floats()).at_most(1)
for kind in ["All", "Any"]:
    truths = bools([[True, True], [True, False], [False, False]])
    op(kind, truths, -1).also(np.zeros([2, 0], bool))
    op(kind, truths, i32([0]), keep_dims=True).also(truths, i32([]))
    op(kind, truths, NO_AXES)

for kind in ["ArgMax", "ArgMin"]:
    op(kind, f32([[1, 3, 3, 1], [-INF, INF, INF, -INF]]), -1).at_most(3)
    op(kind, ints(3, 4, 2), i32(1), output_type=tf.int32).also(ints(3, 4, 2), i32(-1))
    op(kind, i64([[BIG, BIG + 1, BIG - 1], [5, 2**31, 1]]), 1).only("fixed")
    op(kind, bools([[False, True, True], [True, False, False]]), 1).only("fixed")

for kind in ["Cumsum", "Cumprod", "CumulativeLogsumexp"]:
    for exclusive in [False, True]:
        for reverse in [False, True]:
            op(kind, floats(2, 5), -1, exclusive=exclusive, reverse=reverse).also(floats(2, 1)).also(floats(2, 0))
    op(kind, floats(3, 2, 2), i32(0)).also(floats(3, 2, 2), i32(-2))
op("Cumsum", i64([BIG, 1, 2]), 0).at_most(1)
op("Cumprod", f32([2, 0, -3, INF]), 0, exclusive=True)
op("Cumprod", i64([BIG, -3, 2]), 0)
op("CumulativeLogsumexp", f32([-INF, -INF, -500, 0, 500]), 0)

SORTED = i32([0, 0, 2, 2, 2, 4])
for kind in ["SegmentSum", "SegmentProd", "SegmentMax", "SegmentMin", "SegmentMean"]:
    op(kind, floats(6, 2), SORTED).also(floats(0, 2), i32([]))
    op(kind, ints(6), i64(SORTED)).only("sizes")
    op(kind, f32([INF, 1, -INF, -INF, -INF, 2]), const(SORTED)).only("fixed")
for kind in ["UnsortedSegmentSum", "UnsortedSegmentProd", "UnsortedSegmentMax", "UnsortedSegmentMin"]:
    op(kind, floats(6, 2), i32([2, -1, 0, 2, -5, 2]), 4).also(floats(0, 2), i32([]))
    op(kind, i64([[BIG, 2], [3, -4]]), i64([[0, 2], [0, 2]]), i32(3))
op("Bincount", i32([[1, 1], [5, 0]]), i32(4), f32([])).also(i32([1, 1, 7]), i32(2), floats(3))
op("Bincount", i32([1, 1, 5, 0]), 3, i64([BIG, 1, 2, 3])).also(i32([]), i64([]))
op("DenseBincount", i32([[1, 1, 9], [0, 2, 1]]), i32(3), floats(2, 3)).also(i32([1, 1]), i32(2), f32([]))
op("DenseBincount", i32([[1, 1, 9], [0, 2, 1]]), 3, const([], tf.int32), binary_output=True)
op("DenseBincount", i64([1, 1, 3]), i64(5), const([], tf.int64))
op("HistogramFixedWidth", f32([-1, 0, 1.5, 2, 5, 15]), f32([0, 5]), i32(5))

op("TopKV2", f32([[1, 3, 3, -INF, INF], [2, 2, 2, 2, 2]]), 3).at_most(2)
op("TopKV2", i64([BIG, BIG + 1, 0]), i32(2), index_type=tf.int64).also(i64([1]), i32(0))
op("TopKV2", ints(2, 6), 1, sorted=False)
op("TopK", floats(2, 4), k=2).computed_by(lambda x: tf.math.top_k(x, 2))
op("NthElement", floats(2, 5), i32(1))
op("NthElement", ints(2, 5), 3, reverse=True)
SCORES = f32([[1, 2, 2, 2], [4, 3, 2, 1], [1, NAN, 0, 0], [1, 2, 3, 4], [1, 2, 3, 4], [9, -INF, 0, 0]])
op("InTopKV2", SCORES, i32([3, 2, 0, 4, -1, 0]), i32(2))
op("InTopK", SCORES, i64([0, 1, 1, 3, 0, 1]), k=2)
op("Bucketize", f32([[-INF, 0, 0.5], [1, INF, NAN]]), boundaries=[0, 1, 1, 5])
op("Bucketize", i64([-3, 2, 3, BIG]), boundaries=[-2.5, 2.5, 3])
op("Bucketize", f64([0.1, 0.2]), boundaries=[0.1])
op("Bucketize", floats(2), boundaries=[])
for kind in ["LowerBound", "UpperBound"]:
    op(kind, f32([[0, 1, 1, 1, 5]]), f32([[-1, 1, 5, 9]])).also(floats(1, 0), floats(1, 2))
    op(kind, np.sort(ints(2, 77)), ints(2, 30, low=-11, high=12), out_type=tf.int64)

op("Unique", i32([4, 1, 4, 9, 1])).also(i32([]))
op("Unique", strings(["b", "", "b"]), out_idx=tf.int64)
op("UniqueWithCounts", f32([2.5, -1, 2.5, 2.5]))
op("UniqueWithCounts", i64([BIG + 1, BIG, BIG + 1]), out_idx=tf.int64)
op("UniqueV2", i32([[2, 1, 2], [0, 3, 0]]), [-1])
op("UniqueV2", bools([True, False, True]), NO_AXES)
op("UniqueV2", ints(2, 2), fixed(i32([0]))).refused("axis")
op("UniqueWithCountsV2", f32([[2, 1], [0, 3], [2, 1]]), [0])
op("ListDiff", i32([5, 1, 5, 3, 2]), i32([3, 9, 1])).also(i32([1]), i32([])).also(i32([]), i32([1]))
op("ListDiff", strings(["a", "b"]), ["b"], out_idx=tf.int64)
