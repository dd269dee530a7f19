"""Recurrent layers that are unrolled or masked, dropout that is switched off, and loops of one turn."""

import numpy as np
import tensorflow as tf
import tf_keras as keras
from case import bools, case, floats

WIDTH, UNITS, STEPS = 3, 2, 4


def weights(seed, *shape):
    return tf.constant(np.random.RandomState(seed).uniform(-1, 1, shape).astype(np.float32))


def lstm(x, states, seed=0, peepholes=False):
    h, c = states
    kernel = weights(seed, x.shape[1] + UNITS, 4 * UNITS)
    i, g, f, o = tf.split(tf.concat([x, h], 1) @ kernel + weights(seed + 1, 4 * UNITS), 4, 1)
    if peepholes:
        i, f = i + c * weights(2, UNITS), f + c * weights(3, UNITS)
    c = c * tf.sigmoid(f + 1) + tf.sigmoid(i) * tf.tanh(g)
    return [tf.tanh(c) * tf.sigmoid(o), c]


def gru(x, states, seed=0, resets_after=True):
    (h,) = states
    xz, xr, xn = tf.split(x @ weights(seed, x.shape[1], 3 * UNITS) + weights(seed + 1, 3 * UNITS), 3, 1)
    kernel = weights(seed + 2, UNITS, 3 * UNITS)
    if resets_after:
        hz, hr, hn = tf.split(h @ kernel + weights(seed + 3, 3 * UNITS), 3, 1)
        inner = tf.sigmoid(xr + hr) * hn
    else:
        hz, hr = tf.split(h @ kernel[:, : 2 * UNITS], 2, 1)
        inner = (tf.sigmoid(xr + hr) * h) @ kernel[:, 2 * UNITS :]
    z = tf.sigmoid(xz + hz)
    return [z * h + (1 - z) * tf.tanh(xn + inner)]


def plain(x, states, seed=0):
    return [tf.tanh(x @ weights(seed, x.shape[1], UNITS) + weights(seed + 1, UNITS) + states[0] @ weights(9, 2, 2))]


def sized(x):
    """Fixes the steps and the width, in every variant."""
    return x * weights(8, STEPS, WIDTH)


def rows(x):
    return tf.unstack(sized(x), axis=1)


def unroll(cell, inputs, first=None, **settings):
    """The states after each step."""
    zeros = tf.zeros([tf.shape(inputs[0])[0], UNITS])
    states = [zeros if first is None else first] * (2 if cell is lstm else 1)
    return [states := cell(x, states, **settings) for x in inputs]


def outputs(*arguments, **settings):
    return [states[0] for states in unroll(*arguments, **settings)]


def layer(name, build):
    return case(name, build, floats(2, STEPS, WIDTH)).ranked().also(floats(1, STEPS, WIDTH))


def both_ways(x):
    forward, backward = outputs(gru, rows(x)), outputs(gru, rows(x)[::-1], seed=5)[::-1]
    return tf.stack([tf.concat(pair, 1) for pair in zip(forward, backward, strict=True)], 1)


def feeds_itself(x):
    states, row = [rows(x)[0][:, :UNITS]], rows(x)[1]
    for _ in range(STEPS):
        states = gru(row, states)
        row = tf.nn.softmax(states[0] @ weights(7, UNITS, WIDTH))
    return row


def blocks(x):
    return tf.split(tf.reshape(tf.transpose(sized(x), [1, 0, 2]), [-1, WIDTH]), STEPS)


layer("lstm_states", lambda x: unroll(lstm, rows(x))[-1]).becomes(LSTM=1, Tanh=0, Gather=0)
layer("peepholes", lambda x: outputs(lstm, rows(x), peepholes=True)[-1]).becomes(LSTM=1, Tanh=0)
layer("gru_sequence", lambda x: tf.stack(outputs(gru, rows(x)), 1)).becomes(GRU=1, Tanh=0, Concat=0)
layer("gru_resets_before", lambda x: outputs(gru, rows(x), resets_after=False)[-1]).becomes(GRU=1, Tanh=0)
layer("given_state", lambda x: outputs(gru, rows(x), x[:, 0, :1] * [[1.0, 2.0]])[-1]).becomes(GRU=1, Tanh=0)
layer("plain_joined", lambda x: tf.concat(outputs(plain, rows(x)), 1)).becomes(RNN=1, Tanh=0, Concat=0)
layer("two_layers", lambda x: outputs(gru, outputs(lstm, rows(x)))[-1]).becomes(LSTM=1, GRU=1, Tanh=0, Concat=0)
layer("unrolled_both_ways", both_ways).becomes(GRU=1, Tanh=0)
layer("some_outputs", lambda x: outputs(lstm, rows(x))[1::2]).becomes(LSTM=1, Tanh=0)
layer("steps_in_blocks", lambda x: outputs(lstm, blocks(x))[-1]).becomes(LSTM=1, Tanh=0)
layer("other_first_step", lambda x: outputs(gru, rows(x)[1:], gru(rows(x)[0], [x[:, 0, :2]], 5)[0])[-1]).becomes(GRU=1)
layer("memory_at_every_step", lambda x: tf.stack([c for _, c in unroll(lstm, rows(x))])).becomes(LSTM=0)
layer("feeds_itself", feeds_itself).becomes(GRU=0)


def masked(name, make, op, has_state=False):
    def build(x, mask):
        def seeded(shape, dtype=None):
            return weights(sum(shape), *shape)

        made = make(keras.layers, dict.fromkeys(["kernel_initializer", "recurrent_initializer"], seeded))
        x = tf.ensure_shape(x, [None, None, WIDTH])
        first = [x[:, 0, :UNITS]] * (2 if op == "LSTM" else 1) if has_state else None
        return made(x, mask=mask, initial_state=first)

    holes = bools([[1, 0, 1, 0], [0, 0, 0, 0], [0, 1, 1, 1]])
    made = case(name, build, floats(3, STEPS, WIDTH), holes).ranked().also(floats(1, 2, WIDTH), bools([[0, 1]]))
    made.becomes(Loop=0, **{op: 1})


ALL = {"return_sequences": True, "return_state": True}
masked("masked_last", lambda layers, given: layers.LSTM(UNITS, **given), "LSTM")
masked("masked_held", lambda layers, given: layers.LSTM(UNITS, **ALL, **given), "LSTM", has_state=True)
masked("masked_zeros", lambda layers, given: layers.GRU(UNITS, zero_output_for_mask=True, **ALL, **given), "GRU", True)
masked("masked_backwards", lambda layers, given: layers.SimpleRNN(UNITS, go_backwards=True, **ALL, **given), "RNN")


def noise(x):
    return tf.random.uniform(tf.shape(x))


def dropout_in_a_loop(x):
    return tf.while_loop(lambda y: tf.reduce_sum(y) < 99, lambda y: [(y * y + 1) * tf.floor(1 + noise(y))], [x])


SILENT = {"RandomUniform": 0, "RandomUniformLike": 0, "ConstantOfShape": 0}
case("kept_by_floor", lambda x: x * tf.floor(noise(x) + 1), floats(2, 3)).ranked().becomes(**SILENT)
case("kept_by_rate", lambda x: x * tf.cast(noise(x) >= 0, x.dtype), floats(2, 3)).ranked().becomes(**SILENT)
case("kept_by_share", lambda x: tf.where(noise(x) < 1, x, 0), floats(2, 3)).ranked().becomes(**SILENT)
case("all_dropped", lambda x: tf.where(noise(x) >= 1, x, -x), floats(2, 3)).ranked().becomes(**SILENT)
case("kept_in_a_loop", dropout_in_a_loop, floats(2, 3)).ranked().becomes(**SILENT)
case("half_kept", lambda x: x * tf.floor(noise(x) + 0.5), floats(2, 3)).ranked().shapes_only().becomes(Floor=1)


def sorted_images(x):
    return tf.map_fn(lambda image: tf.sort(image, 0), tf.ensure_shape(x, [1, None, None]))


case("one_turn", sorted_images, floats(1, 3, 2)).ranked().becomes(Loop=0)
