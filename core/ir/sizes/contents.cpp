#include "ir/sizes/contents.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "ir/build/builder.h"
#include "ir/fold/fold.h"
#include "ir/fold/views.h"
#include "ir/op_traits.h"

namespace pb2onnx {
namespace {

using Known = std::optional<Dim>;
using ElementRule = Known (*)(const Dims& operands);

Known is_less(Dim a, Dim b) {
  if ((a - b).is_at_most(-1)) return 1;
  return (a - b).is_at_least(0) ? Known(0) : std::nullopt;
}

Known is_equal(Dim a, Dim b) {
  if (a == b) return 1;
  return is_less(a, b) == 1 || is_less(b, a) == 1 ? Known(0) : std::nullopt;
}

Known negated(Known flag) { return flag && flag->is_fixed() ? Known(flag == 0) : std::nullopt; }

// ONNX's Div truncates.
Known quotient(Dim a, Dim b) {
  if (b == 0) return std::nullopt;
  const Dim result = floor_div(a, b);
  return result * b == a || (a.is_at_least(0) && b.is_at_least(0)) ? Known(result) : std::nullopt;
}

// `decisive` is the operand that settles the result: 0 for And, 1 for Or.
Known connective(const Dims& x, Dim decisive) {
  if (x[0] == decisive || x[1] == decisive) return decisive;
  if (x[0].is_fixed() || x[1].is_fixed()) return x[0].is_fixed() ? x[1] : x[0];
  return std::nullopt;
}

ElementRule find_element_rule(const Call& call) {
  static const std::unordered_map<std::string_view, ElementRule> rules = {
      {"Add", [](const Dims& x) -> Known { return x[0] + x[1]; }},
      {"Sub", [](const Dims& x) -> Known { return x[0] - x[1]; }},
      {"Mul", [](const Dims& x) -> Known { return x[0] * x[1]; }},
      {"Neg", [](const Dims& x) -> Known { return -x[0]; }},
      {"Abs", [](const Dims& x) -> Known { return max(x[0], -x[0]); }},
      {"Div", [](const Dims& x) { return quotient(x[0], x[1]); }},
      {"Mod", [](const Dims& x) { return x[1] == 0 ? std::nullopt : Known(floor_mod(x[0], x[1])); }},
      {"Min", [](const Dims& x) { return x.size() == 2 ? Known(min(x[0], x[1])) : std::nullopt; }},
      {"Max", [](const Dims& x) { return x.size() == 2 ? Known(max(x[0], x[1])) : std::nullopt; }},
      {"Equal", [](const Dims& x) { return is_equal(x[0], x[1]); }},
      {"Less", [](const Dims& x) { return is_less(x[0], x[1]); }},
      {"Greater", [](const Dims& x) { return is_less(x[1], x[0]); }},
      {"LessOrEqual", [](const Dims& x) { return negated(is_less(x[1], x[0])); }},
      {"GreaterOrEqual", [](const Dims& x) { return negated(is_less(x[0], x[1])); }},
      {"Not", [](const Dims& x) { return negated(x[0]); }},
      {"And", [](const Dims& x) { return connective(x, 0); }},
      {"Or", [](const Dims& x) { return connective(x, 1); }},
      {"Where",
       [](const Dims& x) { return x[0].is_fixed() || x[1] == x[2] ? Known(x[x[0] == 0 ? 2 : 1]) : std::nullopt; }},
  };
  if (call.op == "Cast") {
    const DType to = call.attributes.get<DType>("to");
    if (to == DType::boolean) return [](const Dims& x) { return negated(is_equal(x[0], 0)); };
    if (to == DType::i64) return [](const Dims& x) -> Known { return x[0]; };
    return [](const Dims& x) { return is_size_like(x[0]) ? Known(x[0]) : std::nullopt; };
  }
  if (call.attributes.get<int64_t>("fmod", 0) != 0) return nullptr;
  const auto found = rules.find(call.op);
  return found == rules.end() ? nullptr : found->second;
}

std::vector<Dims> mapped(const Call& call, ElementRule rule, const Ints& shape, DType dtype) {
  std::vector<Dims> operands(static_cast<size_t>(element_count(shape)));
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    const auto contents = call.contents(i);
    if (!contents) return {};
    Ints positions(contents->size());
    std::iota(positions.begin(), positions.end(), 0);
    if (positions.size() != operands.size()) {
      const Ints own_shape = call.inputs[i]->fixed_shape().value_or(Ints{});
      positions = broadcast_to(Tensor::from_ints(DType::i64, own_shape, positions), shape).to_ints();
    }
    for (size_t j = 0; j < operands.size(); ++j) operands[j].push_back((*contents)[positions[j]]);
  }
  Dims result;
  bool knows_any = false;
  for (const Dims& element : operands) {
    const Known known = rule(element);
    knows_any |= known.has_value();
    const bool overflows = known && known->is_fixed() && dtype == DType::i32 && !is_size_like(*known);
    result.push_back(known && !overflows ? *known : call.symbols.fresh_integer());
  }
  return knows_any ? std::vector<Dims>(1, result) : std::vector<Dims>{};
}

std::vector<Dims> moved(const Call& call, const Types& types) {
  Dims pool;
  for (size_t i = 0; i < moved_input_count(call.op, call.inputs.size()); ++i) {
    const auto contents = call.contents(i);
    if (!contents) return {};
    pool.insert(pool.end(), contents->begin(), contents->end());
  }
  std::vector<Dims> results;
  for (const Tensor& positions : fold_positions(call, types)) results.push_back(permuted(pool, positions.to_ints()));
  return results;
}

std::vector<Dims> reduced(const Call& call) {
  const auto contents = call.contents(0);
  if (!contents || contents->empty()) return {};
  if (call.op == "ReduceProd") return {{product(*contents)}};
  Dim total = contents->front();
  for (const Dim dim : std::span(*contents).subspan(1)) {
    if (call.op == "ReduceSum") {
      total = total + dim;
    } else if (call.op == "ReduceMin" || call.op == "ReduceMax") {
      total = call.op == "ReduceMin" ? min(total, dim) : max(total, dim);
    } else {
      return {};
    }
  }
  return contents->size() > 1 ? std::vector<Dims>{{total}} : std::vector<Dims>{};
}

}  // namespace

bool is_size_like(Dim dim) {
  if (dim.is_fixed()) return dim.value() >= INT32_MIN && dim.value() <= INT32_MAX;
  return dim.follows_from_sizes();
}

std::vector<Dims> infer_contents(const Call& call, const Types& types) {
  const DType dtype = types.at(0).dtype;
  // Narrower types wrap too soon.
  if (dtype != DType::i64 && dtype != DType::i32 && dtype != DType::boolean) return {};
  Ints shape;
  for (const Type& type : types) {
    const auto fixed = type.shape && !type.is_sequence ? fixed_values(*type.shape) : std::nullopt;
    if (!fixed || element_count(*fixed) > kMostContents) return {};
    shape = *fixed;
  }
  if (call.op == "Shape" || call.op == "Size") {
    const Value& x = *call.inputs.at(0);
    if (!x.has_rank()) return {call.symbols.fresh_sizes(element_count(shape))};
    return {call.op == "Shape" ? shape_slice(call) : Dims{product(x.dims())}};
  }
  const auto tells_something = [](const Value* input) { return input && (input->known_contents || input->constant()); };
  const auto is_symbolic = [](const Value* input) { return input && input->known_contents; };
  if (call.op == "Concat" ? std::ranges::none_of(call.inputs, tells_something)
                          : std::ranges::none_of(call.inputs, is_symbolic)) {
    return {};
  }
  if (const ElementRule rule = find_element_rule(call)) return mapped(call, rule, shape, dtype);
  if (kind_of(call.op) == OpKind::reduction && element_count(shape) == 1) return reduced(call);
  return moved(call, types);
}

}  // namespace pb2onnx
