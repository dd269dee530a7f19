from case import KERAS3, L, case, each, floats, free

FIRST = {"data_format": "channels_first"}


@case(free(floats(2, 9, 4)), formats=["h5"])
def convolution_1d(x):
    return each(
        x,
        L.Conv1D(2, 3, 2, "same", activation="relu"),
        L.Conv1D(2, 2, padding="causal", dilation_rate=3),
        L.Conv1D(4, 3, groups=2, use_bias=False),
        L.DepthwiseConv1D(3, 2, depth_multiplier=2),
        L.SeparableConv1D(3, 2, padding="same", dilation_rate=2),
        L.Conv1DTranspose(2, 3, 2),
        L.Conv1DTranspose(2, 2, 3, "same"),
        L.Conv1DTranspose(2, 3, 2, "same", output_padding=1),
    )


@case(floats(2, 6, 7, 2))
def convolution_2d(x):
    return each(
        x,
        L.Conv2D(3, (3, 2), (2, 1), "same"),
        L.Conv2D(2, 2, dilation_rate=(2, 1), activation="softmax"),
        L.Conv2D(4, 1, groups=2),
        L.DepthwiseConv2D(3, 2, "same", depth_multiplier=2),
        L.DepthwiseConv2D(2, dilation_rate=2, use_bias=False),
        L.SeparableConv2D(3, 3, 2, "same", depth_multiplier=2),
        L.Conv2DTranspose(2, (3, 2), (2, 3)),
        L.Conv2DTranspose(2, 4, 2, "same"),
        L.Conv2DTranspose(2, 3, 2, output_padding=(1, 0)),
        None if KERAS3 else L.Conv2DTranspose(1, 2, dilation_rate=2),
    )


@case(floats(1, 4, 5, 3, 2), formats=["keras"])
def convolution_3d(x):
    return each(x, L.Conv3D(2, 2, (1, 2, 1), "same"), L.Conv3DTranspose(1, (2, 3, 1), 2, "same"))


@case(floats(2, 2, 5, 6), formats=["keras"], compiled=True)
def channels_first_windows(x):
    return each(
        x,
        L.Conv2D(3, 2, activation="softmax", **FIRST),
        L.DepthwiseConv2D(2, **FIRST),
        L.SeparableConv2D(3, 2, **FIRST),
        L.Conv2DTranspose(3, 2, 2, **FIRST),
        L.MaxPooling2D(**FIRST),
        L.AveragePooling2D(3, 2, "same", **FIRST),
    )


@case(floats(2, 2, 5, 6), formats=["h5"])
def channels_first(x):
    return each(
        x,
        L.GlobalAveragePooling2D(**FIRST),
        L.GlobalMaxPooling2D(keepdims=True, **FIRST),
        L.ZeroPadding2D(((1, 0), (2, 1)), **FIRST),
        L.Cropping2D(1, **FIRST),
        L.UpSampling2D((2, 1), **FIRST),
        L.Flatten(**FIRST),
    )


@case(floats(2, 7, 2), floats(2, 4, 5, 2), only=2)
def locally_connected(x, image):
    return [L.LocallyConnected1D(3, 3, 2)(x), L.LocallyConnected2D(2, (2, 3), (2, 1), activation="tanh")(image)]


@case(free(floats(2, 7, 2)), floats(1, 5, 6, 2), floats(1, 3, 4, 5, 2), formats=["h5"])
def pooling(*inputs):
    outputs = []
    for rank, x in enumerate(inputs, 1):
        for kind in ("Max", "Average"):
            window, whole = (getattr(L, f"{scope}{kind}Pooling{rank}D") for scope in ("", "Global"))
            outputs += each(x, window(2), window(3, 2, "same"), whole(), whole(keepdims=True))
    return outputs


@case(floats(2, 7, 2), floats(1, 5, 6, 2), floats(1, 3, 4, 5, 2), only=3, formats=["keras"])
def adaptive_pooling(*inputs):
    kinds = ("Max", "Average")
    return [getattr(L, f"Adaptive{kind}Pooling{rank}D")(3)(x) for rank, x in enumerate(inputs, 1) for kind in kinds]


@case(free(floats(2, 5, 2)), free(floats(1, 4, 5, 2)), floats(1, 3, 3, 4, 1), formats=["keras"])
def borders(x, image, volume):
    return [
        *each(x, L.ZeroPadding1D(1), L.ZeroPadding1D((0, 2)), L.Cropping1D((1, 0)), L.Cropping1D(), L.UpSampling1D(3)),
        *each(image, L.ZeroPadding2D((1, 2)), L.Cropping2D(((0, 1), (2, 0))), L.UpSampling2D((2, 3))),
        *each(image, *[L.UpSampling2D(2, interpolation=way) for way in ("bilinear", "bicubic", "lanczos3")]),
        *each(volume, L.ZeroPadding3D((1, 0, 2)), L.Cropping3D(((1, 0), (0, 0), (1, 1))), L.UpSampling3D((1, 2, 2))),
    ]


@case(floats(2, 3, 4), free(floats(2, 3, 4)), floats(2, 3), formats=["h5"])
def reshaping(x, any_length, row):
    shapers = lambda: (L.Flatten(), L.Reshape((-1, 2)), L.Reshape((2, 6)), L.Permute((2, 1)))  # noqa: E731
    return [*each(x, *shapers()), *each(any_length, *shapers()), L.RepeatVector(2)(row), L.Flatten()(row)]


@case(floats(1, 5, 8, 2), free(floats(1, 7, 4, 2)), formats=["keras"], atol=1e-4)
def resizing(x, any_size):
    ways = ("bilinear", "nearest", "bicubic", "lanczos5") + (() if KERAS3 else ("area", "gaussian"))
    return [
        *each(x, *[L.Resizing(3, 11, way) for way in ways], L.CenterCrop(2, 5), L.CenterCrop(6, 6)),
        *each(x, L.Rescaling(0.5, -1), L.Rescaling([1.0, 2.0]), L.RandomCrop(*((5, 8) if KERAS3 else (3, 3)))),
        *each(any_size, L.Resizing(3, 3, crop_to_aspect_ratio=True), L.CenterCrop(4, 3)),
        *([] if KERAS3 else [L.CenterCrop(5, 5)(any_size)]),
        *(each(x, L.Resizing(2, 3, antialias=True)) if KERAS3 else []),
        *(each(x, L.Resizing(4, 4, pad_to_aspect_ratio=True, fill_value=3.0)) if KERAS3 else []),
    ]


@case(floats(2, 4, 4, 3, low=0, high=255), formats=["keras"], maxNodes=1)
def augmentation(x):
    layers = [L.RandomFlip(), L.RandomTranslation(0.2, 0.2)]
    layers += [kind(0.2) for kind in (L.RandomRotation, L.RandomZoom, L.RandomContrast, L.RandomBrightness)]
    if KERAS3:
        layers += [kind(0.2) for kind in (L.RandomShear, L.RandomHue, L.RandomSaturation, L.RandomSharpness)]
        layers += [L.RandomColorDegeneration(0.2), L.RandomPosterization(4), L.RandomColorJitter(hue_factor=0.2)]
        plain = "RandomGrayscale RandomInvert RandomGaussianBlur RandomPerspective RandomElasticTransform RandomErasing"
        layers += [getattr(L, name)() for name in f"{plain} RandAugment AugMix CutMix MixUp".split()]
        layers += [L.Solarization(0.2, 0.2)]
    else:
        layers += [L.RandomHeight(0.2), L.RandomWidth(0.2)]
    for layer in layers:
        x = layer(x)
    return x
