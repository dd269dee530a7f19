import numpy as np
import tensorflow as tf
from case import case, f32, f64, fixed, floats, i32, op

raw = tf.raw_ops


def on_complex(name, function, *shapes, extra=(), dtype=np.float32):
    """Feeds each complex operand as two parts, and takes each complex result apart."""

    def build(*fed):
        operands = [tf.complex(fed[2 * i], fed[2 * i + 1]) for i in range(len(shapes))]
        results = tf.nest.flatten(function(*operands, *fed[2 * len(shapes) :]))
        return [(tf.math.real(y), tf.math.imag(y)) if y.dtype.is_complex else y for y in results]

    parts = [floats(*shape, dtype=dtype) for shape in shapes for _ in range(2)]
    return case(name, build, *parts, *extra).within(1e-4, 1e-4)


on_complex("parts", lambda z: [tf.abs(z), tf.math.angle(z), tf.math.conj(z)], (2, 3)).also(
    f32([[0, -1, 3e30], [0, 1e-30, 0]]), f32([[0, 0, 4e30], [-2, 1e-30, 2]])
)
case("complex_broadcasts", lambda x, y: tf.math.imag(tf.complex(x, y)), floats(2, 3), floats(3))
on_complex("conjugate_transpose", lambda z: raw.ConjugateTranspose(x=z, perm=[1, 0]), (2, 3))
op("ConjugateTranspose", floats(2, 3), [1, 0])
on_complex("arithmetic", lambda a, b: [a + b, a - b, -a, a * b, a / b, tf.add_n([a, a]), a * 2j, a / 2], (2, 3), (3,))
on_complex("with_reals", lambda z, x: [z * tf.cast(x, z.dtype), tf.cast(x, z.dtype) + z], (3,), extra=[floats(2, 3)])
on_complex("casts", lambda z: [tf.cast(z, tf.complex128), tf.cast(z, tf.float64)], (3,))
on_complex("functions", lambda z: [tf.exp(z), tf.math.log(z), tf.sqrt(z), tf.square(z), tf.sign(z), z**1.5], (2, 3))
on_complex("powers_of_zero", lambda z: (z * 0) ** [0, 2, 1 + 1j], (3,)).only("fixed")
on_complex("quotients", lambda z: [tf.math.reciprocal(z), tf.math.divide_no_nan(z, z * [0, 1, 1j])], (3,))
on_complex("comparisons", lambda z: [tf.equal(z, z * [1, 1j, 1]), tf.not_equal(z, tf.math.conj(z))], (3,))
on_complex("sums", lambda z: [tf.reduce_sum(z, 0), tf.reduce_mean(z, 1), tf.cumsum(z, 1)], (2, 3))
on_complex("products", lambda a, b: raw.MatMul(a=a, b=b, transpose_b=True), (2, 3), (4, 3))
on_complex("batch_products", lambda a, b: raw.BatchMatMulV2(x=a, y=b, adj_x=True), (2, 3, 2), (3, 4))
on_complex("complex_einsum", lambda a, b: [tf.einsum("ij,kj->ki", a, b), tf.einsum("ij->j", a)], (2, 3), (4, 3))
on_complex("sizes", lambda z: [raw.Shape(input=z), raw.Size(input=z), raw.Rank(input=z), raw.OnesLike(x=z)], (2, 3))
on_complex(
    "moves",
    lambda z: [
        tf.concat([z, raw.ZerosLike(x=z)], 1)[::-1, 1:4],
        tf.pad(tf.transpose(z, [1, 0]), [[1, 0], [0, 2]]),
        tf.squeeze(tf.tile(tf.expand_dims(z, 0), [1, 2, 1]), 0),
        tf.gather(tf.reshape(tf.stack([z, z]), [-1]), [4, 0]),
        tf.where(tf.math.real(z) > 0, z, 1j),
        tf.roll(z, 1, 1),
        tf.split(z, 3, 1),
        tf.linalg.diag(z[0]),
        tf.fill([2], z[0, 0]),
        tf.math.unsorted_segment_sum(z, [2, 2], 3),
        tf.math.segment_sum(z, [1, 1]),
        tf.scatter_nd([[1], [1]], z, [3, 3]),
        tf.reverse(tf.pad(z, [[0, 0], [2, 1]], "REFLECT"), [1]),
        tf.gather_nd(z, [[1, 2]]),
    ],
    (2, 3),
).ranked()

for axes, suffix in enumerate(["", "2D", "3D"], 1):
    for shape in [(2, 4, 2, 8), (3, 2, 5)]:
        shape = shape[-axes - 1 :] if len(shape) == 4 else shape[-axes:]
        label = "x".join(map(str, shape))
        for kind in ["FFT" + suffix, "IFFT" + suffix]:
            on_complex(f"{kind}_{label}", lambda z, kind=kind: getattr(raw, kind)(input=z), shape).ranked()
        lengths = list(shape[-axes:])
        real, inverse = getattr(raw, "RFFT" + suffix), getattr(raw, "IRFFT" + suffix)
        longer = floats(*shape[:-1], shape[-1] + 1)
        on_complex(
            f"RFFT{suffix}_{label}", lambda x, f=real, n=lengths: f(input=x, fft_length=n), extra=[longer]
        ).ranked()
        on_complex(f"IRFFT{suffix}_{label}", lambda z, f=inverse, n=lengths: f(input=z, fft_length=n), shape).ranked()
on_complex("fft_of_unknown_rank", tf.signal.fft, (2, 6)).only("rank")
on_complex("fft_in_float64", tf.signal.fft, (2, 6), dtype=np.float64).only("fixed").within(1e-9, 1e-9)
on_complex("rfft_in_float64", tf.signal.rfft, extra=[f64(floats(8))]).only("fixed").within(1e-9, 1e-9)
on_complex("rfft_of_no_rows", lambda x: tf.signal.rfft(x, [8]), extra=[floats(0, 8)]).ranked()
on_complex("rfft_of_400", lambda x: tf.signal.rfft(x, [400]), extra=[floats(1, 400)]).only("fixed")
on_complex("rfft_of_unknown_length", tf.signal.rfft, extra=[floats(1, 1500)]).only("sizes").within(1e-4, 1e-3)
on_complex("rfft_padded", lambda x, n: tf.signal.rfft(x, n), extra=[floats(2, 5), fixed(i32([7]))]).ranked()
on_complex("irfft_of_fed_length", lambda z, n: tf.signal.irfft(z, n), (2, 4), extra=[fixed(i32([6]))]).ranked()
case("phase_of_real_bins", lambda x: tf.math.angle(tf.signal.rfft(x, [16]))[:, ::8], floats(8, 16)).only("fixed")
case(
    "stft_and_back", lambda x: tf.signal.inverse_stft(tf.signal.stft(x, 12, 4, 16), 12, 4, 16), floats(2, 30)
).ranked().within(1e-4, 1e-5)

op("AudioSpectrogram", floats(40, 2), window_size=12, stride=5).also(floats(11, 1)).also(floats(12, 1))
op("AudioSpectrogram", floats(40, 1), window_size=16, stride=20, magnitude_squared=True).within(1e-4, 1e-4)
op("Mfcc", floats(1, 2, 129, low=0, high=9), 16000).also(f32(np.zeros((1, 1, 129)))).within(1e-4, 1e-4)
op(
    "Mfcc",
    floats(2, 2, 33, low=0, high=9),
    fixed(i32(8000)),
    lower_frequency_limit=200,
    upper_frequency_limit=3000,
    filterbank_channel_count=10,
    dct_coefficient_count=7,
).also(floats(2, 2, 33, low=0, high=9), i32(11025)).within(1e-4, 1e-4)
