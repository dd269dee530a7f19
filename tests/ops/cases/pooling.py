import numpy as np
import tensorflow as tf
from case import INF, case, const, fixed, floats, i32, ints, op


def steps(*spatial):
    return [1, *spatial, 1]


def window(kernel, strides, padding):
    return {"ksize": steps(*kernel), "strides": steps(*strides), "padding": padding}


# The last two have strides at which ONNX Runtime's own SAME goes wrong.
WINDOWS = [
    window((2, 3), (1, 1), "SAME"),
    window((2, 2), (2, 2), "SAME"),
    window((3, 2), (2, 3), "VALID"),
    window((3, 4), (2, 3), "SAME"),
    window((3, 3), (4, 4), "SAME"),
    window((3, 3), (5, 6), "SAME"),
]


def pooled_size(size, attributes):
    taps = zip(size, attributes["ksize"][1:], attributes["strides"][1:], strict=False)
    return [-(-(n if attributes["padding"] == "SAME" else n - k + 1) // s) for n, k, s in taps]


for number, attributes in enumerate(WINDOWS):
    for kind in ["MaxPool", "AvgPool"]:
        op(kind, floats(1, 6, 7, 2), **attributes).also(floats(2, 7, 9, 1)).also(floats(1, 8, 12, 1)).at_most(3)
    # Few distinct values, so that windows have ties.
    op(
        "MaxPoolWithArgmax",
        ints(2, 6, 7, 2, low=-3, high=0, dtype=np.float32),
        include_batch_in_index=number % 2 == 0,
        **attributes,
    ).also(floats(1, 8, 12, 1))
    gradient = floats(2, *pooled_size((6, 7), attributes), 2)
    op("AvgPoolGrad", [2, 6, 7, 2], gradient, **attributes)
    op("MaxPoolGrad", ints(2, 6, 7, 2, dtype=np.float32), gradient, gradient, **attributes).ranked()
op("AvgPoolGrad", i32([1, 5, 4, 1]), floats(1, 3, 2, 1), **window((3, 3), (2, 2), "SAME"))
op("AvgPool3DGrad", [1, 3, 4, 3, 1], floats(1, 2, 2, 3, 1), **window((2, 2, 2), (2, 2, 1), "SAME"))
op(
    "MaxPoolGradV2",
    floats(1, 4, 4, 1),
    floats(1, 2, 2, 1),
    floats(1, 2, 2, 1),
    steps(2, 2),
    steps(2, 2),
    padding="SAME",
)

op("MaxPoolWithArgmax", np.full((2, 4, 4, 2), -INF, np.float32), **window((3, 3), (2, 2), "SAME")).ranked()
op("MaxPoolWithArgmax", np.zeros((1, 4, 6, 2), np.uint8), **WINDOWS[1]).only("fixed")
op("MaxPool", floats(1, 5, 5, 1), explicit_paddings=[0, 0, 2, 0, 1, 1, 0, 0], **window((3, 2), (1, 2), "EXPLICIT"))
op("MaxPool", floats(1, 2, 2, 6), ksize=[1, 1, 1, 3], strides=[1, 1, 1, 3], padding="VALID")
op("MaxPool", ints(1, 4, 5, 2), **window((2, 2), (2, 2), "SAME")).ranked()
op("MaxPoolV2", floats(1, 5, 5, 2), steps(2, 3), steps(2, 1), padding="SAME").at_most(3)
op("MaxPoolV2", floats(1, 5, 5, 2), i32(steps(2, 3)), steps(2, 1), padding="SAME").refused("window")
for kind in ["MaxPool3D", "AvgPool3D"]:
    op(kind, floats(1, 4, 5, 3, 2), **window((2, 3, 2), (2, 2, 1), "SAME")).at_most(3)

for strides, rates, padding in [((1, 1), (1, 1), "VALID"), ((2, 1), (2, 3), "SAME"), ((3, 2), (1, 2), "SAME")]:
    attributes = {"strides": steps(*strides), "rates": steps(*rates), "padding": padding}
    op("Dilation2D", floats(1, 6, 7, 2), const(floats(2, 3, 2)), **attributes).also(floats(2, 5, 8, 2))
    op("Dilation2D", floats(1, 6, 7, 2), const(np.full((2, 3, 2), 0.5, np.float32)), **attributes)
    op("Dilation2D", ints(1, 6, 7, 2), ints(3, 2, 2), **attributes).ranked()
    op("ExtractImagePatches", floats(1, 6, 7, 2), ksizes=steps(2, 3), **attributes).also(floats(2, 5, 8, 1))
op("ExtractImagePatches", ints(1, 3, 3, 1), ksizes=steps(2, 2), strides=steps(1, 1), rates=steps(1, 1), padding="SAME")
op("ExtractVolumePatches", floats(1, 3, 4, 3, 2), ksizes=steps(2, 2, 1), strides=steps(1, 2, 2), padding="SAME")

op("DepthToSpace", floats(1, 2, 3, 8), block_size=2).at_most(3)
op("SpaceToDepth", floats(1, 4, 6, 2), block_size=2).at_most(3)
op("DepthToSpace", ints(2, 1, 2, 18, dtype=np.int64), block_size=3)
op("SpaceToDepth", ints(2, 3, 6, 2, dtype=np.int64), block_size=3)
op("SpaceToBatch", floats(2, 3, 4, 1), const([[0, 1], [2, 0]]), block_size=2)
op("BatchToSpace", floats(8, 2, 3, 1), const([[0, 1], [2, 0]]), block_size=2)
op("SpaceToBatchND", floats(2, 5, 3, 2, 2), [3, 1], const([[1, 0], [0, 2]]))
op("SpaceToBatchND", ints(2, 5), [2], i32([[1, 2]]))
op("SpaceToBatchND", floats(1, 4, 4, 1), fixed(i32([2, 3])), i32([[0, 0], [1, 1]]))
op("BatchToSpaceND", floats(6, 2, 3, 2, 2), [3, 1], const([[1, 0], [0, 2]]))
op("BatchToSpaceND", ints(4, 3), [2], i32([[1, 2]]))
op("BatchToSpaceND", floats(6, 2, 2, 1), fixed(i32([2, 3])), i32([[0, 0], [1, 1]]))

op("BiasAdd", floats(2, 2, 3), const(floats(3))).at_most(1)
op("BiasAdd", floats(2, 3, 2, 2), floats(3), data_format="NCHW")
op("BiasAdd", floats(2, 3, 2), floats(3), data_format="NCHW")
op("BiasAddV1", ints(2, 3), ints(3))

for kind in ["FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"]:

    def normalise(x, kind=kind, training=False, rate=1.0, data_format="NHWC"):
        given = {"scale": [1.0, -2, 0.5], "offset": [0.5, 0, 1], "mean": [0.0, 1, -1], "variance": [1.0, 0.1, 3]}
        attributes = {"is_training": training, "exponential_avg_factor": rate, "data_format": data_format}
        # Outside training, TensorFlow leaves the later outputs unwritten.
        return getattr(tf.raw_ops, kind)(x=x, epsilon=0.01, **given, **attributes)[: 5 if training else 3]

    case(f"{kind}_inference", normalise, floats(2, 2, 2, 3))
    case(f"{kind}_training", lambda x, f=normalise: f(x, training=True), floats(2, 2, 2, 3)).also(floats(1, 1, 1, 3))
case("batch_norm_moving", lambda x: normalise(x, training=True, rate=0.25, data_format="NCHW"), floats(2, 3, 2, 2))
case("batch_norm_3d", lambda x: normalise(x, data_format="NDHWC")[0], floats(1, 2, 2, 2, 3))
case(
    "batch_norm_float16", lambda x: tf.cast(normalise(tf.cast(x, tf.float16))[0], tf.float32), floats(1, 2, 2, 3)
).within(2e-3, 2e-3)

op("LRN", floats(1, 2, 2, 7), depth_radius=2, bias=1.5, alpha=0.5, beta=0.75).at_most(6)
op("LRN", floats(1, 2, 2, 3), depth_radius=4, bias=2.0, alpha=0.1, beta=-0.5)
for scales in [True, False]:
    parameters = [const(floats(3, low=0)) for _ in range(4)]
    attributes = {"variance_epsilon": 0.01, "scale_after_normalization": scales}
    op("BatchNormWithGlobalNormalization", floats(1, 2, 2, 3), *parameters, **attributes)
