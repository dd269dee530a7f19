#include "ir/infer/inference.h"

#include "ir/op_traits.h"
#include "ir/sizes/contents.h"

namespace pb2onnx {

Types infer_types(const Call& call) {
  static const InferenceRules rules = [] {
    InferenceRules all;
    add_elementwise_rules(all);
    add_movement_rules(all);
    add_reduction_rules(all);
    add_spatial_rules(all);
    return all;
  }();
  const auto rule = rules.find(call.op);
  return rule == rules.end() ? infer_with_onnx(call) : rule->second(call);
}

std::optional<Dims> Call::contents(size_t index) const { return contents_or_variables(input(index), symbols); }

std::optional<Dims> contents_or_variables(Value* value, Symbols& symbols) {
  if (!value) return std::nullopt;
  if (value->constant() || value->known_contents) return value->contents();
  const auto shape = value->fixed_shape();
  if (!shape || value->type.is_sequence || !can_have_contents(value->dtype())) return std::nullopt;
  const int64_t count = element_count(*shape);
  if (count > kMostContents) return std::nullopt;
  Dims contents;
  for (int64_t i = 0; i < count; ++i) contents.push_back(symbols.fresh_integer());
  value->known_contents = contents;
  return contents;
}

Dims broadcast(const Dims& a, const Dims& b) {
  Dims result = a.size() >= b.size() ? a : b;
  const Dims& shorter = a.size() >= b.size() ? b : a;
  const size_t skipped = result.size() - shorter.size();
  for (size_t i = 0; i < shorter.size(); ++i) result[skipped + i] = broadcast(result[skipped + i], shorter[i]);
  return result;
}

bool is_random(std::string_view op) { return kind_of(op) == OpKind::random; }

}  // namespace pb2onnx
