import numpy as np
import tensorflow as tf
from case import INF, NAN, bools, case, const, f32, f64, floats, i32, i64, ints, op, strings

BIG = 2**60 + 1
EDGES = f32([-INF, -2.5, -1, -0.5, -0.0, 0, 1e-6, 0.5, 1, 1.5, 2.5, 9, INF, NAN])
COLUMN = EDGES.reshape(-1, 1)
SIGNS = [7, -7, 6, -6, 0, 1, -1]


def in_type(dtype, function):
    return lambda *inputs: tf.cast(function(*(tf.cast(x, dtype) for x in inputs)), tf.float32)


for kind in (
    "Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Exp Expm1 Floor Inv IsFinite IsInf IsNan Log Log1p "
    "Neg Reciprocal Rint Round Rsqrt Sign Sin Sinh Sqrt Square Tan Tanh"
).split():
    op(kind, EDGES).only("fixed", "rank").also(f32([]))
    op(kind, f64([-0.75, 0.25, 3])).only("fixed")
for kind in ["Abs", "Neg", "Sign", "Square"]:
    op(kind, i64([BIG, -BIG, 2**31, 0])).only("fixed")
    op(kind, ints(4, dtype=np.int8)).only("fixed")
for kind in ["Erf", "Erfc"]:
    op(kind, EDGES[:-1])
    op(kind, f64([-0.75, 3])).only("fixed")
op("Expm1", f32([1e-12, -1e-7, 1e-4, 0.3, -30, 30])).within(1e-5)
op("Log1p", f32([1e-12, -1e-7, 1e-4, 0.3, -0.9999, 1e30])).within(1e-5)
op("Lgamma", f32([-INF, -20.3, -2, -0.5, 0, 1e-20, 0.5, 1, 2, 7.9, 8, 100, 1e30, INF, NAN]))
op("Digamma", f32([-20.3, -2, -0.5, 1e-5, 0.5, 1, 2, 8, 100, 1e30, INF, NAN]))

for kind in (
    "Add AddV2 Atan2 Div DivNoNan Equal FloorDiv FloorMod Greater GreaterEqual Less LessEqual Maximum Minimum Mod Mul "
    "MulNoNan NotEqual RealDiv SquaredDifference Sub TruncateDiv TruncateMod Xdivy Xlog1py Xlogy"
).split():
    op(kind, COLUMN, EDGES)
    op(kind, f64([[-7.5], [3]]), f64([2, 0.75])).only("fixed")
for kind in (
    "AddV2 Div Equal FloorDiv FloorMod Greater GreaterEqual Less LessEqual Maximum Minimum Mod Mul NotEqual "
    "SquaredDifference Sub TruncateDiv TruncateMod"
).split():
    op(kind, i32([[x] for x in [*SIGNS, -(2**31), 2**31 - 1]]), i32([3, -3, 2])).only("sizes")
    op(kind, i64([[BIG], [-BIG], [BIG + 1], [2**31 + 5]]), i64([7, -7, BIG, 2**31])).only("fixed")
for kind in ["AddV2", "FloorDiv", "FloorMod", "Greater", "Maximum", "Mul", "Sub"]:
    for dtype in [np.uint8, np.int8, np.int16, np.uint32, np.uint64]:
        op(kind, i64([-128, 127, 5, -1]).astype(dtype), i64([3, 100, -2, 7]).astype(dtype)).only("fixed")
op("FloorDiv", i32([*SIGNS, -(2**31)]), 3)
op("FloorDiv", i32(SIGNS), -3)
op("FloorMod", f32(SIGNS), 2.5)
op("DivNoNan", EDGES, 2.0).at_most(1)
case(
    "size_arithmetic",
    lambda x: [tf.shape(x)[0] // 2, (3 - tf.shape(x)[0]) // 2, -tf.shape(x)[0] % 3, tf.shape(x) // -2],
    floats(8),
).also(floats(0)).also(floats(5)).at_most(4)
case("float16_arithmetic", in_type(tf.float16, lambda x, y: tf.maximum(x * y + x, y) / 2), floats(5), floats(5)).within(
    2e-3, 2e-3
)
case("bfloat16_arithmetic", in_type(tf.bfloat16, lambda x, y: x * y - x), f32([1e30, 2]), f32([4, 3])).within(2e-2)

op("Add", strings(["a", ""]), strings([["é"], ["c"]]))
op("AddN", [floats(2, 3), floats(2, 3), floats(2, 3)]).at_most(1)
op("AddN", [i64([BIG]), i64([1]), i64([2])])
op("AddN", [floats(2)])
op("AccumulateNV2", [floats(2), floats(2)], shape=[2])
op("Pow", f32([[-2], [0], [0.5], [3]]), f32([-1, 0, 0.5, 2, 3]))
op("Pow", floats(4), 3.0).at_most(1)
op("Pow", i64([[3], [-3], [-1], [0], [1]]), i64([0, 1, 5, 39]))
op("Pow", i32([-1, -1, 2, 0]), i32([1001, 1000, 30, 64])).only("fixed")
op("Pow", i64([3, -3]), const(39, tf.int64)).only("fixed")
op("Pow", i32([3, -3]), 2).at_most(1)
op("Pow", i32([3, 0]), 0).only("fixed")
op("ClipByValue", EDGES, -1.0, 2.0).at_most(1)
op("ClipByValue", floats(5), 1.0, -1.0)
op("ClipByValue", floats(5), floats(5, high=0), floats(5, low=0))
op("ClipByValue", i64([BIG, -BIG, 2**31 + 5, 2]), i64(1), i64(BIG - 1))

for dtype in [np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64]:
    words = i64([[-1], [-100], [0], [77], [BIG]]).astype(dtype)
    counts = i64([-1, 0, 1, 7, 31, 63, 64]).astype(dtype)
    op("Invert", words).only("sizes")
    op("PopulationCount", words).only("sizes")
    for kind in ["LeftShift", "RightShift", "BitwiseAnd", "BitwiseOr", "BitwiseXor"]:
        op(kind, words, counts).only("rank")

op("ApproximateEqual", f32([1, 1, 1, NAN]), f32([1.25, 1.5, 2, NAN]), tolerance=0.5)
op("Equal", bools([True, False]), bools([[True], [False]]))
op("Equal", strings(["a", "", "é"]), strings([["é"], ["a"]]))
op("NotEqual", strings(["a", ""]), "")
op("Equal", floats(2), floats(3), incompatible_shape_error=False).only("fixed")
op("NotEqual", floats(2), floats(3), incompatible_shape_error=False).only("fixed")
op("LogicalAnd", bools([True, False]), bools([[True], [False]]))
op("LogicalOr", bools([True, False]), bools([[True], [False]]))
op("LogicalNot", bools([True, False]))
op("ToBool", f32(0)).also(f32(2)).also(f32([0])).also(f32([]))
op("ToBool", strings("")).also(strings("a"))
op("ToBool", bools([False])).also(bools([]))

op("Select", bools([True, False]), floats(2, 2), floats(2, 2)).also(bools(True), floats(3), floats(3))
op("Select", bools([True, False, True]), f32([1, NAN, 2]), f32([INF, 3, NAN])).at_most(1)
op("Select", bools([[True, False]]), bools([[False, False]]), bools([[True, True]]))
op("SelectV2", bools([True, False]), floats(2, 2), f32(-INF)).at_most(1)
op("SelectV2", bools([True, False]), strings(["a", "b"]), "c")
op("SelectV2", bools([True, False]), i64([BIG, 1]), i64([2, -BIG]))
op("SelectV2", bools([True, False]), ints(2, dtype=np.int16), ints(2, dtype=np.int16)).only("fixed")

op("Cast", f32([-1.9, -0.5, 0.5, 1.9]), DstT=tf.int32)
op("Cast", EDGES, DstT=tf.bool)
op("Cast", i64([BIG, -1, 300]), DstT=tf.uint8)
op("Cast", i64([BIG, 2**32, 0]), DstT=tf.bool)
op("Cast", bools([True, False]), DstT=tf.float64)
op("Cast", f64([1e300, 1 / 3]), DstT=tf.float32)
op("Cast", f32([1 / 3]), DstT=tf.float64, Truncate=True)
case("cast_chain", lambda x: tf.cast(tf.cast(x, tf.int32), tf.float32), floats(6))
case("cast_through_float16", in_type(tf.float16, tf.identity), f32([1 / 3, 1e6])).within(0)
