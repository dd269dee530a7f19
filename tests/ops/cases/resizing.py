import numpy as np
import tensorflow as tf
from case import case, const, f32, floats, i32, ints, op

GRIDS = [{}, {"align_corners": True}, {"half_pixel_centers": True}]


def ramp(height, width=1):
    return np.arange(height * width, dtype=np.float32).reshape(1, height, width, 1)


for number, grid in enumerate(GRIDS):
    for kind in ["ResizeBilinear", "ResizeNearestNeighbor", "ResizeBicubic"]:
        op(kind, floats(2, 3, 5, 2), [7, 3], **grid)
        op(kind, floats(1, 4, 3, 1), i32([1, 8]), **grid).also(floats(1, 1, 7, 2), i32([3, 2]))
        op(kind, ints(1, 2, 3, 1, low=0, high=255, dtype=np.uint8), [4, 6], **grid).only("fixed").within(1e-4, 1e-3)
    # Sizes at which float32's rounding decides the pixel.
    for size, to in [(14, 2), (224, 96), (2, 82), (2, 83)]:
        op("ResizeNearestNeighbor", ramp(size), [to, 1], **grid).ranked()
    for factor in [2, 3, 41]:
        case(
            f"nearest_times_{factor}_{number}",
            lambda x, k=factor, grid=grid: tf.raw_ops.ResizeNearestNeighbor(
                images=x, size=tf.shape(x)[1:3] * [k, 1], **grid
            ),
            ramp(3, 2),
        ).also(ramp(9)).ranked()
op("ResizeBilinear", floats(1, 3, 3, 1), [6, 6]).only("fixed").at_most(3)

for corners in [False, True]:
    op("ResizeArea", floats(1, 7, 4, 2), [3, 9], align_corners=corners)
    op("ResizeArea", floats(1, 6, 4, 1), i32([3, 1]), align_corners=corners)
op("ResizeArea", floats(1, 6, 4, 2), [2, 2]).at_most(3)

for kernel in "lanczos1 lanczos3 lanczos5 gaussian box triangle keyscubic mitchellcubic".split():
    op("ScaleAndTranslate", floats(1, 9, 4, 1), [4, 7], const([4 / 9, 7 / 4]), const([0.0, 0.0]), kernel_type=kernel)
op("ScaleAndTranslate", floats(1, 6, 6, 2), i32([5, 4]), f32([0.5, 1.5]), f32([1.25, -2]), antialias=False)

KERNEL = floats(1, 1, 2, 2)
case(
    "repeated_pixels",
    lambda x: tf.repeat(tf.repeat(tf.nn.conv2d(x, KERNEL, 1, "SAME"), 2, 1), 3, 2),
    floats(1, 2, 3, 2),
).ranked().at_most(4)
