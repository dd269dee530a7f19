import numpy as np
import tensorflow as tf
from case import INF, NAN, bools, case, const, f32, f64, fixed, floats, i32, i64, ints, op, strings

WORDS = strings([["a", "b", "c"], ["d", "", "é"]])
TRUTHS = bools([[True, False, False], [False, True, True]])
BIG = 2**60 + 1

for kind in ["Shape", "Size", "Rank", "ZerosLike", "OnesLike"]:
    op(kind, floats(2, 3)).also(floats(0, 2)).also(floats())
op("Shape", WORDS, out_type=tf.int64)
op("ShapeN", [floats(2, 3), floats(4)])
op("ZerosLike", f32([NAN, INF]))
op("ZerosLike", WORDS)
op("ZerosLike", TRUTHS)
op("OnesLike", TRUTHS)

op("Reshape", floats(2, 3, 2), [-1, 4]).also(floats(0, 1, 4)).at_most(1)
op("Reshape", floats(2, 0), [0, 5])
op("Reshape", floats(1, 1), const([], tf.int32))
op("Reshape", floats(2, 3), i32([3, -1]))
op("Reshape", floats(2, 0), i32([0, 7]))
op("Reshape", WORDS, fixed(i64([6])))
op("Squeeze", floats(1, 3, 1)).also(floats(2, 1, 2)).at_most(1)
op("Squeeze", floats(2, 3))
op("Squeeze", floats(1, 3, 1, 1), axis=[0, -1])
op("Squeeze", floats(1, 3), axis=[0, -2]).ranked()
op("ExpandDims", floats(2, 3), -1).at_most(1)
op("ExpandDims", floats(2, 3), [1])
op("ExpandDims", floats(2, 3), i32(-2)).also(floats(2, 3), i32(2))
op("Transpose", floats(2, 3, 4), [2, 0, 1]).at_most(1)
op("Transpose", WORDS, [1, 0])
op("Transpose", floats(2, 3, 4), i32([2, 0, 1]))
op("Transpose", floats(2, 0, 4), i32([0, 2, 1]))
case("transpose_reverses", tf.transpose, floats(2, 3, 4))
op("BroadcastTo", floats(3, 1), [2, 3, 2]).at_most(1)
op("BroadcastTo", TRUTHS, i32([2, 2, 3])).also(TRUTHS, i32([0, 2, 3]))
op("BroadcastArgs", i32([2, 1, 0, 1]), i32([3, 1, 1])).also(i32([]), i32([4]))
op("Tile", floats(2, 3), [2, 1]).at_most(1)
op("Tile", TRUTHS, i32([1, 2])).also(TRUTHS, i32([0, 2]))
op("Tile", WORDS, [2, 2])
op("Tile", floats(), const([], tf.int32))
op("Fill", i32([2, 3]), 1.5).also(i32([0, 2])).also(i32([]))
op("Fill", [2, 2], i64(BIG))
op("Fill", i64([2]), "word")
op("Fill", i32([2]), True)
op("Empty", i32([2, 3]), dtype=tf.float32, init=True)
op("Range", i32(5), i32(-4), i32(-2)).also(i32(3), i32(3), i32(1))
op("Range", i64(BIG), i64(BIG + 3), i64(1))
op("Range", 0, i32(4), 1)
op("Range", f32(0), f32(100), f32(0.1)).also(f32(1), f32(-1), f32(-0.75)).within(1e-6)
op("Range", 0.5, f32(4), 1.0)
op("Range", 0.0, f32(4.5), 1.0).at_most(1)
op("LinSpace", f32(1), f32(-2), i32(5)).also(f32(1), f32(2), i32(1))
op("LinSpace", f64(0), f64(1), 4)
op("OneHot", i32([[0, -1], [3, 2]]), 3, 1.0, 0.0).at_most(3)
op("OneHot", i64([[0, -1], [3, 2]]), i32(3), f32(INF), f32(-1), axis=0)
op("OneHot", ints(2, 2, low=0, high=3, dtype=np.uint8), 300, 7, -7, axis=1).only("sizes")
op("OneHot", i32([[0, 1], [1, 2]]), 3, True, False, axis=1)
op("OneHot", i32(1), 2, "yes", "no", axis=0)

op("Concat", 1, [floats(2, 1), floats(2, 3)])
op("ConcatV2", [floats(2, 1), floats(2, 0), floats(2, 3)], -1).at_most(1)
op("ConcatV2", [WORDS, WORDS], 0)
op("ConcatV2", [floats(2, 2), const(np.zeros([0, 2], np.float32))], 0)
op("ConcatV2", [floats(2, 3, 2), floats(2, 1, 2)], i32(-2)).also(floats(1, 2, 0), floats(3, 2, 0), i32(0))
op("ParallelConcat", [floats(1, 3), floats(1, 3)], shape=[2, 3]).only("fixed")
op("Pack", [floats(2, 3), floats(2, 3)], axis=-2)
op("Pack", [i32(1), 2, i32(3)])
op("Pack", [WORDS], axis=2)
op("Unpack", floats(2, 3), num=3, axis=-1).at_most(3)
op("Unpack", strings(["a"]), num=1)
op("Split", -1, floats(2, 6), num_split=3).also(floats(0, 3)).at_most(1)
op("Split", 0, floats(2), num_split=1)
op("Split", i32(-1), floats(2, 4), num_split=2).also(i32(0), floats(2, 4))
op("SplitV", floats(2, 6), [1, -1, 0, 2], 1, num_split=4).at_most(1)
op("SplitV", floats(6, 2), i32([4, -1]), -2, num_split=2).also(floats(6, 2), i32([0, 6]))
op("SplitV", floats(2, 3), [1, 2], i32(1), num_split=2)

op("Pad", floats(2, 3), [[1, 0], [2, 3]]).at_most(1)
op("Pad", ints(2, 3), i32([[1, 0], [0, 2]])).also(ints(0, 3), i32([[1, 1], [0, 0]]))
op("Pad", TRUTHS, [[0, 0], [1, 1]])
op("PadV2", floats(2), [[1, 2]], -INF)
op("PadV2", i64([1]), [[1, 2]], i64(BIG))
op("PadV2", WORDS, [[1, 0], [0, 1]], "-")
for mode in ["REFLECT", "SYMMETRIC"]:
    op("MirrorPad", floats(3, 4), [[2, 0], [1, 3]], mode=mode).ranked()
    op("MirrorPad", ints(3, 4), [[1, 0], [1, 1]], mode=mode).at_most(1)
    op("MirrorPad", floats(3, 4), fixed(i32([[2, 1], [0, 3]])), mode=mode)
op("MirrorPad", floats(2), [[2, 2]], mode="SYMMETRIC")
op("MirrorPad", floats(2), i32([[2, 2]]), mode="SYMMETRIC").only("rank").refused("rank")

op("Reverse", floats(2, 3, 2), [True, False, True])
op("Reverse", floats(2, 3), bools([False, True])).also(floats(2, 3), bools([False, False]))
op("ReverseV2", floats(2, 3, 2), [-1, 0]).also(floats(0, 2, 2)).at_most(1)
op("ReverseV2", WORDS, const([], tf.int32))
op("ReverseV2", floats(2, 3), i32([-1])).also(floats(2, 3), i32([]))
op("ReverseSequence", floats(3, 4, 2), i32([0, 4, 2]), seq_dim=1)
op("ReverseSequence", ints(4, 2), i64([3, 1]), seq_dim=0, batch_dim=1)
op("ReverseSequence", floats(3, 2, 2), i32([3, 2]), seq_dim=0, batch_dim=2).ranked()
op("Roll", floats(2, 5), -7, -1).also(floats(2, 0)).at_most(1)
op("Roll", floats(3, 4), i32([1, 2, 3]), [0, 1, 1])
op("Roll", floats(3, 4), i64(2), i64(-2)).only("fixed")
op("Roll", floats(3), fixed(ints(300)), [0] * 300).refused("300 axes")

op("Slice", floats(4, 5), [1, 0], [2, -1]).at_most(1)
op("Slice", floats(4, 5), [4, 2], [0, -1])
op("Slice", floats(4, 5), i32([1, 2]), [2, -1])
op("Slice", WORDS, i64([1, 0]), i64([-1, 2])).also(WORDS, i64([0, 3]), i64([2, -1]))
case("slice_to_other_size", lambda x, y: tf.slice(x, [0, 1], [-1, tf.shape(y)[0]]), floats(2, 5), floats(3))

CUBE = np.arange(60, dtype=np.float32).reshape(3, 4, 5)
SUBSCRIPTS = {
    "ranges": np.s_[1:, :-1, 1:100:2],
    "backwards": np.s_[::-1, 2::-2, :1:-1],
    "from_before_the_front": np.s_[:, -9::-1],
    "to_before_the_front": np.s_[9:-9:-1],
    "to_the_highest_int32": np.s_[2 : 2**31 - 1 : -1],
    "nothing": np.s_[2:1],
    "indices": np.s_[-1, :, 2],
    "all_indices": np.s_[1, -2, 3],
    "ellipsis": np.s_[...],
    "round_an_ellipsis": np.s_[None, 1, ..., None, -2, 1:3, None],
    "index_then_new_axis": np.s_[..., 0, None],
    "new_axes": np.s_[:, None, None, 1:],
}
for name, subscript in SUBSCRIPTS.items():
    case(f"subscript_{name}", lambda x, subscript=subscript: x[subscript], CUBE)
case("subscript_of_empty", lambda x: [x[::-1], x[:, ::-1], x[1:, -1]], floats(0, 2))
case("subscript_at_run_time", lambda x, i, j: x[i, :j, ..., j:], CUBE, i32(-1), i32(2)).also(CUBE, i32(0), i32(-9))
case("stride_at_run_time", lambda x, i: [x[::i], x[-9::i], x[:, :2:i]], CUBE, i32(2)).also(CUBE, i32(-1)).ranked()
op("StridedSlice", CUBE, fixed(i64([2, 0])), i64([0, 3]), i64([-1, 2]), begin_mask=2)
op("StridedSlice", CUBE, [1, 2], [0, 0], [1, 1], begin_mask=3, end_mask=3, shrink_axis_mask=3, new_axis_mask=1)
op("StridedSlice", WORDS, [0, 1], [1, 3], [1, 1]).at_most(1)
op("StridedSlice", CUBE, i32([0]), i32([2]), i32([1])).only("sizes").refused("number of its indices")
op("TensorStridedSliceUpdate", CUBE, [2, 1], [0, 2], [-1, 1], floats(2, 5), shrink_axis_mask=2)
op("TensorStridedSliceUpdate", floats(4, 2), [1], [3], [1], floats())

NUMBERS = [0, -0.0, 1, -1.5, 1 / 3, 1 - 2**-24, 2**-126, 3e38, INF, -INF]
op("Bitcast", f32(NUMBERS), type=tf.int32)
op("Bitcast", f64([*NUMBERS, 1.7e308]), type=tf.uint8).only("sizes")
op("Bitcast", f32(NUMBERS).view(np.uint32), type=tf.float32).within(0)
op("Bitcast", f64([*NUMBERS, NAN]).view(np.int16).reshape(-1, 4), type=tf.float64).within(0)
op("Bitcast", i64([BIG, -BIG]), type=tf.int16)
op("Bitcast", i32([[-1, 2], [3, -4]]), type=tf.uint64)
op("Bitcast", i32([-1, 2]), type=tf.uint32).at_most(1)
op("Bitcast", const([[0, 0, 128, 63]], tf.uint8), type=tf.float32)
case("bitcast_float16", lambda x: tf.bitcast(tf.cast(x, tf.float16), tf.int16), f32([1, -0.1, 6e-7, 65504]))
