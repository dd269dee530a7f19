"""Writes tests/fixtures/formats: a small model of each kind, with what TensorFlow computes over several calls."""

import json
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ.update(TF_ENABLE_ONEDNN_OPTS="0", TF_CPP_MIN_LOG_LEVEL="3")

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
FOLDER = Path(__file__).resolve().parent.parent / "tests" / "fixtures" / "formats"
Arrays = dict[str, Any]
draws = np.random.RandomState(0)
recorded: dict[str, list[dict[str, Any]]] = {}


def floats(*shape: int) -> Any:
    return (draws.randint(-16, 17, shape) / 8).astype(np.float32)


def encode(arrays: Arrays) -> dict[str, Any]:
    encoded = {}
    for name, value in arrays.items():
        array = np.asarray(value)
        is_text = array.dtype.kind in "OSU"
        data = [tf.compat.as_text(word) for word in array.flat] if is_text else array.ravel().tolist()
        encoded[name] = {"type": "string" if is_text else array.dtype.name, "shape": array.shape, "data": data}
    return encoded


def record(name: str, run: Callable[[Arrays], Arrays], calls: list[Arrays]) -> None:
    recorded[name] = [{"inputs": encode(call), "outputs": encode(run(call))} for call in calls]


def save_module(name: str, module: tf.Module, function: Any, calls: list[Arrays], **options: Any) -> None:
    specs = {key: tf.TensorSpec.from_tensor(tf.constant(value), key) for key, value in calls[0].items()}
    signature = tf.function(function).get_concrete_function(**specs)
    tf.saved_model.save(module, str(FOLDER / name), signature, tf.saved_model.SaveOptions(**options))
    (FOLDER / name / "fingerprint.pb").unlink()
    loaded = tf.saved_model.load(str(FOLDER / name))
    serve = loaded.signatures["serving_default"]
    record(name, lambda call: serve(**{key: tf.constant(value) for key, value in call.items()}), calls)


def save_checkpoint(name: str, output: tf.Tensor, calls: list[Arrays], saver: Any = None) -> None:
    with v1.Session() as session:
        session.run(v1.global_variables_initializer())
        (saver or v1.train.Saver()).save(session, str(FOLDER / name / "model"), global_step=3, write_state=False)
        record(name, lambda call: {output.name: session.run(output, call)}, calls)


def state_in_branches_and_loops() -> None:
    module = tf.Module()
    module.weight = tf.Variable(floats(2), name="weight")
    module.total = tf.Variable(floats(2), name="total")
    module.turns = tf.Variable(1.0, name="turns")
    module.rows = tf.Variable(floats(3, 2), name="rows")
    module.unread = tf.Variable(0.0, name="unread")

    @tf.function
    def accumulate(x: tf.Tensor) -> None:
        module.total.assign_add(x * module.weight)

    def serve(x: tf.Tensor, steps: tf.Tensor) -> Arrays:
        before = module.total.read_value()
        for _ in tf.range(steps):
            accumulate(x)
            if x[0] > 0:
                module.turns.assign(module.turns * 2)
        module.rows.scatter_add(tf.IndexedSlices(x[None], steps[None]))
        module.unread.assign_add(1.0)
        return {"before": before, "after": module.total * module.turns, "rows": tf.gather(module.rows, [2, 0])}

    calls = [([1, 2], 2), ([-1, 0.5], 1), ([3, 3], 0), ([0.5, -2], 2)]
    save_module("state", module, serve, [{"x": np.float32(x), "steps": np.int32(steps)} for x, steps in calls])


def sharded_variables_and_tables() -> None:
    module = tf.Module()
    module.matrix = tf.Variable(floats(5, 7))
    module.labels = tf.Variable(["no", "", "yes"])
    module.counts = tf.Variable(np.int32([4, -5, 6]))
    module.saved = tf.lookup.experimental.MutableHashTable(tf.string, tf.float32, -1.0)
    module.saved.insert(["ant", "cow"], [0.5, 2.5])
    with tempfile.TemporaryDirectory() as folder:
        words = Path(folder) / "words.txt"
        words.write_bytes(b"cow\r\nbee\r\nant")
        lines = tf.lookup.TextFileIndex
        from_file = tf.lookup.TextFileInitializer(str(words), tf.string, lines.WHOLE_LINE, tf.int64, lines.LINE_NUMBER)
        module.numbers = tf.lookup.StaticHashTable(from_file, 1)

        def serve(words: tf.Tensor) -> Arrays:
            ids = module.numbers.lookup(words)
            picked = {name: tf.gather(getattr(module, name), ids) for name in ("labels", "counts")}
            return {**picked, "matrix": module.matrix * 2, "saved": module.saved.lookup(words)}

        policy = tf.train.experimental.MaxShardSizePolicy(100)
        calls = [{"words": np.array(["ant", "dog", "cow"], object)}]
        save_module("sharded", module, serve, calls, experimental_sharding_callback=policy)


def partitioned_and_trained() -> None:
    x = v1.placeholder(tf.float32, [None, 3], "x")
    labels = v1.placeholder(tf.int32, [None], "labels")
    parts = v1.fixed_size_partitioner(3, axis=1)
    start = v1.random_uniform_initializer(-1, 1, seed=1)
    kernel = v1.get_variable("kernel", [3, 70], initializer=start, partitioner=parts, use_resource=False)
    bias = v1.get_variable("bias", initializer=floats(70), use_resource=True)
    logits = x @ tf.convert_to_tensor(kernel) + bias
    output = tf.nn.softmax(logits, name="scores")
    loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
    v1.summary.scalar("loss", loss)
    v1.train.GradientDescentOptimizer(0.1).minimize(loss)
    save_checkpoint("partitioned", output, [{"x:0": floats(2, 3)}], v1.train.Saver({"w": kernel, "b": bias}))


def state_behind_switches() -> None:
    x = v1.placeholder(tf.float32, [2], "x")
    update = v1.placeholder(tf.bool, [], "update")
    mean = v1.get_variable("mean", initializer=floats(2), use_resource=False)
    last = v1.get_variable("last", initializer=floats(2), use_resource=True)
    turns = v1.get_variable("turns", initializer=0.0, use_resource=False)

    def learn() -> tf.Tensor:
        with tf.control_dependencies([v1.assign_add(mean, x)]):
            return x * 2

    def step(i: tf.Tensor, y: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        with tf.control_dependencies([y]):
            count = v1.assign_add(turns, 1.0)
        return i + 1, y + last * count

    y = tf.cond(update, learn, lambda: x - mean) + last
    y = tf.while_loop(lambda i, y: i < 2, step, (0, y), parallel_iterations=1)[1]
    with tf.control_dependencies([y]):
        remember = last.assign(x, read_value=False)
    with tf.control_dependencies([remember]):
        output = tf.identity(y, "y")
    calls = [{"x:0": floats(2), "update:0": np.bool_(flag)} for flag in (False, True, False, True, False)]
    save_checkpoint("switches", output, calls)


def frozen() -> None:
    x = v1.placeholder(tf.float32, [None, 2], "x")
    scale = v1.placeholder_with_default(0.5, [], "scale")

    def checked_step(i: tf.Tensor, y: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        with tf.control_dependencies([tf.Assert(i >= 0, [i])]):
            return i + 1, y + tf.constant(floats(2))

    y = tf.while_loop(lambda i, y: i < 3, checked_step, (0, x * scale))[1]
    output = tf.nn.leaky_relu(y, name="y")
    with v1.Session() as session:
        for name in ("frozen.pb", "frozen.pbtxt"):
            tf.io.write_graph(session.graph, str(FOLDER), name, as_text=name.endswith("txt"))
            record(name, lambda call: {output.name: session.run(output, call)}, [{"x:0": floats(3, 2)}])


def main() -> None:
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir(parents=True)
    state_in_branches_and_loops()
    sharded_variables_and_tables()
    v1.disable_control_flow_v2()
    for build in (partitioned_and_trained, state_behind_switches, frozen):
        with tf.Graph().as_default():
            build()
    (FOLDER / "calls.gen.json").write_text(json.dumps(recorded, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
