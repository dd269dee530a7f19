import numpy as np
from case import KERAS3, L, case, floats, free, tokens


@case(free(floats(2, 3, 4)), floats(2, 5, 4), floats(2, 5, 4))
def classic(q, v, k):
    return [
        L.Attention()([q, v]),
        *L.Attention(use_scale=True)([q, v, k], return_attention_scores=True),
        L.Attention(use_scale=True, score_mode="concat")([q, v], use_causal_mask=True),
        L.AdditiveAttention()([q, v, k]),
        L.AdditiveAttention(use_scale=False)([q, q]),
    ]


@case(free(floats(2, 3, 4)), floats(2, 5, 3), floats(2, 5, 2), floats(2, 3, 5) > -1, floats(1, 2, 3, 2))
def multi_head(q, v, k, mask, image):
    return [
        L.MultiHeadAttention(2, 3)(q, q, use_causal_mask=True),
        *L.MultiHeadAttention(2, 2, 3, output_shape=(2, 3))(q, v, k, return_attention_scores=True),
        L.MultiHeadAttention(1, 2, use_bias=False)(query=q, value=v, attention_mask=mask),
        L.MultiHeadAttention(2, 2)(image, image),
        *L.MultiHeadAttention(2, 2, attention_axes=2)(image, image, return_attention_scores=True),
    ]


@case(tokens(), np.roll(tokens(), 1, 1), formats=["keras"])
def masked(first, second):
    q, v = (L.Embedding(6, 4, mask_zero=True)(ids) for ids in (first, second))
    outputs = [L.Attention()([q, v]), L.AdditiveAttention()([q, v]), L.MultiHeadAttention(2, 2)(q, v)]
    outputs.append(L.MultiHeadAttention(2, 2, dropout=0.1)(q, q, use_causal_mask=True))
    if KERAS3:
        outputs.append(L.GroupQueryAttention(2, 2, 1)(q, v))
    return outputs + [L.GlobalAveragePooling1D()(y) for y in outputs]


@case(tokens(), formats=["keras"])
def transformer(ids):
    x = L.Dropout(0.1)(L.Embedding(6, 4, mask_zero=True)(ids))
    for _ in range(2):
        x = L.LayerNormalization()(L.Add()([x, L.MultiHeadAttention(2, 2)(x, x)]))
    return L.GlobalAveragePooling1D()(x)


@case(floats(2, 4, 3), only=3, edit=lambda text: text.replace("GroupQueryAttention", "GroupedQueryAttention"))
def grouped_by_its_class_name(x):
    return L.GroupQueryAttention(2, 2, 1)(x, x)


@case(floats(2, 4, 3), only=3)
def grouped(x):
    return [
        L.GroupQueryAttention(2, 4, 2)(x, x, use_causal_mask=True),
        L.GroupQueryAttention(2, 2, 1, use_gate=True)(x, x),
        L.MultiHeadAttention(2, 2, use_gate=True, sliding_window=2)(x, x),
    ]
