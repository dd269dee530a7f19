// Holds a graph against the runtimes' tables: to respell what its target cannot run, to refuse what is then left, and
// to say where else it would run. All three read one table, so they cannot disagree.
#pragma once

#include <vector>

#include "api/report.h"
#include "ir/model.h"
#include "target/runtime.h"

namespace pb2onnx {

// The workarounds of the target's runtimes, and the respelling of what their tables name.
void add_workarounds(const Target& target, std::vector<Rule>& rules);
void apply_last_workarounds(Rewriter& rewriter);

// These two come after the workarounds, while the ops still have their canonical forms.
// Refuses what the target cannot run; or warns, where the runtime falls back.
void require_runnable(const Model& model, const Options& options, Rewriter& rewriter);
std::vector<RuntimeVerdict> judge_other_runtimes(const Model& model, const Options& options, Rewriter& rewriter);

}  // namespace pb2onnx
