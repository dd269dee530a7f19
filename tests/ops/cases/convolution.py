import numpy as np
import tensorflow as tf
from case import case, const, fixed, floats, i32, ints, op, ready


def weights(*shape):
    return const(floats(*shape, low=-1, high=1))


def steps(*spatial):
    return [1, *spatial, 1]


def conv2d(kernel, strides, padding, **more):
    """Further runs give the unknown sizes each remainder."""
    made = op("Conv2D", floats(1, 7, 8, 2), weights(*kernel, 2, 3), strides=steps(*strides), padding=padding, **more)
    return made.also(floats(2, 8, 9, 2)).also(floats(1, 9, 10, 2)).at_most(3)


conv2d((3, 2), (1, 1), "SAME")
conv2d((3, 3), (2, 2), "VALID")
conv2d((3, 4), (2, 3), "SAME")
conv2d((1, 2), (4, 4), "SAME")
conv2d((3, 3), (4, 4), "SAME").also(floats(1, 8, 12, 2))
conv2d((1, 3), (2, 2), "SAME")
conv2d((3, 3), (5, 6), "SAME")
conv2d((3, 2), (1, 1), "SAME", dilations=steps(2, 3))
conv2d((3, 2), (2, 3), "SAME", dilations=steps(2, 3))
conv2d((2, 2), (1, 2), "EXPLICIT", explicit_paddings=[0, 0, 3, 0, 1, 2, 0, 0])
op("Conv2D", floats(1, 5, 5, 4), weights(3, 3, 2, 6), strides=steps(1, 1), padding="SAME").only("fixed").at_most(3)
op("Conv2D", floats(1, 7, 6, 2), floats(3, 2, 2, 2), strides=steps(2, 1), padding="SAME")
op("Conv2D", floats(1, 7, 6, 2), floats(3, 2, 2, 2), strides=steps(1, 1), padding="SAME", dilations=steps(2, 2))
op("Conv2D", ints(1, 4, 4, 2), const(ints(2, 2, 2, 2)), strides=steps(1, 1), padding="VALID").only("fixed")
op("Conv3D", floats(1, 4, 5, 4, 2), weights(2, 3, 3, 2, 2), strides=steps(1, 2, 2), padding="SAME").at_most(3)
op("Conv", floats(1, 5, 5, 2), weights(2, 3, 2, 2), strides=steps(1, 2), padding="SAME", dilations=steps(1, 1))

for stride, padding in [(1, "SAME"), (2, "SAME"), (2, "VALID")]:
    op(
        "DepthwiseConv2dNative", floats(1, 6, 7, 2), weights(3, 3, 2, 2), strides=steps(stride, stride), padding=padding
    ).at_most(3)
op("DepthwiseConv2dNative", floats(1, 4, 4, 2), fixed(floats(2, 2, 2, 3)), strides=steps(1, 1), padding="SAME")

# Sizes that the stride does not divide, and kernels narrower than the stride, leave a tail that no window reaches.
for size, kernel, stride, padding in [
    ((8, 7), (3, 3), 2, "SAME"),
    ((8, 7), (3, 2), 3, "VALID"),
    ((8, 7), (1, 2), 4, "SAME"),
    ((4, 5), (2, 3), 1, "SAME"),
]:
    given = [-(-(n if padding == "SAME" else n - k + 1) // stride) for n, k in zip(size, kernel, strict=True)]
    attributes = {"strides": steps(stride, stride), "padding": padding}
    op("Conv2DBackpropInput", [1, *size, 2], weights(*kernel, 2, 3), floats(1, *given, 3), **attributes).at_most(3)
    op("Conv2DBackpropInput", i32([1, *size, 2]), weights(*kernel, 2, 3), floats(1, *given, 3), **attributes)
    op("DepthwiseConv2dNativeBackpropInput", [1, *size, 2], weights(*kernel, 2, 2), floats(1, *given, 4), **attributes)
op("Conv2DBackpropInput", [6, 6], weights(3, 3, 2, 1), floats(2, 3, 3, 1), strides=steps(2, 2), padding="SAME")
op(
    "Conv2DBackpropInput",
    fixed(i32([1, 6, 5, 2])),
    weights(3, 3, 2, 1),
    floats(1, 4, 2, 1),
    strides=steps(2, 2),
    padding="EXPLICIT",
    explicit_paddings=[0, 0, 2, 1, 0, 1, 0, 0],
)
op(
    "Conv3DBackpropInputV2",
    [1, 4, 3, 5, 2],
    weights(2, 2, 3, 2, 1),
    floats(1, 2, 3, 3, 1),
    strides=steps(2, 1, 2),
    padding="SAME",
).at_most(3)


def dilated(name, layer, *shape):
    """TensorFlow wraps these in SpaceToBatchND and BatchToSpaceND, and needs their rank for that."""
    larger = [shape[0], *(size + 1 for size in shape[1:-1]), shape[-1]]

    def build(x):
        return layer(tf.ensure_shape(x, [None] * (len(shape) - 1) + [shape[-1]]))

    return case(name, build, floats(*shape)).also(floats(*larger)).ranked()


K1, K2 = floats(3, 2, 2), floats(3, 2, 2, 2)
dilated("dilated_1d", lambda x: tf.nn.convolution(x, K1, padding="SAME", dilations=[3]), 1, 10, 2).at_most(3)
dilated("dilated_2d", lambda x: tf.nn.convolution(x, K2, padding="SAME", dilations=[2, 3]), 1, 7, 8, 2).at_most(3)
dilated("dilated_depthwise", lambda x: tf.nn.depthwise_conv2d(x, K2, [1] * 4, "VALID", dilations=[2, 2]), 1, 7, 8, 2)
dilated("dilated_max", lambda x: tf.nn.pool(x, [2, 3], "MAX", dilations=[3, 2]), 1, 7, 8, 2)
dilated("dilated_mean", lambda x: tf.nn.pool(x, [2, 2], "AVG", dilations=[2, 3]), 1, 7, 8, 2).at_most(3)
for padding, size in [("SAME", [5, 6]), ("VALID", [9, 8])]:
    case(
        f"dilated_transposed_{padding}",
        lambda x, padding=padding, size=size: tf.nn.atrous_conv2d_transpose(x, K2, [1, *size, 2], 2, padding),
        floats(1, 5, 6, 2),
    ).only("fixed").at_most(3)

MIRRORED = [[0, 0], [1, 2], [2, 0], [0, 0]]
for mode in ["REFLECT", "SYMMETRIC"]:
    attributes = {"mode": mode, "strides": steps(1, 1), "padding": "VALID"}
    op("FusedPadConv2D", floats(1, 4, 4, 2), const(MIRRORED), weights(2, 2, 2, 2), **attributes)
    op(
        "FusedResizeAndPadConv2D",
        floats(1, 3, 3, 2),
        const([5, 4]),
        const(MIRRORED),
        weights(2, 2, 2, 2),
        resize_align_corners=mode == "REFLECT",
        **attributes,
    )


def fused(kind, steps_fused, x, constants, **attributes):
    """Python has no function for the ops that Grappler makes."""
    with tf.Graph().as_default() as scratch:
        names = [tf.compat.v1.placeholder(tf.float32, name="x").op.name]
        names += [tf.constant(value).op.name for value in constants]
    graph = scratch.as_graph_def()
    node = graph.node.add(name="y", op=kind, input=names)
    node.attr["T"].type = tf.float32.as_datatype_enum
    node.attr["num_args"].i = len(constants) - 1
    node.attr["fused_ops"].list.s.extend(step.encode() for step in steps_fused)
    if kind == "_FusedConv2D":
        node.attr["TArgs"].list.type.extend([tf.float32.as_datatype_enum] * (len(constants) - 1))
    if kind != "_FusedMatMul":
        node.attr["strides"].list.i.extend([1] * 4)
        node.attr["padding"].s = b"SAME"
    for name, value in attributes.items():
        node.attr[name].f = value
    return ready("_".join([kind, *steps_fused]), graph, {"x:0": x}, ["y:0"])


fused("_FusedConv2D", ["BiasAdd", "Relu6"], floats(1, 4, 4, 2), [K2, floats(2)]).at_most(4)
fused("_FusedConv2D", ["BiasAdd", "LeakyRelu"], floats(1, 4, 4, 2), [K2, floats(2)], leakyrelu_alpha=0.3)
fused(
    "_FusedConv2D",
    ["FusedBatchNorm", "Elu"],
    floats(1, 4, 4, 2),
    [K2, floats(2), floats(2), floats(2), np.abs(floats(2))],
    epsilon=0.01,
)
BIAS = floats(4)
fused("_FusedDepthwiseConv2dNative", ["BiasAdd", "Relu"], floats(1, 4, 4, 2), [K2, BIAS]).computed_by(
    lambda x: tf.nn.relu(tf.nn.depthwise_conv2d(x, K2, [1] * 4, "SAME") + BIAS)
)
fused("_FusedMatMul", ["BiasAdd", "Relu"], floats(3, 2), [floats(2, 4), floats(4)]).at_most(2)
