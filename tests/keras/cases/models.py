import json

from case import KERAS3, L, case, floats, free, keras, tokens


def block(frozen=False):
    x = keras.Input((3,))
    first = L.Dense(3, trainable=not frozen)(x)
    return keras.Model(x, L.BatchNormalization()(L.Dense(3)(L.BatchNormalization(trainable=not frozen)(first))))


@case(floats(2, 3))
def nested(x):
    frozen = block()
    frozen.trainable = False
    inner = keras.Sequential([L.Dense(3), block(frozen=True), L.BatchNormalization(center=False)])
    return [inner(frozen(x)), L.Dense(3, name="out")(x)]


@case(floats(2, 3), formats=["json", "packed.h5"])
def apart(x):
    return L.Dense(2, name="żółw" if KERAS3 else "plain")(block()(x))


def renamed(text):
    return text.replace('"dense', '"full').replace('"batch_normalization', '"norm')


@case(floats(2, 3), edit=renamed)
def weights_under_other_names(x):
    return L.Dense(2)(block(frozen=True)(x))


@case(floats(2, 3), floats(2, 3))
def shared(a, b):
    dense, model, stack = L.Dense(3), block(), keras.Sequential([keras.Input((3,)), L.Dense(3)])
    return [dense(dense(a) + b) if not KERAS3 else dense(dense(a)), model(b), model(model(a)), stack(a), stack(b)]


@case(floats(2, 3), formats=["keras"])
def shared_between_models(x):
    dense = L.Dense(3)
    first, second = (keras.Sequential([keras.Input((3,)), dense, L.Dense(size)]) for size in (3, 2))
    return second(first(x))


@case(floats(2, 3), floats(2, 2), formats=["keras"])
def named_ends(a, b):
    return keras.Model({"b": b, "Z": a}, {"y": L.Dense(1)(a), "X": L.Dense(2)(b)})


@case(tokens())
def sequential(ids):
    masked = keras.Sequential([L.Embedding(6, 3, mask_zero=True), L.Dense(2)])
    return keras.Sequential([ids, masked, L.GlobalAveragePooling1D(), L.Dense(2)])


@case(floats(2, 3), only=2)
def with_a_loss_of_its_own(x):
    spread = L.Dense(2)(x)
    model = keras.Model(x, L.Dense(2)(x))
    model.add_loss(keras.backend.mean(spread))
    return model


def as_keras_2_0(text):
    layers = json.loads(text)["config"]["layers"]
    layers[1]["config"]["batch_input_shape"] = layers[0]["config"]["batch_input_shape"]
    return json.dumps({"class_name": "Sequential", "config": layers[1:]})


@case(floats(2, 3), only=2, edit=as_keras_2_0)
def sequential_as_a_list(x):
    return keras.Sequential([x, L.Dense(2), L.Softmax()])


@case(floats(2, 3), only=2, edit=lambda text: text.replace('"Functional"', '"Model"'))
def functional_by_its_old_name(x):
    return block()(x)


@case(free(floats(2, 3, 3)), floats(2, 2, 4, 4, 1))
def time_distributed(x, images):
    convolution = keras.Sequential([keras.Input((4, 4, 1)), L.Conv2D(2, 3), L.BatchNormalization(), L.Flatten()])
    return [L.TimeDistributed(L.Dense(2))(x), L.TimeDistributed(block())(x), L.TimeDistributed(convolution)(images)]


@case(floats(1, 4, 4, 1), only=3, formats=["keras"])
def pipeline(x):
    return L.Pipeline([L.Rescaling(2.0), L.CenterCrop(2, 2)])(x)


@case(floats(3, 8, 8, 2), tokens())
def within_tensorflow_js(image, ids):
    x = L.LeakyReLU(0.1)(L.BatchNormalization()(L.Conv2D(3, 3, padding="same")(image)))
    x = L.Add()([x, L.DepthwiseConv2D(3, padding="same")(x)])
    x = block()(L.GlobalAveragePooling2D()(L.Dropout(0.5)(L.MaxPooling2D()(x))))
    y = L.Bidirectional(L.LSTM(2))(L.Embedding(6, 3)(ids))
    return [L.Dense(3, "softmax")(L.Concatenate()([x, y])), y]
