"""Runs the cases of tests/lite/cases in TensorFlow Lite's interpreter, and writes files and results to a fixture.

usage: python tests/lite/record.py
"""

import gzip
import json
import runpy
import sys
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from lite_case import Case, declared, schema

TESTS = Path(__file__).resolve().parent.parent
# The fuzzer starts from these.
SEEDS = "converted_int8 detection_fast flex lstm_full sparse_blocks table variables_in_loop".split()
OP_NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}


def describe(array: np.ndarray) -> dict[str, Any]:
    """As tests/ops/fixtures.mjs reads it."""
    return {"type": array.dtype.name, "shape": array.shape, "data": array.tobytes().decode("latin-1")}


def run(case: Case) -> list[dict[str, Any]]:
    kernels = tf.lite.experimental.OpResolverType
    resolver = kernels.AUTO if case.uses_xnnpack else kernels.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = tf.lite.Interpreter(model_content=case.model, experimental_op_resolver_type=resolver)
    interpreter.allocate_tensors()
    runs = []
    for arrays in case.runs:
        for end, array in zip(interpreter.get_input_details(), arrays, strict=True):
            interpreter.set_tensor(end["index"], array)
        interpreter.invoke()
        results = [np.asarray(interpreter.get_tensor(end["index"])) for end in interpreter.get_output_details()]
        runs.append({"inputs": list(map(describe, arrays)), "outputs": list(map(describe, results))})
    return runs


def record(case: Case) -> dict[str, Any]:
    codes = schema.ModelT.InitFromPackedBuf(case.model, 0).operatorCodes
    ops = {code.customCode.decode() if code.customCode else OP_NAMES[code.builtinCode] for code in codes}
    runs = [] if "refusal" in case.checks else run(case)
    return {"name": case.name, "ops": sorted(ops), **case.checks, "model": case.model.decode("latin-1"), "runs": runs}


def main() -> None:
    for source in sorted((TESTS / "lite" / "cases").glob("*.py")):
        runpy.run_path(str(source))
    recorded = []
    for case in declared:
        try:
            recorded.append(record(case))
        except (RuntimeError, ValueError) as error:
            print(f"{case.name}: {error}", file=sys.stderr)
        if case.name in SEEDS:
            (TESTS / "fuzz" / "seeds" / "tflite" / f"{case.name}.tflite").write_bytes(case.model)
    text = json.dumps({"tensorflow": tf.__version__, "cases": recorded}, separators=(",", ":"), ensure_ascii=False)
    (TESTS / "fixtures" / "lite" / "cases.json.gz").write_bytes(gzip.compress(text.encode(), mtime=0))
    sys.exit(0 if len(recorded) == len(declared) else 1)


if __name__ == "__main__":
    main()
