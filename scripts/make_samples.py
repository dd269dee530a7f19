"""Makes the sample models in examples/models, and records what TensorFlow computes for each.

The weights are seeded noise: the samples show how graphs convert, and recognise nothing.
Needs TensorFlow 2.19. Run it from anywhere: python scripts/make_samples.py
"""

import json
import shutil
from collections.abc import Callable
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from google.protobuf.json_format import MessageToDict

FOLDER = Path(__file__).resolve().parent.parent / "examples" / "models"
Arrays = dict[str, np.ndarray]
tf1 = tf.compat.v1
random = np.random.default_rng(2)


def noise(*shape: int, scale: float = 0.3) -> np.ndarray:
    return (random.standard_normal(shape) * scale).astype(np.float32)


def picture(side: int) -> np.ndarray:
    return (random.integers(0, 256, (1, side, side, 3)) / 256).astype(np.float32)


def record(name: str, inputs: Arrays, outputs: Arrays) -> None:
    def described(arrays: Arrays) -> dict[str, object]:
        return {
            key: {"type": str(array.dtype), "shape": array.shape, "data": [json.loads(str(x)) for x in array.flat]}
            for key, array in arrays.items()
        }

    results = {"inputs": described(inputs), "outputs": described(outputs)}
    (FOLDER / f"{name}.gen.json").write_text(json.dumps(results, separators=(",", ":")) + "\n")


def normalise_and_clip(x: tf.Tensor) -> tf.Tensor:
    scale, offset, mean, variance = (noise(x.shape[-1], scale=0.1) for _ in range(4))
    y, _, _ = tf1.nn.fused_batch_norm(x, 1 + scale, offset, mean, 1 + variance, is_training=False, name="batch_norm")
    return tf.nn.relu6(y)


def convolve(x: tf.Tensor, name: str, channels: int, size: int, stride: int = 1) -> tf.Tensor:
    with tf.name_scope(name):
        return normalise_and_clip(tf.nn.conv2d(x, noise(size, size, x.shape[-1], channels), stride, "SAME"))


def atrous_segmenter() -> None:
    """Each dilated convolution is SpaceToBatchND, a plain one and BatchToSpaceND, with computed paddings."""
    image = tf1.placeholder(tf.float32, [1, None, None, 3], name="image")
    features = convolve(convolve(image, "stem", 8, 3), "encoder", 12, 3)
    branches = [convolve(features, "aspp0", 8, 1)]
    for index, rate in enumerate((2, 4, 6), start=1):
        with tf.name_scope(f"aspp{index}"):
            dilated = tf.nn.atrous_conv2d(features, noise(3, 3, 12, 8, scale=0.1), rate, "SAME", name="atrous")
            branches.append(normalise_and_clip(dilated))
    merged = convolve(tf.concat(branches, axis=3), "projection", 12, 1)
    with tf.name_scope("logits"):
        logits = tf.nn.bias_add(tf.nn.conv2d(merged, noise(1, 1, 12, 3, scale=0.1), 1, "SAME"), noise(3))
    tf.nn.softmax(logits, name="probabilities")


def classify(pixels: tf.Tensor) -> None:
    image = tf1.image.resize_bilinear(tf.expand_dims(tf.cast(pixels, tf.float32) / 255, 0), [32, 32])
    features = tf.nn.max_pool2d(convolve(image, "block1", 8, 3, stride=2), 2, 2, "VALID")
    pooled = tf.reduce_mean(convolve(features, "block2", 16, 3), axis=[1, 2])
    tf.nn.softmax(tf.nn.bias_add(tf.matmul(pooled, noise(16, 5)), noise(5)), name="scores")


def jpeg_classifier() -> None:
    """Begins by decoding a file, as many published classifiers do."""
    classify(tf.io.decode_jpeg(tf1.placeholder(tf.string, [], name="jpeg"), channels=3, name="pixels"))


def python_classifier() -> None:
    """Begins with a call of Python code, which is not in the file."""
    path = tf1.placeholder(tf.string, [], name="path")
    (pixels,) = tf1.py_func(np.load, [path], [tf.uint8], name="pixels")
    pixels.set_shape([None, None, 3])
    classify(pixels)


def save_graph(build: Callable[[], None], inputs: Arrays, output: str, *, with_shapes: bool = False) -> None:
    with tf.Graph().as_default() as graph, tf1.Session() as session:
        build()
        definition = graph.as_graph_def(add_shapes=with_shapes)
        (FOLDER / f"{build.__name__}.pb").write_bytes(definition.SerializeToString(deterministic=True))
        record(build.__name__, inputs, {output: session.run(output, inputs)})


class KeywordSpotter(tf.Module):
    """A SavedModel with variables, nested functions and two signatures."""

    def __init__(self) -> None:
        super().__init__()
        self.filters = [tf.Variable(noise(3, 10, 16)), tf.Variable(noise(3, 16, 16, scale=0.1))]
        self.biases = [tf.Variable(noise(16)), tf.Variable(noise(16))]
        self.dense = tf.Variable(noise(16, 4))
        self.dense_bias = tf.Variable(noise(4))

    @tf.function(input_signature=[tf.TensorSpec([None, 24, 10], tf.float32, name="mfcc")])
    def embed(self, mfcc: tf.Tensor) -> dict[str, tf.Tensor]:
        x = mfcc
        for filters, bias in zip(self.filters, self.biases, strict=True):
            x = tf.nn.relu(tf.nn.bias_add(tf.nn.conv1d(x, filters, 1, "SAME"), bias))
        return {"embedding": tf.reduce_mean(x, axis=1)}

    @tf.function(input_signature=[tf.TensorSpec([None, 24, 10], tf.float32, name="mfcc")])
    def classify(self, mfcc: tf.Tensor) -> dict[str, tf.Tensor]:
        logits = tf.nn.bias_add(tf.matmul(self.embed(mfcc)["embedding"], self.dense), self.dense_bias)
        return {"scores": tf.nn.softmax(logits)}


def save_keyword_spotter() -> None:
    folder = FOLDER / "keyword_spotter"
    shutil.rmtree(folder, ignore_errors=True)
    model = KeywordSpotter()
    tf.saved_model.save(model, folder, signatures={"serving_default": model.classify, "embed": model.embed})
    (folder / "assets").rmdir()
    mfcc = noise(1, 24, 10, scale=1)
    record(folder.name, {"mfcc": mfcc}, {"scores": model.classify(mfcc)["scores"].numpy()})


def waves(*shape: int) -> np.ndarray:
    return np.sin(np.arange(np.prod(shape)) * 1.7).reshape(shape).astype(np.float32)


def save_digit_reader() -> None:
    """In both of Keras's formats."""
    keras.utils.set_random_seed(2)
    digit = keras.Input((12, 12, 1), name="digit")
    x = keras.layers.BatchNormalization()(keras.layers.Conv2D(6, 3, bias_initializer="random_normal")(digit))
    x = keras.layers.Flatten()(keras.layers.MaxPooling2D()(keras.layers.ReLU()(x)))
    scores = keras.layers.Dense(10, activation="softmax", name="scores")(keras.layers.Dropout(0.2)(x))
    model = keras.Model(digit, scores, name="digit_reader")
    for extension in ("keras", "h5"):
        model.save(FOLDER / f"digit_reader.{extension}")
    example = waves(1, 12, 12, 1)
    record("digit_reader", {"digit": example}, {"scores": model(example).numpy()})


def save_gesture_classifier() -> None:
    """A TensorFlow Lite file."""

    @tf.function(input_signature=[tf.TensorSpec([1, 16, 16, 3], tf.float32, name="frame")])
    def classify(frame: tf.Tensor) -> dict[str, tf.Tensor]:
        x = tf.nn.relu6(tf.nn.conv2d(frame, waves(3, 3, 3, 8) / 3, 2, "SAME") + waves(8))
        x = tf.nn.relu6(tf.nn.depthwise_conv2d(x, waves(3, 3, 8, 1), [1, 1, 1, 1], "SAME"))
        return {"gesture": tf.nn.softmax(tf.reduce_mean(x, axis=[1, 2]) @ waves(8, 4))}

    converter = tf.lite.TFLiteConverter.from_concrete_functions([classify.get_concrete_function()], tf.Module())
    content = converter.convert()
    (FOLDER / "gesture_classifier.tflite").write_bytes(content)
    interpreter = tf.lite.Interpreter(model_content=content)
    (given,), (result,) = interpreter.get_input_details(), interpreter.get_output_details()
    frame = waves(1, 16, 16, 3)
    gesture = interpreter.get_signature_runner()(frame=frame)["gesture"]
    record("gesture_classifier", {given["name"]: frame}, {result["name"]: gesture})


def save_upscaler() -> None:
    """A TensorFlow.js graph model: the graph as JSON, and its constants in a shard."""
    with tf.Graph().as_default() as graph, tf1.Session() as session:
        image = tf1.placeholder(tf.float32, [1, None, None, 3], name="image")
        x = tf.nn.relu(tf.nn.bias_add(tf.nn.conv2d(image, waves(3, 3, 3, 8) / 3, 1, "SAME"), waves(8)))
        tf.nn.depth_to_space(tf.nn.conv2d(x, waves(3, 3, 8, 12) / 8, 1, "SAME"), 2, name="larger")
        example = {"image:0": waves(1, 5, 6, 3)}
        record("upscaler", example, {"larger:0": session.run("larger:0", example)})
    graph_def = graph.as_graph_def()
    constants = {node.name: node.attr["value"].tensor for node in graph_def.node if node.op == "Const"}
    arrays = {name: tf.make_ndarray(tensor) for name, tensor in constants.items()}
    for tensor in constants.values():
        tensor.ClearField("tensor_content")
    weights = [{"name": name, "shape": array.shape, "dtype": str(array.dtype)} for name, array in arrays.items()]
    manifest = [{"paths": ["group1-shard1of1.bin"], "weights": weights}]
    model = {"format": "graph-model", "modelTopology": MessageToDict(graph_def), "weightsManifest": manifest}
    folder = FOLDER / "upscaler"
    folder.mkdir(exist_ok=True)
    (folder / "model.json").write_text(json.dumps(model, separators=(",", ":"), sort_keys=True) + "\n")
    (folder / "group1-shard1of1.bin").write_bytes(b"".join(array.tobytes() for array in arrays.values()))


def main() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    save_graph(atrous_segmenter, {"image:0": picture(13)}, "probabilities:0")
    save_graph(jpeg_classifier, {"pixels:0": (picture(12)[0] * 256).astype(np.uint8)}, "scores:0")
    save_keyword_spotter()
    save_digit_reader()
    save_gesture_classifier()
    save_upscaler()
    save_graph(python_classifier, {"pixels:0": (picture(12)[0] * 256).astype(np.uint8)}, "scores:0", with_shapes=True)


if __name__ == "__main__":
    main()
