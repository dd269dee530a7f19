import tempfile
from pathlib import Path

import tensorflow as tf
from case import case, f32, floats, i32, strings

v1 = tf.compat.v1
ROWS = [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]


def resource():
    return v1.Variable(ROWS, use_resource=True)


def reference():
    return v1.Variable(ROWS, use_resource=False)


def assigning(make, assign):
    """The variable is read after `assign`, and put back, so that each run starts alike."""

    def build(x):
        variable = make()
        with tf.control_dependencies([assign(variable, x)]):
            result = variable.read_value() * 2
        with tf.control_dependencies([result]):
            reset = variable.assign(ROWS)
        with tf.control_dependencies([reset]):
            return tf.identity(result)

    return build


def fed_at(make):
    """TensorFlow and the converted model are both fed at the tensor that `make` gives."""

    def build(x):
        source = make(x)
        v1.add_to_collection("fed", source)
        return -source

    return build


def retired_placeholder(x):
    tf.import_graph_def(v1.GraphDef(versions={"producer": 22}))
    return tf.raw_ops.PlaceholderV2(dtype=tf.float32, shape=x.shape)


def queue(x):
    return tf.queue.FIFOQueue(4, [tf.float32], [x.shape[1:]])


def old_variable(x):
    variable = tf.raw_ops.Variable(shape=[2], dtype=tf.float32)
    fill = tf.raw_ops.Assign(ref=variable, value=[1.0, 2.0])
    v1.add_to_collection(v1.GraphKeys.TABLE_INITIALIZERS, fill.op)
    return x + variable


def looked_up(initialiser):
    return lambda words: v1.lookup.StaticHashTable(initialiser(), -1).lookup(words)


def from_file():
    path = Path(tempfile.mkdtemp()) / "words.txt"
    path.write_text("7,ant\n-3,bee\n5,cow\n")
    return tf.lookup.TextFileInitializer(str(path), tf.string, 1, tf.int64, 0, vocab_size=2, delimiter=",")


def filled_in_the_call(words):
    table = tf.raw_ops.HashTableV2(key_dtype=tf.string, value_dtype=tf.int32, use_node_name_sharing=True)
    with tf.control_dependencies([tf.raw_ops.InitializeTableV2(table_handle=table, keys=["bee"], values=[4])]):
        return tf.raw_ops.LookupTableFindV2(table_handle=table, keys=words, default_value=0)


case("default", lambda x: x * v1.placeholder_with_default(3.0, []), floats(2))
case("call", tf.function(lambda x: tf.function(tf.unstack)(x, 2)[1]), floats(2, 3))
case("stateful_call", lambda x: (lambda w: tf.function(lambda x: x * w)(x))(resource()), floats(3, 2))

batches = {
    "placeholder_v2": retired_placeholder,
    "dequeue": lambda x: tf.queue.FIFOQueue(4, [tf.float32], [x.shape]).dequeue(),
    "dequeue_many": lambda x: queue(x).dequeue_many(2),
    "dequeue_up_to": lambda x: queue(x).dequeue_up_to(2),
    "iterator": lambda x: v1.data.Iterator.from_structure(tf.float32, x.shape).get_next(),
    "one_shot": lambda x: v1.data.make_one_shot_iterator(tf.data.Dataset.from_tensors(floats(2, 3))).get_next(),
}
for name, make in batches.items():
    case(name, fed_at(make), floats(2, 3)).only("fixed")

case("old_variable", old_variable, floats(2))
case("gather", lambda i: resource().sparse_read(i), i32([2, 0]))
case(
    "gather_batches",
    lambda i: tf.raw_ops.ResourceGather(resource=resource().handle, indices=i, dtype=tf.float32, batch_dims=1),
    i32([[1], [0], [1]]),
).ranked()
case("gather_nd", lambda i: resource().gather_nd(i), i32([[2, 1], [0, 0]])).only("fixed")
case("shape", lambda i: i + tf.raw_ops.VariableShape(input=resource().handle), i32([1, 1]))

assignments = {
    "assign": lambda v, x: v.assign(x),
    "assign_add": lambda v, x: v.assign_add(x),
    "assign_sub": lambda v, x: v.assign_sub(x),
    "scatter_update": lambda v, x: v.scatter_update(tf.IndexedSlices(x[:2], [2, 0])),
    "scatter_add": lambda v, x: v.scatter_add(tf.IndexedSlices(x, [2, 0, 2])),
    "scatter_sub": lambda v, x: v.scatter_sub(tf.IndexedSlices(x[0, 0], [1, 1])),
    "scatter_min": lambda v, x: v.scatter_min(tf.IndexedSlices(x, [0, 0, 1])),
    "scatter_max": lambda v, x: v.scatter_max(tf.IndexedSlices(x, [0, 0, 1])),
    "scatter_nd_update": lambda v, x: v.scatter_nd_update([[2, 1], [0, 0]], x[0]),
    "scatter_nd_add": lambda v, x: v.scatter_nd_add([[2], [2], [0]], x),
    "slice_assign": lambda v, x: v[1:, 0].assign(x[0]),
}
for kind in (resource, reference):
    case(
        f"{kind.__name__}_is_initialised",
        lambda x, kind=kind: tf.where(v1.is_variable_initialized(kind()), x, -x),
        floats(2),
    )
    for name, assign in assignments.items():
        case(f"{kind.__name__}_{name}", assigning(kind, assign), f32([[0.5, 9], [-1, 2.5], [7, -3]])).only("fixed")

words = strings(["bee", "cow", "ant", ""])
case("table_of_constants", looked_up(lambda: tf.lookup.KeyValueTensorInitializer(["ant", "bee"], tf.range(2))), words)
case("table_from_file", looked_up(from_file), words)
case("table_filled_in_the_call", filled_in_the_call, words)
