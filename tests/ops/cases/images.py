import numpy as np
import tensorflow as tf
from case import case, f32, fixed, floats, i32, ints, op

# Greys, black, ties between channels, and each sixth of the hues.
COLOURS = f32([[[0.5, 0.5, 0.5], [0, 0, 0], [1, 1, 0], [0, 0.3, 0.3], [0.8, 0, 0.8], [-0.2, -0.5, -0.1]]])
PICTURE = np.concatenate([COLOURS, floats(3, 6, 3, low=0, high=1)])
op("RGBToHSV", PICTURE)
op("HSVToRGB", floats(4, 5, 3, low=0, high=1))
op("AdjustHue", PICTURE, fixed(f32(0.3))).also(PICTURE, f32(-0.9))
op("AdjustSaturation", PICTURE, fixed(f32(0.4))).also(PICTURE, f32(3))
op("AdjustContrastv2", floats(2, 3, 4, 2), 1.7)

CROPS = f32([[0, 0, 1, 1], [0.2, 0.1, 0.7, 0.9], [1, 0.8, 0.25, 0], [-0.3, 0.5, 0.6, 1.4], [0.125, 0.3, 0.625, 0.3]])
for method in ["bilinear", "nearest"]:
    images, which = floats(2, 5, 6, 2), i32([0, 1, 1, 0, 1])
    op("CropAndResize", images, CROPS, which, [3, 4], method=method, extrapolation_value=7).also(
        images, CROPS[:0], which[:0]
    )
    op("CropAndResize", images, CROPS, which, fixed(i32([1, 2])), method=method).also(images, CROPS, which, i32([7, 1]))
op("CropAndResize", ints(1, 3, 3, 1, low=0, high=255, dtype="uint8"), CROPS[:2], [0, 0], [2, 2]).only("fixed")

WARPS = f32([[0.9, 0.3, -1.2, -0.2, 1.1, 0.6, 0.02, -0.03], [3, 0, -9.5, 0, -4, 12.5, 0, 0]])
for mode in ["CONSTANT", "NEAREST", "REFLECT", "WRAP"]:
    for how in ["BILINEAR", "NEAREST"]:
        warp = op(
            "ImageProjectiveTransformV3", floats(2, 4, 5, 2), WARPS, [6, 7], 3.0, interpolation=how, fill_mode=mode
        )
        warp.only("fixed" if how == "NEAREST" else "rank")
# One transform for all images, whose horizon runs through a column of pixels.
HORIZON = f32([[1, 0, 0, 0, 1, 0, -0.5, 0]])
op("ImageProjectiveTransformV2", floats(2, 3, 4, 1), HORIZON, i32([3, 4]), interpolation="BILINEAR")
op("ImageProjectiveTransformV2", ints(1, 3, 4, 1, low=0, dtype="uint8"), WARPS[:1], [3, 4], interpolation="NEAREST")


def boxes(*shape):
    corners = floats(*shape, 2, low=-0.1, high=0.5)
    return np.concatenate([corners, corners + floats(*shape, 2, low=0.3, high=0.7)], -1)


def scores(*shape):
    """All different."""
    count = int(np.prod(shape))
    return f32(np.argsort(floats(count), kind="stable").reshape(shape) / max(count, 1))


# Flipped corners, no area, and tied scores.
ODD = f32([[0, 0, 1, 1], [1, 1, 0, 0.1], [0.5, 0.5, 0.5, 0.5], [2, 2, 3, 3], [2, 2, 3, 3.1], [0, 0, 1, 2]])
op("NonMaxSuppression", boxes(9), scores(9), 4, iou_threshold=0.3)
op("NonMaxSuppressionV2", ODD, f32([-1, 2, 0, 1, 1, -3]), 9, 0.5).also(boxes(0), scores(0))
op("NonMaxSuppressionV3", boxes(9), scores(9), fixed(i32(5)), fixed(f32(0.4)), 1 / 3).also(
    boxes(9), scores(9), i32(0), f32(0.4)
)
for pads in [False, True]:
    op("NonMaxSuppressionV4", boxes(9), scores(9), 8, 0.3, 0.2, pad_to_max_output_size=pads)
    op("NonMaxSuppressionV5", boxes(9), scores(9), 8, 0.3, 0.2, 0.0, pad_to_max_output_size=pads)
    op("NonMaxSuppressionV5", boxes(9), scores(9), 8, 0.3, 0.2, 0.4, pad_to_max_output_size=pads).also(
        boxes(0), scores(0)
    )
op("NonMaxSuppressionV5", ODD, scores(6), 3, 0.3, -1.0, fixed(f32(0))).also(ODD, scores(6), f32(0.2))
for kinds in [1, 3]:
    op("CombinedNonMaxSuppression", boxes(2, 6, kinds), scores(2, 6, 3), 3, 20, 0.4, 0.3)
    op("CombinedNonMaxSuppression", boxes(2, 6, kinds), scores(2, 6, 3), 2, 4, 0.4, 0.0, clip_boxes=False).only("fixed")
op("CombinedNonMaxSuppression", boxes(1, 6, 1), scores(1, 6, 2), fixed(i32(2)), 9, 0.4, 0.95, pad_per_class=True)


def crop_rules(sample):
    """What holds of every crop, whatever the random numbers."""

    def build(size, objects):
        begin, extent, box = sample(size, objects)
        share = tf.reduce_prod(extent[:2]) / tf.reduce_prod(size[:2])
        ends = tf.cast(tf.concat([begin[:2], (begin + extent)[:2]], 0) / tf.tile(size[:2], [2]), tf.float32)
        is_inside = tf.reduce_all((ends >= 0) & (ends <= 1))
        return begin[2], extent[2], is_inside, (share >= 0.2) & (share <= 0.5), tf.abs(box - ends) < 1e-6

    return build


SIZE, OBJECTS = i32([60, 80, 3]), f32([[[0.4, 0.4, 0.5, 0.5]]])
raw = tf.raw_ops
case(
    "random_crop",
    crop_rules(lambda s, b: raw.SampleDistortedBoundingBox(image_size=s, bounding_boxes=b, area_range=[0.2, 0.5])),
    SIZE,
    OBJECTS,
)
# No crop so small can cover the whole image, which is then the answer.
op(
    "SampleDistortedBoundingBoxV2",
    SIZE,
    floats(1, 0, 4),
    1.0,
    area_range=[0.1, 0.2],
    use_image_if_no_bounding_boxes=True,
)
op("SampleDistortedBoundingBoxV2", SIZE, OBJECTS, 0.5).shapes_only()
