"""The words in which cases/*.py describe small TensorFlow Lite files, op by op."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import flatbuffers
import numpy as np
from tensorflow.lite.python import schema_py_generated as schema

RESOURCE = "resource"
draws = np.random.RandomState(0)


@dataclass(eq=False)
class Tensor:
    dtype: Any = np.float32
    shape: Sequence[int] = ()
    data: np.ndarray | None = None  # of a constant
    scale: Any = None
    zero: Any = 0
    axis: int = 0
    is_variable: bool = False
    # Changes the schema's tensor and buffer, for a way of storing that the rest cannot say.
    adjust: Callable[[Any, Any], None] | None = None


@dataclass
class Graph:
    inputs: list[Tensor]
    outputs: list[Tensor] = field(default_factory=list)
    operators: list[tuple[str, list[Tensor | None], list[Tensor], Any]] = field(default_factory=list)


@dataclass
class Case:
    name: str
    model: bytes
    runs: list[list[np.ndarray]]
    checks: dict[str, Any] = field(default_factory=dict)
    uses_xnnpack: bool = False

    def within(self, **checks: Any) -> Case:
        """`steps` (for integers), `rtol`, `atol`, `shapesOnly` or `refusal`."""
        self.checks.update(checks)
        return self

    def named(self, name: str) -> Case:
        self.name = name
        return self

    def twice(self) -> Case:
        """The second run starts from the state that the first left."""
        self.runs.append(self.runs[0])
        return self

    def on_xnnpack(self) -> Case:
        self.uses_xnnpack = True
        return self


declared: list[Case] = []
_graphs: list[Graph] = []
_open: list[Graph] = []
_fed: list[np.ndarray] = []


def floats(*shape: int, low: float = -2, high: float = 2) -> np.ndarray:
    """Seeded, and on a coarse grid, which keeps the fixture small."""
    return np.array(low + (high - low) * draws.randint(1, 256, shape) / 256, np.float32)


def ints(*shape: int, low: int = -9, high: int = 10, dtype: Any = np.int32) -> np.ndarray:
    return np.array(draws.randint(low, high, shape), dtype)


def const(values: Any, dtype: Any = None, **more: Any) -> Tensor:
    """Python's numbers become int32 and float32."""
    array = np.array(values, dtype)
    if dtype is None and not isinstance(values, np.ndarray):
        array = array.astype({"i": np.int32, "f": np.float32, "U": object}.get(array.dtype.kind, array.dtype))
    return Tensor(array.dtype, array.shape, array, **more)


def fed(values: np.ndarray, **more: Any) -> Tensor:
    """An input of the model."""
    tensor = Tensor(values.dtype, values.shape, **more)
    _open[0].inputs.append(tensor)
    _fed.append(values)
    return tensor


def state(*shape: int, **more: Any) -> Tensor:
    return Tensor(shape=shape, is_variable=True, **more)


def options(kind: str, **fields: Any) -> Any:
    table = getattr(schema, f"{kind}OptionsT")()
    for name, value in fields.items():
        getattr(table, name)
        setattr(table, name, value)
    return table


def call(name: str, *inputs: Any, out: Any = None, using: Any = None) -> Any:
    """Arrays are fed; lists and numbers are constants. `using` is the options, as bytes for a custom op."""
    tensors = [
        x if x is None or isinstance(x, Tensor) else fed(x) if isinstance(x, np.ndarray) else const(x) for x in inputs
    ]
    if out is None:
        first = tensors[0] or Tensor()
        out = Tensor(first.dtype, scale=first.scale, zero=first.zero)
    outputs = [y if isinstance(y, Tensor) else Tensor(y) for y in (out if isinstance(out, list) else [out])]
    _open[-1].operators.append((name, tensors, outputs, using))
    return outputs if isinstance(out, list) else outputs[0]


def subgraph(build: Callable[..., Any], *inputs: Tensor) -> int:
    graph = Graph(list(inputs))
    _graphs.append(graph)
    index = len(_graphs) - 1
    _open.append(graph)
    results = build(*inputs)
    graph.outputs = results if isinstance(results, list) else [results]
    _open.pop()
    return index


def ready(name: str, model: bytes, *inputs: np.ndarray) -> Case:
    declared.append(Case(name, model, [list(inputs)]))
    # So that adding a case changes the numbers of only the next.
    draws.seed(zlib.crc32(name.encode()))
    return declared[-1]


def case(name: str, build: Callable[[], Any]) -> Case:
    _graphs.clear()
    _fed.clear()
    subgraph(build)
    return ready(name, _serialise(), *_fed)


def op(name: str, *inputs: Any, **more: Any) -> Case:
    """One op, as `call` takes it. A function among the inputs is called for its tensor."""
    number = sum(other.name.rpartition("_")[0] == name for other in declared) + 1
    return case(f"{name}_{number}", lambda: call(name, *(x() if callable(x) else x for x in inputs), **more))


def _bytes_of(array: np.ndarray) -> bytes:
    if array.dtype != object:
        return array.tobytes()
    words = [word.encode() for word in array.flat]
    starts = np.cumsum([4 * len(words) + 8, *map(len, words)])
    return np.array([len(words), *starts], np.int32).tobytes() + b"".join(words)


def _add_tensor(tensor: Tensor, graph: Any, model: Any) -> None:
    made, buffer = schema.TensorT(), schema.BufferT()
    kind = RESOURCE if tensor.dtype is RESOURCE else np.dtype(tensor.dtype).name.replace("object", "string")
    made.name, made.type = f"t{len(graph.tensors)}", getattr(schema.TensorType, kind.upper())
    made.shape, made.isVariable = list(tensor.shape), tensor.is_variable
    if tensor.data is not None:
        buffer.data, made.buffer = np.frombuffer(_bytes_of(tensor.data), np.uint8), len(model.buffers)
        model.buffers.append(buffer)
    if tensor.scale is not None:
        made.quantization = schema.QuantizationParametersT()
        made.quantization.scale = np.ravel(tensor.scale).astype(np.float32)
        made.quantization.zeroPoint = np.full(np.size(tensor.scale), tensor.zero, np.int64)
        made.quantization.quantizedDimension = tensor.axis
    if tensor.adjust:
        tensor.adjust(made, buffer)
    graph.tensors.append(made)


def _operator(name: str, using: Any, model: Any) -> Any:
    code, made = schema.OperatorCodeT(), schema.OperatorT()
    code.builtinCode = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
    code.deprecatedBuiltinCode = min(code.builtinCode, 127)
    code.version = 2 if name == "BROADCAST_TO" else 1  # its first
    made.opcodeIndex = len(model.operatorCodes)
    model.operatorCodes.append(code)
    kind = type(using).__name__.removesuffix("T")
    if code.builtinCode == schema.BuiltinOperator.CUSTOM:
        code.customCode, made.customOptions = name, list(using or b"")
    elif hasattr(schema.BuiltinOptions, kind):
        made.builtinOptionsType, made.builtinOptions = getattr(schema.BuiltinOptions, kind), using
    elif using is not None:
        made.builtinOptions2Type, made.builtinOptions2 = getattr(schema.BuiltinOptions2, kind), using
    return made


def _add_graph(graph: Graph, model: Any) -> None:
    made = schema.SubGraphT()
    made.tensors, made.operators = [], []
    indices: dict[Tensor | None, int] = {None: -1}

    def index(tensor: Tensor | None) -> int:
        if tensor is not None and tensor not in indices:
            indices[tensor] = len(made.tensors)
            _add_tensor(tensor, made, model)
        return indices[tensor]

    made.inputs, made.outputs = list(map(index, graph.inputs)), list(map(index, graph.outputs))
    for name, inputs, outputs, using in graph.operators:
        made.operators.append(_operator(name, using, model))
        made.operators[-1].inputs, made.operators[-1].outputs = list(map(index, inputs)), list(map(index, outputs))
    model.subgraphs.append(made)


def _serialise() -> bytes:
    model = schema.ModelT()
    model.version, model.buffers, model.operatorCodes, model.subgraphs = 3, [schema.BufferT()], [], []
    for graph in _graphs:
        _add_graph(graph, model)
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())
