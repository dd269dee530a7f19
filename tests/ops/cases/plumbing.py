import tensorflow as tf
from case import case, const, floats, i64, ints, op, strings

for kind in ["DeepCopy", "GuaranteeConst", "Identity", "Snapshot", "StopGradient"]:
    op(kind, floats(2, 3)).at_most(1)
for kind in ["CheckNumerics", "CheckNumericsV2", "PreventGradient"]:
    op(kind, floats(2, 3), message="here").at_most(1)
op("IdentityN", [floats(2), ints(3), strings(["a"])])
op("Print", floats(2), [ints(3)], message="here", first_n=0, summarize=1).at_most(1)
op("EnsureShape", floats(2, 3), shape=[None, 3]).also(floats(1, 3)).at_most(1)
op("Identity", const(i64([2**60 + 1, -1])))
op("Identity", const(strings([["é", ""]])))
case("repeated_constant", lambda: tf.constant([1.0, 2.0, 2.0, 2.0]) + tf.constant(3.0, shape=[2, 4]))
case("complex_constant", lambda: tf.math.imag(tf.constant([1 + 2j, 3 - 4j])))


def after_side_effects(x):
    check = tf.raw_ops.Assert(condition=tf.size(x) > 0, data=[x])
    silent = tf.raw_ops.PrintV2(input="", end="")
    with tf.control_dependencies([check, silent, tf.no_op()]):
        return -x


def reference_identity(x):
    variable = tf.compat.v1.Variable([1.0, 2.0], use_resource=False)
    return x + tf.raw_ops.RefIdentity(input=variable)


case("after_side_effects", after_side_effects, floats(3)).at_most(1)
case("reference_identity", reference_identity, floats(2)).only("fixed")
