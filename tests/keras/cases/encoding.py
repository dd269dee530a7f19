import numpy as np
from case import L, case, each, floats, tokens

MODES = ("one_hot", "multi_hot", "count")
WORDS = np.array([["cat", "dog", ""], ["żółw", "cat", "cat"]], object)
TEXTS = np.array([["The cat, the  mat!"], ["a dog's end"], [""]], object)


@case(tokens(), tokens()[:, :1], floats(3, 2), formats=["h5"])
def categories(ids, column, x):
    return [
        *each(ids, *[L.CategoryEncoding(6, mode) for mode in MODES[1:]]),
        L.CategoryEncoding(6, "one_hot")(column),
        *each(x, L.Discretization([-1.0, 0.0, 0.5]), L.Discretization([0.0, 1.0], output_mode="count")),
    ]


@case(tokens().astype(np.int64), formats=["keras"])
def integer_lookup(ids):
    known = {"vocabulary": [4, 1, 2]}
    adapted = L.IntegerLookup()
    adapted.adapt(np.array([5, 5, 3]))
    return each(
        ids,
        adapted,
        L.IntegerLookup(mask_token=0, num_oov_indices=2, **known),
        L.IntegerLookup(invert=True, **known),
        L.IntegerLookup(mask_token=0, output_mode="count", **known),
        L.IntegerLookup(6, output_mode="multi_hot", pad_to_max_tokens=True, **known),
    )


@case(WORDS, formats=["keras"])
def string_lookup(words):
    adapted = L.StringLookup(mask_token="")
    adapted.adapt(np.array(["żółw", "żółw", "cat"]))
    indices = L.StringLookup(vocabulary=["dog", "cat"])(words)
    return [indices, adapted(words), L.StringLookup(vocabulary=["a", "b"], invert=True)(indices)]


@case(TEXTS, formats=["keras"])
def text(texts):
    layers = [L.TextVectorization(output_sequence_length=3), L.TextVectorization(standardize="lower")]
    layers += [L.TextVectorization(output_mode="count"), L.TextVectorization(7, output_mode="tf_idf")]
    for layer in layers:
        layer.adapt(["the cat the end", "dogs end"])
    return each(texts, *layers)


@case(WORDS, formats=["keras"], refused="hashes")
def refused_hashing(words):
    return L.StringLookup(vocabulary=["cat"], num_oov_indices=2)(words)
