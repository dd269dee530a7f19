// Layer, instance and group norms all compute (x - mean) / sqrt(variance + epsilon), over different axes. This emits
// the plain norm, and leaves its scale and shift for `fold_into_layers` to put in.
#include <algorithm>
#include <array>

#include "passes/fuse/algebra.h"
#include "passes/fuse/rules.h"
#include "passes/operands.h"

namespace pb2onnx::passes::fuse {
namespace {

constexpr Topic kNormalisation{"fuse_normalisation"};

struct Moments {
  Value* x;
  Value* mean;  // with x's rank
  Ints axes;
  double epsilon = 0;
};

// The input of a mean over these axes that keeps them.
Value* averaged(const Value* mean, const Ints& axes) {
  const Node* node = mean ? mean->producer_if("ReduceMean") : nullptr;
  return node && keeps_dims(*node) && reduced_axes(*node) == axes ? node->input(0) : nullptr;
}

// mean((x - mean(x))^2)
std::optional<Moments> centred_moments(const Node* variance) {
  const std::optional<Ints> axes = variance ? reduced_axes(*variance) : std::nullopt;
  const Value* centred = axes ? squared_value(variance->input(0)) : nullptr;
  const Node* difference = centred ? centred->producer_if("Sub") : nullptr;
  for (size_t i = 0; difference && i < 2; ++i) {
    Value* x = difference->input(i);
    if (averaged(difference->input(1 - i), *axes) == x) return Moments{x, difference->input(1 - i), *axes};
  }
  return std::nullopt;
}

// Also as mean(x^2) - mean(x)^2, which may be kept from going below 0.
std::optional<Moments> moments_of(const Value* variance) {
  if (const Node* mean = variance->producer_if("ReduceMean"))
    return keeps_dims(*mean) ? centred_moments(mean) : std::nullopt;
  if (const Node* bound = variance->producer_if("Relu")) variance = bound->input(0);
  const Node* difference = variance->producer_if("Sub");
  Value* mean = difference ? squared_value(difference->input(1)) : nullptr;
  const Node* reduction = mean ? mean->producer_if("ReduceMean") : nullptr;
  const std::optional<Ints> axes = reduction ? reduced_axes(*reduction) : std::nullopt;
  const Value* squares = axes ? averaged(difference->input(0), *axes) : nullptr;
  Value* x = squares ? squared_value(squares) : nullptr;
  return x && averaged(mean, *axes) == x ? std::optional(Moments{x, mean, *axes}) : std::nullopt;
}

// The other axes, but for those of size 1.
Ints unreduced_axes(const Moments& moments) {
  Ints axes = identity_permutation(moments.x->rank());
  for (const int64_t axis : moments.axes) erase(axes, axis);
  erase_if(axes, [&](int64_t axis) { return moments.x->dim(axis) == 1; });
  return axes;
}

// A tensor whose axes from `first` on are normalised.
struct Rows {
  Value* x;
  int64_t first;
  Ints sizes;
};

// Keras 2 reshapes to [1, rows, row size, 1] for its kernel, which is looked through.
std::optional<Rows> as_rows(const Moments& moments) {
  const Ints others = unreduced_axes(moments);
  int64_t first = moments.axes.back();
  for (const int64_t axis : moments.axes) {
    if (moments.x->dim(axis) != 1) first = std::min(first, axis);
  }
  const std::optional<Ints> sizes = fixed_values(std::span(moments.x->dims()).subspan(first));
  if (!sizes || element_count(*sizes) == 0 || (!others.empty() && others.back() > first)) return std::nullopt;
  const Node* reshape = moments.x->producer_if("Reshape");
  Value* source = reshape && sizes->back() == 1 && reshape->input(0)->has_rank() ? reshape->input(0) : nullptr;
  for (int64_t axis = source ? source->rank() - 1 : -1; axis >= 0; --axis) {
    const std::optional<Ints> tail = fixed_values(std::span(source->dims()).subspan(axis));
    if (tail && element_count(*tail) == element_count(*sizes)) return Rows{source, axis, *tail};
  }
  return Rows{moments.x, first, *sizes};
}

Value* filled(Builder& builder, const Value* like, const Ints& shape, double number) {
  return builder.constant(Tensor::repeating_last(Tensor::scalar(like->dtype(), number).reshaped({1}), shape));
}

Value* in_shape_of(Builder& builder, Value* result, const Rows& rows, const Value* x) {
  if (rows.x == x) return result;
  const Node& reshape = *x->producer();
  return builder.emit_typed("Reshape", {result, reshape.input(1)}, reshape.attributes, {x->type}).output();
}

Value* emit_layer_norm(Builder& builder, const Moments& moments, const Rows& rows) {
  const Attributes attributes{{"axis", rows.first - rows.x->rank()}, {"epsilon", moments.epsilon}};
  const Values inputs{rows.x, filled(builder, rows.x, rows.sizes, 1)};
  return in_shape_of(builder, builder.emit_typed("LayerNormalization", inputs, attributes, {rows.x->type}).output(),
                     rows, moments.x);
}

Value* spell_layer_norm(Builder& builder, const Moments& moments, const Rows& rows) {
  Ints axes = identity_permutation(rows.x->rank());
  axes.erase(axes.begin(), axes.begin() + rows.first);
  Value* centred = builder.sub(rows.x, builder.reduce("ReduceMean", rows.x, axes, true));
  Value* variance = builder.reduce("ReduceMean", builder.mul(centred, centred), axes, true);
  return in_shape_of(builder, builder.div(centred, builder.emit("Sqrt", {builder.add(variance, moments.epsilon)})),
                     rows, moments.x);
}

// Null unless each image has statistics for each place along one axis.
Value* emit_instance_norm(Builder& builder, const Moments& moments) {
  Value* x = moments.x;
  Ints others = unreduced_axes(moments);
  erase(others, 0);
  const bool mixes_images = moments.axes.front() == 0 && x->dim(0) != 1;
  if (x->rank() < 3 || mixes_images || others.size() != 1 || !x->dim(others[0]).is_fixed()) return nullptr;
  // For a group norm, this keeps the channels of a group beside it.
  Ints permutation = identity_permutation(x->rank());
  std::rotate(permutation.begin() + 1, permutation.begin() + others[0], permutation.end());
  const Ints channels{x->dim(others[0]).value()};
  Value* first = builder.transpose(x, permutation);
  const Values inputs{first, filled(builder, x, channels, 1), filled(builder, x, channels, 0)};
  const Node& norm = builder.emit_typed("InstanceNormalization", inputs, {{"epsilon", moments.epsilon}}, {first->type});
  return builder.transpose(norm.output(), inverse(permutation));
}

// A value as a polynomial in x, its mean and 1 / deviation, with constants for coefficients. Null is 0.
enum Monomial : uint8_t { kOne = 0, kX = 1, kMean = 2, kInverse = 4, kMonomials = 8 };
using Terms = std::array<Value*, kMonomials>;

class Expander {
 public:
  Expander(Builder& builder, const Moments& moments, const Value* deviation)
      : builder_(builder), moments_(moments), deviation_(deviation), one_(builder.scalar(deviation->dtype(), 1)) {}

  std::optional<Terms> expand(Value* value, int depth = 7) {
    if (value == moments_.x) return term(kX, one_);
    if (value == moments_.mean) return term(kMean, one_);
    if (value->constant()) return term(kOne, value);
    const Node* node = value->producer();
    if (!node || depth == 0) return std::nullopt;
    const auto input = [&](size_t index) { return expand(node->input(index), depth - 1); };
    if (node->op == "Reciprocal" && node->input(0) == deviation_) return term(kInverse, one_);
    if (node->op == "Div" && node->input(1) == deviation_) return times(input(0), term(kInverse, one_));
    if (node->op == "Neg") return negated(input(0));
    if (node->op != "Mul" && node->op != "Add" && node->op != "Sub") return std::nullopt;
    const std::optional<Terms> left = input(0);
    if (!left) return std::nullopt;
    if (node->op == "Mul") return times(left, input(1));
    return plus(*left, node->op == "Sub" ? negated(input(1)) : input(1));
  }

 private:
  static Terms term(size_t monomial, Value* coefficient) {
    Terms terms{};
    terms.at(monomial) = coefficient;
    return terms;
  }

  std::optional<Terms> negated(const std::optional<Terms>& terms) {
    return times(terms, term(kOne, builder_.neg(one_)));
  }

  std::optional<Terms> plus(Terms sum, const std::optional<Terms>& other) {
    if (!other) return std::nullopt;
    for (size_t i = 0; i < kMonomials; ++i) {
      if ((*other)[i]) sum[i] = sum[i] ? builder_.add(sum[i], (*other)[i]) : (*other)[i];
    }
    return sum;
  }

  std::optional<Terms> times(const std::optional<Terms>& a, const std::optional<Terms>& b) {
    if (!a || !b) return std::nullopt;
    Terms product{};
    for (size_t i = 0; i < kMonomials; ++i) {
      for (size_t j = 0; (*a)[i] && j < kMonomials; ++j) {
        if (!(*b)[j]) continue;
        if ((i & j) != 0) return std::nullopt;
        product = *plus(product, term(i | j, builder_.mul((*a)[i], (*b)[j])));
      }
    }
    return product;
  }

  Builder& builder_;
  const Moments& moments_;
  const Value* deviation_;
  Value* one_;
};

// result = scale * normalised + shift
struct Normalised {
  Value* result;
  Value* scale;
  Value* shift;
};

// The nearest value after the deviation that is such a function.
std::optional<Normalised> find_result(Builder& builder, const Moments& moments, Value* deviation) {
  constexpr size_t kMostCandidates = 12;
  Expander expander(builder, moments, deviation);
  Values candidates{deviation};
  for (size_t i = 0; i < candidates.size(); ++i) {
    Value* value = candidates[i];
    const std::optional<Terms> terms = expander.expand(value);
    if (i > 0 && !terms) continue;
    if (terms && std::count(terms->begin() + 1, terms->end(), nullptr) == kMonomials - 3) {
      Value* scale = (*terms)[kX | kInverse];
      Value* opposite = (*terms)[kMean | kInverse];
      if (scale && opposite && builder.add(scale, opposite)->uniform_value() == 0)
        return Normalised{value, scale, (*terms)[kOne]};
    }
    for (const Use& use : value->uses()) {
      if (use.node->outputs().size() == 1 && candidates.size() < kMostCandidates)
        candidates.push_back(use.node->output());
    }
  }
  return std::nullopt;
}

Outcome fuse_moments_form(Node& root, Rewriter& rewriter) {
  const Node* sum = root.input(0)->producer_if("Add");
  const std::optional<WithConstant> operands = sum ? with_number(*sum) : std::nullopt;
  std::optional<Moments> moments = operands ? moments_of(operands->x) : std::nullopt;
  const std::optional<Normalised> found = moments ? find_result(rewriter, *moments, root.output()) : std::nullopt;
  if (!found) return no_match();
  moments->epsilon = *single_number(operands->constant);

  const std::optional<Rows> rows = as_rows(*moments);
  const char* op = rows ? "LayerNormalization" : "InstanceNormalization";
  if (!rewriter.target().has(op)) return decline(cat("opset ", rewriter.target().opset, " has no ", op));
  if (!can_fuse(rewriter, op, moments->x)) return no_match();
  Value* result = rows ? emit_layer_norm(rewriter, *moments, *rows) : emit_instance_norm(rewriter, *moments);
  if (!result) return decline(cat("ONNX has no normalisation over axes ", moments->axes, " of these sizes"));
  if (found->scale->rank() > 0 || found->scale->uniform_value() != 1) result = rewriter.mul(result, found->scale);
  rewriter.replace(found->result, found->shift ? rewriter.add(result, found->shift) : result);
  return applied(cat("Fused {ops} ({name}) into one ", op));
}

// A batch norm on its input's own statistics. Keras 2 computes layer norms so, with each row as a channel.
Outcome fuse_batch_norm_form(Node& norm, Rewriter& rewriter) {
  if (norm.outputs().size() != 1) return no_match();
  const Node* variance = norm.input(4)->producer_if("ReduceMean");
  std::optional<Moments> moments = centred_moments(variance);
  const Node* mean = norm.input(3)->producer();
  if (!moments || moments->x != norm.input(0) || !mean || (mean->op != "Squeeze" && mean->op != "Reshape"))
    return no_match();
  Ints axes = identity_permutation(moments->x->rank());
  erase(axes, 1);
  if (mean->input(0) != moments->mean || moments->axes != axes) return no_match();
  const std::optional<Rows> rows = as_rows(*moments);
  if (!rows || fill_value(norm.input(1)) != 1 || fill_value(norm.input(2)) != 0) return no_match();
  moments->epsilon = norm.attributes.get<float>("epsilon", 1e-5F);
  if (!can_fuse(rewriter, "LayerNormalization", moments->x)) {
    rewriter.replace(norm, spell_layer_norm(rewriter, *moments, *rows));
    return applied("Wrote the layer norm of {ops} ({name}) in plain arithmetic");
  }
  rewriter.replace(norm, emit_layer_norm(rewriter, *moments, *rows));
  return applied("Fused {ops} ({name}) into one LayerNormalization");
}

}  // namespace

void add_normalisation_rules(Rules& rules) {
  rules.push_back({kNormalisation, {"Sqrt"}, fuse_moments_form});
  rules.push_back({kNormalisation, {"BatchNormalization"}, fuse_batch_norm_form});
}

}  // namespace pb2onnx::passes::fuse
