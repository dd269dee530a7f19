#include "passes/layers/affine.h"

#include <algorithm>
#include <cmath>

#include "passes/operands.h"

namespace pb2onnx::passes::layers {
namespace {

// More than any layer has channels. These constants are read into the heap.
constexpr int64_t kMostElements = int64_t{1} << 18;

bool is_frozen_batch_norm(const Node& node) {
  return node.op == "BatchNormalization" && node.outputs().size() == 1 && node.inputs().size() == 5 &&
         node.attributes.get<int64_t>("training_mode", 0) == 0 &&
         std::all_of(node.inputs().begin() + 1, node.inputs().end(), [](const Value* v) { return v->constant(); });
}

Affine read_batch_norm(const Node& node, Builder& builder) {
  Value* x = node.input(0);
  Ints per_channel(x->rank() - 1, 1);
  per_channel[0] = node.input(1)->constant()->size();
  const auto operand = [&](size_t index) {
    return builder.reshape(builder.cast(node.input(index), working_type(x->dtype())), per_channel);
  };
  const double epsilon = node.attributes.get<float>("epsilon", 1e-5F);
  Value* scale = builder.div(operand(1), builder.emit("Sqrt", {builder.add(operand(4), epsilon)}));
  return {x, scale, builder.sub(operand(2), builder.mul(operand(3), scale))};
}

// The Cast to a wider type and the ops after it, which this Cast undoes. Empty where it is no such Cast.
std::vector<const Node*> widened_chain(const Node& cast) {
  constexpr size_t kLongest = 3;
  std::vector<const Node*> chain;
  for (const Node* at = private_producer(cast.input(0)); at && chain.size() < kLongest;) {
    chain.insert(chain.begin(), at);
    if (at->op == "Cast") {
      const bool is_widened = at->output()->dtype() == DType::f32 && byte_width(cast.output()->dtype()) == 2;
      if (chain.size() > 1 && is_widened && at->input(0)->dtype() == cast.output()->dtype()) return chain;
      break;
    }
    const Value* x = affine_input(*at);
    at = x ? private_producer(x) : nullptr;
  }
  return {};
}

Affine read_widened(const Node& cast, Builder& builder) {
  const std::vector<const Node*> chain = widened_chain(cast);
  Affine affine{chain.front()->input(0)};
  for (const Node* link : std::span(chain).subspan(1)) affine = compose(affine, read_affine(*link, builder), builder);
  return affine;
}

}  // namespace

const Node& first_node_of(const Node& node) { return node.op == "Cast" ? *widened_chain(node).front() : node; }

Value* affine_input(const Node& node) {
  if (node.outputs().empty() || !is_floating(node.output()->dtype()) || !node.output()->has_rank()) return nullptr;
  if (is_frozen_batch_norm(node))
    return node.input(0)->has_rank() && node.input(0)->rank() >= 2 ? node.input(0) : nullptr;
  if (node.op == "Neg") return node.input(0);
  if (node.op == "Cast") return widened_chain(node).empty() ? nullptr : first_node_of(node).input(0);
  if (node.op != "Add" && node.op != "Sub" && node.op != "Mul" && node.op != "Div") return nullptr;
  const std::optional<WithConstant> operands = with_constant(node);
  if (!operands || (node.op == "Div" && operands->is_constant_first)) return nullptr;
  const bool is_small = operands->constant->constant()->size() <= kMostElements;
  return is_small && same_dims(operands->x, node.output()) ? operands->x : nullptr;
}

Affine read_affine(const Node& node, Builder& builder) {
  if (node.op == "BatchNormalization") return read_batch_norm(node, builder);
  if (node.op == "Cast") return read_widened(node, builder);
  if (node.op == "Neg") return {node.input(0), builder.scalar(working_type(node.output()->dtype()), -1)};
  const auto [x, constant, is_constant_first] = *with_constant(node);
  Value* number = builder.cast(constant, working_type(x->dtype()));
  if (node.op == "Add") return {x, nullptr, number};
  if (node.op == "Mul") return {x, number};
  if (node.op == "Div") return {x, builder.div(1, number)};
  return is_constant_first ? Affine{x, builder.scalar(number->dtype(), -1), number}
                           : Affine{x, nullptr, builder.neg(number)};
}

Affine compose(const Affine& first, const Affine& second, Builder& builder) {
  Affine both = first;
  if (second.scale) {
    both.scale = first.scale ? builder.mul(first.scale, second.scale) : second.scale;
    if (first.shift) both.shift = builder.mul(first.shift, second.scale);
  }
  if (second.shift) both.shift = both.shift ? builder.add(both.shift, second.shift) : second.shift;
  return both;
}

DType working_type(DType dtype) { return dtype == DType::f64 ? dtype : DType::f32; }

bool has_magnitudes_within(const Value* constant, double least, double most) {
  if (!constant) return true;
  if (!constant->constant()) return false;
  const std::vector<double> numbers = constant->constant()->to_doubles();
  return std::all_of(numbers.begin(), numbers.end(), [&](double number) {
    return number == 0 || (std::abs(number) >= least && std::abs(number) <= most);
  });
}

bool is_tame(const Affine& affine) {
  // (x - b) * s is exact near b, where x * s - b * s errs by a rounding of b * s.
  constexpr double kLargestShift = 64;
  constexpr double kLargestScale = 1e6;
  return has_magnitudes_within(affine.scale, 1 / kLargestScale, kLargestScale) &&
         has_magnitudes_within(affine.shift, 0, kLargestShift);
}

std::optional<std::pair<int64_t, int64_t>> varying_axes(const Affine& affine, int64_t rank) {
  Ints axes;
  for (const Value* constant : {affine.scale, affine.shift}) {
    for (int64_t axis = 0; constant && axis < constant->rank(); ++axis) {
      if (constant->dim(axis) != 1) axes.push_back(rank - constant->rank() + axis);
    }
  }
  if (axes.empty()) return std::nullopt;
  return std::pair(*std::min_element(axes.begin(), axes.end()), *std::max_element(axes.begin(), axes.end()));
}

}  // namespace pb2onnx::passes::layers
