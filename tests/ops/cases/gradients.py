import tensorflow as tf
from case import INF, case, f32, fixed, floats, i32, i64, op

EDGES = f32([-7, -0.5, 0, 0.5, 6, 7])
for kind in ["ReluGrad", "Relu6Grad", "LeakyReluGrad", "EluGrad", "SeluGrad", "SoftplusGrad", "SoftsignGrad"]:
    op(kind, floats(6), EDGES)
op("ReluGrad", f32([INF, INF]), f32([-1, 1])).only("fixed")
op("LeakyReluGrad", floats(6), EDGES, alpha=1.5).only("fixed")
for kind in ["SigmoidGrad", "TanhGrad", "SqrtGrad", "RsqrtGrad", "ReciprocalGrad"]:
    op(kind, floats(2, 3, low=0.1), floats(2, 3))

op("BiasAddGrad", floats(2, 3, 4)).at_most(1)
op("BiasAddGrad", floats(2, 3, 2, 4), data_format="NCHW")
op("ConcatOffset", -1, [i32([2, 3]), i32([2, 1]), i32([2, 4])])
op("ConcatOffset", fixed(i32(0)), [i32([2, 3]), i32([5, 3])])
op("StridedSliceGrad", [3, 5], [2, 4], [0, 0], [1, -2], floats(2), shrink_axis_mask=1)
op("StridedSliceGrad", fixed(i32([2, 4])), [0, 1], [0, 0], [1, 2], floats(2, 2), ellipsis_mask=1, end_mask=2)
op("BroadcastGradientArgs", i32([2, 1, 1, 4]), i32([3, 1, 4])).also(i32([1, 3]), i32([1, 3])).also(
    i32([3]), i32([1, 3])
)
op("BroadcastGradientArgs", i64([]), i64([2, 1]))
op("BroadcastGradientArgs", [1, 3, 1], [1, 1, 2])


def saliency(x, scale):
    y = tf.tanh(tf.concat([x * scale, tf.nn.relu(x + 1)], 1))[:, 1:]
    return tf.gradients(tf.reduce_sum(y * y), [x, scale])


case("saliency", saliency, floats(2, 3), floats(3)).also(floats(1, 3), floats(1)).ranked()
