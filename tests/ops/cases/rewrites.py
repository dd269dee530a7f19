"""Graphs that the layout sweep, the folds and the fusions rewrite, to compare their numbers with TensorFlow's."""

import random

import numpy as np
import tensorflow as tf
from case import INF, NAN, case, f32, floats

NETWORKS = 24


def weights(*shape):
    return tf.constant(np.cos(np.arange(np.prod(shape)) * 1.7 + len(shape)).reshape(shape) / 2, tf.float32)


def conv(x, channels=4, size=2, padding="SAME"):
    return tf.nn.convolution(x, weights(*[size] * (x.shape.rank - 2), x.shape[-1], channels), padding=padding)


def batch_norm(x):
    c = weights(x.shape[-1])
    return tf.compat.v1.nn.fused_batch_norm(x, c + 1, c, -c, c + 2, is_training=False)[0]


def normalised(x, axes):
    mean, variance = tf.nn.moments(x, axes, keepdims=True)
    return tf.nn.batch_normalization(x, mean, variance, weights(x.shape[-1]), weights(x.shape[-1]) + 1, 1e-3)


def flattened(x):
    return tf.reshape(x, [-1, np.prod(x.shape[1:])])


def dense(x, units=3):
    return tf.tensordot(x, weights(x.shape[-1], units), 1) + weights(units)


def split_channels(x):
    return tf.reshape(x, tf.concat([tf.shape(x)[:-1], [2, x.shape[-1] // 2]], 0))


def shuffled(x):
    x = conv(x)
    return tf.reshape(tf.linalg.matrix_transpose(split_channels(x)), tf.shape(x))


def deconv(x):
    return tf.nn.conv2d_transpose(x, weights(2, 2, 3, x.shape[-1]), [2, 8, 10, 3], 2)


def pad(x, fill=0.0):
    return tf.pad(x, [[0, 0]] + [[1, 0]] * (x.shape.rank - 2) + [[0, 0]], constant_values=fill)


def rewritten(name, build, nodes, *shape):
    case(name, build, floats(*shape or (2, 4, 5, 3))).only("fixed").at_most(nodes)


rewritten("conv_takes_pad_and_norm", lambda x: batch_norm(conv(pad(x), padding="VALID") + weights(4)), 3)
rewritten("deconv_takes_norm", lambda x: batch_norm(deconv(x)), 3)
rewritten("pool_takes_zeros_after_relu", lambda x: tf.nn.max_pool(pad(tf.nn.relu(x)), 2, 2, "VALID"), 4)
rewritten("pool_takes_minus_infinity", lambda x: tf.nn.max_pool(pad(x, -INF), 2, 2, "VALID"), 3)
rewritten("average_counts_zeros", lambda x: tf.nn.avg_pool(pad(x), 2, 2, "VALID"), 3)
rewritten("flatten_into_dense", lambda x: dense(flattened(conv(x)) * weights(80)), 5)
rewritten("one_dimension", lambda x: conv(batch_norm(conv(x)[:, None])[:, 0]), 4, 2, 6, 3)
rewritten("channel_shuffle", lambda x: conv(shuffled(x)), 7)
# Two more nodes centre a raw input.
rewritten("layer_norm", lambda x: normalised(x, [3]), 3)
rewritten("layer_norm_of_image", lambda x: normalised(x, [1, 2, 3]), 3)
rewritten("instance_norm", lambda x: conv(normalised(conv(x), [1, 2])), 5)
rewritten("group_norm", lambda x: conv(tf.reshape(normalised(split_channels(conv(x)), [1, 2, 4]), [2, 4, 5, 4])), 9)
rewritten("norm_into_next_layer", lambda x: conv(batch_norm(tf.nn.relu(conv(x))), padding="VALID"), 5)
rewritten("prelu", lambda x: tf.nn.relu(x) - weights(3) * tf.nn.relu(-x), 1)
rewritten("tensordot", lambda x: dense(x) * weights(3), 2)

case(
    "group_norm_of_any_size",
    lambda x: conv(
        tf.reshape(normalised(split_channels(y := conv(tf.ensure_shape(x, [None] * 3 + [3]))), [1, 2, 4]), tf.shape(y))
    ),
    floats(2, 4, 5, 3),
).ranked().also(floats(1, 3, 2, 3))

EDGES = f32([-30, -3, -1, -1e-3, 0, 0.5, 3, 7, 30, NAN])
for name, build in {
    "gelu": tf.nn.gelu,
    "gelu_by_tanh": lambda x: tf.nn.gelu(x, approximate=True),
    "hard_sigmoid": lambda x: tf.clip_by_value(x * 0.2 + 0.5, 0.0, 1.0),
    "hard_swish": lambda x: x * tf.nn.relu6(x + 3) / 6,
    "leaky": lambda x: tf.maximum(x, 0.1 * x),
    "mish": lambda x: x * tf.tanh(tf.nn.softplus(x)),
    "bounds": lambda x: tf.minimum(tf.maximum(x, -1.0), 2.0),
    "lower_bound": lambda x: tf.maximum(x, 0.0),
}.items():
    case(f"fused_{name}", build, EDGES).only("fixed").at_most(1)


def large_1d(x):
    """One layer of equal weights makes the network large, and keeps the fixture small."""

    def layer(x, kernel, rate=1, stride=1):
        return tf.nn.convolution(x, kernel, [stride], "SAME", dilations=[rate])

    x = tf.ensure_shape(x, [None, None, 2])
    y = tf.nn.relu6(layer(x, weights(3, 2, 4), stride=2) + weights(4))
    y = tf.concat([tf.nn.max_pool1d(y, 3, 1, "SAME"), tf.nn.avg_pool1d(y, 2, 1, "SAME") * weights(4)], -1)
    y = tf.concat([y, y * tf.reduce_mean(y, 1, keepdims=True)], 1)
    wide = layer(y, tf.tile(weights(2, 8, 4), [1, 1, 512]), rate=33)
    mixed = tf.tanh(layer(tf.nn.leaky_relu(wide), tf.constant(1 / 2048, shape=[1, 2048, 2048])))
    return [(mixed + wide)[:, :, :5], y]


case("large_1d", large_1d, floats(2, 9, 2)).also(floats(1, 40, 2)).ranked().within(1e-3, 1e-4)


def random_step(draw, x):
    """Keeps the rank, and leaves the count of channels known."""
    rank = x.shape.rank
    axis = draw.randrange(rank)
    inner = draw.randrange(1, rank - 1)
    spatial = list(range(1, rank - 1))
    order = [0, *draw.sample(spatial, len(spatial)), rank - 1]
    steps = [
        conv,
        conv,
        lambda x: conv(x, 1),
        lambda x: conv(pad(x), 2, padding="VALID"),
        lambda x: tf.nn.max_pool(pad(x), 2, 1, "VALID"),
        lambda x: batch_norm(x) if rank == 4 else tf.squeeze(batch_norm(tf.expand_dims(x, inner)), inner),
        tf.tanh,
        dense,
        shuffled,
        lambda x: normalised(x, spatial),
        lambda x: x * weights(x.shape[-1]) - 0.5,
        lambda x: x + conv(x, x.shape[-1]),
        lambda x: x - tf.reduce_max(x, axis, keepdims=True),
        lambda x: x * tf.expand_dims(tf.reduce_mean(x, axis), axis),
        lambda x: x + tf.reduce_mean(x, 0),
        lambda x: x * conv(tf.reduce_mean(x, spatial, keepdims=True), x.shape[-1], 1),
        lambda x: tf.reduce_mean(x, inner, keepdims=True),
        lambda x: tf.concat([x, tf.sigmoid(x)], axis),
        lambda x: tf.reduce_sum(tf.stack([x, tf.abs(x)], axis), axis),
        lambda x: tf.split(tf.tile(x, [1] * (rank - 1) + [2]), 2, -1)[1],
        lambda x: tf.gather(x, [0, 0], axis=axis),
        lambda x: tf.reverse(x, [axis]),
        lambda x: tf.cond(tf.reduce_max(x) > 0.3, lambda: conv(x, x.shape[-1]), lambda: x),
        lambda x: tf.cond(tf.reduce_min(x) < -0.3, lambda: tf.tanh(x), lambda: x * tf.ones(tf.shape(x))),
        lambda x: tf.while_loop(lambda *_: True, lambda y: [tf.tanh(y + x)], [x], maximum_iterations=2)[0],
        lambda x: tf.transpose(x, order),
        lambda x: tf.nn.softmax(x, axis),
        lambda x: x + tf.cast(tf.shape(x)[axis], tf.float32) / 8,
        lambda x: tf.reshape(tf.tanh(tf.reshape(x, [tf.shape(x)[0], -1, x.shape[-1]])), tf.shape(x)),
    ]
    return draw.choice(steps)(x)


def random_network(seed, channels):
    def build(x):
        draw = random.Random(seed)
        values = [conv(tf.ensure_shape(x, [None] * (x.shape.rank - 1) + [channels]))]
        for _ in range(6):
            values.append(random_step(draw, draw.choice(values[-2:])))
        return [conv(values[-1]), tf.abs(draw.choice(values))]

    return build


for seed in range(NETWORKS):
    shape = [(2, 3, 4, 2), (1, 4, 3, 1), (2, 5, 3), (1, 1, 4, 2)][seed % 4]
    case(f"network_{seed}", random_network(seed, shape[-1]), floats(*shape)).ranked().within(1e-3, 1e-4)
