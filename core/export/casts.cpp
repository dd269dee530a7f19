// Casts around an op whose schema, or whose kernel in the runtime, lacks a type.
#include <algorithm>

#include "export/legalise.h"
#include "ir/op_traits.h"
#include "ir/sizes/contents.h"
#include "target/runtime.h"

namespace pb2onnx {
namespace {

constexpr Topic kCasts{"type_casts"};
constexpr Topic kNarrowed{"narrower_type"};

struct StandIn {
  DType dtype;
  bool is_exact;
};

// Best first.
std::vector<StandIn> stand_ins(DType dtype) {
  using enum DType;
  switch (dtype) {
    case boolean:
      return {{u8, true}, {i32, true}, {i64, true}, {f32, true}};
    case i8:
    case u8:
    case i16:
    case u16:
      return {{i32, true}, {i64, true}, {u32, is_unsigned(dtype)}, {f32, true}};
    case i32:
    case u32:
      return {{i64, true}, {f64, true}, {f32, false}};
    case i64:
      return {{f64, false}, {i32, false}, {f32, false}};
    case u64:
      return {{i64, false}, {f64, false}, {f32, false}};
    case f16:
    case bf16:
      return {{f32, true}};
    case f64:
      return {{f32, false}};
    default:
      return {};
  }
}

// Sizes are small enough for any stand-in.
bool holds_only_sizes(const Value* value) {
  const auto contents = value->contents();
  return contents && std::ranges::all_of(*contents, is_size_like);
}

// An int64 holds the bits of a uint64, which is all that these need.
bool ignores_sign(std::string_view op) {
  return is_one_of(op, {"Add", "CumSum", "Einsum", "Equal", "MatMul", "Mul", "Neg", "Pad", "ScatterElements", "Sub",
                        "Trilu", "Where"});
}

// These have their result's type in an attribute, and no input of that type.
Outcome cast_result(Node& node, Rewriter& rewriter) {
  const OpVersion* version = find_op_version(node.op, rewriter.target().opset);
  const DType dtype = node.output()->dtype();
  if (!version || takes(*version, version->output_group(0), dtype)) return no_match();
  for (const StandIn stand_in : stand_ins(dtype)) {
    if (!takes(*version, version->output_group(0), stand_in.dtype)) continue;
    Attributes attributes = node.attributes;
    if (node.op == "ConstantOfShape") {
      attributes.set("value",
                     *rewriter.cast(rewriter.constant(attributes.get<Tensor>("value")), stand_in.dtype)->constant());
    } else {
      attributes.set("dtype", stand_in.dtype);
    }
    rewriter.replace(node, rewriter.cast(rewriter.emit(node.op, node.inputs(), attributes), dtype));
    return applied(cat("Made ", node.op, " ({name}) in ", stand_in.dtype, ", since it cannot give ", dtype));
  }
  return no_match();
}

Outcome cast_operands(Node& node, Rewriter& rewriter) {
  const OpVersion* version = find_op_version(node.op, rewriter.target().opset);
  const OpVersion* canonical = find_op_version(node.op, kCanonicalOpset);
  if (!version || !canonical || version->inputs.empty() || !node.regions().empty() || node.op == "Cast")
    return no_match();

  Values inputs = node.inputs();
  std::string change;
  bool loses_precision = false;
  for (size_t i = 0; i < inputs.size(); ++i) {
    // An input that an older opset lacks becomes an attribute, but must match the one whose type it shares.
    const bool is_newer = i >= version->inputs.size() && canonical->inputs.size() > version->inputs.size();
    if (!inputs[i] || inputs[i]->type.is_sequence || (is_newer && canonical->input_group(i) != 0)) continue;
    if (node.op == "Resize" && i > 0) continue;
    const size_t group = is_newer ? 0 : version->input_group(i);
    const DType dtype = inputs[i]->dtype();
    if (takes(rewriter.target(), *version, group, dtype)) continue;
    const std::vector<StandIn> choices = stand_ins(dtype);
    const auto is_exact = [&](StandIn s) {
      const bool keeps_bits = dtype == DType::u64 && s.dtype == DType::i64 && ignores_sign(node.op);
      return s.is_exact || keeps_bits || holds_only_sizes(inputs[i]);
    };
    // A node that no type computes exactly is refused, unless it is the chosen runtime alone that lacks its type.
    const auto choice = std::ranges::find_if(choices, [&](StandIn s) {
      return takes(rewriter.target(), *version, group, s.dtype) && (is_exact(s) || takes(*version, group, dtype));
    });
    if (choice == choices.end()) return no_match();
    loses_precision |= !is_exact(*choice);
    inputs[i] = rewriter.cast(inputs[i], choice->dtype);
    const Runtime& lacking = takes(*version, group, dtype) ? *rewriter.target().runtime : default_runtime();
    change = cat(node.op, " ({name}) in ", choice->dtype, ", since ", lacking.title, " has none for ", dtype,
                 " at this opset");
  }
  if (change.empty()) return no_match();

  Values results = rewriter.emit_like(node, inputs);
  for (size_t i = 0; i < results.size(); ++i) results[i] = rewriter.cast(results[i], node.output(i)->dtype());
  if (loses_precision) {
    rewriter.note(kNarrowed, LogEntry::Kind::warning,
                  cat("The model computes ", change, ". Some values lose precision."), &node);
  }
  rewriter.replace(node, results);
  return applied(cat("Computed ", change));
}

}  // namespace

void add_cast_rules(std::vector<Rule>& rules) {
  rules.push_back(
      {kCasts,
       {"ConstantOfShape", "EyeLike", "RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike"},
       cast_result});
  rules.push_back({kCasts, {}, cast_operands});
}

}  // namespace pb2onnx
