#include "tf/program.h"

#include <algorithm>
#include <bit>
#include <charconv>

#include "ir/problem.h"
#include "tf/decode.h"
#include "tf/limits.h"
#include "tf/wire.h"

namespace pb2onnx::tf {
namespace {

// The first field of an OpDef is its name, and of a FunctionDef its OpDef.
std::string_view first_field(std::string_view message) { return find_field(message, 1).value_or(""); }

template <typename Message>
const Message* parse_in(google::protobuf::Arena& arena, std::string_view bytes) {
  auto* message = google::protobuf::Arena::CreateMessage<Message>(&arena);
  return parse_into(*message, bytes) ? message : nullptr;
}

const proto::GraphDef* parse_graph_def(google::protobuf::Arena& arena, std::string_view bytes) {
  const auto* graph = parse_in<proto::GraphDef>(arena, bytes);
  if (!graph) throw Malformed();
  return graph;
}

// Saves parsing `_output_shapes` and the like, which can be half of a file.
bool is_plainly_private(const std::string& entry) {
  return entry.size() > 2 && entry[0] == '\n' && entry[1] > 0 && entry[2] == '_';
}

[[noreturn]] void refuse_nesting() {
  refuse("too-large", cat("leads to calls, branches and loops that nest deeper than the limit of ", kMaxNesting));
}

}  // namespace

EdgeName parse_edge(std::string_view text) {
  if (text.starts_with('^')) return {.node = text.substr(1), .is_control = true};
  EdgeName edge{.node = text};
  if (const size_t colon = text.rfind(':'); colon != std::string_view::npos) {
    const char* end = text.data() + text.size();
    int port = 0;
    const auto [stop, error] = std::from_chars(text.data() + colon + 1, end, port);
    if (error == std::errc() && stop == end && port >= 0) edge = {.node = text.substr(0, colon), .port = port};
  }
  if (const size_t colon = edge.node.rfind(':'); colon != std::string_view::npos) {
    edge.output = edge.node.substr(colon + 1);
    edge.node = edge.node.substr(0, colon);
  }
  return edge;
}

Body::Body(const NodeDefs& nodes)
    : nodes_(&nodes),
      slots_(std::bit_ceil((2 * static_cast<size_t>(nodes.size())) + 1), kMissing),
      has_namesake_(nodes.size()) {
  for (int i = 0; i < nodes.size(); ++i) {
    int& slot = slots_[slot_of(nodes[i].name())];
    if (slot == kMissing) {
      slot = i;
    } else {
      has_namesake_[slot] = true;
    }
    has_switches_ = has_switches_ || is_switching_op(without_ref(nodes[i].op()));
  }
}

size_t Body::slot_of(std::string_view name) const {
  const size_t mask = slots_.size() - 1;
  size_t slot = std::hash<std::string_view>()(name) & mask;
  while (slots_[slot] != kMissing && (*nodes_)[slots_[slot]].name() != name) slot = (slot + 1) & mask;
  return slot;
}

int Body::find(std::string_view name) const { return slots_[slot_of(name)]; }

Program::Program(std::string_view graph_def, std::shared_ptr<const ByteSource> file,
                 std::vector<std::string_view> op_defs)
    : file_(std::move(file)), graph_(parse_graph_def(arena_, graph_def)), main_(graph_->node()) {
  for (const std::string_view bytes : op_defs) custom_ops_.emplace(first_field(bytes), bytes);
  for (const std::string& bytes : graph_->library().function()) {
    function_bytes_.emplace(first_field(first_field(bytes)), bytes);
  }
}

const OpSpec* Program::spec(const std::string& op) {
  const auto [found, is_new] = specs_.try_emplace(op);
  if (is_new) {
    if (const auto builtin = builtin_op_def(op)) {
      found->second = parse_op_spec(*builtin);
    } else if (const auto function = function_bytes_.find(op); function != function_bytes_.end()) {
      found->second = parse_op_spec(first_field(function->second));
    } else if (const auto custom = custom_ops_.find(op); custom != custom_ops_.end()) {
      found->second = parse_op_spec(custom->second);
    }
  }
  return found->second ? &*found->second : nullptr;
}

const Function& Program::load_function(std::string_view name, int depth) {
  if (const auto loaded = functions_.find(name); loaded != functions_.end()) return loaded->second;
  if (depth > kMaxNesting) refuse_nesting();
  const auto bytes = function_bytes_.find(name);
  if (bytes == function_bytes_.end()) refuse_invalid(cat("needs the function ", name, ", which is not in the file"));
  const auto* definition = parse_in<proto::FunctionDef>(arena_, bytes->second);
  if (!definition) refuse("damaged-file", cat("needs the function ", name, ", which is damaged"));

  Function& function =
      functions_.emplace(bytes->first, Function{*definition, Body(definition->node_def())}).first->second;
  const auto& parameters = definition->signature().input_arg();
  for (int i = 0; i < parameters.size(); ++i) function.parameters.emplace(parameters[i].name(), i);
  try {
    measure(function, depth);
  } catch (const Refusal&) {
    functions_.erase(bytes->first);
    throw;
  }
  return function;
}

// Counting first lets us refuse a call that would grow exponentially before any of it is built.
void Program::measure(Function& function, int depth) {
  int64_t size = function.body.size() + 1;
  for (const proto::NodeDef& node : function.definition.node_def()) {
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

Strings Program::callees(const proto::NodeDef& node) {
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
  if (is_call_op(node.op())) return named_by({"f"});
  const std::string_view op = region_op(node.op());
  if (op == "If") return named_by({"then_branch", "else_branch"});
  if (op == "Case") return named_by({"branches"});
  if (op == "While") return named_by({"cond", "body"});
  if (!function_bytes_.empty() && has_function(node.op()) && !builtin_op_def(node.op())) return {node.op()};
  return {};
}

const proto::AttrEntry& Program::parse_entry(const std::string& bytes) {
  if (!parse_into(entry_, bytes)) refuse("damaged-file", "has a damaged attribute");
  return entry_;
}

Attributes Program::attributes(const proto::NodeDef& node, const Attributes* bindings) {
  const OpSpec* known = spec(node.op());
  Attributes result;
  for (const std::string& bytes : node.attr()) {
    if (is_plainly_private(bytes)) continue;
    const proto::AttrEntry& entry = parse_entry(bytes);
    if (entry.key().starts_with('_')) continue;
    std::optional<Attribute> value = decode_attribute(entry.value(), file_);
    if (entry.value().has_placeholder()) {
      const Attribute* bound = bindings ? bindings->find(entry.value().placeholder()) : nullptr;
      if (!bound) refuse_invalid(cat("has no value for $", entry.value().placeholder()));
      value = *bound;
    }
    if (!value) continue;
    const Attribute* usual = known ? known->defaults.find(entry.key()) : nullptr;
    const bool is_plain = known && (known->is_told_by_arguments(entry.key()) || (usual && *usual == *value));
    result.set(entry.key(), std::move(*value), !is_plain);
  }
  return result;
}

std::optional<Attribute> Program::attribute(const proto::NodeDef& node, std::string_view name) {
  for (const std::string& bytes : node.attr()) {
    if (parse_entry(bytes).key() == name) return decode_attribute(entry_.value(), file_);
  }
  return std::nullopt;
}

DTypes Program::declared_types(const proto::NodeDef& node, std::vector<ArgSpec> OpSpec::* side) {
  DTypes types;
  try {
    const OpSpec* known = spec(node.op());
    if (!known) return {};
    Attributes given = attributes(node);
    const auto is_data = [](const std::string& input) { return !input.starts_with('^'); };
    known->complete(given, DTypes(std::ranges::count_if(node.input(), is_data), DType::unknown));
    for (const ArgSpec& arg : known->*side) arg.append_types(given, types);
  } catch (const Refusal&) {
    return {};
  }
  return types;
}

std::string_view region_op(std::string_view op) {
  if (op.starts_with("Stateless")) op.remove_prefix(std::string_view("Stateless").size());
  if (op.starts_with('_')) op.remove_prefix(1);
  for (const std::string_view known : {"If", "Case", "While"}) {
    if (op == known) return known;
  }
  return {};
}

bool is_call_op(std::string_view op) {
  return op == "StatefulPartitionedCall" || op == "PartitionedCall" || op == "BatchFunction";
}

bool is_variable_op(std::string_view op) { return op == "VarHandleOp" || op == "VariableV2" || op == "Variable"; }

bool is_switching_op(std::string_view op) {
  return op == "Switch" || op == "Enter" || op == "Merge" || op == "_SwitchN" || op == "Exit" ||
         op == "NextIteration" || op == "LoopCond";
}

std::string_view without_ref(std::string_view op) {
  if (!op.starts_with("Ref")) return op;
  const std::string_view plain = op.substr(3);
  for (const std::string_view known : {"Switch", "Merge", "Enter", "Exit", "NextIteration", "Identity"}) {
    if (plain == known) return plain;
  }
  return op;
}

}  // namespace pb2onnx::tf
