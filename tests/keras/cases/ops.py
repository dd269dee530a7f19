"""Ops that are used as layers: keras.ops in Keras 3, and TensorFlow's functions in Keras 2."""

import numpy as np
import tensorflow as tf
from case import KERAS3, L, case, floats, free, keras, tokens

UNARY = "abs negative sign square round floor ceil exp expm1 sin cos tan sinh cosh tanh erf sigmoid softplus"
ON_FRACTIONS = "sqrt rsqrt reciprocal log log1p"
BINARY = "add subtract multiply divide maximum minimum equal not_equal greater greater_equal less less_equal"
LOGICAL = "logical_and logical_or logical_xor"
ACTIVATIONS = "relu relu6 selu softsign softmax log_softmax silu gelu elu leaky_relu"
ops = keras.ops if KERAS3 else tf.math
ZIPPED = {"formats": ["keras"]}


def apply(module, names, *arguments, **keywords):
    return [getattr(module, name)(*arguments, **keywords) for name in names.split()]


@case(floats(2, 3), floats(2, 3, low=0.1, high=0.9), **ZIPPED)
def elementwise(x, fraction):
    outputs = apply(ops, UNARY, x) + apply(ops, ON_FRACTIONS, fraction) + apply(ops, BINARY, x, fraction)
    outputs += apply(ops, LOGICAL, x > 0, fraction > 0.5) + [ops.logical_not(x > 0), ops.divide_no_nan(x, fraction)]
    outputs += [1 - x, x * 2, x / 3, x + np.arange(3, dtype=np.float32), fraction**2, x // fraction, x % fraction]
    outputs += apply(ops if KERAS3 else tf.nn, ACTIVATIONS, x) + [ops.log_sigmoid(x)]
    if KERAS3:
        outputs += apply(ops, "arcsin arccos arctan log2 log10 isnan copy stop_gradient", fraction)
        outputs += apply(ops, "hard_sigmoid hard_silu hard_tanh celu zeros_like ones_like", x)
        outputs += [ops.arctan2(x, fraction), ops.true_divide(x, 2), ops.clip(x, -1, 0.5), ops.where(x > 0, x, 0.5)]
        return [
            *outputs,
            ops.leaky_relu(x, 0.5),
            ops.gelu(x, False),
            ops.cast(x, "int32"),
            ops.convert_to_tensor(x, "float64"),
        ]
    outputs += apply(ops, "asin acos atan is_nan", fraction) + apply(
        ops, "atan2 squared_difference floordiv", x, fraction
    )
    outputs += apply(tf, "identity stop_gradient zeros_like ones_like convert_to_tensor", x)
    outputs += [tf.add_n([x, x, fraction]), tf.clip_by_value(x, -1, 0.5), tf.where(x > 0, x, 0.5), tf.cast(x, tf.int32)]
    return [*outputs, tf.nn.leaky_relu(x, 0.5), tf.nn.gelu(x, True), tf.nn.bias_add(x, [1.0, 2.0, 3.0])]


@case(tokens(), **ZIPPED)
def integers(ids):
    one_hot = ops.one_hot(ids, 6, axis=1) if KERAS3 else tf.one_hot(ids, 6, axis=1)
    return [ids + 1, ids / 2, ids // 2, one_hot, *([ids * 0.5, ops.mean(ids), ops.sum(ids > 1, 1)] if KERAS3 else [])]


@case(free(floats(2, 3, 4)), **ZIPPED)
def reductions(x):
    kinds = "sum mean prod max min std logsumexp " + ("var amax amin" if KERAS3 else "variance")
    prefix = "" if KERAS3 else "reduce_"
    names = " ".join(prefix + kind for kind in kinds.split())
    outputs = apply(ops, names, x, axis=1) + apply(ops, names, x, axis=(0, -1), keepdims=True)
    outputs += apply(ops, f"{prefix}any {prefix}all", x > 0, axis=-1) + apply(ops, f"{prefix}sum argmax", x)
    outputs += apply(ops, "argmax argmin cumsum", x, axis=-1) + list(ops.top_k(x, 2))
    if KERAS3:
        products = ops.matmul(x, ops.swapaxes(x, 1, 2)), ops.einsum("abc,adc->abd", x, x)
        return [*outputs, *products, ops.norm(x, axis=-1), ops.normalize(x), *ops.moments(x, [1]), ops.glu(x)]
    norms = tf.norm(x, axis=-1), tf.compat.v1.norm(x, 1, 1), tf.math.l2_normalize(x, -1)
    return [*outputs, *norms, tf.matmul(x, x, transpose_b=True), *tf.nn.moments(x, [1])]


@case(floats(2, 3, 4), floats(1, 2, 4, 4), only=3, **ZIPPED)
def shapes(x, image):
    return [
        *(ops.reshape(x, (-1, 6)), ops.transpose(x), ops.transpose(x, (0, 2, 1)), ops.moveaxis(x, 0, 2)),
        *(ops.expand_dims(x, (1, -1)), ops.squeeze(x[:, :1], 1), ops.tile(x, (1, 2, 1)), ops.repeat(x, 2, 1)),
        *(ops.concatenate([x, x], 1), ops.stack([x, x], -1), *ops.split(x, 2, 2), *ops.split(x, [1, 3], 2)),
        *(x[..., 1], x[:, None, ::-1], x[:, -1, 1:3], ops.slice(x, (0, 1, 1), (1, 2, 2)), *ops.unstack(x, axis=1)),
        *(ops.take(x, np.array([-1, 0]), 2), ops.flip(x, 1), ops.roll(x, 1, 2), ops.broadcast_to(x[:1, :1], (1, 2, 4))),
        *(ops.pad(x, ((0, 0), (1, 0), (0, 2)), constant_values=1.5), ops.pad(x, ((0, 0), (1, 1), (2, 0)), "reflect")),
        *(ops.depth_to_space(image, 2), ops.space_to_depth(image, 2), ops.image.resize(image, (3, 5))),
    ]


@case(free(floats(2, 3, 4)), floats(1, 2, 4, 4), only=2, formats=["h5"])
def tensorflow_shapes(x, image):
    sizes = tf.shape(x)
    old_images = tf.compat.v1.image
    return [
        *(tf.reshape(x, (sizes[0], -1)), tf.reshape(x * 2, sizes), tf.transpose(x), tf.transpose(x, (0, 2, 1))),
        *(tf.expand_dims(x, -1), tf.squeeze(x[:, :1], 1), tf.tile(x, (1, 2, sizes[0])), tf.repeat(x, 2, 1)),
        *(tf.concat([x, x], 1), tf.stack([x, x], -1), *tf.split(x, 2, 2), *tf.split(x, [1, -1], 2)),
        *(x[..., 1], x[:, None, ::-1], x[:, sizes[1] - 1, 1:3], tf.slice(x, (0, 1, 1), (-1, 2, 2))),
        *(tf.gather(x, [3, 0], axis=2), tf.reverse(x, [1]), tf.roll(x, 1, 2), *tf.unstack(x, axis=2)),
        *(tf.broadcast_to(x[:, :1], sizes), tf.strided_slice(x, [0, 1], [2, 3], [1, 1], shrink_axis_mask=2)),
        *(tf.pad(x, ((0, 0), (1, 0), (0, 2)), constant_values=1.5), tf.pad(x, ((0, 0), (1, 1), (2, 0)), "REFLECT")),
        *(tf.zeros(sizes[:2]), tf.ones((sizes[0], 2)), tf.fill(sizes, 2.5), tf.range(sizes[1])),
        *(tf.nn.depth_to_space(image, 2), tf.nn.space_to_depth(image, 2), tf.image.resize(image, (3, 5), "nearest")),
        *(old_images.resize_bilinear(image, (3, 5), True), old_images.resize_nearest_neighbor(image, (3, 5))),
    ]


def raw(op, inputs, constants, **attributes):
    """As TensorFlow 2.0 to 2.3 wrapped an op."""
    from tf_keras.src.engine.base_layer import TensorFlowOpLayer

    names = [f"input{i}" for i in range(len(inputs) + len(constants))]
    node = {"name": op, "op": op, "input": names, "attr": {"T": {"type": "DT_FLOAT"}, **attributes}}
    return TensorFlowOpLayer(node, op, {index: np.asarray(value) for index, value in constants.items()})(inputs)


@case(floats(2, 3, 4), only=2, formats=["h5"])
def raw_ops(x):
    whole = {"type": "DT_INT32"}
    masks = {"begin_mask": {"i": "1"}, "end_mask": {"i": "1"}, "shrink_axis_mask": {"i": "2"}}
    bounds = {1: np.int32([0, 1]), 2: np.int32([0, 2]), 3: np.int32([1, 1])}
    return [
        raw("Sub", [x], {0: np.float32(1)}),
        raw("AddV2", [x, L.ReLU()(x)], {}),
        raw("Mean", [x], {1: np.int32([1])}, keep_dims={"b": True}, Tidx=whole),
        raw("ConcatV2", [x, x], {2: np.int32(-1)}, N={"i": "2"}, Tidx=whole),
        raw("Reshape", [x], {1: np.int32([-1, 6])}, Tshape=whole),
        raw("StridedSlice", [x], bounds, Index=whole, **masks),
        *raw("Split", [x], {0: np.int32(2)}, num_split={"i": "2"}),
    ]
