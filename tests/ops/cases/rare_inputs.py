"""Inputs on which ONNX Runtime, left to itself, departs from TensorFlow: NaN, tails, ties, overflow, empty axes."""

import numpy as np
import tensorflow as tf
from case import INF, NAN, bools, case, f32, f64, fixed, floats, i32, i64, ints, op

raw = tf.raw_ops
log = tf.math.log

WITH_NAN = f32([[NAN, 1, 2], [1, NAN, 0], [1, 2, NAN], [NAN, NAN, NAN], [INF, -INF, 0], [NAN, -INF, -INF]])
for name in ["Max", "Min", "ArgMax", "ArgMin"]:
    op(name, WITH_NAN, 1)
op("Max", f64(WITH_NAN), [0, 1], keep_dims=True)
op("Erf", f32([NAN, 1]))
op("Erfc", f32([NAN, 1]))
WEIGHTS = floats(3, 3)
case("nan_tested_after_a_layer", lambda x: tf.math.is_nan(tf.reduce_max(log(x @ WEIGHTS), 1)), floats(9, 3)).ranked()
case("no_guard_for_pixels", lambda x: tf.reduce_max(tf.cast(x, tf.float32) / 255), ints(4)).at_most(3)
case("no_guard_after_a_layer", lambda x: tf.argmax(tf.sigmoid(x @ WEIGHTS), 1), floats(4, 3)).at_most(3)

case("log_of_erfc", lambda x: log(tf.math.erfc(x)), f32([-INF, -3, -0.1, 0, 0.5, 2, 4, 6, 7, 9, INF, NAN]))
case("log_of_sigmoid", lambda x: log(tf.sigmoid(x)), f32([-80, -25, -16, -10, 0, 3]))
case("share_of_sigmoids", lambda x: tf.sigmoid(x) / tf.reduce_sum(tf.sigmoid(x)), f32([-25, -26, -24]))
case("root_near_tanh", lambda x: tf.math.is_finite(tf.sqrt(1 - tf.tanh(x) ** 2)), f32(np.linspace(7, 10, 1001)))


def layer_norm(x, keepdims=True, power=2.0, epsilon=1e-3):
    centred = x - tf.reduce_mean(x, -1, keepdims)
    return centred / tf.sqrt(tf.reduce_mean(centred**power, -1, keepdims) + epsilon) * [1, 2, 3, 4] + [4, 3, 2, 1]


case("layer_norm_far_from_zero", layer_norm, f32([[4096, 4097, 4098, 4099], [-13.815511] * 4])).within(1e-3)
case("layer_norm_in_float64", layer_norm, f64(floats(3, 4)) / 50).within(1e-9)
case("means_that_drop_their_axis", lambda x: layer_norm(x, keepdims=False), floats(4, 4))
case("norm_by_fourth_powers", lambda x: layer_norm(x, power=4.0), floats(3, 4))
case("epsilon_for_each_row", lambda x: layer_norm(x, epsilon=[[0.1], [1.0], [5.0]]), floats(3, 4))
op("LRN", np.concatenate([f32([[[[3000]]]]), floats(1, 1, 1, 15)], 3), depth_radius=2)
case("integer_reciprocal_times", lambda a, b: tf.truncatediv(1, a) * b, i32([2, 1, -1, -3]), i32([8, 8, 9, 9]))
case("reciprocal_adds_axes", lambda a, b: tf.ones([1, 1]) / a * b, floats(3, low=1), floats(3))
case(
    "wide_pad_before_mean",
    lambda x: tf.nn.avg_pool1d(tf.pad(x, [[0, 0], [3, 0], [0, 0]]), 3, 1, "VALID"),
    floats(1, 6, 2),
)

PIXELS = f32(np.arange(256)) / 255 * 2 - 1
op("FakeQuantWithMinMaxArgs", PIXELS, min=-1.0, max=1.0)
op("FakeQuantWithMinMaxVars", PIXELS, -1.0, 1.0)
op("FakeQuantWithMinMaxVarsPerChannel", np.stack([PIXELS, PIXELS * 2], 1), [-1.0, -2.0], [1.0, 2.0])
op("QuantizeAndDequantizeV4", f32([0.5, 1.5, 2.5, -1.5]), -128.0, 127.0, range_given=True, round_mode="HALF_UP")


def quantised_layer(weight, bias, most):
    quantise = tf.quantization.fake_quant_with_min_max_args

    def build(x):
        weights = quantise(tf.fill([1, 1, 2, 2], weight), -weight, weight, narrow_range=True)
        return quantise(tf.nn.conv2d(quantise(x, 0, 255), weights, 1, "VALID") + bias, -most, most)

    return build


case("bias_beyond_int32", quantised_layer(1e-6, [100.0, -90.0], 128), floats(1, 2, 2, 2, low=0))
case("bias_finer_than_its_unit", quantised_layer(127.0, [0.3, -0.4], 1), f32(np.zeros((1, 2, 2, 2))))

for narrow in [tf.float16, tf.bfloat16]:
    NUMBERS = np.append(floats(30) * f32(1.2345), f32([0, 1, 0.99999994, -1.9999999, 65535, 1e30, INF, NAN]))
    case(
        f"truncate_to_{narrow.name}",
        lambda x, to=narrow: tf.cast(raw.Cast(x=x, DstT=to, Truncate=True), tf.float32),
        NUMBERS,
    ).within(0)
op("Cast", f64([1 / 3, -0.1, 1 - 1e-12, 1e300]), DstT=tf.float32, Truncate=True).within(0)
op("Sum", i32([2**31 - 1, 5, 7]), [0])
op("Sum", np.array([2**63 + 1, 2**62 + 3], np.uint64), [0])
op("Max", np.array([2**63 + 1, 7], np.uint64), [0])
op("Prod", i64([[2**30 + 1, 2**30 + 1, 3], [2**40 + 1, 2**40 + 1, -5]]), [1]).also(i64(np.zeros((2, 0))))
op("Prod", i32([[70001, 70001], [3, 5]]), [0, -1], keep_dims=True)
op("Prod", ints(2, 3, 5, low=1000, high=2000), i32([0, 2]))
case("length_of_range", lambda a, b: tf.size(tf.range(a, b)), f32(0.1), f32(3000.1))
op("NonMaxSuppressionV5", floats(12, 4, low=0, high=1), floats(12, high=0.5), 12, 0.5, -INF, 0.5).ranked()

for name in ["Mean", "Max", "Min", "Sum"]:
    op(name, floats(2, 3), [-1]).also(floats(2, 0))
op("Max", ints(3, 2), [0]).also(ints(0, 2))
op("Min", ints(3, 2), [0]).also(ints(0, 2))
case("mean_of_images", lambda x: tf.reduce_mean(x, [2, 3], True), floats(1, 2, 3, 2)).also(floats(1, 2, 3, 0))
for name in ["MaxPool", "AvgPool"]:
    op(name, floats(1, 9, 4, 2), ksize=[1, 4, 2, 1], strides=[1, 4, 2, 1], padding="VALID").also(floats(1, 3, 4, 2))
for back in [0, 1]:
    PADDING = {"padding": "EXPLICIT", "explicit_paddings": [0, 0, 1 - back, back, 0, 0, 0, 0]}
    op("MaxPool", floats(1, 6, 1, 2), ksize=[1, 3, 1, 1], strides=[1, 2, 1, 1], **PADDING).also(
        floats(1, 1, 1, 2)
    ).also(floats(1, 5, 1, 2))
case("flatten", lambda x: tf.reshape(x, [tf.shape(x)[0], -1]), floats(2, 3, 4)).also(floats(0, 3, 4))
case("rows", lambda x: tf.reshape(x, [tf.shape(x)[0], -1, 2]), floats(2, 3, 4)).also(floats(0, 3, 4))
op("Reshape", floats(2, 3), fixed(i32([3, 2]))).also(floats(2, 0), i32([0, 5])).also(floats(0, 6), i32([-1, 0]))
case("reverse_of_nothing", lambda x: (x[::-1], tf.reverse(x, [0])), floats(0, 3))
op("TopKV2", floats(2, 3, 5), 2).also(floats(2, 0, 5))

SOME, NONE = fixed(bools([True, False, True])), bools([False] * 3)
case("top_of_selected", lambda x, keep: tf.math.top_k(tf.boolean_mask(x @ WEIGHTS, keep), 2), floats(3, 3), SOME).also(
    floats(3, 3), NONE
).only("fixed")
KERNEL, BIAS = floats(4, 8), floats(8)


def lstm_of_selected(axis):
    def build(x, keep):
        x = tf.boolean_mask(x, keep, axis=axis)
        steps = tf.TensorArray(tf.float32, tf.shape(x)[0], element_shape=[None, 2]).unstack(x)

        def step(t, h, c):
            i, f, g, o = tf.split(tf.concat([steps.read(t), h], 1) @ KERNEL + BIAS, 4, 1)
            c = tf.sigmoid(f) * c + tf.sigmoid(i) * tf.tanh(g)
            return t + 1, tf.sigmoid(o) * tf.tanh(c), c

        first = tf.fill([tf.shape(x)[1], 2], 0.5)
        return tf.while_loop(lambda t, *_: t < tf.shape(x)[0], step, [0, first, first])[1:]

    return build


for name, axis in [("steps", 0), ("sequences", 1)]:
    case(f"lstm_of_no_{name}", lstm_of_selected(axis), floats(3, 3, 2), SOME).also(floats(3, 3, 2), NONE).only("fixed")


def branch(function):
    return tf.function(function).get_concrete_function(tf.TensorSpec([2]))


def if_of_anything(condition, x):
    return raw.If(cond=condition, input=[x], Tout=[tf.float32], then_branch=branch(tf.abs), else_branch=branch(tf.sin))


case("if_of_any_rank", if_of_anything, bools([False]), fixed(floats(2))).also(bools(False), floats(2))


def later_use_of_input(x):
    doubled = x * 2
    with tf.control_dependencies([raw.InplaceAdd(x=doubled, i=[0], v=[[1.0, 1.0]])]):
        return tf.identity(doubled) + 0.5


case("later_use_of_in_place_input", later_use_of_input, floats(2, 2))


def long_case(k, x):
    return tf.case([(k <= i, lambda i=i: (x * i, x + i)) for i in range(24)], lambda: (-x, x))


def elif_chain(k, x, i=0):
    return x if i == 24 else tf.cond(k > i, lambda: elif_chain(k, x, i + 1), lambda: x * i)


def unsafe_chain(k, x, i=0):
    return x if i == 24 else tf.cond(i // k > 0, lambda: x * i, lambda: unsafe_chain(k, x, i + 1))


X = floats(2)
for chain in [long_case, elif_chain]:
    case(chain.__name__, chain, i32(0), X).also(i32(11), X).also(i32(12), X).also(i32(23), X).also(i32(99), X).only(
        "fixed"
    )
case("chain_that_may_fail", unsafe_chain, i32(5), X).only("fixed").refused("more than 20 deep")
