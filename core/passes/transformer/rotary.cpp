// A rotary embedding turns the two halves of each head, a and b, by an angle that follows from the position:
// [a cos - b sin, b cos + a sin]. Libraries write that out, or as x * cos + [-b, a] * sin with both tables doubled.
#include <array>

#include "ir/infer/inference.h"
#include "ir/op_traits.h"
#include "passes/operands.h"
#include "passes/transformer/rules.h"

namespace pb2onnx::passes::transformer {
namespace {

using Pair = std::array<Value*, 2>;

bool is_along(const Node& node, const Value* x, int64_t from_end) {
  return x->has_rank() && x->rank() > 0 &&
         normalise_axis(node.attributes.get<int64_t>("axis", 0), x->rank()) == x->rank() - from_end;
}

// The Concat that puts two tensors side by side in the last axis: there, or in an axis before it that is then merged.
const Node* join_of(const Value* value) {
  const Node* reshape = value->producer_if("Reshape");
  const Node* concat = (reshape ? reshape->input(0) : value)->producer_if("Concat");
  if (!concat || concat->inputs().size() != 2 || !value->has_rank() || value->rank() == 0) return nullptr;
  const Value* half = concat->input(0);
  const bool fits = is_along(*concat, half, reshape ? 2 : 1) && same_dims(half, concat->input(1)) &&
                    value->dim(-1) == half->dim(-1) * 2;
  return fits && (!reshape || half->dim(-2) == 1) ? concat : nullptr;
}

std::optional<Pair> joined_halves(const Value* value) {
  const Node* concat = join_of(value);
  if (!concat) return std::nullopt;
  Pair halves{concat->input(0), concat->input(1)};
  Dims dims = value->dims();
  dims.back() = halves[0]->dim(-1);
  for (Value*& half : halves) {
    if (concat != value->producer() && half->producer_if("Unsqueeze")) half = half->producer()->input(0);
    if (half->type.shape != dims) return std::nullopt;
  }
  return halves;
}

// The tensor whose first or second half this is.
Value* whole_of(const Value* half, int64_t which) {
  const Node* node = half->producer();
  if (!node || !is_one_of(node->op, {"Split", "Slice"}) || !half->has_rank() || half->rank() != 4) return nullptr;
  Value* whole = node->input(0);
  Dims dims = half->dims();
  dims.back() = dims.back() * 2;
  if (whole->type.shape != dims || !dims.back().is_fixed()) return nullptr;
  if (node->op == "Split") return node->outputs().size() == 2 && half == node->output(which) ? whole : nullptr;
  const auto axes = node->input(3) ? node->input(3)->ints() : std::nullopt;
  const bool is_plain =
      (axes == Ints{3} || axes == Ints{-1}) && (!node->input(4) || node->input(4)->uniform_value() == 1);
  return is_plain && node->input(1)->ints() == Ints{which * half->dim(-1).value()} ? whole : nullptr;
}

bool has_equal_halves(Builder& builder, Value* table, int depth = 8) {
  if (depth == 0 || !table->has_rank()) return false;
  if (table->rank() == 0 || table->dim(-1) == 1) return true;
  if (table->constant()) {
    const Values halves = table->dim(-1).value() % 2 == 0 ? builder.split_evenly(table, 2, -1) : Values{};
    return !halves.empty() && is_same_tensor(halves[0], halves[1]);
  }
  if (const Node* concat = join_of(table)) return concat->input(0) == concat->input(1);
  const Node* node = table->producer();
  if (!node) return false;
  const auto is_doubled = [&](Value* input) { return !input || has_equal_halves(builder, input, depth - 1); };
  if (is_elementwise(node->op)) return std::ranges::all_of(node->inputs(), is_doubled);
  const Value* source = node->input(0);
  const bool takes_rows = node->op == "Gather" ? !is_along(*node, source, 1)
                                               : is_one_of(node->op, {"Unsqueeze", "Reshape", "Expand"}) ||
                                                     (node->op == "Slice" && !node->input(4));
  return takes_rows && source->has_rank() && source->rank() > 0 && source->dim(-1) == table->dim(-1) &&
         is_doubled(node->input(0));
}

// The two factors of a product, in both orders.
std::vector<Pair> factors_of(const Value* value) {
  const Node* product = private_producer(value);
  if (!product || product->op != "Mul") return {};
  return {{product->input(0), product->input(1)}, {product->input(1), product->input(0)}};
}

// The tables are as wide as half a head, and broadcast against x.
Outcome rotate(Node& root, Value* x, Pair tables, Rewriter& rewriter) {
  if (!same_dims(x, root.output()) || !same_dims(tables[0], tables[1]) || x->dtype() != DType::f32 ||
      !rewriter.target().runs("RotaryEmbedding", x->dtype()) || tables[0]->rank() == 0 ||
      tables[0]->dim(-1) * 2 != x->dim(-1)) {
    return no_match();
  }
  for (Value*& table : tables)
    table = table->rank() < 4 ? rewriter.unsqueeze(table, identity_permutation(4 - table->rank())) : table;
  const int64_t heads = tables[0]->dim(1) == 1 ? 1 : 2;
  if (tables[0]->dim(heads) != 1 || !x->dim(heads).is_fixed()) return decline("its angles differ between the heads");
  Value* rows = heads == 1 ? x : rewriter.emit("Reshape", {x, rewriter.ints({0, 0, (x->dim(2) * x->dim(3)).value()})});
  Values inputs{rows};
  Value* each = rewriter.vector_of({rewriter.size_of(x, 0), rewriter.size_of(x, 3 - heads), 1});
  for (Value* table : tables) inputs.push_back(rewriter.expand(rewriter.squeeze(table, {heads}), each));
  const Attributes attributes = heads == 1 ? Attributes{} : Attributes{{"num_heads", x->dim(2).value()}};
  Value* result = rewriter.emit_typed("RotaryEmbedding", inputs, attributes, {rows->type}).output();
  if (heads == 2)
    result = rewriter.emit("Reshape", {result, rewriter.ints({0, 0, x->dim(2).value(), x->dim(3).value()})});
  rewriter.replace(root, result);
  return applied("Fused {ops} ({name}) into one RotaryEmbedding");
}

}  // namespace

Outcome fuse_rotation_as_sum(Node& sum, Rewriter& rewriter) {
  for (size_t side = 0; side < 2; ++side) {
    for (const auto& [turned, sines] : factors_of(sum.input(side))) {
      const std::optional<Pair> halves = joined_halves(turned);
      const Node* negation = halves ? (*halves)[0]->producer_if("Neg") : nullptr;
      Value* whole = negation ? whole_of(negation->input(0), 1) : nullptr;
      if (!whole || whole_of((*halves)[1], 0) != whole) continue;
      for (const auto& [x, cosines] : factors_of(sum.input(1 - side))) {
        if (x != whole || !has_equal_halves(rewriter, cosines) || !has_equal_halves(rewriter, sines)) continue;
        if (cosines->rank() == 0 || sines->rank() == 0) continue;
        const auto half = [&](Value* table) {
          return rewriter.slice(table, 0, x->dim(-1).value() / 2, {table->rank() - 1});
        };
        return rotate(sum, x, {half(cosines), half(sines)}, rewriter);
      }
    }
  }
  return no_match();
}

Outcome fuse_rotation_by_halves(Node& concat, Rewriter& rewriter) {
  const std::optional<Pair> halves = joined_halves(concat.output());
  const Node* first = halves ? (*halves)[0]->producer_if("Sub") : nullptr;
  const Node* second = first ? (*halves)[1]->producer_if("Add") : nullptr;
  if (!second) return no_match();
  const auto has_term = [&](Value* half, Value* table) {
    return std::ranges::any_of(second->inputs(), [&](const Value* term) {
      return std::ranges::count(factors_of(term), Pair{half, table}) > 0;
    });
  };
  for (const auto& [a, cosines] : factors_of(first->input(0))) {
    for (const auto& [b, sines] : factors_of(first->input(1))) {
      Value* x = whole_of(a, 0);
      if (x && whole_of(b, 1) == x && has_term(b, cosines) && has_term(a, sines))
        return rotate(concat, x, {cosines, sines}, rewriter);
    }
  }
  return no_match();
}

}  // namespace pb2onnx::passes::transformer
