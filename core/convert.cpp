#include "convert.h"

#include <chrono>
#include <utility>

#include "api/rules.h"
#include "export/export.h"
#include "lower/lowering.h"
#include "passes/passes.h"
#include "read/paths.h"
#include "read/read.h"
#include "target/runtime.h"

namespace pb2onnx {
namespace {

// Tells the host of each stage, and times it.
class Stages {
 public:
  Stages(Host& host, Report& report) : host_(host), report_(report) {}

  void begin(const std::string& stage) {
    end();
    host_.progress(stage_ = stage, 0, 0);
  }

  void end() {
    const auto now = std::chrono::steady_clock::now();
    if (!stage_.empty()) report_.timings[stage_] = std::chrono::duration<double, std::milli>(now - start_).count();
    start_ = now;
  }

 private:
  Host& host_;
  Report& report_;
  std::string stage_;
  std::chrono::steady_clock::time_point start_;
};

void rewrite(Model& model, const Options& options, Log& log) {
  Rewriter rewriter(*model.graph, target_of(options), log, options.skip_rewrites);
  const auto run = [&](void (*pass)(Rewriter&)) {
    pass(rewriter);
#ifndef NDEBUG
    verify(*model.graph);
#endif
  };
  passes::put_channels_first(model, options, rewriter);
  run(passes::simplify);
  run(passes::fuse_recurrent);
  run(passes::recognise_upsampling);
  run(passes::merge_dilations);
  run(passes::fuse_spelled_out);
  run(passes::sweep_layout);
  run(passes::simplify);
  run(passes::fold_into_layers);
  run(passes::tune_large_1d_convs);
  run(passes::expand_space_to_batch);
  run(passes::simplify);
  if (legalise_ops(rewriter)) {
    run(passes::simplify);
    legalise_ops(rewriter);
  }
  run(legalise_forms);
}

void write_state(const Model& model, Host& host) {
  for (size_t i = 0; i < model.inputs.size(); ++i) {
    const Port& port = model.inputs[i];
    if (!port.saved_value) continue;
    std::string name = port.name;
    for (char& letter : name) letter = std::isalnum(static_cast<unsigned char>(letter)) ? letter : '_';
    const std::string header = npy_header(*port.saved_value);
    ByteSink& sink = host.open(OutputKind::state, cat("input", i, "_", name.substr(0, 100), ".npy"),
                               header.size() + port.saved_value->byte_size());
    sink.write_text(header);
    write_tensor_bytes(*port.saved_value, sink, [](uint64_t) {});
  }
}

// Runtimes read external data only from the model's folder, or one below it.
Options with_external_data_name(Options options, const Host& host) {
  std::string& name = options.external_data_name;
  if (name.empty()) {
    name = host.external_data_name();
  } else if (leads_out(name) || file_name_of(name).empty()) {
    refuse("invalid-option", cat("The external data cannot be named ", name, "."),
           "Name a file in the model's folder or below it, with forward slashes.");
  }
  return options;
}

}  // namespace

Report convert(std::span<const InputFile> files, const Options& asked, Host& host) {
  const Options options = with_external_data_name(asked, host);
  host.protect(files);
  const Target target = target_of(options);
  require_skippable(options.skip_rewrites);
  Report report{.opset = target.opset, .log = Log(options.log)};
  Stages stages(host, report);
  Module module;

  stages.begin("read");
  const Model tensorflow = import_model(module, files, options, report);
  stages.begin("translate");
  Model model = lower::lower_model(tensorflow, options, report.log);
  model.metadata = options.metadata;
  model.metadata.insert(tensorflow.metadata.begin(), tensorflow.metadata.end());
  stages.begin("rewrite");
  rewrite(model, options, report.log);
  stages.begin("check");
  const OnnxFiles onnx(model, options);

  stages.begin("write");
  const auto progress = [&](uint64_t done, uint64_t total) { host.progress("write", done, total); };
  onnx.write_model(host.open(OutputKind::model, "", onnx.model_size()), progress);
  if (onnx.external_size() > 0) {
    onnx.write_external_data(host.open(OutputKind::external_data, options.external_data_name, onnx.external_size()),
                             progress);
  }
  if (options.require_state_inputs) write_state(model, host);
  stages.end();

  describe_ends(model, report);
  report.after = onnx.summary();
  return report;
}

Inspection inspect(std::span<const InputFile> files, const Options& options) {
  Inspection inspection = inspect_model(files, options);
  if (!inspection.problems.empty()) return inspection;
  try {
    require_skippable(options.skip_rewrites);
    Report report{.log = Log(false)};
    Module module;
    Model model = lower::lower_model(import_model(module, files, options, report), options, report.log);
    describe_ends(model, report);
    inspection.inputs = std::move(report.inputs);
    inspection.outputs = std::move(report.outputs);
    // Only these steps find what the opset or the runtime lacks.
    rewrite(model, options, report.log);
    const OnnxFiles checked(model, options);
  } catch (const Refusal& refusal) {
    inspection.problems = refusal.problems();
  }
  return inspection;
}

}  // namespace pb2onnx
