#include "lower/given_sizes.h"

#include <algorithm>
#include <set>

#include "lower/lowering.h"
#include "support/names.h"

namespace pb2onnx::lower {
namespace {

// True if it fixed any. `seen` gets the names of all that were unknown.
bool fix_sizes(const Graph& graph, const Options& options, std::set<std::string>& seen) {
  bool fixed_any = false;
  for (Value* input : graph.inputs()) {
    if (!input->type.shape) continue;
    for (Dim& size : *input->type.shape) {
      if (size.is_fixed()) continue;
      const auto given = options.sizes.find(*seen.insert(cat(size)).first);
      if (given == options.sizes.end()) continue;
      size = given->second;
      fixed_any = true;
    }
  }
  return fixed_any;
}

void require_seen(const Options& options, const std::set<std::string>& seen) {
  for (const auto& [name, size] : options.sizes) {
    if (seen.contains(name)) continue;
    const Strings names(seen.begin(), seen.end());
    throw Refusal({{.code = "unknown-size-name",
                    .message = cat("No input has a size named ", name, "."),
                    .hint = names.empty() ? "No size of theirs is unknown."
                                          : cat("Their unknown sizes are ", some_of(names),
                                                ". To name one, write it in a shape, as in --inputs 'x[batch,3]'."),
                    .choices = names}});
  }
}

}  // namespace

Model lower_at_given_sizes(const Model& tensorflow, const Options& options, Log& log) {
  for (const auto& [name, size] : options.sizes) {
    if (size < 0)
      refuse("invalid-shape", cat("The size ", name, " cannot be ", size, "."), "Leave it out to keep it unknown.");
  }
  const Graph& source = *tensorflow.graph;
  std::set<std::string> seen;
  if (!options.sizes.empty()) fix_sizes(source, options, seen);
  if (std::ranges::all_of(source.inputs(), &Value::has_rank)) require_seen(options, seen);
  const size_t log_size = log.entries().size();
  Model model = lower_model(tensorflow, options, log);
  // An input of unknown rank has sizes only once its consumers have given it one.
  if (!options.sizes.empty() && fix_sizes(source, options, seen)) {
    model.graph->clear();
    log.truncate(log_size);
    model = lower_model(tensorflow, options, log);
  }
  require_seen(options, seen);
  return model;
}

}  // namespace pb2onnx::lower
