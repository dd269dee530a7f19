"""Saves a model, and keeps it with what it should be fed and what TensorFlow gives."""

import tempfile
from pathlib import Path

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
draws = np.random.RandomState(0)
recorded = {}


def floats(*shape):
    return (draws.randint(-16, 17, shape) / 16).astype(np.float32)


def dense(x, units, name):
    with v1.variable_scope(name, reuse=v1.AUTO_REUSE):
        kernel = v1.get_variable("kernel", initializer=floats(x.shape[-1], units))
        return tf.matmul(x, kernel) + v1.get_variable("bias", initializer=floats(units))


def encode(value):
    array = np.asarray(value)
    if array.dtype.kind in "OSU":
        return {"type": "string", "shape": array.shape, "data": [tf.compat.as_text(word) for word in array.flat]}
    return {"type": array.dtype.name, "shape": array.shape, "data": array.tobytes().decode("latin1")}


def keep(name, folder, inputs, outputs):
    files = [file for file in sorted(Path(folder).rglob("*")) if file.is_file() and file.name != "fingerprint.pb"]
    recorded[name] = {
        "files": {file.relative_to(folder).as_posix(): file.read_bytes().decode("latin1") for file in files},
        "inputs": {key: encode(value) for key, value in inputs.items()},
        "outputs": {key: encode(value) for key, value in outputs.items()},
    }


def graph_case(*, frames=False):
    """The function builds a graph, and returns its feeds and its outputs; and the ONNX model's inputs if they differ.

    A graph with variables is saved as a checkpoint.
    """

    def decorate(build):
        def make():
            (v1.disable_control_flow_v2 if frames else v1.enable_control_flow_v2)()
            with tf.Graph().as_default() as graph, v1.Session() as session, tempfile.TemporaryDirectory() as folder:
                feeds, outputs, *inputs = build()
                session.run([variable.initializer for variable in v1.global_variables()])
                if v1.global_variables():
                    v1.train.Saver().save(session, f"{folder}/model", write_state=False)
                else:
                    Path(folder, "model.pb").write_bytes(graph.as_graph_def().SerializeToString(deterministic=True))
                fed = inputs[0] if inputs else {tensor.name: value for tensor, value in feeds.items()}
                keep(build.__name__, folder, fed, session.run({output.name: output for output in outputs}, feeds))
            v1.enable_control_flow_v2()

        return make

    return decorate


def save_module(name, module, inputs, outputs, signatures=None):
    with tempfile.TemporaryDirectory() as folder:
        tf.saved_model.save(module, folder, signatures)
        keep(name, folder, inputs, outputs)
