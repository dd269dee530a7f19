from case import L, case, each, fixed, floats, free, keras, tokens

ALL = {"return_sequences": True, "return_state": True}


@case(free(floats(2, 4, 3)), maxLoops=0)
def plain(x):
    return each(
        x,
        L.SimpleRNN(2, **ALL),
        L.SimpleRNN(2, "relu", use_bias=False, go_backwards=True),
        L.LSTM(2, **ALL),
        L.LSTM(2, recurrent_activation="hard_sigmoid", go_backwards=True, return_sequences=True, dropout=0.5),
        L.GRU(2, **ALL),
        L.GRU(2, reset_after=False),
        L.GRU(2, "relu", use_bias=False),
    )


@case(floats(2, 4, 3), floats(2, 2), floats(2, 2), formats=["h5"], maxLoops=0)
def initial_states(x, h, c):
    return [
        L.LSTM(2, unroll=True)(x, initial_state=[h, c]),
        L.GRU(2, return_sequences=True)(x, initial_state=h),
        L.Bidirectional(L.GRU(2))(x, initial_state=[h, c]),
    ]


@case(free(floats(2, 4, 3)), maxLoops=0)
def bidirectional(x):
    unlike = L.Bidirectional(L.LSTM(2), backward_layer=L.GRU(3, go_backwards=True))
    modes = [L.Bidirectional(L.SimpleRNN(2, return_sequences=True), mode) for mode in ("sum", "mul", "ave", None)]
    return each(x, L.Bidirectional(L.LSTM(2, **ALL)), unlike, *modes)


@case(tokens(), floats(3, 2), formats=["keras"])
def masked(ids, h):
    x = L.Embedding(6, 3, mask_zero=True)(ids)
    zeroing = {"zero_output_for_mask": True}
    return [
        *each(x, L.LSTM(2, **ALL), L.GRU(2, go_backwards=True, **ALL), L.SimpleRNN(2), L.LSTM(2, **zeroing)),
        *each(x, L.GRU(2, return_sequences=True, **zeroing), L.Bidirectional(L.LSTM(2))),
        L.GRU(2)(L.Bidirectional(L.GRU(2, return_sequences=True))(x)),
        L.GRU(2, return_sequences=True)(x, initial_state=h),
    ]


@case(free(floats(2, 4, 3)), maxLoops=0)
def cells(x):
    stack = [L.LSTMCell(2), L.SimpleRNNCell(3), L.LSTMCell(2)]
    return each(x, L.RNN(L.GRUCell(2), **ALL), L.RNN(stack, return_sequences=True))


@case(floats(4, 2, 3), only=2, formats=["h5"], maxLoops=0)
def time_major(x):
    return each(x, L.LSTM(2, time_major=True, **ALL), L.Bidirectional(L.GRU(2, time_major=True, return_sequences=True)))


@case(fixed(floats(2, 3, 3)), stateful=True, formats=["h5"], maxLoops=0)
def stateful(x):
    return L.GRU(2, stateful=True)(L.LSTM(2, stateful=True, return_sequences=True)(x))


@case(floats(2, 3, 5, 2), floats(1, 2, 4, 5, 1), floats(1, 2, 2, 3, 3, 1))
def convolutional(x, images, volumes):
    return [
        L.ConvLSTM1D(2, 2, dilation_rate=2, go_backwards=True)(x),
        *each(images, L.ConvLSTM2D(2, (3, 2), 2, "same", **ALL)),
        L.ConvLSTM3D(1, 2, use_bias=False)(volumes),
    ]


def for_cudnn(x, lstm, gru):
    return [*lstm(2, **ALL)(x), gru(2, go_backwards=True)(x), L.Bidirectional(lstm(2))(x)]


def on_the_cpu(path):
    """Keras rearranges cuDNN's weights as it loads them into its plain layers."""
    x = keras.Input((4, 3))
    model = keras.Model(x, for_cudnn(x, L.LSTM, L.GRU))
    model.load_weights(path)
    return model


@case(floats(2, 4, 3), only=2, formats=["h5"], maxLoops=0, computed_by=on_the_cpu)
def cudnn(x):
    from tf_keras.src.layers.rnn import cudnn_gru, cudnn_lstm

    return for_cudnn(x, cudnn_lstm.CuDNNLSTM, cudnn_gru.CuDNNGRU)
