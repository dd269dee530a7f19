#include "ir/logged.h"

#include <algorithm>

namespace pb2onnx {
namespace {

std::string ops_in_words(const Strings& all) {
  constexpr size_t kMostOps = 6;
  Strings ops;
  for (const std::string& op : all) {
    if (std::ranges::count(ops, op) == 0) ops.push_back(op);
  }
  if (ops.size() > kMostOps) {
    ops.resize(kMostOps - 1);
    ops.emplace_back("others");
  }
  return ops.empty() ? "nodes" : in_words(ops);
}

std::string shared_scope(const Origins& origins) {
  if (origins.empty()) return "unnamed";
  std::string scope = origins.back()->name + "/";
  for (const Node* origin : origins) {
    const std::string path = origin->name + "/";
    scope.erase(std::ranges::mismatch(scope, path).in1, scope.end());
  }
  const size_t slash = scope.rfind('/');
  const std::string_view shared = std::string_view(scope).substr(0, slash == std::string::npos ? 0 : slash);
  // A scope that holds the whole model names nothing.
  const bool is_near = std::ranges::count(origins.back()->name, '/') - std::ranges::count(shared, '/') <= 1;
  return shared.empty() || !is_near ? origins.back()->name : std::string(shared);
}

}  // namespace

LoggedNode logged(const Node& node) {
  LoggedNode result{node.op, node.origins.empty() ? node.name : node.origins[0]->name, {}, {}};
  for (const Value* input : node.inputs()) {
    if (input && !input->constant()) result.inputs.push_back(cat("v", input->id()));
  }
  for (const Value* output : node.outputs()) result.outputs.push_back(cat("v", output->id()));
  return result;
}

Strings names_of(const Origins& origins) {
  Strings names;
  for (const Node* origin : origins) names.push_back(origin->name);
  return names;
}

std::string fill_in(std::string_view sentence, const Origins& origins, Strings ops) {
  if (ops.empty()) {
    for (const Node* origin : origins) ops.push_back(origin->op);
  }
  std::string text;
  while (!sentence.empty()) {
    if (sentence.starts_with("{ops}") || sentence.starts_with("{name}")) {
      text += sentence[1] == 'o' ? ops_in_words(ops) : shared_scope(origins);
      sentence.remove_prefix(sentence.find('}') + 1);
    } else {
      text += sentence[0];
      sentence.remove_prefix(1);
    }
  }
  return text;
}

}  // namespace pb2onnx
