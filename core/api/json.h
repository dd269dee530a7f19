// Options and results as JSON, in the shapes of wasm/src/types.ts. Bytes that are not UTF-8 become U+FFFD.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "api/found.h"
#include "api/options.h"
#include "api/problem.h"
#include "api/report.h"

namespace pb2onnx {

// Throws a Refusal ("invalid-option") for an unknown option, or a value of the wrong type.
Options options_from_json(std::string_view text);

std::string report_to_json(const Report& report);
std::string inspection_to_json(const Inspection& inspection);
std::string wanted_to_json(const Wanted& wanted);
std::string found_to_json(const FoundModels& found);
std::string rules_to_json();
std::string problems_to_json(std::span<const Problem> problems);

}  // namespace pb2onnx
