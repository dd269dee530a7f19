"""The values differ from TensorFlow's, so these compare statistics. Each tolerance is over seven standard errors."""

import numpy as np
import tensorflow as tf
from case import INF, case, f32, fixed, floats, i32, i64, op

COUNT = 20000


def statistics(name, draw, *inputs, bounded=False):
    def build(*fed):
        drawn = draw(*fed)
        x = tf.cast(drawn, tf.float32)
        ends = [tf.reduce_min(x), tf.reduce_max(x)] if bounded else []
        return [tf.shape(drawn), tf.reduce_mean(x), tf.reduce_mean(tf.abs(x)), *ends]

    return case(name, build, *inputs).within(0, 0.08)


SHAPE = fixed(i32([2, COUNT // 2]))
statistics("uniform", lambda: tf.random.uniform([COUNT]), bounded=True)
statistics("uniform_of_fed_shape", lambda s: tf.random.uniform(s, dtype=tf.float64, seed=3), SHAPE, bounded=True)
statistics("uniform_float16", lambda: tf.floor(tf.random.uniform([COUNT], dtype=tf.float16)), bounded=True)
statistics("normal", tf.random.normal, SHAPE)
statistics("truncated", tf.random.truncated_normal, SHAPE, bounded=True)
statistics("integers", lambda s, a, b: tf.random.uniform(s, a, b, tf.int32), SHAPE, i32(-1), i32(2), bounded=True)
statistics("two_draws_differ", lambda: tf.random.uniform([COUNT]) - tf.random.uniform([COUNT]))

LOGITS = f32([[100, 102, -INF]])
statistics("classes", lambda x: tf.random.categorical(x, COUNT), LOGITS, bounded=True)
statistics("classes_of_fed_count", lambda x, n: tf.random.categorical(x, n, tf.int32), LOGITS, i32(COUNT), bounded=True)


def shuffled(x):
    y = tf.random.shuffle(x)
    return tf.gather(y, tf.argsort(y[:, 0])), tf.reduce_all(tf.equal(x, y))


case("shuffle", shuffled, f32(np.arange(40).reshape(20, 2))).ranked()
op("RandomShuffle", floats(0, 2))
op("RandomShuffle", f32(3)).only("fixed")
op("RandomUniform", lambda: tf.zeros([0], tf.int32), dtype=tf.float32).shapes_only()
op("RandomUniformInt", [2], i64(2**60), i64(2**60 + 1))


def poisson_moments(rates):
    """The mean and the variance, both of which should be the rate."""
    mean, variance = tf.nn.moments(tf.random.poisson([COUNT], rates), [0])
    return (mean - rates) / tf.sqrt(rates + 1), variance / (rates + 1)


case("poisson", poisson_moments, f32([0, 0.3, 4, 9.9, 10, 55, 1e4])).within(0, 0.1).ranked()
op("RandomPoissonV2", [2, 3], floats(4, low=0), dtype=tf.int32).shapes_only()
op("RandomPoisson", [2], f32(3)).shapes_only()
