"""A bound on the nodes says that the loop was fused: the smallest Loop with a cell in it has more."""

import functools
from unittest import mock

import numpy as np
import tensorflow as tf
import tf_keras as keras
from case import case, const, fixed, floats, i32, i64, op
from tensorflow.python.platform import build_info
from tf_keras.src.layers.rnn import gru as keras_gru
from tf_keras.src.layers.rnn import legacy_cell_wrappers as wrappers
from tf_keras.src.layers.rnn import legacy_cells as cells
from tf_keras.src.layers.rnn import lstm as keras_lstm

nn = tf.compat.v1.nn
layers = keras.layers
UNITS = 3
LENGTHS = i32([4, 0, 2])


def weights(*shape):
    return np.random.RandomState(len(shape) + sum(shape)).uniform(-1, 1, shape).astype(np.float32)


@keras.saving.register_keras_serializable()
class Seeded(keras.initializers.Initializer):
    """Other numbers for each variable, and the same in each variant of a case."""

    def __call__(self, shape, dtype=None, **_):
        draws = np.random.RandomState(len(tf.compat.v1.global_variables()))
        return tf.constant(draws.uniform(-1, 1, list(shape)), dtype)


seeded = Seeded()


def sequences():
    """[batch, time, features], with the features declared, as a layer needs."""
    return floats(3, 5, UNITS)


def shaped(x):
    return tf.ensure_shape(x, [None] * (x.shape.rank - 1) + [UNITS])


def frozen(build):
    """With constants for its variables, since a SavedModel would be ten times the size."""

    def build_frozen(*fed):
        v1 = tf.compat.v1
        with tf.Graph().as_default() as graph, v1.Session() as session:
            inputs = [v1.placeholder(x.dtype, x.shape) for x in fed]
            outputs = [tf.identity(y) for y in tf.nest.flatten(build(*inputs))]
            session.run(v1.global_variables_initializer())
            names = [y.op.name for y in outputs]
            definition = v1.graph_util.convert_variables_to_constants(session, graph.as_graph_def(), names)
        feeds = {inner.name: x for inner, x in zip(inputs, fed, strict=True)}
        return tf.import_graph_def(definition, feeds, [y.name for y in outputs], name="f")

    return build_frozen


def layer(name, make, nodes=None):
    @frozen
    def build(x):
        return make({"kernel_initializer": seeded, "recurrent_initializer": seeded, "bias_initializer": seeded})(
            shaped(x)
        )

    made = case(name, build, sequences()).ranked().also(floats(1, 1, UNITS))
    return made if nodes is None else made.at_most(nodes)


ALL = {"return_sequences": True, "return_state": True}
layer("last_of_lstm", lambda given: layers.LSTM(2, **given), 3)
layer("relu_lstm", lambda given: layers.LSTM(2, "relu", "hard_sigmoid", implementation=1, **ALL, **given), 7)
layer("linear_lstm", lambda given: layers.LSTM(2, None, use_bias=False, **given), 3)
layer("elu_gru", lambda given: layers.GRU(2, "elu", "hard_sigmoid", reset_after=False, **ALL, **given), 5)
layer("softsign_gru", lambda given: layers.GRU(2, "softsign", implementation=1, **given), 3)
layer("backward_gru", lambda given: layers.GRU(2, go_backwards=True, **ALL, **given), 6)
layer("relu_rnn", lambda given: layers.SimpleRNN(2, "relu", **ALL, **given), 5)
layer("linear_rnn", lambda given: layers.SimpleRNN(2, None, **given), 3)
layer("swish_rnn", lambda given: layers.SimpleRNN(2, "swish", **given))
layer("both_ways", lambda given: layers.Bidirectional(layers.LSTM(2, return_sequences=True, **given)), 4)
layer("both_ways_summed", lambda given: layers.Bidirectional(layers.SimpleRNN(2, "elu", **ALL, **given), "sum"), 12)
layer("both_ways_last", lambda given: layers.Bidirectional(layers.GRU(2, "softplus", **given)), 6)
layer("stacked", lambda given: layers.RNN([layers.LSTMCell(4, **given), layers.GRUCell(2, **given)]), 5)
layer(
    "unlike_ways",
    lambda given: layers.Bidirectional(
        layers.LSTM(2, "elu", return_sequences=True, **given),
        backward_layer=layers.LSTM(2, "tanh", "hard_sigmoid", False, return_sequences=True, go_backwards=True, **given),
    ),
    4,
)
layer("masked", lambda given: lambda x: layers.LSTM(2, **ALL, **given)(x, mask=x[:, :, 0] > 0))


def dynamic(name, make, nodes=None, has_state=False):
    @frozen
    def build(x, lengths):
        with tf.compat.v1.variable_scope("layer", initializer=seeded):
            cell = make()
            state = cell.zero_state(tf.shape(x)[0], tf.float32)
            if has_state:
                state = tf.nest.map_structure(lambda zeros: zeros + x[:, 0, :1], state)
            return nn.dynamic_rnn(cell, shaped(x), lengths, state)

    for made in [
        case(name, build, sequences(), LENGTHS),
        case(f"{name}_v1", build, sequences(), LENGTHS).with_frames(),
    ]:
        made.ranked().also(sequences(), i32([9, 5, -1]))
        if nodes is not None:
            made.at_most(nodes)


@frozen
def both_ways_with_lengths(x, lengths):
    with tf.compat.v1.variable_scope("layer", initializer=seeded):
        outputs, states = nn.bidirectional_dynamic_rnn(
            cells.GRUCell(2), cells.GRUCell(2), shaped(x), lengths, dtype=x.dtype
        )
    return tf.concat(outputs, 2), states


dynamic("peepholes", lambda: cells.LSTMCell(2, use_peepholes=True, forget_bias=0.5), 19, has_state=True)
dynamic("one_matrix", lambda: cells.MultiRNNCell([cells.BasicLSTMCell(n, 1, False) for n in [2, 4]], False), 16)
dynamic("residual", lambda: cells.MultiRNNCell([wrappers.ResidualWrapper(cells.GRUCell(UNITS)), cells.GRUCell(2)]), 12)
dynamic("plain", lambda: cells.BasicRNNCell(2), 14, has_state=True)
dynamic("projected", lambda: cells.LSTMCell(4, num_proj=2))
dynamic("clipped", lambda: cells.LSTMCell(2, cell_clip=0.3))
case("both_ways_with_lengths", both_ways_with_lengths, sequences(), LENGTHS).with_frames().ranked().at_most(9)


def by_hand(name, step, states, nodes):
    """`step` maps x, a function that makes a gate's sum, and the states, to the new states."""

    def build(x):
        def turn(state, row):
            dense = lambda h, k: tf.concat([h, row], 1) @ (weights(2 * UNITS, UNITS) * k) + weights(UNITS)  # noqa: E731
            return step(row, dense, *state)

        x = shaped(x)
        return tf.scan(turn, x, (x[0],) * states)[0]

    made = case(name, build, floats(4, 2, UNITS)).ranked()
    return made if nodes is None else made.at_most(nodes)


def coupled_lstm(_, dense, h, c):
    forget = tf.sigmoid(dense(h, 1))
    c = (1 - forget) * tf.tanh(dense(h, -2)) + c * forget
    return tf.tanh(c) * tf.sigmoid(dense(h, 0.5)), c


def flipped_gru(_, dense, h):
    hard = lambda y: tf.nn.relu6(y + 3) / 6  # noqa: E731
    return (h + hard(dense(h, 1)) * (tf.tanh(dense(hard(dense(h, 2)) * h, -1)) - h),)


by_hand("coupled_lstm", coupled_lstm, 2, 4)
by_hand("flipped_gru", flipped_gru, 1, 4)
by_hand(
    "independent_units", lambda row, _, h: (tf.nn.relu(row @ weights(3, 3) - h @ np.eye(3, dtype="f") * 0.5),), 1, 4
)
by_hand("input_without_weights", lambda row, _, h: (tf.tanh(row + h @ weights(3, 3)),), 1, 4)
by_hand("gate_on_the_input", lambda row, dense, h: (tf.tanh(dense(h, 1) * row),), 1, None)

PEEPHOLES = [const(weights(2) * k) for k in [1, -1, 2]]
LSTM_WEIGHTS = [const(weights(5, 8)), *PEEPHOLES, const(weights(8))]
op("LSTMBlockCell", floats(2, 3), floats(2, 2), floats(2, 2), *LSTM_WEIGHTS, use_peephole=True, cell_clip=0.5)
op("LSTMBlockCell", floats(2, 3), floats(2, 2), floats(2, 2), *LSTM_WEIGHTS, forget_bias=0, cell_clip=-1)
op("GRUBlockCell", floats(2, 3), floats(2, 2), floats(5, 4), floats(5, 2), floats(4), floats(2))
op("BlockLSTM", 4, floats(4, 2, 3), floats(2, 2), floats(2, 2), *LSTM_WEIGHTS, use_peephole=True).ranked()
op("BlockLSTMV2", 4, floats(4, 2, 3), floats(2, 2), floats(2, 2), *LSTM_WEIGHTS).ranked()


def block_lstm(steps, x, state):
    w, wci, wcf, wco, b = (make() for make in LSTM_WEIGHTS)
    results = tf.raw_ops.BlockLSTM(
        seq_len_max=steps, x=x, cs_prev=state, h_prev=-state, w=w, wci=wci, wcf=wcf, wco=wco, b=b, cell_clip=-1
    )
    return results.h, results.cs[-1]


case("block_lstm", lambda x, state: block_lstm(4, x, state), floats(4, 2, 3), floats(2, 2)).only("fixed").at_most(6)
case("short_block_lstm", block_lstm, i64(2), floats(4, 2, 3), fixed(floats(2, 2))).ranked()


def cudnn(name, on_gpu, on_cpu, gates, states, has_lengths):
    """TensorFlow has no CPU kernel for these. Keras has two functions that compute the same layer."""

    def run(function, x, state, lengths):
        bias = weights(2 * gates) if gates == 4 else weights(2, 2 * gates)
        matrices = map(tf.constant, [weights(UNITS, 2 * gates), weights(2, 2 * gates), bias])
        mask = tf.sequence_mask(lengths, 5) if has_lengths else None
        given = {"mask": mask, "time_major": False, "go_backwards": False, "return_sequences": True}
        extra = {"zero_output_for_mask": True} if function is on_cpu else {}
        # Only a build for CUDA puts a GRU's gates in cuDNN's order.
        with mock.patch.dict(build_info.build_info, is_cuda_build=True):
            return function(shaped(x), *[state] * states, *matrices, sequence_lengths=None, **given, **extra)[1:-1]

    inputs = sequences(), fixed(floats(3, 2)), i32([5, 1, 3])
    case(name, lambda *fed: run(on_gpu, *fed), *inputs).ranked().computed_by(lambda *fed: run(on_cpu, *fed))


for has_lengths in [False, True]:
    cudnn(f"cudnn_lstm_{has_lengths}", keras_lstm.gpu_lstm, keras_lstm.standard_lstm, 4, 2, has_lengths)
    cudnn(f"cudnn_gru_{has_lengths}", keras_gru.gpu_gru, keras_gru.standard_gru, 3, 1, has_lengths)


def cudnn_stack(raw_op, x, state):
    """Two bidirectional layers of one unit: an input matrix and a recurrent one for each, then two biases for each."""
    parameters = weights((2 * 4) + (2 * 3) + 8)
    given = {"rnn_mode": "rnn_tanh", "direction": "bidirectional", "is_training": False}
    return raw_op(input=x, input_h=state, input_c=0.0, params=parameters, **given)[:2]


def stack_on_cpu(x, state):
    parts = tf.split(weights(22), [3, 1, 3, 1, 2, 1, 2, 1, 2, 2, 2, 2])
    finals = []
    for first in [0, 2]:
        ways = []
        for k in [first, first + 1]:
            kernel, recurrent, bias = parts[2 * k][:, None], parts[2 * k + 1], tf.reduce_sum(parts[8 + k])
            ways.append(tf.scan(plain_step(kernel, recurrent, bias), x, state[k], reverse=k > first))
        finals += [ways[0][-1], ways[1][0]]
        x = tf.concat(ways, 2)
    return x, tf.stack(finals)


def plain_step(kernel, recurrent, bias):
    return lambda h, row: tf.tanh(row @ kernel + h * recurrent + bias)


for name in ["CudnnRNN", "CudnnRNNV2"]:
    stack = functools.partial(cudnn_stack, getattr(tf.raw_ops, name))
    case(f"stack_{name}", stack, floats(4, 2, 3), floats(4, 2, 1)).only("fixed").computed_by(stack_on_cpu)
