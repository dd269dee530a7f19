import numpy as np
from case import KERAS3, L, case, each, floats, tokens


def merges():
    return L.Add(), L.Subtract(), L.Multiply(), L.Average(), L.Maximum(), L.Minimum()


@case(floats(2, 3, 4), floats(2, 3, 4), floats(2, 4), formats=["h5"])
def merging(a, b, row):
    return [
        *each([a, b], *merges(), L.Concatenate(), L.Concatenate(1)),
        *each([a, row], *merges()),
        *each([a, b, a], L.Add(), L.Average(), L.Maximum()),
        *each([a, b], L.Dot(1), L.Dot(-1, normalize=True)),
        *each([a, row], L.Dot((2, 1))),
        *each([row, row], L.Dot(1)),
    ]


@case(tokens(), np.roll(tokens(), 1, 1), floats(3, 5, 2), formats=["keras"])
def masks_of_merges(first, second, plain):
    a, b = (L.Embedding(6, 2, mask_zero=True)(ids) for ids in (first, second))
    merged = each([a, b], *merges(), L.Concatenate(), L.Concatenate(1))
    merged += each([a, plain], L.Add(), L.Multiply(), L.Maximum(), L.Concatenate())
    return merged + [L.GlobalAveragePooling1D()(y) for y in merged]


@case(np.where(tokens()[..., None] > 0, floats(3, 5, 2), -1).astype(np.float32), formats=["h5"])
def masks_through_layers(x):
    masked = L.Masking(-1.0)(x)
    passing = L.Dense(2), L.Dropout(0.5), L.ReLU(), L.LayerNormalization(), L.BatchNormalization(), L.Identity()
    others = L.Conv1D(2, 1), L.Reshape((5, 2)), L.TimeDistributed(L.Dense(2)), L.Rescaling(2.0), L.UnitNormalization()
    wrapped = None if KERAS3 else L.TimeDistributed(L.LayerNormalization())
    return [masked, *[L.GlobalAveragePooling1D()(y) for y in each(masked, *passing, *others, wrapped)]]


@case(floats(2, 3, 4), floats(2, 3, 4) > -1, formats=["keras"])
def masked_softmax(x, mask):
    return L.Softmax()(x, mask=mask)
