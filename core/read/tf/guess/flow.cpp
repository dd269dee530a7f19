#include "read/tf/guess/flow.h"

#include <algorithm>
#include <cctype>

#include "read/limits.h"

namespace pb2onnx::tf {
namespace {

bool contains_any(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return text.find(word) != std::string_view::npos; });
}

// Takes the number off that TensorFlow adds to a name which is taken.
std::string_view without_number(std::string_view name) {
  const size_t last = name.find_last_not_of("0123456789");
  return last != std::string_view::npos && last + 1 < name.size() && name[last] == '_' ? name.substr(0, last) : name;
}

// TensorFlow's own functions open these scopes; no author names them.
bool lies_in_scope(std::string_view name, std::initializer_list<std::string_view> scopes) {
  for (size_t slash = name.find('/'); slash != std::string_view::npos; slash = name.find('/')) {
    if (is_one_of(without_number(name.substr(0, slash)), scopes)) return true;
    name.remove_prefix(slash + 1);
  }
  return false;
}

std::string letters_of(std::string_view name) {
  std::string letters;
  for (const unsigned char letter : name) {
    if (letter != '_') letters += static_cast<char>(std::tolower(letter));
  }
  return letters;
}

// Later outputs of these are by-products.
bool has_one_result(std::string_view op) {
  return group_of(op) == OpGroup::batch_norm || op == "Merge" || group_of(op) == OpGroup::cross_entropy;
}

}  // namespace

Marks reach(NodeList starts, const Links& links) {
  Marks reached(links.size());
  while (!starts.empty()) {
    const int node = starts.back();
    starts.pop_back();
    if (reached[node]) continue;
    reached[node] = true;
    starts.insert(starts.end(), links[node].begin(), links[node].end());
  }
  return reached;
}

bool is_size_op(std::string_view op) {
  return is_one_of(op, {"Shape", "ShapeN", "Rank", "Size", "ZerosLike", "OnesLike"});
}

Flow::Flow(Program& program) : program_(program), body_(program.main()), nesting_(body_.size()) {
  for (Links* links : {&users, &value_users, &value_sources}) links->resize(size());
  for (int i = 0; i < size(); ++i) {
    const bool takes_sizes = is_size_op(op(i));
    for (const InputDef& input : body_[i].inputs) {
      if (input.source == kNoNode || input.is_control()) continue;
      users[input.source].push_back(i);
      if (takes_sizes) continue;
      value_users[input.source].push_back(i);
      value_sources[i].push_back(input.source);
    }
  }
  if (body_.has_switches()) measure_nesting();
}

int Flow::input(int node, size_t index) const {
  if (node == kNoNode || index >= body_[node].inputs.size()) return kNoNode;
  const InputDef& input = body_[node].inputs[index];
  return input.is_control() ? kNoNode : input.source;
}

// Judged along first inputs.
void Flow::measure_nesting() {
  Marks is_known(size());
  for (int i = 0; i < size(); ++i) {
    NodeList chain;
    for (int at = i; at != kNoNode && !is_known[at]; at = body_[at].first_source()) {
      is_known[at] = true;
      chain.push_back(at);
    }
    for (auto at = chain.rbegin(); at != chain.rend(); ++at) {
      const int source = body_[*at].first_source();
      const std::string_view kind = op(*at);
      const bool joins_branches = kind == "Merge" && op(source) != "Enter";
      nesting_[*at] = (source == kNoNode ? 0 : nesting_[source]) + (kind == "Switch" || kind == "Enter" ? 1 : 0) -
                      (joins_branches ? 1 : 0) - (kind == "Exit" ? 2 : 0);
    }
  }
}

bool Flow::is_backward(int node) const {
  return group_of(op(node)) == OpGroup::optimiser_step ||
         lies_in_scope(body_[node].name, {"gradients", "gradient_tape"});
}

bool Flow::is_chore(int node) const {
  const std::string_view kind = op(node);
  if (is_one_of(kind, {"NoOp", "Assert", "PrintV2", "Save", "SaveV2", "SaveSlices", "Restore", "RestoreV2",
                       "RestoreSlice", "MergeV2Checkpoints", "ShardedFilename", "IsVariableInitialized",
                       "VarIsInitializedOp", "ControlTrigger", "MakeIterator", "IteratorToStringHandle"})) {
    return true;
  }
  if (is_input_op(kind)) return false;
  const std::string_view name = body_[node].name;
  return is_assignment_op(kind) || is_backward(node) ||
         contains_any(kind, {"Summary", "Queue", "Dataset", "InitializeTable", "LookupTableImport"}) ||
         lies_in_scope(name, {"Initializer", "report_uninitialized_variables", "report_uninitialized_resources"}) ||
         name.starts_with("save/");
}

bool Flow::is_source(int node) const {
  return is_input_op(op(node)) || is_decoder_op(op(node)) || op(node) == "PlaceholderWithDefault";
}

bool Flow::is_named(int node) const {
  const std::string_view name = body_[node].name;
  const std::string own = letters_of(without_number(name.substr(name.rfind('/') + 1)));
  // The Python function's name, where it is not the op's.
  return !letters_of(op(node)).starts_with(own) &&
         !is_one_of(
             own,
             {"truediv", "div",     "divide",          "stack",        "unstack",          "clipbyvalue", "l2normalize",
              "dropout", "matmul",  "zeros",           "ones",         "zeroslike",        "oneslike",    "tofloat",
              "toint32", "toint64", "embeddinglookup", "tensordot",    "convolution",      "mod",         "and",
              "or",      "value",   "gather",          "randomnormal", "controldependency"});
}

// TensorFlow 1 stands for a list by a float, which it hands from op to op.
bool Flow::is_list(int node) const {
  for (int steps = 0; steps < kMaxNesting; ++steps, node = input(node, 0)) {
    const std::string_view kind = op(node);
    if (kind != "Identity" && !is_switching_op(kind))
      return is_one_of(kind, {"TensorArrayV3", "TensorArrayWriteV3", "TensorArrayScatterV3", "TensorArraySplitV3"});
  }
  return false;
}

NodeList Flow::plain_ports(int node) const {
  if (is_list(node)) return {};
  DTypes types = program_.output_types(body_[node]);
  if (types.empty() || has_one_result(op(node))) types.resize(1, DType::unknown);
  NodeList ports;
  for (size_t port = 0; port < types.size(); ++port) {
    if (types[port] != DType::variant && types[port] != DType::resource) ports.push_back(static_cast<int>(port));
  }
  return ports;
}

NodeList Flow::earlier(int node) const {
  NodeList sources = value_sources[node];
  if (op(node) == "Merge") erase_if(sources, [&](int source) { return op(source) == "NextIteration"; });
  if (const int merge = op(node) == "Exit" ? input(input(node, 0), 0) : kNoNode; merge != kNoNode)
    sources.insert(sources.end(), value_sources[merge].begin(), value_sources[merge].end());
  return sources;
}

NodeList Flow::order() const {
  NodeList sorted;
  Marks is_seen(size());
  std::vector<std::pair<int, NodeList>> path;
  const auto open = [&](int node) {
    if (!is_seen[node]) path.emplace_back(node, earlier(node));
    is_seen[node] = true;
  };
  for (int root = 0; root < size(); ++root) {
    for (open(root); !path.empty();) {
      auto& [node, waiting] = path.back();
      if (waiting.empty()) {
        sorted.push_back(node);
        path.pop_back();
        continue;
      }
      const int next = waiting.back();
      waiting.pop_back();
      open(next);
    }
  }
  return sorted;
}

}  // namespace pb2onnx::tf
