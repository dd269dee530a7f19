"""What gets another spelling so that more runtimes take it."""

import numpy as np
import tensorflow as tf
from case import case, floats, ints

case("one_pixel_resized", lambda x: tf.compat.v1.image.resize_bilinear(x, [3, 4], True), floats(2, 1, 1, 3)).ranked()
case(
    "bytes_moved_then_cast",
    lambda x: tf.cast(tf.transpose(x, [1, 0]), tf.float32) / 255,
    ints(2, 3, low=0, high=256, dtype=np.uint8),
)
