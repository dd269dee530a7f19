"""Runs the cases of tests/keras/cases in Keras, and writes their files and results to tests/fixtures/keras.

usage: python tests/keras/record.py 2|3 [FAMILY...]
"""

import gzip
import json
import os
import runpy
import sys
import tempfile
import warnings
import zipfile
from pathlib import Path

os.environ.update(PB2ONNX_KERAS=sys.argv[1], TF_ENABLE_ONEDNN_OPTS="0", TF_CPP_MIN_LOG_LEVEL="3")
warnings.simplefilter("ignore")

import case  # noqa: E402
import h5py  # noqa: E402
import numpy as np  # noqa: E402
import tensorflow as tf  # noqa: E402

HERE = Path(__file__).resolve().parent
FIXTURES = HERE.parent / "fixtures" / "keras"
SEEDS = HERE.parent / "fuzz" / "seeds" / "keras"
LARGEST_SEED = 6_000


def encode(value):
    array = np.asarray(value)
    if array.dtype.kind in "OSU":
        words = [item.decode() if isinstance(item, bytes) else str(item) for item in array.flat]
        return {"type": "string", "shape": array.shape, "data": words}
    return {"type": array.dtype.name, "shape": array.shape, "data": array.tobytes().decode("latin-1")}


def randomise(model):
    """In sixteenths, which compress. A bias or a mean must not stay zero, or its mistakes would not show."""
    for weight in model.weights:
        if np.asarray(weight).dtype.kind == "f" and None not in weight.shape:
            values = case.rng.integers(-12, 13, weight.shape) / 16
            weight.assign(np.abs(values) + 0.25 if "variance" in weight.name else values)


def pack(file):
    """As h5repack leaves a file, or a machine of the other byte order."""
    names = []
    file.visititems(lambda name, item: names.append(name) if isinstance(item, h5py.Dataset) else None)
    for number, name in enumerate(names):
        values = file.pop(name)[()]
        file.create_dataset(name, data=values, **({"compression": "gzip"} if number % 2 else {"dtype": ">f4"}))


def save(model, kind, path, edit):
    """Gives the configuration."""
    if kind == "json":
        model.save_weights(path.replace(".json", ".weights.h5" if case.KERAS3 else ".h5"))
        Path(path).write_text(model.to_json())
        return model.to_json()
    model.save(path)
    if kind == "keras":
        return zipfile.ZipFile(path).read("config.json").decode()
    with h5py.File(path, "r+") as file:
        if kind == "packed.h5":
            pack(file)
        if edit:
            file.attrs["model_config"] = edit(file.attrs["model_config"])
        return file.attrs["model_config"]


def names_in(config):
    """As the table has them: a layer's class, or "op:" and an op's class or function."""
    if isinstance(config, list):
        return {name for item in config for name in names_in(item)}
    if not isinstance(config, dict):
        return set()
    names = names_in(list(config.values()))
    if "class_name" in config:
        names.add(("op:" if ".ops." in (config.get("module") or "") else "") + config["class_name"])
    if isinstance(config.get("function"), str):
        names.add("op:" + config["function"])
    return names


def without_training(config):
    if isinstance(config, list):
        return [without_training(item) for item in config]
    if not isinstance(config, dict):
        return config
    noise = ("_initializer", "_regularizer", "_constraint", "registered_name", "build_config", "compile_config")
    is_usual = lambda key, value: key == "dtype" and "DTypePolicy" in str(value) and "'float32'" in str(value)  # noqa: E731
    return {k: without_training(v) for k, v in config.items() if not k.endswith(noise) and not is_usual(k, v)}


def record(one, folder):
    case.keras.backend.clear_session()
    model = one.model()
    randomise(model)
    options = dict(one.options)
    options.pop("prepare", lambda model: None)(model)
    edit = options.pop("edit", None)
    computed_by = options.pop("computed_by", lambda path: model)
    result = {"name": one.build.__name__, "files": {}, "names": set(), "runs": [], **options}
    for kind in ["h5"] if edit else one.formats:
        path = Path(folder) / f"model.{kind}"
        config = json.loads(save(model, kind, str(path), edit))
        result["files"][path.name] = path.read_bytes().decode("latin-1")
        if kind == "json":
            weights = path.with_suffix(".weights.h5" if case.KERAS3 else ".h5")
            result["beside"] = {weights.name: weights.read_bytes().decode("latin-1")}
        result["names"] |= names_in(config)
    seed = json.dumps(without_training(config), separators=(",", ":"))
    if len(seed) <= LARGEST_SEED and "refused" not in options:
        (SEEDS / f"{result['name']}.{sys.argv[1]}.gen.json").write_text(seed)
    run = tf.function(model, jit_compile=True) if options.get("compiled") else computed_by(str(path))
    for _ in range(0 if "refused" in options else 2 if options.get("stateful") else 1):
        inputs = [tf.constant(np.asarray(array)) for array in one.inputs]
        if isinstance(getattr(model, "input", None), dict):
            inputs = dict(zip(sorted(model.input), inputs, strict=True))
        outputs = tf.nest.flatten(run(inputs[0] if len(one.inputs) == 1 else inputs, training=False))
        result["runs"].append({"inputs": [encode(x) for x in one.inputs], "outputs": [encode(y) for y in outputs]})
    return {**result, "names": sorted(result["names"])}


def main():
    SEEDS.mkdir(parents=True, exist_ok=True)
    for family in sys.argv[2:] or sorted(path.stem for path in (HERE / "cases").glob("*.py")):
        case.cases.clear()
        case.rng.bit_generator.state = np.random.default_rng(0).bit_generator.state
        runpy.run_path(str(HERE / "cases" / f"{family}.py"))
        with tempfile.TemporaryDirectory() as folder:
            text = json.dumps({"cases": [record(one, folder) for one in case.cases]}, ensure_ascii=False)
        (FIXTURES / f"{family}.{sys.argv[1]}.json.gz").write_bytes(gzip.compress(text.encode(), mtime=0))
        print(f"{family}: {len(case.cases)} cases")


main()
