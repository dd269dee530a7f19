"""Ops without weights or state."""

import numpy as np
from lite_case import Tensor, call, case, const, floats, ints, op, options

RELU, RELU_N1_TO_1, RELU6, TANH, SIGN_BIT = 1, 2, 3, 4, 5
INT64 = 4

for name in "ABS CEIL COS ELU EXP FLOOR HARD_SWISH LOGISTIC LOG_SOFTMAX NEG RELU RELU6 RELU_0_TO_1".split():
    op(name, floats(2, 5, low=-8, high=8))
for name in "RELU_N1_TO_1 SIGN SIN SQUARE TANH ZEROS_LIKE".split():
    op(name, floats(2, 5))
for name in "LOG RSQRT SQRT".split():
    op(name, floats(2, 3, low=0.1))
op("ROUND", np.float32([0.5, 1.5, -2.5, 0.7]))
op("LEAKY_RELU", floats(6), using=options("LeakyRelu", alpha=0.3))
op("LEAKY_RELU", floats(6), using=options("LeakyRelu"))
op("GELU", floats(8), using=options("Gelu"))
op("GELU", floats(8), using=options("Gelu", approximate=True))
op("PRELU", floats(1, 2, 2, 3), const(floats(1, 1, 3)))
op("PRELU", floats(2, 3), floats(3))
op("SOFTMAX", floats(2, 4), using=options("Softmax", beta=0.5))
op("L2_NORMALIZATION", np.float32([[3, 4], [0, 0], [1e-7, 0]]), using=options("L2Norm"))
op(
    "LOCAL_RESPONSE_NORMALIZATION",
    floats(1, 2, 2, 6),
    using=options("LocalResponseNormalization", radius=2, bias=2, alpha=0.3, beta=0.6),
)
op("FAKE_QUANT", floats(8), using=options("FakeQuant", min=-1, max=1.3, numBits=6))

for name, activation in (("Add", RELU), ("Sub", RELU_N1_TO_1), ("Mul", RELU6), ("Div", RELU)):
    using = options(name, fusedActivationFunction=activation)
    op(name.upper(), floats(2, 3, low=-4, high=4), floats(3, low=0.5, high=4), using=using)
    op(name.upper(), ints(2, 3), np.int32([2, -3, 4]), using=using)
op("ADD", floats(2), floats(2), using=options("Add", fusedActivationFunction=SIGN_BIT)).within(refusal="activation")
op("ADD", floats(2), floats(2), using=options("Softmax", beta=2)).within(refusal="option that is unknown")
op("DIV", np.int32([7, -7, 7]), np.int32([2, 2, -2]), using=options("Div"))
for name in "ATAN2 MAXIMUM MINIMUM SQUARED_DIFFERENCE FLOOR_DIV FLOOR_MOD ADD_N".split():
    op(name, floats(2, 3), floats(2, 3, low=0.3))
for name in "ADD MULTIPLY MAXIMUM MINIMUM".split():
    op(f"STABLEHLO_{name}", floats(2, 3), floats(2, 3))
for name in "FLOOR_DIV FLOOR_MOD BITWISE_XOR".split():
    op(name, ints(2, 3), np.int32([2, -3, 4]))
op("RIGHT_SHIFT", ints(4, low=-99, high=99), ints(4, low=0, high=4))
op("POW", floats(4, low=0.2), floats(4))
for name in "EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL".split():
    op(name, ints(3, 4, low=0, high=3), ints(4, low=0, high=3), out=np.bool_)
for name in "LOGICAL_AND LOGICAL_OR".split():
    op(name, ints(8) > 0, ints(8) > 0)
op("LOGICAL_NOT", ints(4) > 0)
op("SELECT", np.array([True, False]), floats(2, 3), floats(2, 3), out=np.float32)
op("SELECT_V2", ints(3) > 0, floats(2, 3), floats(1), out=np.float32)
op("CAST", floats(6, low=-9, high=9), out=np.int32)
op("CAST", ints(6), out=np.bool_)
op("BITCAST", floats(3), out=np.int32)
op("BUCKETIZE", floats(8), out=np.int32, using=options("Bucketize", boundaries=[-1, 0, 0.5]))

for name in "MEAN SUM REDUCE_MAX REDUCE_MIN REDUCE_PROD".split():
    op(name, floats(2, 3, 2), [0, -1], using=options("Reducer", keepDims=name == "SUM"))
op("SUM", floats(2, 3), [1, -1], using=options("Reducer"))
for name in "REDUCE_ALL REDUCE_ANY".split():
    op(name, ints(4, 2) > 0, 1, using=options("Reducer"))
op("ARG_MAX", floats(2, 4), [1], out=np.int64, using=options("ArgMax", outputType=INT64))
op("ARG_MIN", floats(2, 4), 0, out=np.int32, using=options("ArgMin", outputType=2))
op("CUMSUM", floats(2, 4), 1, using=options("Cumsum", exclusive=True, reverse=True))
op("TOPK_V2", floats(2, 5), 3, out=[np.float32, np.int32])
op("UNIQUE", ints(8, low=0, high=4), out=[np.int32, np.int64], using=options("Unique", idxOutType=INT64))
op("WHERE", ints(2, 4) > 0, out=np.int64)
op("SEGMENT_SUM", floats(4, 2), np.int32([0, 0, 1, 1]))
for name in "SUM PROD MAX MIN".split():
    op(f"UNSORTED_SEGMENT_{name}", floats(4, 2), np.int32([2, 0, 2, -1]), 3)

op("RESHAPE", floats(2, 3), [3, -1])
op("RESHAPE", floats(2, 3), using=options("Reshape", newShape=[-1, 2]))
op("RESHAPE", floats(1), using=options("Reshape", newShape=[0]))
op("SQUEEZE", floats(1, 2, 1), using=options("Squeeze", squeezeDims=[-1]))
op("SQUEEZE", floats(1, 2, 1), using=options("Squeeze"))
op("EXPAND_DIMS", floats(2, 3), [-1])
op("TRANSPOSE", floats(2, 3, 2), [2, 0, 1])
op("SHAPE", floats(2, 3), out=np.int64, using=options("Shape", outType=INT64))
op("RANK", floats(2, 3), out=np.int32)
op("FILL", [2, 3], floats(), out=np.float32)
op("RANGE", 2, np.array(11, np.int32), 3)
op("TILE", floats(2, 1), [2, 3])
op("BROADCAST_TO", floats(3), [2, 3])
op("BROADCAST_ARGS", np.int32([2, 1, 3]), np.int32([4, 1]))
op("CONCATENATION", floats(2, 1), floats(2, 2), using=options("Concatenation", axis=-1))
op("PACK", floats(2), floats(2), using=options("Pack", valuesCount=2, axis=1))
op("UNPACK", floats(3, 2), out=[np.float32] * 2, using=options("Unpack", num=2, axis=1))
op("SPLIT", 1, floats(2, 4), out=[np.float32] * 2, using=options("Split", numSplits=2))
op("SPLIT_V", floats(2, 4), [1, -1], 1, out=[np.float32] * 2, using=options("SplitV", numSplits=2))
op("SLICE", floats(3, 4), [1, 1], [-1, 2])
op("STRIDED_SLICE", floats(3, 4), [1, 3], [2, 0], [1, -2], using=options("StridedSlice", shrinkAxisMask=1, endMask=2))
op("STRIDED_SLICE", floats(3, 4), [1, 1], [2, 2], [1, 1], using=options("StridedSlice", offset=True))
op("DYNAMIC_UPDATE_SLICE", floats(3, 4), floats(2, 2), np.int32([5, -1]))
op("PAD", floats(2, 2), [[1, 0], [0, 2]])
op("PADV2", floats(2, 2), [[1, 0], [0, 2]], [7.0])
for mode in (0, 1):
    op("MIRROR_PAD", floats(3, 3), [[1, 0], [1, 2]], using=options("MirrorPad", mode=mode))
op("REVERSE_V2", floats(2, 3), [1])
op("REVERSE_SEQUENCE", floats(4, 2), np.int32([3, 2]), using=options("ReverseSequence", seqDim=0, batchDim=1))
op("GATHER", floats(2, 4), ints(2, 3, low=0, high=4), using=options("Gather", axis=1, batchDims=1))
op("GATHER_ND", floats(3, 3, 2), ints(2, 2, low=0, high=3))
op("SCATTER_ND", np.int32([[1], [3], [1]]), floats(3, 2), [4, 2], out=np.float32)
op(
    "SPARSE_TO_DENSE",
    np.int32([[0, 1], [1, 2]]),
    [2, 3],
    floats(2),
    5.0,
    out=np.float32,
    using=options("SparseToDense"),
)
op("ONE_HOT", np.int32([0, 2, -1]), 3, 2.0, -1.0, out=np.float32, using=options("OneHot", axis=0))
op("MATRIX_DIAG", floats(2, 3))
op("MATRIX_SET_DIAG", floats(2, 3), floats(2))
op("SPACE_TO_DEPTH", floats(1, 2, 4, 2), using=options("SpaceToDepth", blockSize=2))
op("DEPTH_TO_SPACE", floats(1, 1, 2, 8), using=options("DepthToSpace", blockSize=2))
op("SPACE_TO_BATCH_ND", floats(1, 3, 2, 1), [2, 2], [[1, 0], [0, 2]])
op("BATCH_TO_SPACE_ND", floats(4, 2, 2, 1), [2, 2], [[1, 0], [0, 1]])
for mode in ({}, {"alignCorners": True}, {"halfPixelCenters": True}):
    op("RESIZE_BILINEAR", floats(1, 2, 3, 1), [5, 4], using=options("ResizeBilinear", **mode))
    op("RESIZE_NEAREST_NEIGHBOR", floats(1, 2, 3, 1), [5, 4], using=options("ResizeNearestNeighbor", **mode))


def spectrum() -> list[Tensor]:
    waves = call("RFFT2D", floats(2, 4), [2, 4], out=np.complex64)
    return [call(part, waves, out=np.float32) for part in ("REAL", "IMAG", "COMPLEX_ABS")]


case("spectrum", spectrum)

for name in "RANDOM_UNIFORM RANDOM_STANDARD_NORMAL".split():
    op(name, [2, 3], out=np.float32, using=options("Random", seed=1, seed2=2)).within(shapesOnly=True)
op("MULTINOMIAL", floats(2, 3), 4, out=np.int64, using=options("Random", seed=1)).within(shapesOnly=True)

# The second box overlaps the first by exactly a half.
BOXES = np.float32([[0, 0, 2, 2], [0, 0, 2, 1], [0, 1.5, 2, 3], [5, 5, 6, 6]])
SCORES = np.float32([0.9, 0.8, 0.7, 0.05])
op("NON_MAX_SUPPRESSION_V4", BOXES, SCORES, 4, 0.5, 0.1, out=[np.int32] * 2)
for sigma in (0.0, 0.5):
    op("NON_MAX_SUPPRESSION_V5", BOXES, SCORES, 4, 0.5, 0.1, sigma, out=[np.int32, np.float32, np.int32])

op("LSH_PROJECTION", floats(2, 2), ints(2)).within(refusal="LSH_PROJECTION is not supported")
