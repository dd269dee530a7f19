#include "read/tf/ops/op_spec.h"

#include <algorithm>

#include "api/problem.h"
#include "read/limits.h"
#include "read/tf/wire/decode.h"

namespace pb2onnx::tf {
namespace {

using std::string_view_literals::operator""sv;

struct BuiltinOp {
  std::string_view name;
  std::string_view definition;
};

// Sorted by name.
constexpr BuiltinOp kBuiltinOps[] = {
#include "read/tf/ops/op_defs.gen.inc"
};

ArgSpec decode_argument(const proto::OpDef::Arg& arg) {
  return {arg.name(), decode_dtype(arg.type()), arg.type_attr(), arg.number_attr(), arg.type_list_attr(), arg.is_ref()};
}

const Attribute& required(const Attributes& attributes, const std::string& name) {
  const Attribute* found = attributes.find(name);
  if (!found) refuse_invalid(cat("lacks its attribute ", name));
  return *found;
}

}  // namespace

size_t ArgSpec::count(const Attributes& attributes) const {
  if (!types_attribute.empty()) return required(attributes, types_attribute).as<DTypes>().size();
  if (count_attribute.empty()) return 1;
  const int64_t number = required(attributes, count_attribute).as<int64_t>();
  if (number < 0) refuse_invalid(cat("has a negative ", count_attribute));
  if (number > kMaxOutputsOfNode) {
    refuse("too-large", cat("has ", count_attribute, "=", number, ", more than the limit of ", kMaxOutputsOfNode));
  }
  return static_cast<size_t>(number);
}

void ArgSpec::append_types(const Attributes& attributes, DTypes& types) const {
  if (!types_attribute.empty()) {
    const auto& listed = required(attributes, types_attribute).as<DTypes>();
    types.insert(types.end(), listed.begin(), listed.end());
    return;
  }
  const DType each = type_attribute.empty() ? type : attributes.get<DType>(type_attribute, DType::unknown);
  types.insert(types.end(), count(attributes), each);
}

bool OpSpec::is_told_by_arguments(std::string_view attribute) const {
  const auto names_it = [&](const ArgSpec& arg) {
    return arg.type_attribute == attribute || arg.count_attribute == attribute || arg.types_attribute == attribute;
  };
  return std::ranges::any_of(inputs, names_it) || std::ranges::any_of(outputs, names_it);
}

void OpSpec::complete(Attributes& attributes, const DTypes& input_types) const {
  const auto is_missing = [&](const std::string& name) { return !name.empty() && !attributes.has(name); };
  for (const auto& entry : defaults) {
    if (!attributes.has(entry.name) && !std::holds_alternative<DType>(entry.value.variant())) {
      attributes.set(entry.name, entry.value);
    }
  }
  size_t position = 0;
  for (size_t i = 0; i < inputs.size() && position <= input_types.size(); ++i) {
    const ArgSpec& arg = inputs[i];
    const auto rest = input_types.begin() + static_cast<std::ptrdiff_t>(position);
    const int64_t spare =
        std::max<int64_t>((input_types.end() - rest) - static_cast<int64_t>(inputs.size() - i - 1), 0);
    if (is_missing(arg.count_attribute)) attributes.set(arg.count_attribute, spare);
    if (is_missing(arg.types_attribute)) attributes.set(arg.types_attribute, DTypes(rest, rest + spare));
    const size_t count = arg.count(attributes);
    if (is_missing(arg.type_attribute) && count > 0 && rest != input_types.end() && *rest != DType::unknown) {
      attributes.set(arg.type_attribute, *rest);
    }
    position += count;
  }
  for (const auto& entry : defaults) {
    if (!attributes.has(entry.name)) attributes.set(entry.name, entry.value);
  }
}

std::optional<std::string_view> builtin_op_def(std::string_view op) {
  const auto* found = std::ranges::lower_bound(kBuiltinOps, op, {}, &BuiltinOp::name);
  if (found == std::end(kBuiltinOps) || found->name != op) return std::nullopt;
  return found->definition;
}

std::optional<OpSpec> parse_op_spec(std::string_view op_def) {
  proto::OpDef definition;
  if (!parse_into(definition, op_def)) return std::nullopt;
  OpSpec spec;
  spec.is_stateful = definition.is_stateful();
  for (const auto& arg : definition.input_arg()) spec.inputs.push_back(decode_argument(arg));
  for (const auto& arg : definition.output_arg()) spec.outputs.push_back(decode_argument(arg));
  for (const auto& attr : definition.attr()) {
    if (auto value = decode_attribute(attr.default_value(), nullptr)) spec.defaults.set(attr.name(), std::move(*value));
  }
  return spec;
}

}  // namespace pb2onnx::tf
