"""Ops that ONNX Runtime has no float64 kernel for keep that type's digits all the same."""

import numpy as np
import tensorflow as tf
from case import INF, NAN, case, const, f64, floats, i64, ints, op


def doubles(*shape, **bounds):
    return f64(floats(*shape, **bounds)) / 1.1


def exact(name, *arguments, **attributes):
    return op(name, *arguments, **attributes).within(1e-12, 1e-15)


WIDE = np.append(doubles(8, low=-9, high=9), [0, 1e-9, -1e-9, 40, INF, -INF, NAN])
for name in "Asinh Atan Cos Cosh Elu Erf LeakyRelu Selu Sinh Softplus Softsign Tan".split():
    exact(name, WIDE).only("fixed")
for name in ["Acos", "Asin", "Atanh"]:
    exact(name, np.append(doubles(8, low=-1, high=1), [-1, 0, 1, 1e-9, 2])).only("fixed")
exact("Acosh", f64([0, 1, 1 + 1e-9, 2.5, 1e200])).only("fixed")
exact("Asinh", f64([-1e200, 1e200]))
exact("Atan2", doubles(6), doubles(6))
case("log_of_erfc", lambda x: tf.math.log(tf.math.erfc(x)), f64([-3, 0.1, 2, 6.2, 6.4, 25])).within(1e-12)
case("swish", lambda x: x * tf.sigmoid(x), doubles(4)).within(1e-12)

IMAGE = doubles(2, 6, 5, 4)
exact("Conv2D", IMAGE, const(doubles(3, 2, 4, 3)), strides=[1, 2, 1, 1], padding="SAME").only("fixed")
exact("Conv2D", IMAGE, doubles(2, 2, 4, 3), strides=[1, 1, 2, 1], padding="VALID")
exact("Conv3D", doubles(1, 3, 3, 3, 2), const(doubles(2, 2, 2, 2, 1)), strides=[1] * 5, padding="SAME").only("fixed")
exact("DepthwiseConv2dNative", IMAGE, const(doubles(3, 3, 4, 2)), strides=[1, 2, 2, 1], padding="SAME")
FILTER = doubles(2, 2, 4, 3)
case("dilated", lambda x: tf.nn.atrous_conv2d(x, FILTER, 2, "SAME") + [1, 2, 3], IMAGE).within(1e-12, 1e-14).ranked()
for padding, size in [("SAME", 12), ("VALID", 14)]:
    exact(
        "Conv2DBackpropInput",
        [2, size, size - 2, 3],
        const(doubles(3, 3, 3, 4)),
        IMAGE,
        strides=[1, 2, 2, 1],
        padding=padding,
    )
exact(
    "DepthwiseConv2dNativeBackpropInput",
    [2, 7, 6, 2],
    const(doubles(2, 2, 2, 2)),
    IMAGE,
    strides=[1] * 4,
    padding="VALID",
)
exact("AvgPool", IMAGE, ksize=[1, 3, 2, 1], strides=[1, 2, 2, 1], padding="SAME")
exact("ResizeNearestNeighbor", IMAGE, [12, 10])
exact("DepthToSpace", IMAGE, block_size=2)
case("mean_of_images", lambda x: tf.reduce_mean(x, [2, 3], True), IMAGE).within(1e-12)
exact("MatrixDeterminant", np.concatenate([doubles(3, 4, 4), np.zeros((1, 4, 4))]))
exact("AvgPoolGrad", [2, 6, 5, 4], IMAGE, ksize=[1, 2, 2, 1], strides=[1] * 4, padding="SAME").only("fixed")
case("real_spectrum", lambda x: tf.abs(tf.signal.rfft(x)), doubles(2, 6)).within(1e-12).only("fixed")

# Nor does a float64 hold these integers.
WHOLE = i64(ints(1, 4, 4, 4, low=0, high=99)) * (2**31 + 1) + 2**60
op("MaxPool", WHOLE, ksize=[1, 3, 2, 1], strides=[1, 2, 1, 1], padding="SAME").ranked()
op("DepthToSpace", WHOLE, block_size=2).only("fixed")
op("SpaceToDepth", WHOLE, block_size=2).only("fixed")
op("ResizeNearestNeighbor", WHOLE, [8, 8]).only("fixed")
op("ExtractImagePatches", WHOLE, ksizes=[1, 2, 2, 1], strides=[1] * 4, rates=[1] * 4, padding="SAME").only("fixed")
op("Dilation2D", WHOLE, const(i64(np.zeros((2, 2, 4)))), strides=[1] * 4, rates=[1] * 4, padding="SAME").only("fixed")
op("TopKV2", np.array([2**63 + 1, 7, 2**63 + 2], np.uint64), 2).only("fixed")
op("Conv2D", ints(1, 3, 3, 2, high=30000), const(ints(2, 2, 2, 1, high=9000)), strides=[1] * 4, padding="SAME").only(
    "fixed"
)
