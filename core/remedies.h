// The next steps that a refusal offers. None is offered before it has been tried.
#pragma once

#include <functional>
#include <vector>

#include "api/options.h"
#include "api/report.h"

namespace pb2onnx {

// The problems for which a conversion with these options is refused; none where it succeeds.
using Rehearsal = std::function<std::vector<Problem>(const Options&)>;

// Says so where the problems may come from guessed outputs, and passes the report's suggestions on.
void blame_guess(std::vector<Problem>& problems, const Report& report);

// Keeps the cut only if it converts, and gives a hint to each problem that has none.
void add_remedies(std::vector<Problem>& problems, const Options& options, const Rehearsal& rehearse);

}  // namespace pb2onnx
