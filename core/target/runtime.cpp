#include "target/runtime.h"

#include <algorithm>

#include "target/onnxruntime.h"

namespace pb2onnx {

const Runtime& default_runtime() { return onnxruntime::runtime(); }

std::vector<const Runtime*> runtimes_of(const Target& target) {
  if (target.runtime == &default_runtime()) return {target.runtime};
  return {target.runtime, &default_runtime()};
}

Target target_of(const Options& options) {
  const Runtime& runtime = default_runtime();
  const int opset = options.opset.value_or(runtime.default_opset);
  if (opset < kLowestOpset || opset > kHighestOpset) {
    refuse("invalid-option", cat("Opset ", opset, " is not supported."),
           cat("Choose an opset from ", kLowestOpset, " to ", kHighestOpset, "."));
  }
  return {opset, runtime};
}

bool takes(const OpVersion& version, size_t group, DType dtype) {
  const onnxruntime::Kernel* kernel = onnxruntime::lesser_kernel(version);
  return holds((kernel ? kernel->dtypes : version.dtypes).at(group), dtype);
}

bool has_kernel(const OpVersion& version) {
  const onnxruntime::Kernel* kernel = onnxruntime::lesser_kernel(version);
  return !kernel || kernel->exists;
}

bool Target::has(std::string_view op) const { return find_op_version(op, opset) != nullptr; }

bool Target::runs(std::string_view op, DType dtype) const {
  const OpVersion* version = find_op_version(op, opset);
  return version && (version->inputs.empty() || takes(*version, version->input_group(0), dtype));
}

std::string_view Target::runtime_with(Quirk quirk) const {
  if (std::ranges::count(runtime->preferences, quirk) > 0) return runtime->title;
  for (const Runtime* each : {runtime, &default_runtime()}) {
    if (std::ranges::count(each->quirks, quirk) > 0) return each->title;
  }
  return {};
}

}  // namespace pb2onnx
