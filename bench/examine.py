"""Prints each ONNX model's node count, and its median time on ONNX Runtime, as JSON.

usage: python examine.py SIZE MODEL...

SIZE stands for each unknown size but the batch's, which is 1. With 0 the models are not run.
"""

import json
import statistics
import sys
import time

import numpy as np
import onnx
import onnxruntime

FEWEST_TURNS = 9
LEAST_SECONDS = 5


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


def time_runs(paths: list[str], feeds: list[dict[str, np.ndarray]]) -> list[float]:
    """The models take turns on one thread, so that a busy machine slows them alike."""
    onnxruntime.set_default_logger_severity(3)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    sessions = [onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"]) for path in paths]
    times: list[list[float]] = [[] for _ in paths]
    while len(times[0]) <= FEWEST_TURNS or sum(times[0]) < LEAST_SECONDS:
        for session, its_feeds, its_times in zip(sessions, feeds, times, strict=True):
            start = time.perf_counter()
            session.run(None, its_feeds)
            its_times.append(time.perf_counter() - start)
    return [statistics.median(its_times[1:]) for its_times in times]


def main() -> None:
    size, paths = int(sys.argv[1]), sys.argv[2:]
    facts: list[dict[str, float]] = []
    feeds = []
    for path in paths:
        graph = onnx.load(path, load_external_data=False).graph
        facts.append({"nodes": count_nodes(graph)})
        if size:
            feeds.append(make_feeds(graph, size))
    if feeds:
        for fact, seconds in zip(facts, time_runs(paths, feeds), strict=True):
            fact["runSeconds"] = seconds
    print(json.dumps(facts))


if __name__ == "__main__":
    main()
