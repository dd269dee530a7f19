"""Recurrent layers, subgraphs, variables and tables."""

from typing import Any

import numpy as np
from lite_case import RESOURCE, Tensor, call, case, const, fed, floats, op, options, state, subgraph

RELU, TANH = 1, 4
BATCH, STEPS, FEATURES, UNITS = 2, 3, 3, 4
PAIR = [np.float32] * 2


def weights(*shape: int) -> Tensor:
    return const(floats(*shape, low=-1, high=1))


def rnn() -> list[Tensor]:
    return [weights(UNITS, FEATURES), weights(UNITS, UNITS), weights(UNITS), state(BATCH, UNITS)]


def lstm(width: int = UNITS, coupled: bool = False, peepholes: bool = False) -> list[Tensor | None]:
    """The weights, up to the projection's bias."""

    def gates(count: int, *shape: int) -> list[Tensor | None]:
        return [None if coupled and gate == 0 else weights(*shape) for gate in range(count)]

    return [
        *gates(4, UNITS, FEATURES),
        *gates(4, UNITS, width),
        *(gates(3, UNITS) if peepholes else [None] * 3),
        *gates(4, UNITS),
        *([None] * 2 if width == UNITS else [weights(width, UNITS), weights(width)]),
    ]


def states(width: int = UNITS) -> list[Tensor]:
    return [state(BATCH, width), state(BATCH, UNITS)]


def sequence(time_major: bool) -> np.ndarray:
    return floats(STEPS, BATCH, FEATURES) if time_major else floats(BATCH, STEPS, FEATURES)


op("RNN", floats(BATCH, FEATURES), *rnn(), using=options("RNN", fusedActivationFunction=RELU)).twice()
using = options("LSTM", fusedActivationFunction=TANH)
op("LSTM", floats(BATCH, FEATURES), *lstm(coupled=True, peepholes=True), *states(), using=using).twice()
norms = [weights(UNITS) for _ in range(4)]
op("LSTM", floats(BATCH, FEATURES), *lstm(), *states(), *norms, using=using).twice()
svdf = [weights(4, FEATURES), weights(4, 3), weights(2), state(BATCH, 12)]
op("SVDF", floats(BATCH, FEATURES), *svdf, using=options("SVDF", rank=2, fusedActivationFunction=RELU)).twice().twice()

for major in (False, True):
    plain: dict[str, Any] = {"timeMajor": major, "fusedActivationFunction": TANH}
    op("UNIDIRECTIONAL_SEQUENCE_RNN", sequence(major), *rnn(), using=options("SequenceRNN", **plain)).twice()
    using = options("UnidirectionalSequenceLSTM", **plain)
    op("UNIDIRECTIONAL_SEQUENCE_LSTM", sequence(major), *lstm(), *states(), using=using).twice()
    out = PAIR[:1] if major else PAIR
    using = options("BidirectionalSequenceRNN", **plain, mergeOutputs=major)
    op("BIDIRECTIONAL_SEQUENCE_RNN", sequence(major), *rnn(), *rnn(), *[None] * 3, out=out, using=using).twice()
    using = options("BidirectionalSequenceLSTM", **plain, mergeOutputs=major)
    both = [*lstm(), *lstm(), *states(), *states(), *[None] * 9]
    op("BIDIRECTIONAL_SEQUENCE_LSTM", sequence(major), *both, out=out, using=using).twice()

clipped = options("UnidirectionalSequenceLSTM", fusedActivationFunction=TANH, cellClip=0.4, projClip=0.7)
full = [*lstm(width=2, peepholes=True), *states(2)]
case("lstm_full", lambda: call("UNIDIRECTIONAL_SEQUENCE_LSTM", sequence(False), *full, using=clipped)).twice()


def vector() -> Tensor:
    return Tensor(shape=(2,))


def add(a: Any, b: Any) -> Tensor:
    return call("ADD", a, b, using=options("Add"))


def branches() -> Tensor:
    first, second = subgraph(lambda x: call("NEG", x), vector()), subgraph(lambda x: add(x, x), vector())
    using = options("If", thenSubgraphIndex=first, elseSubgraphIndex=second)
    x = fed(floats(2))
    return add(*(call("IF", np.array([flag]), x, out=np.float32, using=using) for flag in (True, False)))


def composite() -> Tensor:
    index = subgraph(lambda x: call("TANH", x), vector())
    using = options("StableHLOComposite", name="some.op", decompositionSubgraphIndex=index, compositeAttributes=[0])
    return call("STABLEHLO_COMPOSITE", floats(2), using=using)


def handle() -> Tensor:
    return call("VAR_HANDLE", out=RESOURCE, using=options("VarHandle", container="", sharedName="total"))


def initialise(fill: Any) -> None:
    call("CALL_ONCE", out=[], using=options("CallOnce", initSubgraphIndex=subgraph(fill)))


def variables_in_loop() -> Tensor:
    def body(count: Tensor, x: Tensor) -> list[Tensor]:
        call("ASSIGN_VARIABLE", handle(), add(call("READ_VARIABLE", handle(), out=vector()), x), out=[])
        return [add(count, 1), call("TANH", x)]

    initialise(lambda: call("ASSIGN_VARIABLE", handle(), weights(2), out=[]))
    test = subgraph(lambda count, _: call("LESS", count, 3, out=np.bool_), Tensor(np.int32), vector())
    using = options("While", condSubgraphIndex=test, bodySubgraphIndex=subgraph(body, Tensor(np.int32), vector()))
    _, x = call("WHILE", 0, floats(2), out=[np.int32, np.float32], using=using)
    return add(x, call("READ_VARIABLE", handle(), out=vector()))


def table() -> list[Tensor]:
    def open_table() -> Tensor:
        using = options("Hashtable", tableId=7, keyDtype=5, valueDtype=4)
        return call("HASHTABLE", out=Tensor(RESOURCE, (1,)), using=using)

    initialise(lambda: call("HASHTABLE_IMPORT", open_table(), ["cat", "dog"], const([5, 6], np.int64), out=[]))
    words = call("GATHER", ["dog", "emu", "cat"], np.int32([2, 1, 0]), using=options("Gather"))
    found = call("HASHTABLE_FIND", open_table(), words, const([-1], np.int64), out=np.int64)
    return [found, call("HASHTABLE_SIZE", open_table(), out=np.int64)]


def endless() -> Tensor:
    return call("STABLEHLO_COMPOSITE", floats(2), using=options("StableHLOComposite", decompositionSubgraphIndex=0))


case("branches", branches)
case("composite", composite)
case("variables_in_loop", variables_in_loop).twice()
case("table", table)
case("endless_calls", endless).within(refusal="nest deeper than the limit")
