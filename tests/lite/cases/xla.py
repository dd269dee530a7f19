"""The ops of XLA that Lite keeps."""

from typing import Any

import numpy as np
from lite_case import Tensor, call, case, const, floats, ints, op, options, subgraph


def longs(values: Any) -> Tensor:
    return const(values, np.int64)


def body(name: str | None) -> int:
    return subgraph(lambda a, b: call(f"STABLEHLO_{name}", a, b) if name else b, Tensor(), Tensor())


op("DILATE", floats(2, 3), [2, 3], 7.0, using=options("Dilate"))
using = options("StablehloPad", edgePaddingLow=[1, -1], edgePaddingHigh=[-1, 2], interiorPadding=[1, 0])
op("STABLEHLO_PAD", floats(3, 3), 7.0, using=using)
for function in (1, 4):
    using = options("ReduceWindow", reduceFunction=function)
    op("REDUCE_WINDOW", floats(4, 6), 0.5, longs([2, 2]), longs([2, 1]), longs([1, 3]), using=using)


def windows(name: str, start: float) -> Tensor:
    shape = {"windowDimensions": [3, 2], "windowStrides": [2, 1], "windowDilations": [1, 2]}
    edges = {"baseDilations": [1, 2], "padding": [1, 1, 0, 1]}
    using = options("StablehloReduceWindow", **shape, **edges, bodySubgraphIndex=body(name))
    return call("STABLEHLO_REDUCE_WINDOW", floats(4, 3), start, using=using)


case("window_sums", lambda: windows("ADD", 0.0))
case("window_maxima", lambda: windows("MAXIMUM", -9.0))

using = options(
    "StablehloGather",
    offsetDims=[2, 3],
    collapsedSliceDims=[0],
    startIndexMap=[1, 0],
    indexVectorDim=2,
    sliceSizes=[1, 2, 2],
)
op("STABLEHLO_GATHER", floats(3, 4, 2), ints(2, 3, 2, low=0, high=4), out=Tensor(shape=(2, 3, 2, 2)), using=using)


def scatter(name: str | None) -> Tensor:
    axes = {"updateWindowDims": [1], "insertedWindowDims": [0], "scatterDimsToOperandDims": [0], "indexVectorDim": 1}
    using = options("StablehloScatter", **axes, updateComputationSubgraphIndex=body(name))
    rows = np.int32([[2], [7], [2 if name else 0]])
    return call("STABLEHLO_SCATTER", floats(4, 2), rows, floats(3, 2), using=using)


case("scatter_sums", lambda: scatter("ADD"))
case("scatter_updates", lambda: scatter(None))
