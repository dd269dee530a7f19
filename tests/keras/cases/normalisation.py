import numpy as np
from case import KERAS3, L, case, each, floats, free


@case(floats(2, 3, 2, 4), floats(3, 4))
def batch_normalisation(x, row):
    return [
        *each(x, L.BatchNormalization(), L.BatchNormalization(1, epsilon=0.1), L.BatchNormalization(2, center=False)),
        *each(x, L.BatchNormalization(scale=False, center=False), None if KERAS3 else L.BatchNormalization([1, 3])),
        *each(row, L.BatchNormalization(scale=False), L.BatchNormalization(renorm=True)),
        *([] if KERAS3 else [L.experimental.SyncBatchNormalization()(row)]),
    ]


@case(floats(3, 4), only=2, edit=lambda text: text.replace('"BatchNormalization"', '"BatchNormalizationV1"'))
def batch_normalisation_of_tensorflow_1(x):
    return L.BatchNormalization()(x)


@case(floats(2, 3, 2, 4), free(floats(2, 3, 4)))
def by_sample(x, steps):
    return [
        *each(
            x, L.LayerNormalization(), L.LayerNormalization([1, 3], epsilon=0.1), L.LayerNormalization(1, scale=False)
        ),
        *each(x, L.GroupNormalization(2), L.GroupNormalization(-1, center=False), L.GroupNormalization(3, axis=1)),
        *each(x, L.UnitNormalization(), L.UnitNormalization([1, 2])),
        *each(steps, L.LayerNormalization(center=False), L.GroupNormalization(1, scale=False)),
        *(each(steps, L.RMSNormalization(), L.LayerNormalization(rms_scaling=True)) if KERAS3 else []),
    ]


def finalise(model):
    for layer in model.layers[1:]:
        layer.finalize_state()


@case(floats(2, 3, 4), prepare=finalise)
def normalisation(x):
    given = {"mean": np.arange(3.0), "variance": np.array([1.0, 0.5, 4.0])}
    return each(
        x,
        L.Normalization(),
        L.Normalization(None),
        L.Normalization((1, 2), invert=True),
        L.Normalization(1, **given),
        L.Normalization(mean=1.0, variance=2.0),
    )


@case(floats(2, 4), only=3)
def spectral(x):
    return L.SpectralNormalization(L.Dense(3))(x)
