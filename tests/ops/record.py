"""Runs the cases of tests/ops/cases in TensorFlow, and writes graphs and results to tests/fixtures/ops.

usage: python tests/ops/record.py [FAMILY...]
"""

import gzip
import hashlib
import json
import os
import runpy
import sys
import tempfile
from pathlib import Path
from typing import Any

# The reference is TensorFlow's own kernels, not oneDNN's.
os.environ.update(TF_ENABLE_ONEDNN_OPTS="0", TF_CPP_MIN_LOG_LEVEL="3", CUDA_VISIBLE_DEVICES="")

import numpy as np
import tensorflow as tf
from case import Case, Fixed, declared, start_family

v1 = tf.compat.v1
HERE = Path(__file__).resolve().parent
FIXTURES = HERE.parent / "fixtures" / "ops"
FORMAT_VERSION = 1
# What ONNX Runtime Web can be fed. A case casts to any other type, and back, inside its graph.
PORTABLE_TYPES = "bool float32 float64 int8 int16 int32 int64 uint8 uint16 uint32 uint64".split()


def as_text(data: bytes) -> str:
    """A character a byte, which compresses far better than base64."""
    return data.decode("latin-1")


def encode_tensor(value: Any) -> dict[str, Any]:
    array = np.asarray(value, object if isinstance(value, bytes) else None)
    if array.dtype == object:
        words = [item.decode() if isinstance(item, bytes) else item for item in array.flat]
        return {"type": "string", "shape": array.shape, "data": words}
    if array.dtype.name not in PORTABLE_TYPES:
        raise TypeError(f"{array.dtype} cannot be an input or output; cast it inside the graph")
    return {"type": array.dtype.name, "shape": array.shape, "data": as_text(array.tobytes())}


def declared_shape(array: np.ndarray, variant: str) -> list[int | None] | None:
    if variant == "fixed" or isinstance(array, Fixed):
        return list(array.shape)
    return [None] * array.ndim if variant == "sizes" else None


def ops_of(graph: tf.compat.v1.GraphDef) -> set[str]:
    bodies = [graph.node, *(function.node_def for function in graph.library.function)]
    return {node.op for body in bodies for node in body}


def saved_model_files(
    session: tf.compat.v1.Session, inputs: list[tf.Tensor], outputs: list[tf.Tensor]
) -> dict[str, bytes]:
    signature = v1.saved_model.predict_signature_def({x.op.name: x for x in inputs}, {y.op.name: y for y in outputs})
    with tempfile.TemporaryDirectory() as folder:
        builder = v1.saved_model.Builder(folder)
        builder.add_meta_graph_and_variables(
            session,
            ["serve"],
            {"serving_default": signature},
            assets_collection=v1.get_collection(v1.GraphKeys.ASSET_FILEPATHS),
            main_op=v1.tables_initializer(),
            saver=v1.train.Saver(allow_empty=True) if v1.global_variables() else None,
        )
        builder.save()
        paths = sorted(path for path in Path(folder).rglob("*") if path.is_file())
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def record_variant(case: Case, variant: str, results: dict[int, Any], ops: set[str]) -> dict[str, Any]:
    """Adds to `results` the runs that no earlier variant could take, and to `ops` those of the graph."""
    config = v1.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=1)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.place_pruned_graph = case.stand_in is not None
    (v1.disable_control_flow_v2 if case.uses_frames else v1.enable_control_flow_v2)()
    with tf.Graph().as_default() as graph, v1.Session(config=config) as session:
        v1.set_random_seed(1)
        inputs = [
            v1.placeholder(tf.as_dtype(array.dtype), declared_shape(array, variant), f"in{i}")
            for i, array in enumerate(case.runs[0])
        ]
        outputs = [tf.identity(y, f"out{i}") for i, y in enumerate(tf.nest.flatten(case.build(*inputs)))]
        inputs = v1.get_collection("fed") or inputs  # such as what a queue yields
        definition = graph.as_graph_def()
        ops |= ops_of(definition)
        if v1.global_variables() or v1.get_collection(v1.GraphKeys.TABLE_INITIALIZERS):
            session.run([v1.global_variables_initializer(), v1.tables_initializer()])
            files, suffix = saved_model_files(session, inputs, outputs), ""
        else:
            files, suffix = {"model.pb": definition.SerializeToString(deterministic=True)}, ":0"

        fetches = tf.nest.flatten(case.stand_in(*inputs)) if case.stand_in else outputs
        runs = []
        for number, arrays in enumerate([] if "refusal" in case.checks else case.runs):
            feeds = dict(zip(inputs, arrays, strict=True))
            if all(x.shape.is_compatible_with(array.shape) for x, array in feeds.items()):
                runs.append(number)
                if number not in results:
                    results[number] = session.run(fetches, feeds)
    return {
        "name": variant,
        "files": {path: as_text(data) for path, data in files.items()},
        "inputs": [x.op.name + suffix for x in inputs],
        "outputs": [y.op.name + suffix for y in outputs],
        "runs": runs,
    }


def record_case(case: Case) -> dict[str, Any]:
    results: dict[int, Any] = {}
    ops: set[str] = set()
    distinct: dict[str, str] = {}
    for variant in case.variants:
        distinct.setdefault(str([declared_shape(array, variant) for array in case.runs[0]]), variant)
    variants = [record_variant(case, variant, results, ops) for variant in distinct.values()]
    if "refusal" not in case.checks and len(results) < len(case.runs):
        raise ValueError("no variant takes the shapes of one of its runs")
    runs = [
        {"inputs": list(map(encode_tensor, case.runs[number])), "outputs": list(map(encode_tensor, results[number]))}
        for number in sorted(results)
    ]
    about = {"name": case.name, "subject": case.subject, "ops": sorted(ops), **case.checks}
    return {**about, "variants": variants, "runs": runs}


def record_family(family: str) -> bool:
    """Leaves the fixture as it is unless every case ran."""
    start_family()
    source = HERE / "cases" / f"{family}.py"
    digest = hashlib.sha256(source.read_bytes()).hexdigest()
    runpy.run_path(str(source))
    recorded = []
    for case in declared:
        try:
            recorded.append(record_case(case))
        except Exception as error:
            # TensorFlow puts its stack trace first.
            reason = getattr(error, "message", str(error)).split("\nNode: ")[-1].strip()
            print(f"{family}/{case.name}: {type(error).__name__}: {reason[:400]}", file=sys.stderr)
    if len(recorded) < len(declared):
        return False
    fixture = {"formatVersion": FORMAT_VERSION, "tensorflow": tf.__version__, "cases": recorded}
    data = gzip.compress(json.dumps(fixture, separators=(",", ":"), ensure_ascii=False).encode(), mtime=0)
    (FIXTURES / f"{family}.json.gz").write_bytes(data)
    (FIXTURES / f"{family}.source.sha256").write_text(f"{digest}\n")
    print(f"{family}: {len(recorded)} cases, {len(data)} bytes")
    return True


def main() -> None:
    tf.get_logger().setLevel("ERROR")
    families = sys.argv[1:] or sorted(path.stem for path in (HERE / "cases").glob("*.py"))
    outcomes = [record_family(family) for family in families]
    sys.exit(0 if all(outcomes) else 1)


if __name__ == "__main__":
    main()
