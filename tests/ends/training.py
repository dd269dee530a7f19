"""Graphs that hold more than the model."""

import numpy as np
import tensorflow as tf
from recording import dense, floats, graph_case, v1


def placeholder(name, size=4):
    return v1.placeholder(tf.float32, [None, size], name)


def train(loss, scope=None):
    v1.train.GradientDescentOptimizer(0.1).minimize(loss, var_list=v1.trainable_variables(scope))


def network(x, name="net", units=3):
    return dense(tf.tanh(dense(x, 5, f"{name}/hidden")), units, f"{name}/last")


def squared_error(prediction, labels):
    return tf.reduce_mean(tf.square(prediction - labels))


@graph_case()
def scaled_regression():
    x = placeholder("x")
    angle = tf.atan(network(x)) * 2
    train(squared_error(angle, placeholder("labels", 3)))
    return {x: floats(2, 4)}, [angle]


@graph_case()
def logits_of_a_spelled_out_loss():
    x, labels = placeholder("x"), placeholder("labels", 3)
    logits = network(x)
    train(tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(labels=labels, logits=logits)))
    v1.metrics.accuracy(tf.argmax(labels, 1), tf.argmax(logits, 1))
    return {x: floats(2, 4)}, [logits]


@graph_case()
def class_beside_its_probabilities():
    x = placeholder("x")
    probabilities = tf.nn.softmax(network(x), name="probabilities")
    train(-tf.reduce_sum(placeholder("labels", 3) * tf.math.log(probabilities)))
    return {x: floats(2, 4)}, [tf.argmax(probabilities, 1)]


@graph_case()
def autoencoder():
    x = placeholder("x")
    again = tf.sigmoid(network(x, units=4))
    train(squared_error(again, x))
    return {x: floats(2, 4)}, [again]


@graph_case()
def generator_and_critic():
    noise = placeholder("noise", 2)
    fake = tf.tanh(network(noise, "generator", 4))
    on_real, on_fake = network(placeholder("real"), "critic", 1), network(fake, "critic", 1)
    tf.sigmoid(on_real)
    train(tf.reduce_mean(on_fake) - tf.reduce_mean(on_real), "critic")
    train(-tf.reduce_mean(on_fake), "generator")
    return {noise: floats(2, 2)}, [fake]


@graph_case()
def denoiser_and_critic():
    x = placeholder("x")
    clean = tf.tanh(network(x * 0.5, "generator", 4))
    train(tf.reduce_mean(network(clean, "critic", 1) - network(x, "critic", 1)))
    return {x: floats(2, 4)}, [clean]


@graph_case()
def unrolled_cell():
    x = placeholder("x")
    state = x
    for _ in range(3):
        state = tf.identity(tf.tanh(dense(state + x, 4, "cell")), name="output")
    prediction = dense(state, 3, "last")
    train(squared_error(prediction, placeholder("labels", 3)))
    return {x: floats(2, 4)}, [prediction]


@graph_case()
def online_and_target_networks():
    state = placeholder("state")
    values, later = network(state, "online"), network(placeholder("next_state"), "target")
    goal = tf.stop_gradient(v1.placeholder(tf.float32, [None]) + 0.9 * tf.reduce_max(later, 1))
    taken = tf.reduce_sum(values * tf.one_hot(v1.placeholder(tf.int32, [None]), 3), 1)
    train(squared_error(taken, goal), "online")
    return {state: floats(2, 4)}, [values]


@graph_case()
def cell_that_was_run_twice():
    for name in ("stale", "fresh"):
        x = placeholder("x")
        prediction = network(x, name)
        train(squared_error(prediction, placeholder("labels", 3)), name)
    return {x: floats(2, 4)}, [prediction]


@graph_case()
def two_heads_of_one_shape():
    x = placeholder("x")
    trunk = tf.tanh(dense(x, 5, "trunk"))
    heads = [dense(trunk, 2, name) for name in ("first", "second")]
    train(sum(squared_error(head, placeholder("labels", 2)) for head in heads))
    return {x: floats(2, 4)}, heads


def queued():
    features, labels = tf.queue.FIFOQueue(8, [tf.float32] * 2, [[4], [3]]).dequeue_many(2)
    return features, labels


@graph_case()
def labels_from_a_queue():
    x, labels = queued()
    prediction = network(x)
    train(squared_error(prediction, labels))
    tf.identity(tf.reduce_max(tf.abs(prediction - labels), 1), name="worst_error")
    return {x: floats(2, 4)}, [prediction]


@graph_case()
def copy_for_serving():
    features, labels = queued()
    train(squared_error(network(features), labels))
    x = placeholder("x")
    return {x: floats(2, 4)}, [network(x)]


@graph_case()
def frozen_with_its_accuracy():
    x = placeholder("x")
    scores = tf.nn.softmax(tf.matmul(x, floats(4, 3)))
    tf.reduce_mean(tf.cast(tf.equal(tf.argmax(scores, 1), tf.argmax(placeholder("labels", 3), 1)), tf.float32))
    return {x: floats(2, 4)}, [scores]


@graph_case()
def softmax_under_a_second_head():
    x = placeholder("x")
    return {x: floats(2, 4)}, [tf.matmul(tf.nn.softmax(tf.matmul(x, floats(4, 3))), floats(3, 1))]


@graph_case()
def softmax_of_each_pixel():
    x = v1.placeholder(tf.float32, [None, 2, 2, 4], "x")
    logits = tf.nn.conv2d(x, v1.get_variable("filter", initializer=floats(1, 1, 4, 3)), 1, "SAME")
    probabilities = tf.reshape(tf.nn.softmax(tf.reshape(logits, [-1, 3])), tf.shape(logits))
    v1.summary.histogram("probabilities", probabilities)
    train(v1.losses.softmax_cross_entropy(placeholder("labels", 3), tf.reshape(logits, [-1, 3])))
    return {x: floats(1, 2, 2, 4)}, [probabilities]


@graph_case(frames=True)
def tagger_with_lengths():
    x, lengths = v1.placeholder(tf.float32, [None, 3, 4], "x"), v1.placeholder(tf.int32, [None], "lengths")
    kernel = v1.get_variable("kernel", initializer=floats(4, 4))
    steps = tf.scan(lambda state, step: tf.tanh(tf.matmul(state + step, kernel)), tf.transpose(x, [1, 0, 2]))
    logits = dense(tf.gather(tf.transpose(steps, [1, 0, 2]), lengths - 1, batch_dims=1), 2, "last")
    train(v1.losses.sparse_softmax_cross_entropy(v1.placeholder(tf.int32, [None]), logits))
    return {x: floats(2, 3, 4), lengths: np.int32([3, 2])}, [logits]


@graph_case()
def frozen_for_its_gradient():
    x = placeholder("x")
    return {x: floats(2, 4)}, tf.gradients(tf.tanh(x), x)


def normalised(x, training):
    def branch(is_training):
        statistics = [None, None] if is_training else [floats(4), floats(4) + 2]
        image = tf.reshape(x, [-1, 1, 1, 4])
        return v1.nn.fused_batch_norm(image, floats(4), floats(4), *statistics, is_training=is_training)[0]

    return tf.cond(training, lambda: branch(True), lambda: branch(False))


@graph_case(frames=True)
def switches_for_training():
    x = placeholder("x")
    keep_prob, training = v1.placeholder(tf.float32, name="keep_prob"), v1.placeholder(tf.bool, name="training")
    gain = v1.placeholder(tf.float32, [], "gain")
    y = normalised(v1.nn.dropout(x, keep_prob=keep_prob), training) * gain
    return {x: floats(2, 4), keep_prob: np.float32(1), training: False, gain: np.float32(3)}, [y]


@graph_case(frames=True)
def default_that_trains():
    x = placeholder("x")
    training = v1.placeholder_with_default(True, [], "training")
    feed = floats(2, 4)
    return {x: feed, training: False}, [tf.identity(normalised(x, training), name="y")], {"x:0": feed}


CASES = [
    scaled_regression,
    logits_of_a_spelled_out_loss,
    class_beside_its_probabilities,
    autoencoder,
    generator_and_critic,
    denoiser_and_critic,
    unrolled_cell,
    online_and_target_networks,
    cell_that_was_run_twice,
    two_heads_of_one_shape,
    labels_from_a_queue,
    copy_for_serving,
    frozen_with_its_accuracy,
    softmax_under_a_second_head,
    softmax_of_each_pixel,
    tagger_with_lengths,
    frozen_for_its_gradient,
    switches_for_training,
    default_that_trains,
]
