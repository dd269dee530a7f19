"""TensorFlow 1's eight-bit ops. Levels are compared as floats, since they cannot be outputs."""

import inspect

import tensorflow as tf
from case import case, f32, floats, ints

raw = tf.raw_ops
PLAIN = {tf.quint8: tf.uint8, tf.qint8: tf.int8, tf.qint32: tf.int32}


def quantised(x):
    return raw.QuantizeV2(
        input=x, min_range=tf.reduce_min(x), max_range=tf.reduce_max(x), T=tf.quint8, mode="MIN_FIRST"
    )


def levels(name, build, *inputs):
    def plain(*fed):
        result, least, most = build(*fed)
        return tf.cast(tf.bitcast(result, PLAIN[result.dtype]), tf.float32), least, most

    return case(name, plain, *inputs)


def numbers(*shape):
    """Off the grid of `floats`, where there would be ties."""
    return floats(*shape, low=-1.3, high=2.9) + floats(*shape) / 977


for mode in ["MIN_COMBINED", "MIN_FIRST", "SCALED"]:
    for kind in [tf.quint8, tf.qint8]:
        levels(
            f"{mode}_{kind.name}",
            lambda x, m=mode, t=kind: raw.QuantizeV2(input=x, min_range=-1.0, max_range=2.5, T=t, mode=m),
            numbers(20),
        )
levels(
    "narrow_range", lambda x, a: raw.QuantizeV2(input=x, min_range=a, max_range=a, T=tf.quint8), numbers(4) / 99, f32(0)
)
levels(
    "for_each_channel",
    lambda x: raw.QuantizeV2(
        input=x,
        min_range=[-127.0, -1],
        max_range=[9.0, 2],
        T=tf.qint8,
        mode="SCALED",
        round_mode="HALF_TO_EVEN",
        narrow_range=True,
        axis=0,
    ),
    f32([[0.5, 1.5, -2.5], [0.3, -1.7, 9]]),
).ranked()

FILTER = ints(3, 3, 2, 4, low=0, high=256)
IMAGE = numbers(1, 5, 6, 2)


def convolved(x):
    x, least, most = quantised(x)
    return raw.QuantizedConv2D(
        input=x,
        filter=tf.constant(FILTER, tf.quint8),
        min_input=least,
        max_input=most,
        min_filter=-0.4,
        max_filter=0.5,
        strides=[1, 2, 2, 1],
        padding="SAME",
    )


def requantised(x):
    wide = dict(zip(["input", "input_min", "input_max"], convolved(x), strict=True))
    least, most = raw.RequantizationRange(**wide)
    return raw.Requantize(**wide, requested_output_min=least, requested_output_max=most, out_type=tf.quint8)


def call(kind, *inputs, **attributes):
    function = getattr(raw, kind)
    return function(**dict(zip(inspect.signature(function).parameters, inputs, strict=False)), **attributes)


def of_two(kind, **attributes):
    def build(a, b):
        (a, *range_a), (b, *range_b) = quantised(a), quantised(b)
        return call(kind, a, b, *range_a, *range_b, **attributes)

    return build


levels("convolution", convolved, IMAGE).ranked()
levels("requantised", requantised, IMAGE).ranked()
levels("shrunk", lambda x: call("QuantizeDownAndShrinkRange", *convolved(x), out_type=tf.quint8), IMAGE).only("fixed")
levels("product", of_two("QuantizedMatMul", transpose_b=True), numbers(3, 5), numbers(2, 5)).ranked()
levels("elementwise_product", of_two("QuantizedMul"), numbers(3, 5), numbers(5)).only("fixed")
# Each operand is rounded in float32, at about 2^31, to a multiple of 256: under a level of the inputs.
levels("sum", of_two("QuantizedAdd"), numbers(3, 5), numbers(5)).only("fixed").within(1e-6, 600)
levels("bias", of_two("QuantizedBiasAdd", out_type=tf.qint32), numbers(3, 5), numbers(5)).only("fixed").within(1e-6, 1)
for kind in ["QuantizedRelu", "QuantizedRelu6"]:
    levels(kind, lambda x, k=kind: call(k, *quantised(x)), numbers(20) * 3).only("fixed")
for kind in ["QuantizedMaxPool", "QuantizedAvgPool"]:
    levels(
        kind, lambda x, k=kind: call(k, *quantised(x), ksize=[1, 3, 3, 1], strides=[1, 2, 1, 1], padding="SAME"), IMAGE
    )
levels("reshaped", lambda x: call("QuantizedReshape", quantised(x)[0], [-1, 2], *quantised(x)[1:]), numbers(6))
levels(
    "joined",
    lambda a, b: call("QuantizedConcat", 1, *map(list, zip(quantised(a), quantised(b), strict=True))),
    numbers(2, 3),
    numbers(2, 2) * 2,
).ranked()


def resized(**grid):
    return lambda x: call("QuantizedResizeBilinear", quantised(x)[0], [7, 4], *quantised(x)[1:], **grid)


def batch_norm(*tensors):
    parts = [part for x in tensors for part in quantised(x)]
    return call(
        "QuantizedBatchNormWithGlobalNormalization",
        *parts,
        out_type=tf.qint32,
        variance_epsilon=0.01,
        scale_after_normalization=True,
    )


levels("resized", resized(), IMAGE).ranked()
levels("resized_by_corners", resized(align_corners=True), IMAGE).only("fixed")
levels("resized_by_centres", resized(half_pixel_centers=True), IMAGE).only("fixed")
levels("instance_norm", lambda x: call("QuantizedInstanceNorm", *quantised(x)), IMAGE).only("fixed")
levels("batch_norm", batch_norm, IMAGE, numbers(2), numbers(2) + 2, numbers(2), numbers(2)).only("fixed")
