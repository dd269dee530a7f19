"""SavedModels of TensorFlow 2 without a default signature, or with an op that must be cut off."""

import numpy as np
import tensorflow as tf
from recording import floats, save_module

ROWS = tf.TensorSpec([None, 4], tf.float32)


class Scorer(tf.Module):
    def __init__(self):
        super().__init__()
        self.layers = [tf.Variable(floats(4, 3)), tf.Variable(floats(3))]
        self.gain = tf.constant(floats(3))

    @tf.function
    def __call__(self, rows, training=False):
        scores = (tf.matmul(rows, self.layers[0]) + self.layers[1]) * self.gain
        return {"scores": -scores if training else scores, "best": tf.argmax(scores, 1)}

    @tf.function(input_signature=[ROWS])
    def embed(self, rows):
        return tf.matmul(rows, self.layers[0])


def without_signatures():
    module, rows = Scorer(), floats(2, 4)
    traces = [module.__call__.get_concrete_function(ROWS, training) for training in (True, False)]
    save_module("without_signatures", module, {"rows": rows}, traces[1](tf.constant(rows)), signatures={})


def wrapped_module():
    module, rows = tf.Module(), floats(2, 4)
    module.scorer = Scorer()
    trace = module.scorer.__call__.get_concrete_function(ROWS)
    save_module("wrapped_module", module, {"rows": rows}, trace(tf.constant(rows)), signatures={})


def one_function_with_a_table():
    module = tf.Module()
    module.table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a", "b"], [1.5, 2.5]), -1.0)
    module.look_up = tf.function(module.table.lookup, input_signature=[tf.TensorSpec([None], tf.string, "words")])
    words = np.array(["b", "c", "a"], object)
    save_module("one_function_with_a_table", module, {"words": words}, {"output_0": module.look_up(words)}, {})


def policy():
    module = Scorer()
    first_state = tf.function(lambda size: tf.zeros([size, 3]), input_signature=[tf.TensorSpec([], tf.int32)])
    rows = floats(2, 4)
    signatures = {"act": module.embed, "first_state": first_state}
    save_module("policy", module, {"rows": rows}, {"output_0": module.embed(rows)}, signatures)


def hashed_words():
    module = tf.Module()
    module.rows = tf.Variable(floats(8, 3))

    @tf.function(input_signature=[tf.TensorSpec([None, 2], tf.string, "words")])
    def serve(words):
        ids = tf.strings.to_hash_bucket_fast(words, 8, name="ids")
        return {"scores": tf.nn.softmax(tf.reduce_sum(tf.gather(module.rows, ids), 1, name="logits"))}

    words = tf.constant([["a", "b"], ["c", "d"]])
    save_module("hashed_words", module, {"ids": tf.strings.to_hash_bucket_fast(words, 8)}, serve(words), serve)


CASES = [without_signatures, wrapped_module, one_function_with_a_table, policy, hashed_words]
