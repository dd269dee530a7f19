"""The words in which cases/*.py describe small graphs. README.md shows them at work."""

from __future__ import annotations

import inspect
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import op_def_registry

NAN = float("nan")
INF = float("inf")


class Fixed(np.ndarray):
    """An input whose shape is always declared."""


@dataclass
class Case:
    name: str
    # Makes the graph from its placeholders, and returns its outputs.
    build: Callable[..., Any]
    runs: list[list[np.ndarray]]
    subject: str | None = None
    variants: tuple[str, ...] = ("fixed", "sizes", "rank")
    uses_frames: bool = False
    stand_in: Callable[..., Any] | None = None
    checks: dict[str, Any] = field(default_factory=dict)

    def only(self, *variants: str) -> Case:
        """Of "fixed" (shapes as fed), "sizes" (unknown sizes) and "rank" (unknown rank)."""
        self.variants = variants
        return self

    def ranked(self) -> Case:
        return self.only("fixed", "sizes")

    def also(self, *inputs: np.ndarray) -> Case:
        """A further run. Where its shapes differ, the "fixed" variant leaves it out."""
        self.runs.append(list(inputs))
        return self

    def with_frames(self) -> Case:
        """Builds control flow as TensorFlow 1 did."""
        self.uses_frames = True
        return self

    def computed_by(self, build: Callable[..., Any]) -> Case:
        """For an op without a CPU kernel: another graph of TensorFlow's gives the results."""
        self.stand_in = build
        return self

    def within(self, rtol: float, atol: float = 0) -> Case:
        self.checks.update(rtol=rtol, atol=atol)
        return self

    def shapes_only(self) -> Case:
        self.checks["shapesOnly"] = True
        return self

    def at_most(self, nodes: int) -> Case:
        """Bounds the nodes of the "fixed" variant at the newest opset."""
        self.checks["maxNodes"] = nodes
        return self

    def becomes(self, opset: int = 21, **counts: int) -> Case:
        """Runs at this opset too, where each variant must have just so many of these ONNX ops."""
        self.checks.setdefault("becomes", {})[opset] = counts
        return self

    def stops(self) -> Case:
        """The model must fail as it runs, where it could not give TensorFlow's result."""
        self.checks["stops"] = True
        return self

    def refused(self, pattern: str) -> Case:
        self.checks["refusal"] = pattern
        return self


declared: list[Case] = []
_draws = np.random.RandomState(0)


def _declare(new: Case) -> Case:
    declared.append(new)
    # So that adding a case leaves the numbers of nearly all others as they are.
    _draws.seed(zlib.crc32(new.name.encode()))
    return new


def start_family() -> None:
    declared.clear()
    _draws.seed(0)


def case(name: str, build: Callable[..., Any], *inputs: np.ndarray) -> Case:
    """Any graph. One with variables or tables is recorded as a SavedModel, after its initialisers have run."""
    return _declare(Case(name, build, [list(inputs)]))


def op(kind: str, *arguments: Any, **attributes: Any) -> Case:
    """One raw op. Arrays are fed, also those in a list; anything else is a constant."""
    function = getattr(tf.raw_ops, kind)
    definition = op_def_registry.get(kind)
    names = list(inspect.signature(function).parameters)[: len(definition.input_arg)]
    fed = [item for item in tf.nest.flatten(arguments) if isinstance(item, np.ndarray)]

    def build(*placeholders: tf.Tensor) -> Any:
        if definition.deprecation.version:
            # A graph takes the oldest version of those imported into it.
            tf.import_graph_def(tf.compat.v1.GraphDef(versions={"producer": definition.deprecation.version - 1}))
        rest = iter(placeholders)

        def realise(item: Any) -> Any:
            return next(rest) if isinstance(item, np.ndarray) else item() if callable(item) else item

        inputs = tf.nest.map_structure(realise, arguments)
        return function(**dict(zip(names, inputs, strict=True)), **attributes)

    number = sum(other.subject == kind for other in declared) + 1
    return _declare(Case(f"{kind}_{number}", build, [fed], subject=kind))


def ready(name: str, graph: tf.compat.v1.GraphDef, feeds: dict[str, np.ndarray], outputs: Sequence[str]) -> Case:
    """A graph that Python's functions cannot build. `feeds` and `outputs` name its tensors."""

    def build(*placeholders: tf.Tensor) -> Any:
        return tf.import_graph_def(graph, dict(zip(feeds, placeholders, strict=True)), list(outputs), name="ready")

    return case(name, build, *feeds.values())


def const(values: Any, dtype: Any = None) -> Callable[[], tf.Tensor]:
    """For `op`: an array as a constant."""
    return lambda: tf.constant(values, dtype)


def fixed(values: np.ndarray) -> np.ndarray:
    """Fed, but with its shape declared in every variant: for lists of axes, sizes and the like."""
    return values.view(Fixed)


def _typed(dtype: Any) -> Callable[[Any], np.ndarray]:
    return lambda values: np.array(values, dtype)


f32, f64, i32, i64, bools, strings = map(_typed, (np.float32, np.float64, np.int32, np.int64, np.bool_, object))


def floats(*shape: int, low: float = -2, high: float = 2, dtype: Any = np.float32) -> np.ndarray:
    """Seeded, and on a coarse grid, which keeps the fixtures small."""
    return np.array(low + (high - low) * _draws.randint(1, 1024, shape) / 1024, dtype)


def ints(*shape: int, low: int = -9, high: int = 10, dtype: Any = np.int32) -> np.ndarray:
    return np.array(_draws.randint(low, high, shape), dtype)
