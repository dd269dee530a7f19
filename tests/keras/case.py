"""What the files of tests/keras/cases are written with. record.py chooses the Keras before it imports this."""

import os
from dataclasses import dataclass, field

import numpy as np

KERAS3 = os.environ["PB2ONNX_KERAS"] == "3"
if KERAS3:
    import keras
else:
    import tf_keras as keras

L = keras.layers
rng = np.random.default_rng(0)
cases = []


class Free(np.ndarray):
    """An input that is declared with no size but its last."""


class Fixed(np.ndarray):
    """An input that is declared with its batch size too."""


def floats(*shape, low=-2.0, high=2.0):
    return rng.uniform(low, high, shape).astype(np.float32)


def free(array):
    return array.view(Free)


def fixed(array):
    return array.view(Fixed)


def tokens():
    """Padded behind, before and in between."""
    return np.array([[3, 1, 4, 0, 0], [0, 0, 2, 5, 1], [1, 0, 3, 0, 2]], np.int32)


def declare(array):
    shape = array.shape[1:]
    if isinstance(array, Free):
        shape = (*[None] * (array.ndim - 2), array.shape[-1])
    dtype = "string" if array.dtype == object else array.dtype.name
    return keras.Input(shape, batch_size=len(array) if isinstance(array, Fixed) else None, dtype=dtype)


@dataclass
class Case:
    build: object
    inputs: tuple
    formats: tuple
    options: dict = field(default_factory=dict)

    def model(self):
        ends = [declare(array) for array in self.inputs]
        result = self.build(*ends)
        return result if isinstance(result, keras.Model) else keras.Model(ends, result)


def case(*inputs, only=None, formats=("h5", "keras"), **options):
    """Declares a function from input tensors to a list of outputs, or to a whole model. README.md has the options."""

    def declare_case(build):
        if only in (None, 3 if KERAS3 else 2):
            cases.append(Case(build, inputs, formats, options))

    return declare_case


def each(x, *layers):
    """The outputs of all these layers on one input. One that this Keras lacks is given as None."""
    results = [layer(x) for layer in layers if layer is not None]
    return [y for result in results for y in (result if isinstance(result, list | tuple) else [result])]
