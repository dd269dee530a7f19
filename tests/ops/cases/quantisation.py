import numpy as np
import tensorflow as tf
from case import case, const, f32, fixed, floats, i32, ints, op


def numbers(*shape):
    """Off the grid of `floats`, where there would be ties."""
    return floats(*shape, low=-4, high=4) + f32(0.000123)


op("FakeQuantWithMinMaxArgs", numbers(3, 8), min=-1.0, max=3.1)
op("FakeQuantWithMinMaxArgs", numbers(3, 8), min=-3.0, max=0.0, narrow_range=True)
op("FakeQuantWithMinMaxArgs", f32([-9, -1.5, -0.5, 0.5, 1.5, 2.5, 9]), min=-2.0, max=5.0, num_bits=3)
op("FakeQuantWithMinMaxVars", numbers(3, 8), 0.5, 2.7)
op("FakeQuantWithMinMaxVars", numbers(3), 0.0, 0.0)
op("FakeQuantWithMinMaxVars", numbers(3, 8), fixed(f32(-1.3)), fixed(f32(2))).also(numbers(3, 8), f32(0), f32(0))
op("FakeQuantWithMinMaxVars", const(numbers(3, 8)), -2.0, 2.0, narrow_range=True)
op("FakeQuantWithMinMaxVarsPerChannel", numbers(8, 3), [-1.0, 0.0, -3.0], [2.2, 1.0, -0.5])
op("FakeQuantWithMinMaxVarsPerChannel", numbers(2, 4, 3), f32([-1, 0, -3]), f32([2.2, 0, 1]), num_bits=5)

op("QuantizeAndDequantizeV2", numbers(3, 8), -1.0, 3.0, range_given=True)
op("QuantizeAndDequantizeV2", numbers(3, 8), -3.0, 1.0, range_given=True, narrow_range=True)
op("QuantizeAndDequantizeV2", numbers(3, 8), 0.0, 3.0, range_given=True, signed_input=False)
op("QuantizeAndDequantizeV2", numbers(3, 8), 0.0, 0.0).also(f32(np.zeros((3, 8))))
op("QuantizeAndDequantizeV3", numbers(4, 2, 3), [-1.0, -3.0], [2.0, 1.0], 8, range_given=True, axis=1).ranked()
op("QuantizeAndDequantizeV2", numbers(2, 3, 4), [0.0, 0.0], [0.0, 0.0], axis=0, signed_input=False).ranked()
for mode in ["HALF_UP", "HALF_TO_EVEN"]:
    ties = f32([-9, -1.5, -0.5, 0.5, 1.5, 2.5, 9])
    op("QuantizeAndDequantizeV4", ties, -8.0, 7.0, range_given=True, num_bits=4, round_mode=mode)
op("QuantizeAndDequantizeV3", numbers(3, 8), fixed(f32(-1)), fixed(f32(2)), fixed(i32(5)))
op("QuantizeAndDequantizeV3", numbers(3, 8), -1.0, 2.0, 8)

for mode in ["MIN_COMBINED", "MIN_FIRST", "SCALED"]:
    for kind, low in [(tf.quint8, 0), (tf.qint8, -128), (tf.qint16, -30000)]:
        levels = const(ints(2, 4, low=low, high=low + 256), kind)
        op("Dequantize", levels, f32(-1.3), f32(2.9), mode=mode).only("fixed")
op("Dequantize", const(ints(2, 3), tf.qint8), f32([-4, -1]), f32([2, 3]), mode="SCALED", narrow_range=True, axis=0)


def quantised_layer(convolve, weights, quantise):
    def build(x):
        y = convolve(tf.quantization.fake_quant_with_min_max_args(x, -4, 4), quantise(tf.constant(weights)))
        return tf.quantization.fake_quant_with_min_max_args(tf.nn.relu6(y), 0, 5.9)

    return build


def per_channel(weights):
    return tf.quantization.fake_quant_with_min_max_vars_per_channel(
        weights, [-3.0, -1.0], [4.0, 2.0], narrow_range=True
    )


def convolution(x, weights):
    return tf.nn.conv2d(x, weights, 1, "VALID")


def depthwise(x, weights):
    return tf.nn.depthwise_conv2d(x, weights, [1, 1, 1, 1], "VALID")


case("convolution", quantised_layer(convolution, numbers(2, 2, 3, 2), per_channel), numbers(1, 4, 4, 3))
case("depthwise", quantised_layer(depthwise, numbers(2, 2, 3, 2), per_channel), numbers(1, 4, 4, 3))
case(
    "dense",
    quantised_layer(tf.matmul, numbers(3, 2), lambda w: tf.quantization.quantize_and_dequantize_v2(w, 0.0, 0.0)),
    numbers(4, 3),
)
WEIGHTS = numbers(3, 2)
# After a layer, the pair alone.
case(
    "after_a_layer", lambda x: tf.quantization.fake_quant_with_min_max_args(x @ WEIGHTS, -9, 9), numbers(4, 3)
).at_most(3)
case(
    "narrow_after_a_layer",
    lambda x: tf.quantization.fake_quant_with_min_max_args(x @ WEIGHTS, -9, 9, narrow_range=True),
    numbers(4, 3),
)
case("channels_after_a_layer", lambda x: per_channel(x @ WEIGHTS), numbers(4, 3)).at_most(4)
