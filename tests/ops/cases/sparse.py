import tensorflow as tf
from case import INF, case, f32, fixed, floats, i32, i64, ints, op, strings

PLACES = i64([[0, 1], [0, 3], [2, 0], [3, 2]])
MIXED = i64([[3, 2], [0, 3], [2, 0], [0, 1]])
NONE = PLACES[:0]
SHAPE = fixed(i64([5, 4]))

op("SparseToDense", PLACES, SHAPE, floats(4), 9.0).also(NONE, SHAPE, floats(0))
op("SparseToDense", i32([3, 1]), [5], i32(7), fixed(i32(0)), validate_indices=False)
op("SparseToDense", i32(2), [4], strings("a"), "")
op("SparseReshape", PLACES, SHAPE, i64([2, -1, 5])).also(NONE, SHAPE, i64([1, 20, 1]))
op("SparseReshape", PLACES, [5, 4], [20])
op("SparseReshape", i64([[1, 2**31 + 1]]), fixed(i64([2, 2**31 + 6])), i64([2**31 + 6, -1])).only("fixed")
op("SparseReorder", MIXED, floats(4), SHAPE).also(NONE, floats(0), SHAPE)
op("SparseFillEmptyRows", PLACES, floats(4), SHAPE, 9.0).also(MIXED, floats(4), SHAPE).also(NONE, floats(0), SHAPE)
op("SparseFillEmptyRows", i64([[1], [0]]), strings(["a", "b"]), [2], "none")
for kind in ["SparseSegmentSum", "SparseSegmentMean", "SparseSegmentSqrtN"]:
    op(kind, floats(4, 2, 2), i32([3, 0, 0, 2]), i32([0, 0, 0, 3])).also(floats(4, 2, 2), i32([]), i32([]))
    op(kind + "WithNumSegments", f32([INF, 1, 2]), i64([0, 1, 2]), i32([1, 2, 2]), 5)
op("SparseBincount", PLACES, i32([1, 1, 7, 0]), SHAPE, 3, floats(4)).also(PLACES, i32([2, 2, 0, 1]), SHAPE, floats(0))
op("SparseBincount", i64([[0], [2], [3]]), i64([1, 1, 0]), [4], 3, floats(0), binary_output=True)
op("SparseTensorDenseAdd", i64([[0, 1], [2, 0], [0, 1]]), floats(3), [3, 2], floats(3, 2))
op("SparseTensorDenseMatMul", MIXED, floats(4), SHAPE, floats(4, 3)).also(NONE, floats(0), SHAPE, floats(4, 3))
op("SparseTensorDenseMatMul", PLACES, floats(4), SHAPE, floats(2, 5), adjoint_a=True, adjoint_b=True)
for operation in ["union", "intersection", "a-b", "b-a"]:
    op(
        "DenseToDenseSetOperation",
        ints(2, 3, 4, low=-2, high=3),
        ints(2, 3, 2, low=-2, high=3),
        set_operation=operation,
    )
op("DenseToDenseSetOperation", i64([[1, 2]]), i64([[3]]), set_operation="intersection")
op("DenseToDenseSetOperation", strings([["b", "a"], ["c", "c"]]), strings([["a"], ["B"]]), set_operation="union")

OUTER, INNER = i64([0, 2, 2, 5]), i64([0, 0, 3, 4, 4, 6])
op("RaggedGather", [INNER], floats(6, 2), i32([4, 0, 1, 1]), OUTPUT_RAGGED_RANK=1).also(INNER, floats(6, 2), i32([]))
op("RaggedGather", [OUTER, INNER], floats(6), i64([[2, 1], [0, 2]]), OUTPUT_RAGGED_RANK=3)
op("RaggedGather", [i32(OUTER), i32(INNER)], floats(6), i32(2), OUTPUT_RAGGED_RANK=1).ranked()
op("RaggedRange", i32([0, 5, 8, 3, 2]), i32([3, 3, 1, 3, 9]), i32([2, 1, -3, 1, -2]))
op("RaggedRange", 0.5, f32([3, 0, 2]), f32(0.75), Tsplits=tf.int32)
op("RaggedRange", i64(2**60), i64(2**60 + 3), i64(2))
op("RaggedTensorToSparse", [OUTER, INNER], floats(6)).also(i64([0]), i64([0]), floats(0))
op("RaggedTensorToSparse", [i32(INNER)], floats(6, 2, 2))


def to_tensor(shape, values, default, partitions, kinds=None):
    kinds = kinds or ["ROW_SPLITS"] * len(partitions)
    return op("RaggedTensorToTensor", shape, values, default, partitions, row_partition_types=kinds)


to_tensor(-1, floats(6), 9.0, [OUTER, INNER]).also(floats(0), i64([0, 0]), i64([0]))
to_tensor([2, -1, 2], floats(6), 9.0, [OUTER, INNER])
to_tensor(fixed(i64([7, 2, -1])), floats(6, 2), [8.0, 9.0], [INNER])
to_tensor(-1, strings(list("abcd")), "", [fixed(i64(5)), i64([1, 1, 1, 3])], ["FIRST_DIM_SIZE", "VALUE_ROWIDS"])


def map_rows(splits, values):
    rows = tf.map_fn(lambda row: row[::-1] * 2, tf.RaggedTensor.from_row_splits(values, splits))
    return rows.row_splits, rows.flat_values


case("map_over_ragged_rows", map_rows, INNER, floats(6, 2)).ranked()
case("map_over_rows_of_unknown_rank", map_rows, i32(INNER), ints(6, 3, 2)).only("rank")


def checked_and_padded(outer, inner, values):
    return tf.RaggedTensor.from_nested_row_splits(values, [outer, inner]).to_tensor(7, shape=[4, None, 2, None])


case("ragged_with_checks", checked_and_padded, i32(OUTER), i32(INNER), floats(6, 2))


ELEMENTS = i64([[0, 0, 1], [0, 2, 1], [1, 0, 0], [1, 2, 3]]), f32([1, -2, 3, -4]), fixed(i64([2, 3, 4]))
for name in ["SparseDenseCwiseMul", "SparseDenseCwiseDiv", "SparseDenseCwiseAdd"]:
    op(name, *ELEMENTS, floats(3, 1, low=1))
op("SparseDenseCwiseMul", *ELEMENTS, floats(2, 3, 4))
op("SparseReduceSum", *ELEMENTS, 1)
op("SparseReduceSum", *ELEMENTS, [0, -1], keep_dims=True)
op("SparseReduceSum", *ELEMENTS, i32([0, 1, 2]))
op("SparseReduceMax", *ELEMENTS, [1])
