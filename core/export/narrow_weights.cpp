// The option `weights`. A layer's weights are stored as float16, or as int8 with a scale for each channel, behind a
// Cast and a Mul. Runtimes fold those as they load the model, which they would not do with DequantizeLinear.
#include <algorithm>
#include <cmath>

#include "export/weights.h"
#include "ir/infer/inference.h"
#include "ir/op_traits.h"
#include "ir/tensor/elements.h"

namespace pb2onnx {
namespace {

constexpr Topic kNarrowed{"narrow_weights"};
// Small layers come early in a network, where an error does most harm, and they save next to nothing.
constexpr int64_t kMostIgnoredElements = 1023;
constexpr float kHighestLevel = 127;
// With fewer weights to a channel their errors do not average out, and the scales take much of the gain.
constexpr int64_t kFewestInChannel = 32;
// Bounds on the noise: the root of the error's mean square, as a share of the weights'.
constexpr double kMostHalfNoise = 0.001;
constexpr double kMostLevelNoise = 0.025;
// The thin layers of a MobileNet amplify an error many times more than those of other networks.
constexpr double kMostLevelNoiseIfThin = 0.007;
constexpr int64_t kMostThinElements = int64_t{1} << 16;
constexpr int64_t kPiece = int64_t{8} << 20;
constexpr size_t kChunk = 4096;

// A layer's use of a weight. The axes [first, end) number its channels.
struct Channels {
  const Node* layer;
  int64_t first = 0;
  int64_t end = 1;
};

std::optional<Channels> channels_at(const Use& use) {
  const Node& node = *use.node;
  const int64_t rank = node.input(use.index)->rank();
  const auto axis = [&](int64_t index) { return Channels{&node, index, index + 1}; };
  if (rank < 2) return std::nullopt;
  if (node.op == "Conv" && use.index == 1) return axis(0);
  if (node.op == "ConvTranspose" && use.index == 1) return axis(1);
  if (is_one_of(node.op, {"MatMul", "Einsum"})) return axis(use.index == 0 ? rank - 2 : rank - 1);
  if (node.op == "Gemm" && use.index < 2) {
    const bool is_transposed = node.attributes.get<int64_t>(use.index == 0 ? "transA" : "transB", 0) != 0;
    return axis(is_transposed == (use.index == 0) ? 1 : 0);
  }
  if (is_one_of(node.op, {"GRU", "LSTM", "RNN"}) && (use.index == 1 || use.index == 2)) return Channels{&node, 0, 2};
  if (node.op == "Gather" && use.index == 0) return axis(normalise_axis(node.attributes.get<int64_t>("axis", 0), rank));
  return std::nullopt;
}

// Nothing for a constant that is no layer's weight, such as a list of anchors. `steps` has the nodes of store_once.
std::optional<Channels> channels_of(const Value& weight, const std::vector<bool>& steps) {
  bool has_moved = false;
  for (const Value* value = &weight; value;) {
    const Node* next = nullptr;
    for (const Use& use : value->uses()) {
      if (steps[use.node->id()]) {
        next = use.node;
      } else if (const auto channels = channels_at(use)) {
        return has_moved ? Channels{channels->layer} : channels;
      }
    }
    value = next ? next->output() : nullptr;
    // A scale or a shift is no weight, and is better exact.
    if (next && is_elementwise(next->op) && next->output()->dims() != weight.dims() && !has_moved) break;
    has_moved |= next && !is_elementwise(next->op);
  }
  return std::nullopt;
}

// By the nodes' ids: whether it is computed from constants alone.
std::vector<bool> nodes_on_constants(const Graph& graph) {
  std::vector<bool> are_steps(graph.module().node_count());
  const auto is_fixed = [&](const Value* input) {
    return !input || input->constant() || (input->producer() && are_steps[input->producer()->id()]);
  };
  for (const Node* node = graph.first(); node; node = node->next()) {
    are_steps[node->id()] =
        is_one_of(node->op, {"Add", "Concat", "Div", "Mul", "Reshape", "Slice", "Sub", "Transpose"}) &&
        std::ranges::all_of(node->inputs(), is_fixed);
  }
  return are_steps;
}

bool has_depthwise_layers(const Census& census) {
  return std::ranges::any_of(census.nodes, [](const Node* node) {
    return node->op == "Conv" && node->attributes.get<int64_t>("group", 1) > 1 && node->input(1)->has_rank() &&
           node->input(1)->dim(1) == 1;
  });
}

// Reads a float32 tensor in large pieces, and one that is a single piece only once.
class Scanner {
 public:
  explicit Scanner(const Tensor& tensor) : tensor_(&tensor) {}

  template <typename Visit>
  void scan(Visit visit) {
    for (int64_t first = 0; first < tensor_->size(); first += kPiece) {
      if (piece_.empty() || tensor_->size() > kPiece) {
        piece_.resize(static_cast<size_t>(std::min(kPiece, tensor_->size() - first)));
        tensor_->recipe().read(first * sizeof(float), std::as_writable_bytes(std::span(piece_)));
      }
      visit(first, std::span<const float>(piece_));
    }
  }

 private:
  const Tensor* tensor_;
  Floats piece_;
};

// A tensor's elements as [outer, count, inner], where the middle axis numbers the channels.
struct Grid {
  size_t count;
  int64_t inner;

  template <typename Visit>
  void for_each(int64_t first, std::span<const float> numbers, Visit visit) const {
    auto channel = static_cast<size_t>(first / inner % static_cast<int64_t>(count));
    int64_t left = inner - (first % inner);
    for (const float number : numbers) {
      visit(channel, number);
      if (--left > 0) continue;
      left = inner;
      channel = channel + 1 == count ? 0 : channel + 1;
    }
  }
};

float level_of(float number, float scale) {
  return scale == 0 ? 0 : std::clamp(std::nearbyint(number / scale), -kHighestLevel, kHighestLevel);
}

class Levels final : public Recipe {
 public:
  Levels(Tensor weights, Grid grid, Floats scales)
      : weights_(std::move(weights)), grid_(grid), scales_(std::move(scales)) {}

  void read(uint64_t offset, std::span<std::byte> out) const override {
    Floats numbers;
    for (size_t done = 0; done < out.size();) {
      numbers.resize(std::min<size_t>(kPiece, out.size() - done));
      weights_.recipe().read((offset + done) * sizeof(float), std::as_writable_bytes(std::span(numbers)));
      grid_.for_each(static_cast<int64_t>(offset + done), numbers, [&](size_t channel, float number) {
        out[done++] = static_cast<std::byte>(static_cast<int8_t>(level_of(number, scales_[channel])));
      });
    }
  }

 private:
  Tensor weights_;
  Grid grid_;
  Floats scales_;
};

class Narrower {
 public:
  Narrower(Value& weight, const Channels& channels)
      : weight_(&weight), tensor_(weight.constant()), scanner_(*tensor_), scale_shape_(tensor_->shape().size(), 1) {
    const Ints& shape = tensor_->shape();
    std::copy(shape.begin() + channels.first, shape.begin() + channels.end, scale_shape_.begin() + channels.first);
    grid_ = {static_cast<size_t>(element_count(scale_shape_)), element_count(std::span(shape).subspan(channels.end))};
    largest_.resize(grid_.count);
    scanner_.scan([&](int64_t first, std::span<const float> numbers) {
      grid_.for_each(first, numbers, [&](size_t channel, float number) {
        largest_[channel] = std::max(largest_[channel], std::abs(number));
        is_finite_ &= std::isfinite(number);
        are_whole_ &= number == std::trunc(number);
      });
    });
  }

  // An infinity or a NaN counts as the largest float.
  double largest_value() const { return is_finite_ ? std::ranges::max(largest_) : highest_value(DType::f32); }
  // Of the last of these two that gave a value.
  double largest_error() const { return largest_error_; }

  // Each gives null where the weights cannot bear it.
  Value* as_levels(Builder& builder, double most_noise) {
    if (!builder.target().runs("Cast", DType::i8)) return nullptr;
    if (!is_finite_ || tensor_->size() / static_cast<int64_t>(grid_.count) < kFewestInChannel) return nullptr;
    Floats scales = largest_;
    for (float& scale : scales) scale /= kHighestLevel;
    std::vector<double> signals(grid_.count);
    std::vector<double> noises(grid_.count);
    double worst = 0;
    scanner_.scan([&](int64_t first, std::span<const float> numbers) {
      grid_.for_each(first, numbers, [&](size_t channel, float number) {
        const float restored = level_of(number, scales[channel]) * scales[channel];
        const double error = std::abs(double{restored} - number);
        worst = std::max(worst, error);
        signals[channel] += double{number} * number;
        noises[channel] += error * error;
      });
    });
    double shares = 0;
    for (size_t i = 0; i < grid_.count; ++i) shares += signals[i] > 0 ? noises[i] / signals[i] : 0;
    if (!bears(worst, shares / static_cast<double>(grid_.count), most_noise)) return nullptr;
    const Tensor factors =
        Tensor::from_doubles(DType::f32, scale_shape_, std::vector<double>(scales.begin(), scales.end()));
    const Tensor levels(DType::i8, tensor_->shape(), std::make_shared<Levels>(*tensor_, grid_, std::move(scales)));
    return emit_unfolded(builder, "Mul", {widened(builder, builder.constant(levels)), builder.constant(factors)}, {},
                         DType::f32, tensor_->shape());
  }

  Value* as_halves(Builder& builder) {
    if (!builder.target().runs("Cast", DType::f16) || largest_value() > highest_value(DType::f16)) return nullptr;
    double signal = 0;
    double noise = 0;
    double worst = 0;
    std::vector<double> restored;
    std::vector<std::byte> halves(kChunk * byte_width(DType::f16));
    scanner_.scan([&](int64_t /*first*/, std::span<const float> numbers) {
      for (; !numbers.empty(); numbers = numbers.subspan(restored.size())) {
        restored.assign(numbers.begin(), numbers.begin() + static_cast<ptrdiff_t>(std::min(kChunk, numbers.size())));
        store_elements(restored, DType::f16, halves.data());
        load_elements(DType::f16, halves.data(), restored);
        for (size_t i = 0; i < restored.size(); ++i) {
          const double error = std::abs(restored[i] - numbers[i]);
          worst = std::max(worst, error);
          signal += double{numbers[i]} * numbers[i];
          noise += error * error;
        }
      }
    });
    Value* stored =
        bears(worst, signal > 0 ? noise / signal : 0, kMostHalfNoise) ? builder.cast(weight_, DType::f16) : nullptr;
    return stored && stored->constant() ? widened(builder, stored) : nullptr;
  }

 private:
  // Whole numbers may be indices or counts, which must stay exact.
  bool bears(double worst, double squared_noise, double most_noise) {
    largest_error_ = worst;
    return squared_noise <= most_noise * most_noise && (!are_whole_ || worst == 0);
  }

  Value* widened(Builder& builder, Value* stored) const {
    return emit_unfolded(builder, "Cast", {stored}, {{"to", DType::f32}}, DType::f32, tensor_->shape());
  }

  Value* weight_;
  const Tensor* tensor_;
  Scanner scanner_;
  Ints scale_shape_;
  Grid grid_{};
  Floats largest_;  // magnitude in each channel
  bool is_finite_ = true;
  bool are_whole_ = true;
  double largest_error_ = 0;
};

}  // namespace

std::vector<StoredWeight> narrow_weights(Rewriter& rewriter, WeightType type) {
  const bool is_separable = has_depthwise_layers(rewriter.census());
  std::vector<bool> steps = nodes_on_constants(rewriter.main_graph());
  Node* const first = rewriter.main_graph().first();
  std::vector<StoredWeight> stored;
  for (const auto& [constant, user] : large_floats(rewriter, kMostIgnoredElements)) {
    Value* weight = constant;
    steps.resize(rewriter.main_graph().module().node_count());
    const auto channels = weight->dtype() == DType::f32 ? channels_of(*weight, steps) : std::nullopt;
    if (!channels) continue;
    const Node& layer = *channels->layer;
    const Ints& shape = weight->constant()->shape();
    Narrower narrower(*weight, *channels);
    StoredWeight& entry = stored.emplace_back(StoredWeight{layer.origins.empty() ? layer.op : layer.origins[0]->name,
                                                           {shape.begin(), shape.end()},
                                                           "float32",
                                                           0,
                                                           narrower.largest_value()});
    rewriter.attempt(kNarrowed, *user, [&] {
      rewriter.emit_before(*first);
      const bool is_thin = is_separable && element_count(shape) <= kMostThinElements;
      Value* levels = type == WeightType::int8
                          ? narrower.as_levels(rewriter, is_thin ? kMostLevelNoiseIfThin : kMostLevelNoise)
                          : nullptr;
      Value* narrowed = levels ? levels : narrower.as_halves(rewriter);
      if (!narrowed) return decline("float16 cannot hold its weights");
      rewriter.replace(weight, narrowed);
      entry.stored_as = levels ? "int8" : "float16";
      entry.largest_error = narrower.largest_error();
      return applied(cat("Stored the weights of {ops} ({name}) as ", entry.stored_as));
    });
  }
  return stored;
}

}  // namespace pb2onnx
