"""What jax2tf writes. These ops have kernels only in XLA, so the results come from a compiled function."""

import tensorflow as tf
from case import INF, case, f32, fixed, floats, i32, ints
from tensorflow.compiler.tf2xla.ops import gen_xla_ops
from tensorflow.compiler.tf2xla.python import xla
from tensorflow.compiler.xla import xla_data_pb2 as data


def compiled(name, build, *inputs):
    # The shapes are known to the function, as XLA needs.
    def in_xla(*fed):
        return tf.function(build, jit_compile=True)(
            *(tf.ensure_shape(x, y.shape) for x, y in zip(fed, inputs, strict=True))
        )

    return case(name, build, *inputs).computed_by(in_xla).ranked()


def dot(**axes):
    return lambda a, b: xla.dot_general(a, b, data.DotDimensionNumbers(**axes), use_v2=True)


compiled(
    "dense", dot(lhs_contracting_dimensions=[2], rhs_contracting_dimensions=[0]), floats(2, 3, 4), floats(4, 5)
).at_most(1)
compiled(
    "batched_dot",
    dot(
        lhs_contracting_dimensions=[0, 3],
        rhs_contracting_dimensions=[2, 1],
        lhs_batch_dimensions=[1],
        rhs_batch_dimensions=[0],
    ),
    floats(2, 3, 4, 5),
    floats(3, 5, 2, 2),
)
compiled("outer_product", dot(), ints(2), ints(3))

NHWC = data.ConvolutionDimensionNumbers(
    input_feature_dimension=3,
    input_spatial_dimensions=[1, 2],
    kernel_input_feature_dimension=2,
    kernel_output_feature_dimension=3,
    kernel_spatial_dimensions=[0, 1],
    output_feature_dimension=3,
    output_spatial_dimensions=[1, 2],
)
FILTER = floats(3, 2, 2, 4)


def conv(strides, padding, spread, dilation, groups=1):
    return lambda x: xla.conv(x, FILTER, strides, padding, spread, dilation, NHWC, groups, use_v2=True)


compiled("convolution", conv([2, 1], [[1, 1], [0, 1]], [1, 1], [1, 2], 2), floats(1, 5, 6, 4)).at_most(3)
compiled("transposed_convolution", conv([1, 1], [[2, -1], [-1, 1]], [2, 3], [1, 1]), floats(2, 3, 4, 2))
compiled("pad", lambda x, fill: xla.pad(x, fill, [1, -1], [-2, 2], [2, 0]), floats(3, 4), f32(7))
STARTS = fixed(i32([1, -1]))
compiled("slice", lambda x, at: xla.dynamic_slice(x, at, [2, 2]), floats(4, 3), STARTS).also(floats(4, 3), i32([9, 1]))
compiled("update", xla.dynamic_update_slice, floats(4, 3), floats(2, 2), STARTS).also(
    floats(4, 3), floats(2, 2), i32([9, 1])
)


def gather(sizes, **axes):
    return lambda x, at: xla.gather(x, at, data.GatherDimensionNumbers(**axes), sizes)


compiled(
    "rows",
    gather([1, 4], offset_dims=[1], collapsed_slice_dims=[0], start_index_map=[0], index_vector_dim=1),
    floats(5, 4),
    i32([[3], [-1], [7]]),
)
compiled(
    "blocks",
    gather([2, 1, 1, 2], offset_dims=[0, 2, 3], collapsed_slice_dims=[2], start_index_map=[2, 0], index_vector_dim=0),
    floats(4, 2, 3, 3),
    ints(2, 3, 2, low=-1, high=4),
)
compiled(
    "columns",
    gather([3, 1], offset_dims=[0], collapsed_slice_dims=[1], start_index_map=[1], index_vector_dim=1),
    floats(3, 4),
    i32([2, 0]),
)


def windows(function, start, sizes, strides, padding, spread=None, dilation=None):
    def build(x):
        scalar = tf.TensorSpec([], x.dtype)
        ones = [1] * len(sizes)
        reducer = tf.function(function, autograph=False).get_concrete_function(scalar, scalar)
        return gen_xla_ops.xla_reduce_window(
            x, tf.constant(start, x.dtype), sizes, strides, spread or ones, dilation or ones, padding, reducer
        )

    return build


POOL = [1, 3, 2, 1], [1, 2, 2, 1], [[0, 0], [1, 1], [0, 1], [0, 0]]
compiled("max_pool", windows(tf.maximum, -INF, *POOL), floats(2, 5, 5, 3)).at_most(3)
compiled("sum_pool", windows(tf.add, 0, *POOL), floats(2, 5, 5, 3))
compiled("running_minimum", windows(tf.minimum, 99, [2, 3], [1, 1], [[1, 0], [2, 0]], [2, 1], [1, 2]), ints(3, 5))
compiled("other_reducer", windows(tf.subtract, 0, [2], [1], [[0, 0]]), floats(3)).refused("not a sum")
