// A graph may hold its network several times: once more for the test data, or as often as a notebook's cell was run.
#include <algorithm>
#include <map>

#include "read/tf/guess/network.h"

namespace pb2onnx::tf {
namespace {

// Equal for nodes that compute the same from variables of the same shapes.
struct Build {
  uint32_t hash = 0;
  int first_layer = kNoNode;
  int first_variable = kNoNode;
};

int earliest(int a, int b) { return a == kNoNode || b == kNoNode ? std::max(a, b) : std::min(a, b); }

std::vector<Build> builds_of(const Flow& flow, const Network& network) {
  constexpr uint32_t kMixer = 0x01000193;
  std::vector<Build> builds(flow.size());
  for (const int i : flow.order()) {
    Build& build = builds[i];
    build.hash = hash_of(flow.op(i));
    if (is_variable_op(flow.op(i))) {
      if (const auto shape = flow.program().attribute(flow[i], "shape")) build.hash += hash_of(cat(*shape));
      build.first_variable = i;
    }
    if (network.is_layer[i]) build.first_layer = i;
    for (const int source : flow.earlier(i)) {
      build.hash = (build.hash * kMixer) ^ builds[source].hash;
      build.first_layer = earliest(build.first_layer, builds[source].first_layer);
      build.first_variable = earliest(build.first_variable, builds[source].first_variable);
    }
  }
  return builds;
}

}  // namespace

NodeList spare_copies(const Flow& flow, const Network& network, NodeList outputs) {
  if (outputs.size() < 2) return {};
  const std::vector<Build> builds = builds_of(flow, network);
  // Of copies with their own variables, the last is the one that was trained last. Of those that share them, the first.
  std::ranges::sort(outputs, {}, [&](int i) { return std::pair(-builds[i].first_variable, i); });
  std::map<uint32_t, int> first_layers;
  NodeList spare;
  for (const int output : outputs) {
    // Two heads of one shape on the same trunk are no copies.
    const int kept = first_layers.try_emplace(builds[output].hash, builds[output].first_layer).first->second;
    if (kept != builds[output].first_layer) spare.push_back(output);
  }
  return spare;
}

}  // namespace pb2onnx::tf
