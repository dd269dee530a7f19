"""Weights that are shared, or narrow in the file. tests/node/weights.test.mjs bounds the bytes of the results."""

import numpy as np
import tensorflow as tf
from case import case, floats, i64, ints, strings


def pattern(*shape, levels=255):
    """Repeats after a prime count, which keeps the fixture small."""
    return np.resize(np.arange(251) * 37 % levels, shape)


def weights(*shape):
    return tf.constant((pattern(*shape) - 127) / 256, tf.float32)


def scaled_by_level(x):
    kernel = weights(3, 3, 16, 24)
    return [tf.nn.conv2d(x**i, kernel, 1, "SAME") * floats(24) + floats(24) for i in range(1, 5)]


def tied_embedding(ids):
    table = weights(400, 32)
    return tf.tensordot(tf.gather(table, ids), tf.transpose(table), 1)


def overlapping_slices(x):
    kernel = weights(64, 200)
    return [x @ kernel[:, first : first + 190] for first in (0, 5, 10)]


def eight_bit_kernel(x):
    levels = tf.constant(pattern(3, 3, 16, 64).astype(np.uint8), tf.quint8)
    kernel = tf.quantization.dequantize(levels, -1, 0.9, "MIN_FIRST")
    return tf.nn.conv2d(x, kernel, 1, "VALID") * floats(64)


def half_kernels_joined(x):
    halves = [
        tf.cast(tf.constant(pattern(64, 80, levels=levels) / 256, tf.float16), tf.float32) for levels in (255, 99)
    ]
    return x @ tf.concat(halves, 1)


def used_in_a_branch(x, flag):
    kernel = tf.cast(tf.constant(pattern(64, 100) - 127, tf.int8), tf.float32) * 0.01
    return tf.cond(flag, lambda: x @ kernel, lambda: -x @ kernel)


WORDS = [f"a rather long word, number {i}" for i in range(300)]


def table_of_three_features(first, second, third):
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(WORDS, i64(range(300))), -1)
    return [table.lookup(words) for words in (first, second, third)]


def table_looked_up_in_turn(first, second):
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(i64(range(300)), i64(range(1, 301))), -1)
    return [table.lookup(table.lookup(first)), table.lookup(second)]


case("scaled_by_level", scaled_by_level, floats(1, 2, 2, 16)).only("fixed")
case("tied_embedding", tied_embedding, ints(1, 2, low=0, high=400)).only("fixed")
case("overlapping_slices", overlapping_slices, floats(1, 64)).only("fixed")
case("eight_bit_kernel", eight_bit_kernel, floats(1, 3, 3, 16)).only("fixed")
case("half_kernels_joined", half_kernels_joined, floats(1, 64)).only("fixed")
case("used_in_a_branch", used_in_a_branch, floats(1, 64), np.array(False)).only("fixed")
case(
    "table_of_three_features",
    table_of_three_features,
    strings([WORDS[7], "none"]),
    strings([[WORDS[299]], [WORDS[0]], [""]]),
    strings(WORDS[5]),
).also(strings([]), strings([[WORDS[1]]]), strings("none"))
case("table_looked_up_in_turn", table_looked_up_in_turn, i64([0, 299, 7]), i64([[300, 4]]))
