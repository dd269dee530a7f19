// The front end of TensorFlow's speech models: a spectrogram, and its mel-frequency cepstral coefficients.
#include <bit>
#include <cmath>
#include <numbers>
#include <vector>

#include "lower/sound/fourier.h"
#include "lower/table.h"

namespace pb2onnx::lower {
namespace {

using std::numbers::pi;

constexpr int64_t kLongestWindow = 1 << 20;
constexpr int64_t kMostBands = 2048;
// mel = kMelScale * log(1 + hertz / kMelKnee)
constexpr double kMelScale = 1127;
constexpr double kMelKnee = 700;

int64_t count_between(OpContext& op, std::string_view name, int64_t least, int64_t most) {
  const int64_t count = op.attr<int64_t>(name);
  if (count < least || count > most) op.unsupported(cat("its ", name, " is not between ", least, " and ", most));
  return count;
}

// The periodic one.
Value* hann_window(Builder& builder, int64_t size) {
  std::vector<double> weights;
  for (int64_t i = 0; i < size; ++i) {
    weights.push_back(0.5 - 0.5 * std::cos(2 * pi * static_cast<double>(i) / static_cast<double>(size)));
  }
  return builder.constant(Tensor::from_doubles(DType::f32, {size}, weights));
}

// [samples, channels] gives [channels, frames, bins].
Outputs audio_spectrogram(OpContext& op) {
  const int64_t window = count_between(op, "window_size", 2, kLongestWindow);
  const int64_t stride = count_between(op, "stride", 1, kToEnd);
  const auto length = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(window)));
  const Term channels = term(op, 0).with_rank(2).transpose({1, 0});
  const Term starts{op, op.range(0, (channels.size(1) - (window - 1)).at_least(0), stride)};
  const Term frames = channels.gather(starts.unsqueeze({1}) + op.range(0, window), 1) * hann_window(op, window);
  const Complex spectrum =
      real_fourier({op, op.pad(frames, {0, 0, 0, 0, 0, length - window})}, {op, op.integer(length)});
  const Term power = spectrum.real * spectrum.real + spectrum.imaginary * spectrum.imaginary;
  return op.flag("magnitude_squared") ? power : power.apply("Sqrt");
}

double to_mel(double hertz) { return kMelScale * std::log1p(hertz / kMelKnee); }

// [bins, bands]: overlapping triangles, evenly spaced in mels. In the graph, since the sample rate may be an input.
Term mel_filters(OpContext& op, const Term& bin_count, int64_t bands) {
  const double lowest = op.attr<float>("lower_frequency_limit");
  const double highest = op.attr<float>("upper_frequency_limit");
  if (!(lowest >= 0 && highest > lowest)) refuse_invalid("the frequency limits are out of order");
  const Term bin_width = term(op, 1).to(DType::f64) * 0.5 / (bin_count - 1).to(DType::f64);
  const Term bins = count_to(bin_count).to(DType::f64).unsqueeze({1});
  const Term mels = (bins * bin_width / kMelKnee + 1).apply("Log") * kMelScale;
  const double spacing = (to_mel(highest) - to_mel(lowest)) / static_cast<double>(bands + 1);
  const Term centres = Term(op, op.range(1, bands + 1)).to(DType::f64);
  const Term triangles = (1 - ((mels - to_mel(lowest)) / spacing - centres).apply("Abs")).at_least(0);
  // TensorFlow also leaves out the bin that is nearest to the lower limit.
  return (bins > lowest / bin_width + 0.5).choose(triangles, 0).to(DType::f32);
}

Value* cosine_transform(Builder& builder, int64_t bands, int64_t coefficients) {
  const auto size = static_cast<double>(bands);
  std::vector<double> weights;
  for (int64_t band = 0; band < bands; ++band) {
    const double angle = pi * (static_cast<double>(band) + 0.5) / size;
    for (int64_t i = 0; i < coefficients; ++i) {
      weights.push_back(std::sqrt(2 / size) * std::cos(angle * static_cast<double>(i)));
    }
  }
  return builder.constant(Tensor::from_doubles(DType::f32, {bands, coefficients}, weights));
}

Outputs mfcc(OpContext& op) {
  constexpr double kQuietest = 1e-12;
  const int64_t bands = count_between(op, "filterbank_channel_count", 1, kMostBands);
  const int64_t coefficients = count_between(op, "dct_coefficient_count", 1, bands);
  const Term power = term(op, 0).with_rank(3);
  const Term energies{op, op.emit("MatMul", {power.apply("Sqrt"), mel_filters(op, power.size(2), bands)})};
  return op.emit("MatMul", {energies.at_least(kQuietest).apply("Log"), cosine_transform(op, bands, coefficients)});
}

}  // namespace

void add_audio(Table& table) {
  table.add("AudioSpectrogram", audio_spectrogram, "Before opset 17, the window is at most 4096 samples.");
  table.add("Mfcc", mfcc);
}

}  // namespace pb2onnx::lower
