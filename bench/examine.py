"""Prints an ONNX model's node count, and its median time on ONNX Runtime, as JSON.

usage: python examine.py MODEL [SIZE]

SIZE stands for each unknown size but the batch's, which is 1. Without it the model is not run.
"""

import json
import statistics
import sys
import time

import numpy as np
import onnx
import onnxruntime

FEWEST_RUNS = 3
LEAST_SECONDS = 2


def count_nodes(graph: onnx.GraphProto) -> int:
    bodies = [attribute.g for node in graph.node for attribute in node.attribute if attribute.HasField("g")]
    return sum(node.op_type != "Constant" for node in graph.node) + sum(map(count_nodes, bodies))


def make_feeds(graph: onnx.GraphProto, size: int) -> dict[str, np.ndarray]:
    """Floats lie in [0, 1), and integers are 0, which suits any index."""
    random = np.random.default_rng(0)
    defaults = {tensor.name for tensor in graph.initializer}
    feeds = {}
    for value in graph.input:
        if value.name in defaults:
            continue
        declared = value.type.tensor_type
        shape = [dim.dim_value or (size if axis else 1) for axis, dim in enumerate(declared.shape.dim)]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(declared.elem_type)
        feeds[value.name] = np.asarray(random.random(shape) if dtype.kind == "f" else np.zeros(shape), dtype)
    return feeds


def time_runs(path: str, feeds: dict[str, np.ndarray]) -> float:
    onnxruntime.set_default_logger_severity(3)
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    session.run(None, feeds)
    times: list[float] = []
    while len(times) < FEWEST_RUNS or sum(times) < LEAST_SECONDS:
        start = time.perf_counter()
        session.run(None, feeds)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main() -> None:
    path, *size = sys.argv[1:]
    graph = onnx.load(path, load_external_data=False).graph
    facts: dict[str, float] = {"nodes": count_nodes(graph)}
    if size:
        feeds = make_feeds(graph, int(size[0]))
        del graph
        facts["runSeconds"] = time_runs(path, feeds)
    print(json.dumps(facts))


if __name__ == "__main__":
    main()
