"""Attention, RMS norms and rotary embeddings as libraries spell them, and the feature pyramids of detectors."""

import numpy as np
import tensorflow as tf
from case import bools, case, floats

HEADS, SIZE = 2, 4
WIDTH = HEADS * SIZE


def weights(*shape):
    return tf.constant(np.random.RandomState(sum(shape)).uniform(-1, 1, shape).astype(np.float32))


def tokens(name, build, *others):
    """The first ops fix the width, in every variant."""

    def shaped(x, *rest):
        return build(tf.nn.relu(x * weights(WIDTH)) - 0.25, *rest)

    return case(name, shaped, floats(2, 3, WIDTH), *others).ranked()


def heads(x):
    return tf.reshape(x, [tf.shape(x)[0], tf.shape(x)[1], HEADS, SIZE])


def heads_first(x):
    return tf.transpose(heads(x), [0, 2, 1, 3])


def attend(x, change=lambda scores: scores, after=lambda shares: shares):
    query, key, value = heads_first(x @ weights(WIDTH, WIDTH)), heads_first(tf.tanh(x)), heads_first(x)
    shares = after(tf.nn.softmax(change(tf.matmul(query, key, transpose_b=True) / 2)))
    return tf.reshape(tf.transpose(shares @ value, [0, 2, 1, 3]), tf.shape(x))


def band(x, lower=-1):
    return tf.linalg.band_part(tf.ones([tf.shape(x)[1]] * 2), lower, 0)


def positions(x):
    return tf.range(tf.shape(x)[1])


def padded(scores, mask):
    return scores + (1 - tf.cast(mask, tf.float32)[:, None, None, :]) * tf.float32.min


def sized_like(mask, x):
    return tf.reshape(mask, tf.shape(x)[:2])


def by_positions(x):
    return attend(x, lambda scores: tf.where(positions(x)[:, None] < positions(x), -1e9, scores))


def twice_masked(x):
    return attend(x, lambda scores: scores + (1 - band(x)) * -1e9, lambda shares: shares * band(x))


def true_throughout(x):
    return attend(x, lambda scores: tf.where(tf.ones_like(scores, tf.bool) & (band(x) > 0), scores, -1e38))


def no_padding(x):
    return attend(x, lambda scores: padded(scores, tf.fill(tf.shape(x)[:2], 1)))


MASK = bools([[1, 1, 0], [0, 0, 0]])
ONE = {"Attention": 1, "Softmax": 0}
tokens("attention", attend).becomes(23, Transpose=0, Reshape=0, **ONE)
tokens("causal_by_positions", by_positions).becomes(23, Where=0, Range=0, **ONE)
tokens("causal_twice", twice_masked).becomes(23, Trilu=0, Mul=1, **ONE)
tokens("window", lambda x: attend(x, lambda scores: scores + (1 - band(x, 1)) * -1e9)).becomes(23, **ONE)
tokens("padding", lambda x, mask: attend(x, lambda s: padded(s, sized_like(mask, x))), MASK).becomes(23, **ONE)
tokens(
    "padding_by_where",
    lambda x, mask: attend(x, lambda s: tf.where(sized_like(mask, x)[:, None, None], s, -2e38)),
    MASK,
).becomes(23, **ONE)
tokens(
    "mild_mask", lambda x, mask: attend(x, lambda s: tf.where(sized_like(mask, x)[:, None, None], s, -3.0)), MASK
).becomes(23, Attention=0)
tokens("one_head", lambda x: tf.nn.softmax(tf.matmul(x, x, transpose_b=True)) @ tf.tanh(x)).becomes(23, **ONE)
tokens("true_throughout", true_throughout).becomes(And=0)
tokens("no_padding", no_padding).becomes(Add=0, ConstantOfShape=0)


def inverse_rms(x):
    return tf.math.rsqrt(tf.reduce_mean(tf.square(x), -1, keepdims=True) + 1e-3)


for name, norm in {
    "rms_scaled_after": lambda x: x * inverse_rms(x) * weights(WIDTH),
    "rms_scaled_before": lambda x: (x * weights(WIDTH)) * inverse_rms(x),
    "rms_scaled_within": lambda x: x * (inverse_rms(x) * weights(1, 1, WIDTH)),
}.items():
    tokens(name, norm).becomes(23, RMSNormalization=1, Mul=1).becomes(Pow=1, Mul=2)
tokens("rms_unscaled", lambda x: x * inverse_rms(x)).becomes(23, RMSNormalization=1)


def angles(x):
    return tf.cast(positions(x), tf.float32)[:, None] * weights(SIZE // 2)


def rotate(x, table):
    a, b = x[..., : SIZE // 2], x[..., SIZE // 2 :]
    return x * tf.cos(table) + tf.concat([-b, a], -1) * tf.sin(table)


def rotate_stacked(x):
    table = tf.reshape(tf.stack([angles(x)] * 2, -2), [-1, SIZE])[None, :, None]
    x = heads(x)
    a, b = tf.split(x, 2, -1)
    return x * tf.cos(table) + tf.reshape(tf.stack([-b, a], -2), tf.shape(x)) * tf.sin(table)


def rotate_halves(x):
    cos, sin = tf.cos(angles(x)), tf.sin(angles(x))
    a, b = tf.split(heads_first(x), 2, -1)
    return tf.concat([a * cos - b * sin, b * cos + a * sin], -1)


def two_rotations(x):
    return [rotate(heads_first(y), tf.concat([angles(y)] * 2, -1)) for y in (x, tf.tanh(x))]


tokens("rotary", two_rotations).becomes(23, RotaryEmbedding=2, Neg=0)
tokens("rotary_table_once", two_rotations).only("sizes").becomes(Cos=1, Sin=1)
tokens("rotary_stacked", rotate_stacked).becomes(23, RotaryEmbedding=1)
tokens("rotary_by_halves", rotate_halves).becomes(23, RotaryEmbedding=1)
tokens("unlike_halves", lambda x: rotate(heads_first(x), tf.concat([angles(x), -angles(x)], -1))).becomes(
    23, RotaryEmbedding=0
)


def pyramid(x):
    x = tf.nn.conv2d(tf.ensure_shape(x, [None, 4, 6, 2]), weights(1, 1, 2, 2), 1, "SAME")
    small = tf.nn.max_pool2d(x, 2, 2, "VALID")
    large = tf.reshape(tf.stack([tf.stack([small] * 2, 3)] * 2, 2), tf.shape(x))
    mixed = tf.squeeze(tf.stack([x, large], -1) @ weights(2, 1), -1)
    return tf.nn.conv2d(mixed, weights(3, 3, 2, 2), 1, "SAME")


case("pyramid", pyramid, floats(2, 4, 6, 2)).ranked().becomes(Resize=1, MatMul=0, Transpose=2)
