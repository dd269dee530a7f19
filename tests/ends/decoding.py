"""Models that decode or parse their input. TensorFlow is fed the files, and the ONNX model what is in them."""

import base64

import numpy as np
import tensorflow as tf
from recording import draws, floats, graph_case, save_module, v1


def pixels(*batch):
    return draws.randint(0, 256, (*batch, 4, 5, 3)).astype(np.uint8)


def png(picture):
    with tf.init_scope(), tf.Graph().as_default(), v1.Session() as session:
        return session.run(tf.io.encode_png(picture))


def shrunk(picture):
    return tf.image.resize(tf.ensure_shape(picture, [None, None, 3]), [2, 2])


def example(**features):
    def feature(values):
        if isinstance(values[0], bytes):
            return tf.train.Feature(bytes_list={"value": values})
        kind = "int64_list" if isinstance(values[0], int) else "float_list"
        return tf.train.Feature(**{kind: {"value": values}})

    named = {key: feature(values) for key, values in features.items()}
    return tf.train.Example(features={"feature": named}).SerializeToString()


@graph_case()
def one_picture():
    file, picture = v1.placeholder(tf.string, [1], "file"), pixels()
    return {file: [png(picture)]}, [shrunk(tf.io.decode_png(file[0], channels=3))], {"file:0": picture}


@graph_case()
def retrained_on_a_stored_picture():
    picture = pixels()
    features = tf.reshape(shrunk(tf.io.decode_jpeg(png(picture), channels=3)), [1, 12])
    cached = v1.placeholder_with_default(features, [None, 12])
    return {}, [tf.matmul(cached, floats(12, 2))], {"DecodeJpeg:0": picture}


def by_first_bytes(file):
    """As decode_image was before it became one op."""
    is_png = tf.equal(tf.strings.substr(file, 0, 3), b"\211PN")
    return tf.cond(is_png, lambda: tf.io.decode_png(file, 3), lambda: tf.io.decode_jpeg(file, 3))


@graph_case(frames=True)
def decoder_chosen_by_branches():
    file, picture = v1.placeholder(tf.string, [], "file"), pixels()
    return {file: png(picture)}, [shrunk(by_first_bytes(file))], {"file:0": picture}


@graph_case(frames=True)
def batch_in_frames():
    files, pictures = v1.placeholder(tf.string, [None], "files"), pixels(2)
    small = tf.map_fn(lambda file: shrunk(by_first_bytes(file)), files, fn_output_signature=tf.float32)
    return {files: list(map(png, pictures))}, [tf.identity(small, name="small")], {"files:0": pictures}


def batch_in_base64():
    @tf.function(input_signature=[tf.TensorSpec([None, 1], tf.string, "files")])
    def serve(files):
        def decode(file):
            return shrunk(tf.io.decode_image(tf.io.decode_base64(file), 3, expand_animations=False))

        return {"small": tf.map_fn(decode, tf.squeeze(files, 1), fn_output_signature=tf.float32)}

    pictures = pixels(2)
    results = serve([[base64.urlsafe_b64encode(png(picture))] for picture in pictures])
    save_module("batch_in_base64", tf.Module(), {"files": pictures}, results, serve)


@graph_case(frames=True)
def pictures_in_examples():
    examples, pictures = v1.placeholder(tf.string, [None], "examples"), pixels(2)
    files = tf.io.parse_example(examples, {"picture": tf.io.FixedLenFeature([], tf.string)})["picture"]
    small = tf.map_fn(lambda file: shrunk(tf.io.decode_jpeg(file, 3)), files, fn_output_signature=tf.float32)
    fed = [example(picture=[png(picture)]) for picture in pictures]
    return {examples: fed}, [tf.identity(small, name="small")], {"picture": pictures}


@graph_case()
def sound():
    samples = floats(8, 1) / 2
    with tf.Graph().as_default(), v1.Session() as session:
        wav = session.run(tf.audio.encode_wav(samples, 8000))
    file = v1.placeholder(tf.string, [], "wav")
    decoded, rate = tf.audio.decode_wav(file, desired_channels=1, desired_samples=8)
    return {file: wav}, [decoded * tf.cast(rate, tf.float32)], {"wav:0": samples, "sample_rate": np.int32(8000)}


@graph_case()
def first_parser_with_a_sparse_feature():
    examples = v1.placeholder(tf.string, [None], "examples")
    indices, values, shapes, dense = tf.raw_ops.ParseExample(
        serialized=examples,
        names=tf.constant([], tf.string),
        sparse_keys=["tags"],
        dense_keys=["size", "unused"],
        dense_defaults=[tf.zeros([0]), tf.zeros([1])],
        sparse_types=[tf.int64],
        dense_shapes=[[2], [1]],
    )
    tags = tf.sparse.to_dense(tf.SparseTensor(indices[0], values[0], shapes[0]))
    inputs = {
        "size": np.float32([[1, 2], [3, 4]]),
        "tags_dense_shape": np.int64([2, 2]),
        "tags_indices": np.int64([[0, 0], [1, 0], [1, 1]]),
        "tags_values": np.int64([5, 6, 7]),
    }
    fed = [example(size=[1.0, 2.0], tags=[5]), example(size=[3.0, 4.0], tags=[6, 7])]
    return {examples: fed}, [dense[0] * tf.cast(tags, tf.float32)], inputs


@graph_case()
def one_example():
    record = v1.placeholder(tf.string, name="record")
    size = tf.io.parse_single_example(record, {"size": tf.io.FixedLenFeature([2], tf.float32)})["size"]
    return {record: example(size=[1.0, 2.0])}, [-size], {"size": np.float32([1, 2])}


@graph_case()
def two_parsers():
    feature = tf.io.FixedLenFeature([2], tf.float32)
    queries, items = (v1.placeholder(tf.string, [None], name) for name in ("queries", "items"))
    query, item = tf.io.parse_example(queries, {"query": feature}), tf.io.parse_example(items, {"item": feature})
    scores = tf.matmul(query["query"], item["item"], transpose_b=True)
    feeds = {queries: [example(query=[1.0, 2.0])], items: [example(item=[3.0, 4.0]), example(item=[5.0, 6.0])]}
    inputs = {"query": np.float32([[1, 2]]), "item": np.float32([[3, 4], [5, 6]])}
    return feeds, [scores / tf.cast(tf.shape(scores)[1], tf.float32)], inputs


@graph_case()
def clips_of_pictures():
    files, pictures = v1.placeholder(tf.string, [None, None], "files"), pixels(2, 3)

    def each(decode):
        return lambda items: tf.map_fn(decode, items, fn_output_signature=tf.float32)

    small = tf.identity(each(each(lambda file: shrunk(tf.io.decode_png(file, 3))))(files), name="small")
    return {files: [list(map(png, clip)) for clip in pictures]}, [small], {"files:0": pictures}


@graph_case(frames=True)
def sounds_by_their_index():
    samples = floats(2, 8, 1) / 2
    with tf.Graph().as_default(), v1.Session() as session:
        wavs = session.run([tf.audio.encode_wav(one, 8000) for one in samples])
    files = v1.placeholder(tf.string, [None], "files")
    places = tf.range(tf.shape(files)[0])
    sounds = tf.map_fn(lambda i: tf.audio.decode_wav(files[i], 1, 8)[0], places, fn_output_signature=tf.float32)
    return {files: wavs}, [tf.negative(sounds)], {"files:0": samples}


CASES = [
    sounds_by_their_index,
    two_parsers,
    clips_of_pictures,
    one_picture,
    retrained_on_a_stored_picture,
    decoder_chosen_by_branches,
    batch_in_frames,
    batch_in_base64,
    pictures_in_examples,
    sound,
    first_parser_with_a_sparse_feature,
    one_example,
]
