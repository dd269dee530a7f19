"""Custom ops."""

from typing import Any

import numpy as np
import tensorflow as tf
from flatbuffers import flexbuffers
from lite_case import Tensor, call, case, const, floats, ints, op, ready


def detection(name: str, **more: Any) -> None:
    settings = {"y_scale": 10.0, "x_scale": 9.0, "h_scale": 5.0, "w_scale": 4.0, "num_classes": 3}
    settings |= {"max_classes_per_detection": 1, "nms_iou_threshold": 0.3, "nms_score_threshold": 0.2}
    anchors = const(floats(12, 4, low=0.2, high=0.8))
    scores = (np.float32(floats(48).argsort()) / 48).reshape(1, 12, 4)
    using = flexbuffers.Dumps(settings | more)
    inputs = (floats(1, 12, 4), scores, anchors)
    case(name, lambda: call("TFLite_Detection_PostProcess", *inputs, out=[np.float32] * 4, using=using))


# The interpreter leaves the rows after the last detection as they were, so these find enough to fill them all.
detection("detection_fast", max_detections=3)
detection("detection_two_classes", max_detections=3, max_classes_per_detection=2)
detection("detection_regular", max_detections=9, use_regular_nms=True, detections_per_class=2)


def unpooled() -> list[Tensor]:
    def settings(padding: int) -> bytes:
        return np.int32([padding, 2, 2, 2, 2, 0, 0, 0, 0, 0]).tobytes()

    halves = [Tensor(shape=(1, 2, 3, 2)) for _ in range(2)]
    tied = np.float32(ints(1, 4, 6, 2, low=0, high=3))
    pooled = call("MaxPoolingWithArgmax2D", tied, out=halves, using=settings(1))
    return [call("MaxUnpooling2D", *pooled, out=Tensor(shape=(1, 4, 6, 2)), using=settings(2))]


case("unpooled", unpooled).on_xnnpack()
layer = (floats(1, 2, 4, 2), const(floats(3, 3, 3, 2)), const(floats(3)))
op(
    "Convolution2DTransposeBias", *layer, out=Tensor(shape=(1, 4, 8, 3)), using=np.int32([1, 2, 2]).tobytes()
).on_xnnpack()


@tf.function(input_signature=[tf.TensorSpec([2, 3])])
def beyond_builtins(x: tf.Tensor) -> tf.Tensor:
    return tf.math.cumprod(tf.math.erf(x), 1, reverse=True)


converter = tf.lite.TFLiteConverter.from_concrete_functions([beyond_builtins.get_concrete_function()], beyond_builtins)
converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS, tf.lite.OpsSet.SELECT_TF_OPS]
ready("flex", converter.convert(), floats(2, 3)).on_xnnpack()

op("HomeMade", floats(2)).within(refusal="HomeMade is not supported")
op("Relu", floats(2)).within(refusal="CustomRelu is not supported")
op("edgetpu-custom-op", floats(2)).within(refusal="compiled for an Edge TPU")
op("ethos-u", floats(2)).within(refusal="compiled for an Ethos-U")
op("FlexErf", floats(2), using=b"\xff\xff\xff\xff").within(refusal="options that are damaged")
