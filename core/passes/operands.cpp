#include "passes/operands.h"

#include <algorithm>

namespace pb2onnx::passes {

std::optional<double> single_number(const Value* value) {
  return value && value->constant() && value->constant()->size() == 1 ? value->uniform_value() : std::nullopt;
}

std::optional<WithConstant> with_constant(const Node& node) {
  if (node.inputs().size() != 2 || !node.input(0) || !node.input(1)) return std::nullopt;
  const bool first = node.input(0)->constant() != nullptr;
  if (first == (node.input(1)->constant() != nullptr)) return std::nullopt;
  return WithConstant{node.input(first ? 1 : 0), node.input(first ? 0 : 1), first};
}

std::optional<WithConstant> with_number(const Node& node) {
  const std::optional<WithConstant> operands = with_constant(node);
  if (!operands || !single_number(operands->constant)) return std::nullopt;
  const int64_t rank = operands->x->has_rank() ? operands->x->rank() : 0;
  return operands->constant->rank() <= rank ? operands : std::nullopt;
}

Node* private_producer(const Value* value) {
  const Uses& uses = value->uses();
  if (!value->producer() || uses.empty() || uses.size() > 2 || uses.front().node != uses.back().node) return nullptr;
  // Taking a node into a loop's body would run it on every turn.
  return uses.front().node->graph() == value->graph() ? value->producer() : nullptr;
}

bool only_feeds(const Value* value, const Node& user) {
  return value->graph() == user.graph() && std::all_of(value->uses().begin(), value->uses().end(), [&](const Use& use) {
           return use.node == &user || use.node->op == "Shape";
         });
}

bool is_same_tensor(const Value* a, const Value* b) {
  if (a == b || !a || !b || !a->constant() || !b->constant() || a->type != b->type) return a == b;
  const Tensor& one = *a->constant();
  const Tensor& other = *b->constant();
  if (one == other || one.dtype() == DType::string) return one == other;
  // Most differ at once, so the pieces start small.
  constexpr uint64_t kLargestPiece = 1 << 20;
  std::vector<std::byte> left;
  std::vector<std::byte> right;
  for (uint64_t done = 0; done < one.byte_size(); done += left.size()) {
    left.resize(static_cast<size_t>(std::min({one.byte_size() - done, done + 64, kLargestPiece})));
    right.resize(left.size());
    one.recipe().read(done, left);
    other.recipe().read(done, right);
    if (left != right) return false;
  }
  return true;
}

bool same_dims(const Value* a, const Value* b) { return a->has_rank() && a->type.shape == b->type.shape; }

std::optional<Ints> reduced_axes(const Node& node) {
  if (!node.input(0)->has_rank() || !node.input(1)) return std::nullopt;
  std::optional<Ints> axes = node.input(1)->ints();
  if (!axes || axes->empty()) return std::nullopt;
  for (int64_t& axis : *axes) axis = normalise_axis(axis, node.input(0)->rank());
  std::sort(axes->begin(), axes->end());
  axes->erase(std::unique(axes->begin(), axes->end()), axes->end());
  return axes;
}

bool keeps_dims(const Node& reduction) { return reduction.attributes.get<int64_t>("keepdims", 1) != 0; }

bool is_large_and_shared(const Value* weights) {
  constexpr uint64_t kLargeBytes = uint64_t{64} * 1024;
  const Tensor& tensor = *weights->constant();
  return weights->uses().size() > 1 && tensor.byte_size() > kLargeBytes && !tensor.recipe().is_filled();
}

}  // namespace pb2onnx::passes
