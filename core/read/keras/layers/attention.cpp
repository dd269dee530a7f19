#include <algorithm>
#include <cmath>

#include "read/keras/layers/shared.h"

namespace pb2onnx::keras {
namespace {

// [1, queries, keys]: how far each key lies before each query.
Signal distances(Signal queries, Signal keys) { return (queries.range().expand(1) - keys.range()).expand(0); }

Signal as_mask(Signal given, int64_t new_axis) { return given ? given.to(DType::boolean).expand(new_axis) : given; }

void refuse_dropout_in_training(const Call& call) {
  if (call["dropout"].real(0) > 0 && call.arguments.is_training) Call::refuse_training();
}

// Attention and AdditiveAttention: [query, value] or [query, value, key].
Signals attend(const Call& call, Signal scores) {
  refuse_dropout_in_training(call);
  const Signals& inputs = call.inputs();
  const auto mask_of = [&](size_t index) {
    const Signal given = call.arguments.keywords["mask"].at(index).tensor;
    return given ? given : inputs[index].mask();
  };
  Signal mask = as_mask(mask_of(1), -2);
  const bool is_always_causal = call["causal"].flag();
  if (call.keyword("use_causal_mask").flag() || is_always_causal)
    mask = both(mask, distances(scores.length(-2), scores.length(-1)).apply("GreaterEqual", 0));
  if (mask)
    scores = scores - mask.apply("LogicalNot").to(scores.dtype()) * (scores.dtype() == DType::f16 ? 65504 : 1e9);
  const Signal weights = softmax(scores, {-1});
  Signal y = weights.matmul(inputs[1]);
  if (mask_of(0)) y = as_mask(mask_of(0), -1).choose(y, y.number(0)).with_mask(mask_of(0));
  return call.keyword("return_attention_scores").flag() ? Signals{y, weights} : Signals{y};
}

Signal key_of(const Call& call) {
  if (call.inputs().size() != 2 && call.inputs().size() != 3)
    Call::unsupported("Keras's own takes two or three inputs, so it is a class of the model's own");
  return call.inputs().back();
}

Signal each_sum(const Call& call) {
  const Signal key = key_of(call);
  return call.inputs()[0].expand(-2) + key.expand(-3);
}

Signals attention(Call& call) {
  const Signal key = key_of(call);
  const bool is_dot = call["score_mode"].text("dot") == "dot";
  if (!is_dot && !call["score_mode"].is("concat")) call["score_mode"].refuse_value();
  Signal scores = is_dot ? call.inputs()[0].matmul(key.move_axis(-1, -2)) : each_sum(call);
  if (call["use_scale"].real() != 0) scores = scores * call.weight("scale", {});
  if (!is_dot) scores = scores.apply("Tanh").reduce("Sum", {-1}) * call.weight("concat_score_weight", {});
  return attend(call, scores);
}

Signals additive_attention(Call& call) {
  Signal terms = each_sum(call).apply("Tanh");
  if (call["use_scale"].real() != 0) terms = terms * call.weight("scale", {terms.size(-1)});
  return attend(call, terms.reduce("Sum", {-1}));
}

// MultiHeadAttention, and GroupQueryAttention, whose keys and values have fewer heads than its queries.
class Heads {
 public:
  explicit Heads(const Call& call)
      : call_(call),
        query_(call.argument(0, "query").tensors().size() == 1 ? call.inputs()[0] : Signal()),
        value_(call.argument(1, "value").tensor),
        key_(call.argument(2, "key").tensor ? call.argument(2, "key").tensor : value_) {
    constexpr int64_t kHighestRank = 8;
    call.ignore("query_shape key_shape value_shape flash_attention");
    refuse_dropout_in_training(call);
    if (query_.rank() < 2 || query_.rank() > kHighestRank)
      refuse_invalid(cat("its query has the rank ", query_.rank()));
    const Config& given = call["attention_axes"];
    axes_ = query_.axes(given.is_none() ? count_from(1, query_.rank() - 1) : given.ints());
    if (axes_.empty() || axes_.back() == query_.rank() - 1) given.refuse_value();
  }

  Signals write() const {
    const int64_t heads = call_.keyword("num_heads num_query_heads").positive();
    const int64_t key_heads = call_["num_key_value_heads"].is_none() ? heads : call_["num_key_value_heads"].positive();
    const int64_t key_size = call_.keyword("key_dim head_dim").positive();
    const int64_t value_size = call_["value_dim"].is_none() ? key_size : call_["value_dim"].positive();
    if (heads % key_heads != 0) call_["num_key_value_heads"].refuse_value();
    const Signal queries =
        project(query_, "query_dense", heads, key_size) * (1 / std::sqrt(static_cast<double>(key_size)));
    const Signal keys = project(key_, "key_dense", key_heads, key_size).repeat(-2, heads / key_heads);
    const Signal gate =
        call_["use_gate"].flag() ? project(query_, "gate_dense", heads, value_size).apply("Sigmoid") : Signal();
    const Signal values = project(value_, "value_dense", key_heads, value_size).repeat(-2, heads / key_heads);

    // The scores have the axes that are not attended over, the heads, the query's axes and the key's.
    const std::string of_query = leading_letters(query_);
    std::string of_key = of_query;
    std::string of_scores = of_query + 'y';
    for (const int64_t axis : axes_) {
      std::erase(of_scores, of_query[axis]);
      of_scores += of_query[axis];
      of_key[axis] = static_cast<char>('m' + axis);
    }
    for (const int64_t axis : axes_) of_scores += of_key[axis];
    const bool gives_scores = call_.keyword("return_attention_scores").flag();
    const Signal weights = weigh(einsum(cat(of_query, "yz,", of_key, "yz->", of_scores), queries, keys), gives_scores);
    const Signal mixed = einsum(cat(of_scores, ",", of_key, "yz->", of_query, "yz"), weights, values);
    const Signal y = combine(gate ? mixed * gate : mixed).with_mask(query_.mask());
    return gives_scores ? Signals{y, weights} : Signals{y};
  }

 private:
  static std::string leading_letters(Signal x) {
    return std::string("abcdefgh").substr(0, static_cast<size_t>(x.rank() - 1));
  }

  Signal with_bias(Signal x, const Ints& shape, std::string_view holder) const {
    return call_["use_bias"].flag(true) ? x + call_.weight("bias", shape, holder) : x;
  }

  Signal project(Signal x, std::string_view holder, int64_t heads, int64_t size) const {
    x.require_rank(query_.rank());
    const Signal kernel = call_.weight("kernel", {x.size(-1), heads, size}, holder);
    const std::string letters = leading_letters(x);
    return with_bias(einsum(cat(letters, "x,xyz->", letters, "yz"), x, kernel), {heads, size}, holder);
  }

  Signal combine(Signal mixed) const {
    const Config& given = call_["output_shape"];
    const Ints sizes = given.is_none() ? Ints{query_.size(-1)} : given.ints();
    if (sizes.size() > 4) given.refuse_value();
    Ints shape{mixed.size(-2), mixed.size(-1)};
    shape.insert(shape.end(), sizes.begin(), sizes.end());
    const std::string letters = leading_letters(query_);
    const std::string own = std::string("uvwx").substr(0, sizes.size());
    const Signal kernel = call_.weight("kernel", shape, "output_dense");
    return with_bias(einsum(cat(letters, "yz,yz", own, "->", letters, own), mixed, kernel), sizes, "output_dense");
  }

  Signal mask_of(Signal x, std::string_view name, int64_t new_axis) const {
    const Signal given = call_.keyword(name).tensor;
    return as_mask(given ? given : x.mask(), new_axis);
  }

  Signal weigh(Signal scores, bool gives_scores) const {
    Signal mask = both(mask_of(query_, "query_mask", -1), mask_of(value_, "value_mask", -2));
    mask = both(mask, mask_of(key_, "key_mask", -2));
    const Signal behind = distances(query_.length(1), value_.length(1));
    if (call_.keyword("use_causal_mask").flag()) mask = both(mask, behind.apply("GreaterEqual", 0));
    if (const Config& window = call_["sliding_window"]; !window.is_none())
      mask = both(mask, behind.apply("Abs").apply("Less", window.real()));
    if (const Config& given = call_.keyword("attention_mask"); !given.is_none()) {
      const Signal own = call_.operand(given, scores.dtype());
      mask = mask || call_.is_keras3() ? both(mask, own.to(DType::boolean)) : own;
    }
    const int64_t count = std::ssize(axes_);
    while (mask && mask.rank() < scores.rank()) mask = mask.expand((-2 * count) - 1);
    // Keras 3's quick path gives a query that sees nothing the mean of all values, and its other path zeros.
    const bool is_quick = call_.is_keras3() && call_["dropout"].real(0) == 0 && !gives_scores && query_.rank() == 3;
    if (mask && is_quick)
      return softmax(mask.choose(scores, scores.number(scores.dtype() == DType::f16 ? -45850 : -1e30)), {-1});
    return masked_softmax(call_, scores, mask, count_from(-count, 0));
  }

  const Call& call_;
  Signal query_;
  Signal value_;
  Signal key_;
  Ints axes_;
};

// Keras 3 deletes the masks from the input tensors themselves, so a residual connection round the layer has none.
Signals multi_head_attention(Call& call) {
  const Signals outputs = Heads(call).write();
  for (size_t i = 0; i < 3 && call.is_keras3(); ++i) {
    if (const Signal input = call.argument(i, i == 0 ? "query" : i == 1 ? "value" : "key").tensor)
      input.canvas().erase_mask(input);
  }
  return outputs;
}

Signals grouped_attention(Call& call) { return Heads(call).write(); }

constexpr Entry kLayers[] = {
    {"Attention", attention},
    {"AdditiveAttention", additive_attention},
    {"MultiHeadAttention", multi_head_attention},
    {"GroupQueryAttention GroupedQueryAttention", grouped_attention, kSinceKeras3},
};

}  // namespace

Entries attention_layers() { return kLayers; }

}  // namespace pb2onnx::keras
