#include "target/runtime.h"

#include <algorithm>
#include <array>

#include "support/names.h"
#include "target/onnxruntime.h"
#include "target/runtimes.h"

namespace pb2onnx {
namespace {

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  while (!text.empty()) {
    words.push_back(text.substr(0, text.find(' ')));
    text.remove_prefix(std::min(words.back().size() + 1, text.size()));
  }
  return words;
}

const Runtime& runtime_named(std::string_view name) {
  if (name.empty()) return default_runtime();
  std::vector<std::string_view> names;
  for (const Runtime* runtime : all_runtimes()) {
    if (runtime->name == name) return *runtime;
    names.push_back(runtime->name);
  }
  const std::string near = nearest_name(name, names);
  const Strings choices(names.begin(), names.end());
  throw Refusal(
      {{.code = "invalid-option",
        .message = cat("There is no target named ", name, ".", near.empty() ? "" : cat(" Did you mean ", near, "?")),
        .hint = cat("The targets are ", in_words(choices), "."),
        .choices = choices}});
}

}  // namespace

void Runtime::add(std::span<const Kernels> table) {
  for (const Kernels& kernels : table) {
    for (const std::string_view op : words_of(kernels.ops)) ops[op].dtypes = kernels.dtypes;
  }
}

void Runtime::add(std::span<const Fault> table) {
  for (const Fault& fault : table) {
    for (const std::string_view op : words_of(fault.ops)) {
      if (const auto found = ops.find(op); found != ops.end()) found->second.faults.push_back(&fault);
    }
    if (!fault.ops.empty()) continue;
    for (auto& [op, support] : ops) support.faults.push_back(&fault);
  }
}

const OpSupport* Runtime::support(std::string_view op) const {
  const auto found = ops.find(op);
  return found == ops.end() ? nullptr : &found->second;
}

std::span<const Runtime* const> all_runtimes() {
  static const std::array runtimes{&default_runtime(), &openvino_runtime(), &opencv_runtime(),
                                   &opencv4_runtime(), &tensorrt_runtime(), &webgpu_runtime()};
  return runtimes;
}

const Runtime& default_runtime() { return onnxruntime::runtime(); }

std::vector<const Runtime*> runtimes_of(const Target& target) {
  if (target.runtime == &default_runtime()) return {target.runtime};
  return {target.runtime, &default_runtime()};
}

Target target_of(const Options& options) {
  const Runtime& runtime = runtime_named(options.target);
  const int opset = options.opset.value_or(runtime.default_opset);
  if (opset < runtime.lowest_opset || opset > runtime.highest_opset) {
    refuse("invalid-option",
           cat("Opset ", opset, " is not supported", options.target.empty() ? "" : cat(" for ", runtime.title), "."),
           cat("Choose an opset from ", runtime.lowest_opset, " to ", runtime.highest_opset, "."));
  }
  return {opset, runtime};
}

bool takes(const OpVersion& version, size_t group, DType dtype) {
  const onnxruntime::Kernel* kernel = onnxruntime::lesser_kernel(version);
  return holds((kernel ? kernel->dtypes : version.dtypes).at(group), dtype);
}

bool takes(const Target& target, const OpVersion& version, size_t group, DType dtype) {
  if (!takes(version, group, dtype)) return false;
  const OpSupport* support = target.runtime->falls_back ? nullptr : target.runtime->support(version.op);
  return !support || group != version.input_group(data_input(version.op)) || holds(support->dtypes, dtype);
}

size_t data_input(std::string_view op) { return op == "Where" ? 1 : 0; }

bool is_among(std::string_view op, std::string_view names) {
  for (size_t at = names.find(op); at != std::string_view::npos; at = names.find(op, at + 1)) {
    const size_t end = at + op.size();
    if ((at == 0 || names[at - 1] == ' ') && (end == names.size() || names[end] == ' ')) return true;
  }
  return false;
}

bool has_kernel(const OpVersion& version) {
  const onnxruntime::Kernel* kernel = onnxruntime::lesser_kernel(version);
  return !kernel || kernel->exists;
}

bool Target::has(std::string_view op) const {
  return find_op_version(op, opset) && (runtime == &default_runtime() || runtime->support(op));
}

bool Target::runs(std::string_view op, DType dtype) const {
  const OpVersion* version = find_op_version(op, opset);
  return has(op) && (version->inputs.empty() || takes(*this, *version, version->input_group(0), dtype));
}

std::string_view Target::runtime_with(Quirk quirk) const {
  if (std::ranges::count(runtime->preferences, quirk) > 0) return runtime->title;
  for (const Runtime* each : {runtime, &default_runtime()}) {
    if (std::ranges::count(each->quirks, quirk) > 0) return each->title;
  }
  return {};
}

}  // namespace pb2onnx
