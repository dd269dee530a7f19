"""The values differ from TensorFlow's, so these compare statistics. Each tolerance is over seven standard errors."""

import numpy as np
import tensorflow as tf
from case import INF, case, f32, fixed, floats, i32, i64, op

raw = tf.raw_ops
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
statistics("stateless_uniform", lambda seed: tf.random.stateless_uniform([COUNT], seed), i32([1, 2]), bounded=True)
statistics("stateless_normal", lambda: tf.random.stateless_normal([COUNT], [1, 2]))
statistics("stateless_truncated", lambda: tf.random.stateless_truncated_normal([COUNT], [1, 2]), bounded=True)
statistics("stateless_integers", lambda: tf.random.stateless_uniform([COUNT], [1, 2], 3, 5, tf.int64), bounded=True)
statistics("first_stateless_uniform", lambda: raw.StatelessRandomUniform(shape=[COUNT], seed=[1, 2]), bounded=True)
statistics("first_stateless_normal", lambda: raw.StatelessRandomNormal(shape=[COUNT], seed=[1, 2]))
statistics("two_draws_differ", lambda: tf.random.uniform([COUNT]) - tf.random.uniform([COUNT]))

LOGITS = f32([[100, 102, -INF]])
statistics("classes", lambda x: tf.random.categorical(x, COUNT), LOGITS, bounded=True)
statistics("classes_of_fed_count", lambda x, n: tf.random.categorical(x, n, tf.int32), LOGITS, i32(COUNT), bounded=True)
statistics("stateless_classes", lambda x: tf.random.stateless_categorical(x, COUNT, [1, 2]), LOGITS, bounded=True)


def shuffled(x):
    y = tf.random.shuffle(x)
    return tf.gather(y, tf.argsort(y[:, 0])), tf.reduce_all(tf.equal(x, y))


case("shuffle", shuffled, f32(np.arange(40).reshape(20, 2))).ranked()
op("RandomShuffle", floats(0, 2))
op("RandomShuffle", f32(3)).only("fixed")
op("RandomUniform", lambda: tf.zeros([0], tf.int32), dtype=tf.float32).shapes_only()
op("RandomUniformInt", [2], i64(2**60), i64(2**60 + 1))
