// A LabelEncoder holds its table in its attributes, so each look-up would store the table again. The look-ups in one
// table that do not wait for each other become one, on all their keys in a row.
#include <algorithm>

#include "passes/passes.h"

namespace pb2onnx::passes {
namespace {

constexpr Topic kStoreOnce{"store_once"};
// A smaller table costs less than the nodes that would share it.
constexpr size_t kFewestKeys = 256;

size_t key_count(const Node& lookup) {
  const Attributes& table = lookup.attributes;
  if (table.has("keys_strings")) return table.get<Strings>("keys_strings").size();
  if (table.has("keys_int64s")) return table.get<Ints>("keys_int64s").size();
  return table.has("keys_floats") ? table.get<Floats>("keys_floats").size() : 0;
}

// `first`, and the later look-ups in its table that need the result of none of these.
Nodes companions_of(Node& first, const Target& target) {
  // Older opsets slice only at constant places.
  constexpr int kSlicesAnywhere = 10;
  const auto fits = [&](const Node& node) {
    return node.op == first.op && node.input(0)->dtype() == first.input(0)->dtype() &&
           (target.opset >= kSlicesAnywhere || node.input(0)->fixed_shape()) && node.attributes == first.attributes;
  };
  if (!fits(first)) return {};
  Nodes lookups;
  std::vector<bool> waits(first.graph()->module().node_count());
  const auto comes_later = [&](const Value* value) { return value->producer() && waits[value->producer()->id()]; };
  for (Node* node = &first; node; node = node->next()) {
    const bool is_free = std::ranges::none_of(dependencies(*node), comes_later);
    const bool joins = is_free && fits(*node);
    if (joins) lookups.push_back(node);
    waits[node->id()] = joins || !is_free;
  }
  return lookups;
}

Outcome merge(const Nodes& lookups, Rewriter& rewriter) {
  rewriter.sort_afterwards(*lookups.front()->graph());
  Values keys;
  for (const Node* lookup : lookups) keys.push_back(rewriter.flatten(lookup->input(0)));
  Value* found = rewriter.emit_like(*lookups.front(), {rewriter.concat(keys, 0)})[0];
  Values results;
  Value* start = rewriter.ints({0});
  for (size_t i = 0; i < lookups.size(); ++i) {
    Value* end = i == 0 ? rewriter.shape(keys[i]) : rewriter.add(start, rewriter.shape(keys[i]));
    results.push_back(rewriter.reshape(rewriter.slice(found, start, end, {0}), rewriter.shape(lookups[i]->input(0))));
    start = end;
  }
  for (size_t i = 0; i < lookups.size(); ++i) rewriter.replace(*lookups[i], results[i]);
  return applied(cat("Merged ", lookups.size(), " look-ups in one table ({name}), which is then stored once"));
}

}  // namespace

void merge_lookups(Rewriter& rewriter) {
  if (rewriter.skips(kStoreOnce) || rewriter.census().count("LabelEncoder") < 2) return;
  for (Node* node : rewriter.census().nodes) {
    if (!node->graph() || node->op != "LabelEncoder" || key_count(*node) < kFewestKeys) continue;
    const Nodes lookups = companions_of(*node, rewriter.target());
    if (lookups.size() > 1) rewriter.attempt(kStoreOnce, *lookups.back(), [&] { return merge(lookups, rewriter); });
  }
}

}  // namespace pb2onnx::passes
