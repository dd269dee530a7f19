import tensorflow as tf
from case import INF, NAN, case, f32, f64, floats, i32, i64, ints, op

WIDE = f32([-100, -20, -1, -1e-3, 0, 1e-3, 1, 5.5, 6, 7, 20, 100])

for kind in ["Elu", "Selu", "Sigmoid", "Softplus", "Softsign", "Relu", "Relu6", "LeakyRelu"]:
    op(kind, WIDE).also(f32([])).also(f32([NAN, 1])).at_most(1)
    op(kind, f64(WIDE)).only("fixed")
for kind in ["Relu", "Relu6"]:
    op(kind, f32([-INF, INF])).only("fixed")
    op(kind, ints(8)).only("fixed")
    op(kind, i64([-(2**60), 3, 2**31 + 5, 2**60 + 1])).only("fixed")
op("LeakyRelu", WIDE, alpha=1.5)
op("LeakyRelu", WIDE, alpha=-0.5).only("fixed")
case("relu_float16", lambda x: tf.cast(tf.nn.relu(tf.cast(x, tf.float16)), tf.float32), WIDE).only("fixed")

for kind in ["Softmax", "LogSoftmax"]:
    op(kind, floats(2, 3, 4)).also(floats(0, 2, 3)).at_most(1)
    op(kind, f32([1000, 999, -INF]))
    op(kind, f64(floats(2, 3))).only("fixed")

op("L2Loss", floats(2, 3)).also(floats(0, 3))
op("SoftmaxCrossEntropyWithLogits", floats(3, 4), floats(3, 4, low=0, high=1))
op("SoftmaxCrossEntropyWithLogits", floats(1, 4), floats(3, 4, low=0, high=1))
op("SoftmaxCrossEntropyWithLogits", floats(3, 1), floats(3, 4, low=0, high=1))
op("SparseSoftmaxCrossEntropyWithLogits", floats(3, 4), i32([3, 0, 1]))
op("SparseSoftmaxCrossEntropyWithLogits", f32([[500, -500, -INF]]), i64([1]))

op("MatMul", floats(2, 3), floats(3, 4)).also(floats(0, 3), floats(3, 2)).also(floats(2, 0), floats(0, 2)).at_most(1)
op("MatMul", floats(3, 2), floats(4, 3), transpose_a=True, transpose_b=True)
op("MatMul", floats(2, 2), [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]], transpose_b=True).at_most(1)
op("MatMul", ints(2, 3), ints(3, 2))
op("MatMul", i64([[2**30 + 1, 1]]), i64([[2**30 + 1], [2]])).only("fixed")
op("SparseMatMul", floats(2, 3), floats(3, 4), a_is_sparse=True)
op("BatchMatMul", floats(2, 3, 2), floats(2, 3, 4), adj_x=True)
op("BatchMatMulV2", floats(2, 1, 2, 3), floats(3, 4, 3), adj_y=True)
op("BatchMatMulV2", floats(2, 2, 3), floats(3, 4)).at_most(1)
op("BatchMatMulV3", floats(2, 2, 3), floats(2, 3, 4), Tout=tf.float32)
op("BatchMatMulV3", ints(2, 2, 3, low=90, high=127, dtype="int8"), ints(2, 3, 2, dtype="int8"), Tout=tf.int32)
