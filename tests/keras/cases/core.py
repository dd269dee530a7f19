import numpy as np
from case import KERAS3, L, case, each, floats, free, keras, tokens

ACTIVATIONS = "linear relu sigmoid tanh selu elu softplus softsign exponential softmax swish gelu mish hard_sigmoid"
NEWER = "relu6 leaky_relu log_softmax log_sigmoid hard_silu hard_tanh hard_shrink soft_shrink tanh_shrink celu glu"


@case(floats(2, 3, 4, low=-7, high=7), formats=["keras"])
def activations(x):
    names = ACTIVATIONS + (f" {NEWER} squareplus sparse_plus sparse_sigmoid" if KERAS3 else "")
    return each(x, *[L.Activation(name) for name in names.split()])


@case(floats(2, 3, 4, 2, low=-7, high=7), formats=["h5"])
def activation_layers(x):
    return each(
        x,
        L.ReLU(),
        L.ReLU(6.0),
        L.ReLU(1.5, 0.1, 0.5),
        L.ReLU(negative_slope=0.2),
        L.ReLU(threshold=1.0),
        L.LeakyReLU(),
        L.LeakyReLU(0.05),
        L.ELU(),
        L.ELU(0.5),
        L.PReLU(),
        L.PReLU(shared_axes=[1, 2]),
        L.Softmax(),
        L.Softmax(1),
        L.Softmax((1, 2)),
        None if KERAS3 else L.ThresholdedReLU(0.5),
    )


def with_numpy_numbers(text):
    return text.replace('"max_value": 6.0', '"max_value": {"type": "ndarray", "value": 6.0}')


@case(floats(2, 4, low=-9, high=9), only=2, edit=with_numpy_numbers)
def relu_of_keras_2_2(x):
    return L.ReLU(6.0)(x)


@case(free(floats(2, 3, 4)), floats(2, 4))
def dense(x, row):
    return [
        *each(x, L.Dense(3), L.Dense(2, "relu", use_bias=False)),
        *each(row, L.Dense(3, "softmax")),
        L.EinsumDense("abc,cde->abde", (None, 2, 3), "tanh", bias_axes="d")(x),
        L.EinsumDense("...x,xy->...y", 5, bias_axes="y")(x),
        L.EinsumDense("ab,bc->ac", 2)(row),
    ]


@case(floats(2, 4), formats=["keras"])
def layers_as_activations(x):
    return each(x, L.Dense(3, L.LeakyReLU(0.1)), None if KERAS3 else L.Dense(3, L.PReLU()))


@case(tokens(), tokens().astype(np.float32))
def embedding(ids, as_floats):
    return [L.Embedding(6, 3)(ids), L.Embedding(6, 2)(as_floats)]


@case(floats(2, 3, 4), floats(2, 3, 2, 2), floats(2, 2, 2, 2, 2), formats=["h5"], maxNodes=9)
def training_only(x, image, volume):
    noisy = L.Dropout(0.5), L.SpatialDropout1D(0.5), L.GaussianNoise(1.0), L.GaussianDropout(0.5), L.AlphaDropout(0.5)
    plain = L.Identity(), L.ActivityRegularization(0.1, 0.1)
    return [*each(x, *noisy, *plain), L.SpatialDropout2D(0.5)(image), L.SpatialDropout3D(0.5)(volume)]


@case(floats(2, 4), rtol=1e-2, atol=1e-2)
def mixed_precision(x):
    x = L.Dense(4, "relu", dtype="mixed_float16")(x)
    return L.Dense(2, dtype="float32")(L.BatchNormalization(dtype="mixed_float16")(x))


@case(floats(2, 4).astype(np.float64), rtol=1e-12, atol=1e-12)
def doubles(x):
    return L.Dense(3, dtype="float64")(x)


@case(tokens(), only=3, prepare=lambda model: model.quantize("int8"))
def int8(ids):
    return L.Dense(3)(L.Embedding(6, 4)(ids))


@case(tokens(), only=3)
def lora(ids):
    x = L.Conv1D(3, 2, lora_rank=1)(L.Embedding(6, 4, lora_rank=2)(ids))
    return L.Dense(3, lora_rank=2, lora_alpha=3)(L.EinsumDense("abc,cd->abd", (None, 2), lora_rank=1)(x))


@case(floats(2, 4), refused=r"doubler \(Lambda\).*model\.export")
def refused_lambda(x):
    return L.Dense(2)(L.Lambda(lambda x: 2 * x, name="doubler")(x))


class Dense(keras.layers.Layer):
    def call(self, x):
        return x + 1


@case(floats(2, 4), refused=r"impostor \(Dense\)")
def refused_class_with_a_known_name(x):
    return Dense(name="impostor")(x)


@case(floats(2, 4), only=2, edit=lambda text: text.replace('"Dropout"', '"RandomInvert"'), refused="RandomInvert")
def refused_name_that_only_keras_3_has(x):
    return L.Dropout(0.5)(x)


@case(floats(2, 4), edit=lambda text: text.replace('"units"', '"gain": 2, "units"'), refused="setting gain")
def refused_unknown_key(x):
    return L.Dense(2)(x)


@case(floats(2, 4), edit=lambda text: text.replace('"units": 2', '"units": 3'), refused=r"shape \[4,2\], not \[4,3\]")
def refused_wrong_shape(x):
    return L.Dense(2)(x)


@case(floats(2, 4), edit=lambda text: text.replace('"use_bias": true', '"use_bias": false'), refused="takes 1")
def refused_spare_weight(x):
    return L.Dense(2)(x)


@case(floats(2, 4), only=2, refused="training=True")
def refused_dropout_that_stays_on(x):
    return L.Dropout(0.5)(x, training=True)
