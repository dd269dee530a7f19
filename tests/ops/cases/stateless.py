"""A stateless draw is a function of its seed, so these compare the very numbers."""

import numpy as np
import tensorflow as tf
from case import INF, case, f32, fixed, i32, i64, op

SEED = fixed(i32([1, -2]))
for kind in ["RandomUniform", "RandomNormal", "TruncatedNormal"]:
    op(f"Stateless{kind}", fixed(i32([3, 23])), SEED)
    op(f"Stateless{kind}", [7], fixed(i64([2**40 + 3, -(2**50)])), dtype=tf.float64).within(1e-10)
op("StatelessRandomUniformInt", [9], SEED, -3, 1000)
op("StatelessRandomUniformInt", [3], SEED, i64(-(2**62)), i64(2**62 + 5)).only("fixed")
op("StatelessRandomUniformFullInt", [5], SEED, dtype=tf.uint32)
op("StatelessMultinomial", f32([[1, 2, -INF, 0], [0, 0, 0, 0]]), 9, SEED)
op("StatelessRandomGetKeyCounterAlg", SEED)
op("StatelessRandomGetAlg")

random = tf.random
case("uniform", lambda seed: random.stateless_uniform([2, 3], seed), SEED).within(0)
case("uniform_float16", lambda seed: tf.cast(random.stateless_uniform([5], seed, dtype=tf.float16), tf.float32), SEED)
case("constant_seed", lambda x: x + random.stateless_normal([6], [1, 2]), f32(1)).only("fixed").at_most(1)
case("truncated", lambda seed: random.stateless_truncated_normal([9], seed), SEED)
case("integers", lambda seed: random.stateless_uniform([5], seed, 3, 50, tf.int64), SEED)
case("split_seed", lambda seed: random.split(seed, 3), SEED)
KEY, FULL_COUNTER = fixed(np.array([2**63 + 5], np.uint64)), fixed(np.array([2**64 - 2, 7], np.uint64))
op("StatelessRandomUniformV2", [16], KEY, FULL_COUNTER, 1)
op("StatelessRandomUniformV2", [2], KEY, FULL_COUNTER, 2).refused("not Philox")
