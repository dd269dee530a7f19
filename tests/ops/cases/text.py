import tensorflow as tf
from case import bools, case, f32, fixed, i32, i64, op, strings

WORDS = strings([["Pear", ""], ["ÉTÉ é", "a1 B"]])
MIXED = strings([["Pear", ""], ["€ x→Y", "a1 B"]])
op("StringLower", MIXED).also(MIXED[:0])
op("StringUpper", MIXED)
op("StringLower", strings("ONE")).only("fixed")
op("StringJoin", [WORDS, "-", WORDS], separator="±")
op("StringJoin", ["a", "b"], separator="/")
op("ReduceJoin", WORDS, -1, separator=", ").ranked().also(WORDS[:, :0])
op("ReduceJoin", WORDS, [0], keep_dims=True).ranked()
LINES = strings(["a--b----c", "", " one  two ", "--"])
op("StringSplitV2", LINES, "--").also(strings([""]))
op("StringSplitV2", LINES, "--", maxsplit=1)
op("StringSplitV2", LINES, "")
op("StaticRegexFullMatch", WORDS, pattern="[A-Z][a-z]*|a.*")
op("StringToNumber", strings(["1.5", "-2e3", " 7"]))
op("StringToNumber", strings(["-12", "9007199254740993"]), out_type=tf.int64)
op("StringToNumber", strings("123"), out_type=tf.int32)
op("AsString", i64([0, -7, 2**60 + 1]))
op("AsString", bools([True, False]))
op("AsString", f32([1.5])).shapes_only()
op("AsString", i32([1]), width=4, fill="0").only("fixed").refused("width")
op("StringToHashBucketFast", WORDS, num_buckets=9).only("fixed").refused("cannot hash")
op("DecodeJpeg", strings("")).only("fixed").refused("cannot decode")


def table(keys, values, default):
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, values), default)


def find_or(handle, keys, default):
    return tf.raw_ops.LookupTableFindV2(table_handle=handle.resource_handle, keys=keys, default_value=default)


KEYS = ["Pear", "", "ÉTÉ é"]
case("words_to_integers", lambda x: table(KEYS, i64([4, 2**60 + 1, 0]), -1).lookup(x), WORDS).also(WORDS[:0]).at_most(1)
case("words_to_floats", lambda x: table(KEYS, f32([0.5, 1, 2]), 9).lookup(x), WORDS)
case("words_to_words", lambda x: table(KEYS, ["a", "b", "c"], "").lookup(x), WORDS)
case("words_to_flags", lambda x: table(KEYS, [True, False, True], False).lookup(x), WORDS).only("fixed")
case("integers_to_words", lambda x: table(i64([7, -1, 3]), KEYS, "?").lookup(x), i64([3, 0, 7]))
case("integers_to_integers", lambda x: table(i32([7, -1]), i32([1, 2]), 0).lookup(x), i32(-1))
case("fed_default", lambda x, d: find_or(table(KEYS, i64([4, 5, 6]), -1), x, d), WORDS, fixed(i64(42)))
case("table_size", lambda x: table(["a", "b", "a"], i64([1, 2, 1]), 0).size() + x, i64(0)).only("fixed")
case("rows_of_words", lambda x, rows: tf.gather(x, rows), WORDS, i32([1, 1, 0]))
