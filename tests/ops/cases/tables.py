"""The first version of the tables, and mutable tables that are only read."""

import tempfile
from pathlib import Path

import tensorflow as tf
from case import case, f32, i64, strings

raw = tf.raw_ops
v1 = tf.compat.v1
WORDS = strings([["pear", ""], ["plum", "fig"]])
KEYS = ["fig", "pear"]


def at_start(step):
    v1.add_to_collection(v1.GraphKeys.TABLE_INITIALIZERS, step)


def first_version(fill):
    def build(words):
        table = raw.HashTable(key_dtype=tf.string, value_dtype=tf.int64)
        at_start(fill(table))
        return raw.LookupTableFind(table_handle=table, keys=words, default_value=i64(-1)), raw.LookupTableSize(
            table_handle=table
        )

    return build


def from_file(table):
    path = Path(tempfile.mkdtemp()) / "words.txt"
    path.write_text("fig\npear\n")
    name = tf.constant(str(path))
    v1.add_to_collection(v1.GraphKeys.ASSET_FILEPATHS, name)
    return raw.InitializeTableFromTextFile(table_handle=table, filename=name, key_index=-2, value_index=-1)


case("initialised", first_version(lambda t: raw.InitializeTable(table_handle=t, keys=KEYS, values=i64([4, 5]))), WORDS)
case("imported", first_version(lambda t: raw.LookupTableImport(table_handle=t, keys=KEYS, values=i64([4, 5]))), WORDS)
case("from_file", first_version(from_file), WORDS)


def restored(make, keys, values):
    """The table is filled once, and so gets into the checkpoint; the signature only reads it."""

    def build(queries):
        table = make()
        # Only a graph with a variable is recorded with a checkpoint.
        filler = v1.Variable(0, name="filler")
        with tf.control_dependencies([table.insert(keys, values)]):
            filler._initializer_op = tf.group(filler.initializer)
        return table.lookup(queries), table.size()

    return build


tables = tf.lookup.experimental
case("mutable", restored(lambda: tables.MutableHashTable(tf.string, tf.int64, -1), KEYS, i64([4, 5])), WORDS)
ROWS = f32([[1, 2], [3, 4]])
case("mutable_rows", restored(lambda: tables.MutableHashTable(tf.string, tf.float32, [0.0, 9]), KEYS, ROWS), WORDS)
case(
    "dense",
    restored(lambda: tables.DenseHashTable(tf.int64, tf.float32, [0.0, 9], -1, -2, 8), i64([7, 0]), ROWS),
    i64([0, 3, 7]),
)
case(
    "dense_words",
    restored(lambda: tables.DenseHashTable(tf.string, tf.int64, -1, "?", "!", 8), KEYS, i64([4, 5])),
    WORDS.ravel(),
)
