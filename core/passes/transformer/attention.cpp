// softmax(scale * Q K^T + bias) V, with the bias added, or chosen by a mask.
#include <algorithm>

#include "passes/fuse/algebra.h"
#include "passes/operands.h"
#include "passes/transformer/rules.h"

namespace pb2onnx::passes::transformer {
namespace {

// A score this low counts for nothing beside any other.
constexpr double kHidden = -1e9;
// One this low also swallows the score that it is added to, so a row that is hidden throughout stays even.
constexpr double kSwallowing = -1e30;
// A runtime may take a row of the very lowest floats for one without keys, and give zeros for it.
constexpr double kLowestBias = -3.4e38;
const Ints kHeadsFirst{0, 2, 1, 3};

struct Scores {
  const Node* product = nullptr;
  double scale = 1;
  Values biases;
  Value* mask = nullptr;  // of a Where
  bool hides_where_true = false;
  double hidden = 0;
};

bool read_scores(Value* value, Scores& scores, int depth = 3) {
  const fuse::Line line = fuse::line_of(value);
  const Node* node = private_producer(line.x);
  if (!node || depth == 0 || line.offset != 0) return false;
  if (node->op == "MatMul") {
    scores.product = node;
    scores.scale = line.slope;
    return line.slope > 0;
  }
  for (size_t side = 0; side < 2 && line.slope == 1; ++side) {
    if (node->op == "Add" && read_scores(node->input(side), scores, depth - 1)) {
      scores.biases.push_back(node->input(1 - side));
      return true;
    }
    const auto hidden = node->op == "Where" ? single_number(node->input(2 - side)) : std::nullopt;
    if (hidden && read_scores(node->input(1 + side), scores, depth - 1) && !scores.mask) {
      scores.mask = node->input(0);
      scores.hides_where_true = side == 1;
      scores.hidden = *hidden;
      return true;
    }
  }
  return false;
}

bool hides_later_keys(const Value* mask, const Value* weights, double seen, double hidden) {
  const std::optional<Triangle> triangle = triangle_of(mask);
  return triangle && mask->dim(-1) == weights->dim(-1) && mask->dim(-1) == weights->dim(-2) && triangle->seen == seen &&
         (hidden == kHidden ? triangle->hidden <= hidden : triangle->hidden == hidden);
}

// Takes the causal mask out of the scores, if it is all that they have.
bool take_causal_mask(Scores& scores, const Value* weights) {
  const double hides = scores.hides_where_true ? 1 : 0;
  const bool is_causal = scores.mask
                             ? scores.biases.empty() && scores.hidden <= kHidden &&
                                   hides_later_keys(scores.mask, weights, 1 - hides, hides)
                             : scores.biases.size() == 1 && hides_later_keys(scores.biases[0], weights, 0, kHidden);
  if (is_causal) scores = {scores.product, scores.scale};
  return is_causal;
}

Value* with_heads(Builder& builder, Value* x) { return x->rank() == 3 ? builder.unsqueeze(x, {1}) : x; }

// A runtime broadcasts a bias over the batch and the heads alone.
Value* bias_of(Builder& builder, const Scores& scores, Value* query, Value* key, int64_t rank) {
  Values terms = scores.biases;
  if (scores.mask) {
    terms.push_back(scores.hides_where_true ? builder.where(scores.mask, kSwallowing, 0.0)
                                            : builder.where(scores.mask, 0.0, kSwallowing));
  }
  Value* bias = nullptr;
  for (Value* term : terms) bias = bias ? builder.add(bias, term) : term;
  if (!bias) return nullptr;
  if (!scores.biases.empty()) bias = builder.max(bias, kLowestBias);
  if (bias->rank() < 2 || bias->dim(-2) != query->dim(2) || bias->dim(-1) != key->dim(2))
    bias = builder.expand(bias, builder.vector_of({builder.size_of(query, 2), builder.size_of(key, 2)}));
  return bias->rank() == 3 ? builder.unsqueeze(bias, {rank == 3 ? 1 : 0}) : bias;
}

// The [batch, steps, heads * size] that a [batch, heads, steps, size] was cut from.
Value* before_heads(const Value* x) {
  const Node* transpose = x->producer_if("Transpose");
  const bool moves_heads = transpose && transpose->attributes.get<Ints>("perm") == kHeadsFirst;
  const Node* reshape = moves_heads ? transpose->input(0)->producer_if("Reshape") : nullptr;
  if (!reshape || !x->dim(1).is_fixed()) return nullptr;
  Value* source = reshape->input(0);
  return source->type.shape == Dims{x->dim(0), x->dim(2), x->dim(1) * x->dim(3)} ? source : nullptr;
}

}  // namespace

Outcome fuse_attention(Node& product, Rewriter& rewriter) {
  // Keras 3 multiplies by the mask again.
  const Node* again = product.input(0)->producer_if("Mul");
  const Node* softmax = private_producer(again ? again->input(0) : product.input(0));
  Scores scores;
  if (!softmax || softmax->op != "Softmax" || !read_scores(softmax->input(0), scores)) return no_match();
  const Value* weights = scores.product->output();
  const Values operands{scores.product->input(0), scores.product->input(1), product.input(1)};
  const int64_t rank = weights->has_rank() ? weights->rank() : 0;
  if ((rank != 3 && rank != 4) || normalise_axis(softmax->attributes.get<int64_t>("axis", -1), rank) != rank - 1 ||
      weights->dtype() != DType::f32 || !rewriter.target().runs("Attention", DType::f32)) {
    return no_match();
  }
  const auto has_own_batch = [&](const Value* x) {
    return x->has_rank() && x->rank() == rank && x->dim(0) == weights->dim(0) &&
           (rank == 3 || x->dim(1) == weights->dim(1));
  };
  if (!std::ranges::all_of(operands, has_own_batch) || !same_dims(weights, softmax->output()))
    return decline(
        "its queries, keys, values and mask are not proved to have one batch; giving the inputs' sizes one name may "
        "settle that");
  const bool is_causal = take_causal_mask(scores, weights);
  if (again && (!is_causal || !private_producer(again->output()) || !hides_later_keys(again->input(1), weights, 1, 0)))
    return decline("its weights are changed after the Softmax");
  if (scores.mask && scores.hidden > kSwallowing)
    return decline("its mask does not hide scores as an added bias would");

  Value* query = with_heads(rewriter, operands[0]);
  Value* key = rewriter.transpose(with_heads(rewriter, operands[1]), {0, 1, 3, 2});
  Values inputs{query, key, with_heads(rewriter, operands[2])};
  if (Value* bias = bias_of(rewriter, scores, query, key, rank)) inputs.push_back(bias);
  Attributes attributes{{"scale", scores.scale}};
  if (is_causal) attributes.set("is_causal", 1);
  Type type = query->type;
  type.shape->back() = operands[2]->dim(-1);
  Value* result = rewriter.emit_typed("Attention", inputs, attributes, {type}).output();
  rewriter.replace(product, rank == 3 ? rewriter.squeeze(result, {1}) : result);
  return applied(cat("Fused {ops} ({name}) into one ", is_causal ? "causal " : "", "Attention"));
}

Outcome take_in_heads(Node& attention, Rewriter& rewriter) {
  const Value* result = attention.output();
  if (result->rank() != 4) return no_match();
  Values inputs = attention.inputs();
  for (size_t i = 0; i < 3; ++i) inputs[i] = before_heads(inputs[i]);
  const Node* transpose = result->sole_user();
  if (std::ranges::count(inputs, nullptr) > 0 || !transpose || transpose->op != "Transpose" ||
      transpose->attributes.get<Ints>("perm") != kHeadsFirst) {
    return no_match();
  }
  Node* join = transpose->output()->sole_user();
  const Type joined{result->dtype(), Dims{result->dim(0), result->dim(2), result->dim(1) * result->dim(3)}};
  if (!join || join->op != "Reshape" || join->output()->type != joined) return no_match();
  const int64_t heads = result->dim(1).value();
  const Attributes attributes = Attributes(attention.attributes).set("q_num_heads", heads).set("kv_num_heads", heads);
  rewriter.replace(*join, rewriter.emit_typed("Attention", inputs, attributes, {joined}).output());
  return applied(cat("Let the Attention {name} split and join its ", heads, " heads itself"));
}

}  // namespace pb2onnx::passes::transformer
