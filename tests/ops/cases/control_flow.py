import tensorflow as tf
from case import bools, case, const, f32, fixed, floats, i32, i64, op, strings
from tensorflow.python.ops import control_flow_ops, gen_control_flow_ops

raw = tf.raw_ops
YES, NO = bools(True), bools(False)


def both(name, build, *inputs, also=(), at_most=None):
    """As TensorFlow 2's regions and as TensorFlow 1's frames."""
    for made in [case(name, build, *inputs), case(f"{name}_v1", build, *inputs).with_frames()]:
        made.ranked()
        for run in also:
            made.also(*run)
        if at_most is not None:
            made.at_most(at_most)


def count_to(limit, body, *initial, shapes=None):
    invariants = shapes and [tf.TensorShape([]), *shapes]
    step = lambda i, *state: (i + 1, *tf.nest.flatten(body(i, *state)))  # noqa: E731
    return tf.while_loop(lambda i, *_: i < limit, step, [0, *initial], invariants)[1:]


def nested_branches(p, q, x):
    inner = lambda: tf.cond(q, lambda: (x * 2, x), lambda: (x - 1, tf.ones([3])))  # noqa: E731
    a, b = tf.cond(p, inner, lambda: (tf.zeros([2]), -x))
    return a, tf.cond(p, lambda: b + 1, lambda: b * a[0])


def switches(p, q, x):
    """One Merge of three inputs, with its index; and a Switch that nothing merges."""
    off, on = raw.Switch(data=x, pred=p)
    low, high = raw.Switch(data=off, pred=q)
    merged = raw.Merge(inputs=[high * 3, on + 1, -low])
    return *merged, raw.Switch(data=x, pred=p | ~p)[1] * 2


def shared_work(p, x):
    """The second branch needs the first, and both hang on the same Switch."""
    off, on = raw.Switch(data=x, pred=p)
    first = raw.Merge(inputs=[off * 2, on * 3])[0]
    again_off, again_on = raw.Switch(data=first, pred=p)
    return raw.Merge(inputs=[again_off + off, again_on - on])[0]


def switch_n(index, x):
    attributes = {"num_outs": tf.compat.v1.AttrValue(i=3)}
    sides = x.graph.create_op("_SwitchN", [x, index], [x.dtype] * 3, name="sides", attrs=attributes)
    return raw.Merge(inputs=[side * (k + 2) for k, side in enumerate(sides.outputs)])


def on_references(p):
    weights = tf.compat.v1.Variable([1.0, 2.0], use_resource=False)._ref()
    entered = gen_control_flow_ops.ref_enter(weights, "frame")
    merged = gen_control_flow_ops.ref_merge([entered, entered])[0]
    left, stays = gen_control_flow_ops.ref_switch(merged, raw.LoopCond(input=tf.math.is_nan(tf.nn.l2_loss(merged))))
    merged.op._update_input(1, gen_control_flow_ops.ref_next_iteration(stays))
    off, on = control_flow_ops.switch(gen_control_flow_ops.ref_exit(left), p)
    return raw.Merge(inputs=[off * 2, on + 5])[0]


def stateful_regions(index, x):
    """An op with effects makes TensorFlow write If, Case and While in place of their stateless forms."""

    def checked(y):
        with tf.control_dependencies([tf.Assert(index > -9, [index])]):
            return y * 2

    chosen = tf.switch_case(index, [lambda: checked(x), lambda: -x])
    return tf.cond(index > 0, lambda: checked(chosen), lambda: count_to(2, lambda _, y: checked(y), chosen)[0])


def truth(condition):
    constant = lambda number: tf.function(lambda: tf.constant(number)).get_concrete_function()  # noqa: E731
    return raw.StatelessIf(cond=condition, input=[], Tout=[tf.int32], then_branch=constant(1), else_branch=constant(0))


def turning(n, x):
    z = count_to(n, lambda _, z: z * tf.complex(0.0, 1.0) + 1, tf.complex(x, -x))[0]
    z = tf.cond(n > 2, lambda: z * z, lambda: z)
    return tf.math.real(z), tf.math.imag(z)


def strided(start, limit):
    return tf.while_loop(lambda i, _: i <= limit, lambda i, total: (i + 3, total * 2 + i), [start, start * 0])


def collatz(n):
    step = lambda n, turns: (tf.cond(tf.equal(n % 2, 0), lambda: n // 2, lambda: 3 * n + 1), turns + 1)  # noqa: E731
    return tf.while_loop(lambda n, _: tf.cond(n > 1, lambda: n < 99, lambda: False), step, [n, 0])


def triangle(n, x):
    return count_to(n, lambda i, y: count_to(i, lambda j, z: z + x * tf.cast(j, x.dtype), y), x)


def growing(n, x):
    return count_to(n, lambda _, y: tf.concat([y, y[-1:] * 2], 0), x, shapes=[tf.TensorShape([None, None])])


def pyramid(x, scale):
    """Only the loop's variable knows the rank of the sizes."""
    resized = lambda size: tf.reduce_sum(tf.image.resize(x, tf.cast(tf.stack([size, size]), tf.int32)))  # noqa: E731
    return count_to(2, lambda _, size, total: (size / 2, total + resized(size)), scale, tf.constant(0.0))[1]


three_ways = lambda k, x: tf.switch_case(k, [lambda: x + 1, lambda: x[:1], lambda: -x])  # noqa: E731
PAIRS = [(YES, NO, floats(2)), (NO, YES, floats(2)), (NO, NO, floats(2))]
both("nested_branches", nested_branches, YES, YES, floats(2), also=PAIRS)
both("constant_branch", lambda x: tf.cond(tf.constant(1) > 2, lambda: x * 2, lambda: -x), floats(2), at_most=1)
both("loop_in_branch", lambda n, x: tf.cond(n > 1, lambda: triangle(n, x)[0], lambda: x), i32(4), floats(2))
case("switches", switches, YES, YES, floats(2)).ranked().also(*PAIRS[1]).also(*PAIRS[2])
case("shared_work", shared_work, YES, floats(2)).also(NO, floats(2))
case("switch_n", switch_n, i32(1), floats(2)).ranked().also(i32(-1), floats(2)).also(i32(0), floats(2))
case("on_references", on_references, YES).only("fixed").also(NO)
case("three_ways", three_ways, i32(1), floats(2)).ranked().also(i32(-1), floats(2)).also(i32(7), floats(2))
case("constant_case", lambda x: three_ways(tf.size(x), x), floats(5)).at_most(1)
case("stateful_regions", stateful_regions, i32(0), floats(2)).ranked().also(i32(1), floats(2))
case("truth_of_number", truth, f32(0.5)).also(f32(0))
case("truth_of_vector", truth, i32([0])).also(i32([]))
case("truth_of_string", truth, strings("a")).also(strings(""))

both("turning", turning, i32(3), floats(2), also=[(i32(0), floats(2))])
both("strided", strided, i64(2), i64(11), also=[(i64(2), i64(10)), (i64(5), i64(4)), (i64(5), i64(-9))])
both("collatz", collatz, i32(6), also=[(i32(1),), (i32(27),)])
both("triangle", triangle, i32(4), floats(2), also=[(i32(-1), floats(2))])
both("growing", growing, i32(3), floats(1, 2), also=[(i32(0), floats(1, 2))])
case("pyramid", pyramid, fixed(floats(1, 3, 3, 1)), f32(4))
case("unranked_limit", triangle, i32(3), floats(2)).only("rank").with_frames()
both("no_turn", lambda x: count_to(0, lambda _, y: y * 2, -x), floats(2), at_most=1)
both("swapping", lambda n, a, b: count_to(n, lambda _, a, b: (b, a), a, b), i32(3), floats(2), floats(2))
both("bounded", lambda x: tf.while_loop(lambda y: y < 9, lambda y: [y * 2], [x], maximum_iterations=3), f32(0.5))
both("mapped", lambda x: tf.map_fn(lambda row: tf.tanh(row) * 2, x), floats(3, 2), at_most=2)
both("mapped_twice", lambda x: tf.map_fn(lambda m: tf.map_fn(tf.reduce_sum, m), x), floats(3, 2, 2))
both("scanned", lambda x: tf.scan(lambda a, row: a * row + 1, x, reverse=True), floats(4, 2))
both("folded", lambda x: tf.foldl(lambda a, row: a * row + 1, x), floats(4, 2))


def complex_rows(x):
    rows = tf.map_fn(lambda row: row * row[0], tf.complex(x, x * x))
    return tf.math.real(rows), tf.math.imag(rows)


def labelled(x):
    label = lambda number: tf.cond(number > 0, lambda: tf.constant("up"), lambda: tf.constant("down"))  # noqa: E731
    return tf.map_fn(label, x, fn_output_signature=tf.string)


both("complex_rows", complex_rows, floats(3, 2))
case("labelled", labelled, f32([1, -1, 2])).ranked().also(f32([]))
case("labelled_v1", labelled, f32([1, -1, 2])).ranked().with_frames()


def array(size=0, shape=None, uniform=True):
    return tf.TensorArray(tf.float32, size, size == 0, False, element_shape=shape, infer_shape=uniform)


def written(start, limit, x, made):
    return tf.while_loop(lambda i, _: i < limit, lambda i, a: (i + 1, a.write(i, x[i])), [start, made])[1]


def prefixes(n, x):
    made = count_to(n, lambda i, a: [a.write(i, x[: i + 1])], array(shape=[None], uniform=False))[0]
    return made.concat(), made.size()


def fibonacci(n, x):
    step = lambda i, a: [a.write(i + 2, a.read(i) + a.read(i + 1))]  # noqa: E731
    return count_to(n, step, array().write(0, x).write(1, x * 2))[0].stack()


def filtered(x):
    keep = lambda i, a: [tf.cond(x[i] > 0, lambda: a.write(a.size(), x[i]), lambda: a)]  # noqa: E731
    return count_to(tf.size(x), keep, array(shape=[]))[0].stack()


def shuffled(order, x):
    made = array(4, [2]).scatter(order, x)
    return made.stack(), made.gather(order[::-1]), made.read(order[0])


def in_pieces(lengths, x):
    made = array(2, uniform=False).split(x, lengths)
    return made.read(1), made.concat()


def closed(x):
    made = array(2).unstack(x)
    last = made.read(1)
    with tf.control_dependencies([last]), tf.control_dependencies([made.close()]):
        return tf.identity(last)


PARTS = [(i32(0), i32(5), floats(5, 2)), (i32(3), i32(3), floats(5, 2))]
both(
    "partly_written", lambda a, b, x: written(a, b, x, array(5, [2])).stack(), i32(1), i32(3), floats(5, 2), also=PARTS
)
both("grown", lambda a, b, x: written(a, b, x, array(0, [2])).stack(), i32(1), i32(3), floats(5, 2), also=PARTS)
both("prefixes", prefixes, i32(3), floats(4), also=[(i32(0), floats(4))])
both("fibonacci", fibonacci, i32(4), floats(2), also=[(i32(0), floats(2))])
both("filtered", filtered, f32([1, -2, 3]), also=[(f32([-1, -1, -1]),)])
both("shuffled", shuffled, i32([3, 0]), floats(2, 2))
both("in_pieces", in_pieces, i64([1, 3]), floats(4, 2))
both("unrolled", lambda x: array(3, [2]).write(2, x).write(0, -x).stack(), floats(2), at_most=4)
case("closed", closed, floats(2, 3)).with_frames()

FLOAT = {"element_dtype": tf.float32}


def stacked(made, shape=-1):
    return raw.TensorListStack(input_handle=made, element_shape=shape, **FLOAT)


def rows_of(x):
    return raw.TensorListFromTensor(tensor=x, element_shape=[2])


def pushed_and_popped(n, x):
    empty = raw.EmptyTensorList(element_shape=[2], max_num_elements=-1, **FLOAT)
    push = lambda i, made: raw.TensorListPushBack(input_handle=made, tensor=x * tf.cast(i, x.dtype))  # noqa: E731
    full = count_to(n, push, empty)[0]

    def pop(_, made, total):
        made, top = raw.TensorListPopBack(input_handle=made, element_shape=[2], **FLOAT)
        return made, total * 2 + top

    rest, total = count_to(2, pop, full, tf.zeros([2]))
    shape = raw.TensorListElementShape(input_handle=rest, shape_type=tf.int32)
    return stacked(rest), total, raw.TensorListLength(input_handle=rest), shape


def rewritten(index, x):
    made = raw.TensorListSetItem(input_handle=rows_of(x), index=index, item=x[0] * 2)
    made = raw.TensorListScatterIntoExistingList(input_handle=made, tensor=-x[:2], indices=[index + 2, 0])
    return stacked(made), stacked(raw.TensorListResize(input_handle=made, size=index + 1))


def joined(x):
    pieces = raw.TensorListSplit(tensor=x, element_shape=[-1, 2], lengths=[2, 0, 1])
    whole = raw.TensorListConcatV2(input_handle=rows_of(x), element_shape=[2], leading_dims=i64([]), **FLOAT)
    return raw.TensorListConcat(input_handle=pieces, element_shape=[None, 2], **FLOAT), whole


def scattered(indices, x):
    short = raw.TensorListScatter(tensor=x, indices=indices, element_shape=[2])
    return stacked(short), stacked(
        raw.TensorListScatterV2(tensor=x, indices=indices, element_shape=[2], num_elements=6)
    )


case("pushed_and_popped", pushed_and_popped, i32(4), floats(2)).ranked().also(i32(2), floats(2))
case("rewritten", rewritten, i32(1), floats(3, 2)).ranked()
case("joined", joined, floats(3, 2)).ranked()
case("scattered", scattered, i32([3, 1]), floats(2, 2)).ranked()
case("resized", lambda n, x: stacked(raw.TensorListResize(input_handle=rows_of(x), size=n)), i32(4), floats(3, 2))

for merges in [False, True]:
    op("CTCGreedyDecoder", floats(9, 3, 3), i32([9, 0, 6]), merge_repeated=merges)
op("CTCGreedyDecoder", floats(9, 2, 3), const(i32([9, 4])), merge_repeated=True, blank_index=0)
op("CTCGreedyDecoder", f32([[[0, 1]], [[0, 2]]]), i32([2])).ranked()
