#include "read/tf/wire/program.h"

#include <algorithm>

#include "api/problem.h"
#include "read/limits.h"
#include "read/tf/wire/decode.h"
#include "read/tf/wire/wire.h"

namespace pb2onnx::tf {
namespace {

constexpr size_t kMostUsualAttributes = 32;
constexpr size_t kLongestUsualEntry = 36;  // a list of four sizes, or a scalar

// The first field of an OpDef is its name, and of a FunctionDef its OpDef.
std::string_view first_field(std::string_view message) { return find_field(message, 1).value_or(""); }

Function parse_function(std::string_view bytes) {
  using Definition = proto::FunctionDef;
  Function function{Body(bytes, Definition::kNodeDefFieldNumber)};
  proto::OpDef signature;
  std::unordered_map<std::string_view, std::string_view> returned;
  for (SizedFields fields(bytes); fields.next();) {
    if (fields.number() == Definition::kSignatureFieldNumber && !parse_into(signature, fields.bytes()))
      throw Malformed();
    if (fields.number() != Definition::kRetFieldNumber && fields.number() != Definition::kControlRetFieldNumber)
      continue;
    const std::string_view value = find_field(fields.bytes(), Definition::Result::kValueFieldNumber).value_or("");
    if (fields.number() == Definition::kRetFieldNumber) {
      returned[first_field(fields.bytes())] = value;
    } else {
      function.control_results.emplace_back(value);
    }
  }
  for (const auto& parameter : signature.input_arg())
    function.parameters.emplace(parameter.name(), function.parameter_count++);
  for (const auto& output : signature.output_arg()) function.results.emplace_back(returned[output.name()]);
  return function;
}

// Saves parsing `_output_shapes` and the like, which can be half of a file.
bool is_plainly_private(std::string_view entry) {
  return entry.size() > 2 && entry[0] == '\n' && entry[1] > 0 && entry[2] == '_';
}

bool has_all_of(std::span<const std::string_view> entries, std::span<const std::string_view> wanted) {
  return std::ranges::all_of(wanted, [&](std::string_view entry) {
    return is_plainly_private(entry) || std::ranges::find(entries, entry) != entries.end();
  });
}

[[noreturn]] void refuse_nesting() {
  refuse("too-large", cat("leads to calls, branches and loops that nest deeper than the limit of ", kMaxNesting));
}

}  // namespace

Program::Program(std::string graph_def, std::shared_ptr<const ByteSource> file,
                 const std::vector<std::string_view>& op_defs)
    : bytes_(std::move(graph_def)), file_(std::move(file)), main_(bytes_, proto::GraphDef::kNodeFieldNumber) {
  for (const std::string_view bytes : op_defs) custom_ops_.emplace(first_field(bytes), bytes);
  for (SizedFields fields(bytes_); fields.next();) {
    if (fields.number() == proto::GraphDef::kVersionsFieldNumber && !parse_into(versions_, fields.bytes()))
      throw Malformed();
    if (fields.number() != proto::GraphDef::kLibraryFieldNumber) continue;
    for (SizedFields library(fields.bytes()); library.next();) {
      if (library.number() != proto::GraphDef::Library::kFunctionFieldNumber) continue;
      function_bytes_.emplace(first_field(first_field(library.bytes())), library.bytes());
    }
  }
}

std::unique_ptr<Program> Program::with_nodes(std::string_view graph_def) const {
  auto longer = std::make_unique<Program>(cat(bytes_, graph_def), file_);
  longer->custom_ops_ = custom_ops_;
  return longer;
}

const OpSpec* Program::spec(std::string_view op) {
  auto found = specs_.find(op);
  if (found == specs_.end()) {
    found = specs_.emplace(op, std::nullopt).first;
    if (const auto builtin = builtin_op_def(op)) {
      found->second = parse_op_spec(*builtin);
    } else if (const auto function = function_bytes_.find(op); function != function_bytes_.end()) {
      found->second = parse_op_spec(first_field(function->second));
    } else if (const auto custom = custom_ops_.find(op); custom != custom_ops_.end()) {
      found->second = parse_op_spec(custom->second);
    }
  }
  const std::optional<OpSpec>& known = found->second;
  return known ? &*known : nullptr;
}

const Function& Program::load_function(std::string_view name, int depth) {
  if (const auto loaded = functions_.find(name); loaded != functions_.end()) return loaded->second;
  if (depth > kMaxNesting) refuse_nesting();
  const auto bytes = function_bytes_.find(name);
  if (bytes == function_bytes_.end()) refuse_invalid(cat("needs the function ", name, ", which is not in the file"));
  try {
    Function& function = functions_.emplace(bytes->first, parse_function(bytes->second)).first->second;
    measure(function, depth);
    return function;
  } catch (const Malformed&) {
    refuse("damaged-file", cat("needs the function ", name, ", which is damaged"));
  } catch (const Refusal&) {
    functions_.erase(bytes->first);
    throw;
  }
}

// Counting first lets us refuse a call that would grow exponentially before any of it is built.
void Program::measure(Function& function, int depth) {
  int64_t size = function.body.size() + 1;
  for (const NodeDef& node : function.body) {
    for (const std::string& name : callees(node)) {
      if (!has_function(name)) continue;
      const Function& callee = load_function(name, depth + 1);
      if (callee.inlined_size < 0) function.recursive_callee = name;
      if (!callee.recursive_callee.empty()) function.recursive_callee = callee.recursive_callee;
      size = std::min(size + std::max<int64_t>(callee.inlined_size, 0), kMaxNodes + 1);
      function.nesting = std::max(function.nesting, callee.nesting + 1);
    }
  }
  if (function.nesting > kMaxNesting) refuse_nesting();
  function.inlined_size = size;
}

Strings Program::callees(const NodeDef& node) {
  const auto named_by = [&](std::initializer_list<std::string_view> keys) {
    Strings names;
    for (const std::string_view key : keys) {
      const auto value = attribute(node, key);
      if (!value) continue;
      if (const auto* one = std::get_if<std::string>(&value->variant())) names.push_back(*one);
      if (const auto* several = std::get_if<Strings>(&value->variant())) names = *several;
    }
    return names;
  };
  if (is_call_op(node.op)) return named_by({"f"});
  const std::string_view op = region_op(node.op);
  if (op == "If") return named_by({"then_branch", "else_branch"});
  if (op == "Case") return named_by({"branches"});
  if (op == "While") return named_by({"cond", "body"});
  if (!function_bytes_.empty() && has_function(node.op) && !builtin_op_def(node.op)) return {std::string(node.op)};
  return {};
}

const proto::AttrEntry& Program::parse_entry(std::string_view bytes) {
  if (!parse_into(entry_, bytes)) refuse("damaged-file", "has a damaged attribute");
  return entry_;
}

std::optional<Attribute> Program::decode(const NodeDef& node, const proto::AttrValue& value) const {
  const bool is_held = value.has_i() && node.op == "Const" && static_cast<uint64_t>(value.i()) < constants_.size();
  return is_held ? constants_[static_cast<size_t>(value.i())] : decode_attribute(value, file_);
}

Attributes Program::attributes(const NodeDef& node, const Attributes* bindings) {
  bool is_bound = false;
  const auto is_long = [](std::string_view entry) {
    return entry.size() > kLongestUsualEntry && !is_plainly_private(entry);
  };
  if (node.attributes.size() > kMostUsualAttributes || std::ranges::any_of(node.attributes, is_long))
    return decode_attributes(node, bindings, is_bound);
  // The entries of a map are written in any order.
  uint32_t hash = hash_of(node.op);
  for (const std::string_view bytes : node.attributes) hash += is_plainly_private(bytes) ? 0 : hash_of(bytes);
  const auto twin = decoded_index_.find(hash, [&](uint32_t index) {
    const Decoded& other = decoded_[index];
    return other.op == node.op && has_all_of(other.entries, node.attributes) &&
           has_all_of(node.attributes, other.entries);
  });
  if (twin) return decoded_[*twin].attributes;

  Attributes result = decode_attributes(node, bindings, is_bound);
  if (is_bound) return result;
  decoded_index_.add(hash, decoded_.size());
  decoded_.push_back({node.op, {node.attributes.begin(), node.attributes.end()}, result});
  return result;
}

Attributes Program::decode_attributes(const NodeDef& node, const Attributes* bindings, bool& is_bound) {
  const OpSpec* known = spec(node.op);
  Attributes result;
  result.reserve(std::min(node.attributes.size(), kMostUsualAttributes));
  for (const std::string_view bytes : node.attributes) {
    if (is_plainly_private(bytes)) continue;
    const proto::AttrEntry& entry = parse_entry(bytes);
    if (entry.key().starts_with('_')) continue;
    std::optional<Attribute> value = decode(node, entry.value());
    if (entry.value().has_placeholder()) {
      const Attribute* bound = bindings ? bindings->find(entry.value().placeholder()) : nullptr;
      if (!bound) refuse_invalid(cat("has no value for $", entry.value().placeholder()));
      value = *bound;
      is_bound = true;
    }
    if (!value) continue;
    const Attribute* usual = known ? known->defaults.find(entry.key()) : nullptr;
    const bool is_plain = known && (known->is_told_by_arguments(entry.key()) || (usual && *usual == *value));
    result.set(entry.key(), std::move(*value), !is_plain);
  }
  return result;
}

std::optional<Attribute> Program::attribute(const NodeDef& node, std::string_view name) {
  for (const std::string_view bytes : node.attributes) {
    if (parse_entry(bytes).key() == name) return decode(node, entry_.value());
  }
  return std::nullopt;
}

DTypes Program::declared_types(const NodeDef& node, std::vector<ArgSpec> OpSpec::* side) {
  DTypes types;
  try {
    const OpSpec* known = spec(node.op);
    if (!known) return {};
    Attributes given = attributes(node);
    const auto is_data = [](const InputDef& input) { return !input.is_control(); };
    known->complete(given, DTypes(std::ranges::count_if(node.inputs, is_data), DType::unknown));
    for (const ArgSpec& arg : known->*side) arg.append_types(given, types);
  } catch (const Refusal&) {
    return {};
  }
  return types;
}

}  // namespace pb2onnx::tf
