"""Layers, and the ways in which their weights and activations are stored."""

from typing import Any

import numpy as np
import tensorflow as tf
from lite_case import Tensor, call, case, const, fed, floats, ints, op, options, ready, schema

SAME, VALID = 0, 1
RELU, RELU6 = 1, 3
STRIDES = {"strideH": 2, "strideW": 1}
UNSTRIDED = {"strideH": 1, "strideW": 1}


def weights(*shape: int) -> Tensor:
    return const(floats(*shape, low=-1, high=1))


def levels(*shape: int, **grid: Any) -> Tensor:
    return const(ints(*shape, low=-127, high=128, dtype=np.int8), **grid)


def int8(scale: float, zero: int = 0) -> Tensor:
    return Tensor(np.int8, scale=scale, zero=zero)


def fed_levels(*shape: int, scale: float = 0.02, zero: int = 5) -> Any:
    return lambda: fed(ints(*shape, low=-128, high=128, dtype=np.int8), scale=scale, zero=zero)


using = options("Conv2D", **STRIDES, fusedActivationFunction=RELU6)
op("CONV_2D", floats(1, 5, 4, 2), weights(3, 3, 2, 2), weights(3), using=using)
using = options("Conv2D", padding=VALID, **UNSTRIDED, dilationHFactor=2)
op("CONV_2D", floats(1, 5, 3, 4), weights(4, 2, 2, 2), weights(4), using=using)
using = options("DepthwiseConv2D", **STRIDES, depthMultiplier=2, fusedActivationFunction=RELU)
op("DEPTHWISE_CONV_2D", floats(1, 5, 4, 2), weights(1, 3, 2, 4), weights(4), using=using)
using = options("Conv3D", strideD=2, **UNSTRIDED)
op("CONV_3D", floats(1, 3, 2, 3, 2), weights(2, 1, 2, 2, 3), weights(3), using=using)
weighted = (weights(2, 1, 2, 3, 2), floats(1, 2, 2, 3, 2), weights(3))
op("CONV_3D_TRANSPOSE", [1, 4, 2, 3, 3], *weighted, out=np.float32, using=using)
using = options("TransposeConv", **STRIDES, fusedActivationFunction=RELU)
op("TRANSPOSE_CONV", [1, 5, 3, 3], weights(3, 3, 2, 2), floats(1, 3, 3, 2), weights(3), out=np.float32, using=using)
for name in "AVERAGE_POOL_2D MAX_POOL_2D L2_POOL_2D".split():
    op(name, floats(1, 5, 4, 2), using=options("Pool2D", **STRIDES, filterHeight=3, filterWidth=2))
dense = options("FullyConnected")
op("FULLY_CONNECTED", floats(2, 2, 3), weights(4, 6), weights(4), using=dense)
op("FULLY_CONNECTED", floats(2, 2, 3), floats(4, 3), None, using=options("FullyConnected", keepNumDims=True))
using = options("FullyConnected", weightsFormat=1)
op("FULLY_CONNECTED", floats(1, 3), weights(4, 3), None, using=using).within(refusal="weights_format = 1")
op("BATCH_MATMUL", floats(2, 3, 2), floats(4, 3), using=options("BatchMatMul", adjX=True, adjY=True))
op("EMBEDDING_LOOKUP", np.int32([2, 0]), weights(3, 4), out=np.float32)
op("EMBEDDING_LOOKUP", np.int32([2, 0]), levels(3, 4, scale=0.1), out=np.float32)
op("EMBEDDING_LOOKUP", np.int32([2, 0]), levels(3, 4, scale=[0.1, 0.2, 0.3]), out=np.float32)


def with_weights(name: str, stored: Tensor, widen: str = "DEQUANTIZE") -> None:
    def build() -> Tensor:
        matrix = call(widen, stored, out=Tensor(shape=stored.shape))
        return call("FULLY_CONNECTED", floats(2, stored.shape[1]), matrix, None, using=dense)

    case(name, build)


def as_int4(tensor: Any, buffer: Any) -> None:
    tensor.type, buffer.data = schema.TensorType.INT4, (buffer.data[::2] & 15) | (buffer.data[1::2] << 4)


def in_blocks(tensor: Any, _: Any) -> None:
    """Three blocks of 1 by 2 in a matrix of 3 by 4."""
    rows, blocks, columns = (schema.DimensionMetadataT() for _ in range(3))
    rows.denseSize, columns.denseSize, blocks.format = 3, 2, schema.DimensionType.SPARSE_CSR
    blocks.arraySegmentsType, blocks.arraySegments = schema.SparseIndexVector.Int32Vector, schema.Int32VectorT()
    blocks.arrayIndicesType, blocks.arrayIndices = schema.SparseIndexVector.Uint8Vector, schema.Uint8VectorT()
    blocks.arraySegments.values, blocks.arrayIndices.values = [0, 1, 1, 3], [1, 0, 1]
    tensor.shape, tensor.sparsity = [3, 4], schema.SparsityParametersT()
    tensor.sparsity.traversalOrder, tensor.sparsity.blockMap = [0, 1, 2], [1]
    tensor.sparsity.dimMetadata = [rows, blocks, columns]


AFTER_FLATBUFFER = 2048
outside = floats(3, 4)


def put_outside(_: Any, buffer: Any) -> None:
    buffer.data, buffer.offset, buffer.size = None, AFTER_FLATBUFFER, outside.nbytes


later = op("FULLY_CONNECTED", floats(2, 4), const(outside, adjust=put_outside), None, using=dense).named(
    "outside_weights"
)
later.model = later.model.ljust(AFTER_FLATBUFFER, b"\0") + outside.tobytes()
# Of a file this large, the weights are not read with the rest.
op("GATHER", const(np.resize(floats(7), (70_000, 4))), np.int32([0, 69_999]), using=options("Gather")).named(
    "large_weights"
)

with_weights("float16_weights", const(floats(40, 64), np.float16))
with_weights("int8_weights", levels(40, 64, scale=floats(40, low=0.001, high=0.02)))
with_weights("int4_weights", const(ints(3, 4, low=-8, high=8, dtype=np.int8), scale=0.2, adjust=as_int4))
with_weights("sparse_blocks", Tensor(shape=(3, 4), data=floats(6), adjust=in_blocks), "DENSIFY")
op("FULLY_CONNECTED", floats(2, 8), levels(4, 8, scale=0.01), weights(4), using=dense).within(atol=0.05)

op("QUANTIZE", floats(8), out=int8(0.011, -3))
op("QUANTIZE", fed_levels(8), out=Tensor(np.uint8, scale=0.02, zero=133))
op("QUANTIZE", floats(8), out=Tensor(np.int16, scale=0.00005)).within(steps=1)
op("DEQUANTIZE", fed_levels(8), out=np.float32)
op("PAD", fed_levels(2, 2), [[1, 0], [0, 1]])
terms = (fed_levels(32), fed_levels(32, scale=0.03))
op("ADD", *terms, out=int8(0.04, -9), using=options("Add")).within(steps=1).named("quantised_sum")
op("SUB", *terms, out=int8(0.04, -9), using=options("Sub")).within(steps=1).named("quantised_difference")
op("LESS", fed_levels(8), fed_levels(8, scale=0.03, zero=-20), out=np.bool_)
# A bias is in the steps of the sum, whatever its own scale.
bias = const(ints(4, low=-3000, high=3000), scale=0.000201)
op("FULLY_CONNECTED", fed_levels(2, 8), levels(4, 8, scale=0.01), bias, out=int8(0.05), using=dense).within(steps=1)
using = options("FullyConnected", keepNumDims=True)
layer = (fed_levels(1, 2, 8), levels(4, 8, scale=0.01), bias)
op("FULLY_CONNECTED", *layer, out=int8(0.05), using=using).within(steps=1)


def converted(name: str, ends: Any, ops: Any) -> Any:
    """A small residual network, quantised by Lite's converter."""
    filters = [tf.constant(floats(*shape)) for shape in ((3, 3, 3, 8), (3, 3, 8, 1), (1, 1, 8, 8), (8, 5), (8,))]
    pictures = [floats(1, 6, 6, 3) for _ in range(4)]

    @tf.function(input_signature=[tf.TensorSpec([1, 6, 6, 3])])
    def network(x: tf.Tensor) -> tf.Tensor:
        x = tf.nn.relu6(tf.nn.conv2d(x, filters[0] / 4, 2, "SAME") + filters[4])
        y = tf.nn.relu(tf.nn.depthwise_conv2d(x, filters[1], [1, 1, 1, 1], "SAME"))
        x += tf.nn.conv2d(y, filters[2] / 8, 1, "SAME")
        return tf.reshape(tf.nn.avg_pool2d(x, 3, 1, "VALID"), [1, 8]) @ filters[3]

    converter = tf.lite.TFLiteConverter.from_concrete_functions([network.get_concrete_function()], network)
    converter.optimizations, converter.target_spec.supported_ops = [tf.lite.Optimize.DEFAULT], [ops]
    converter.representative_dataset = lambda: ([picture] for picture in pictures)
    converter.inference_input_type = converter.inference_output_type = tf.as_dtype(ends)
    kind = np.iinfo(ends)
    return ready(name, converter.convert(), ints(1, 6, 6, 3, low=kind.min, high=kind.max, dtype=ends))


converted("converted_int8", np.int8, tf.lite.OpsSet.TFLITE_BUILTINS_INT8).within(steps=2)
converted("converted_uint8", np.uint8, tf.lite.OpsSet.TFLITE_BUILTINS_INT8).within(steps=2)
wide = tf.lite.OpsSet.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8
converted("converted_16x8", np.int16, wide).within(steps=8)
