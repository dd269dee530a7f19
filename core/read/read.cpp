#include "read/read.h"

#include "read/belongings.h"
#include "read/choose.h"

namespace pb2onnx {

Model import_model(Module& module, std::span<const InputFile> files, const Options& options, Report& report) {
  const Candidate model = choose_model(files, options);
  report.format = model.format;
  report.taken = taken_for(model, needs_of(model, options));
  return model.reader->open(model, options)->import(module, options, report);
}

Inspection inspect_model(std::span<const InputFile> files, const Options& options) {
  const Candidate model = choose_model(files, options);
  const auto source = model.reader->open(model, options);
  Inspection inspection{.format = model.format, .taken = taken_for(model, needs_of(model, options))};
  source->list_choices(inspection);
  Report report{.log = Log(false)};
  try {
    Module module;
    source->import(module, options, report);
  } catch (const Refusal& refusal) {
    inspection.problems = refusal.problems();
  }
  inspection.inputs = std::move(report.inputs);
  inspection.outputs = std::move(report.outputs);
  inspection.are_outputs_guessed = report.are_outputs_guessed;
  inspection.suggestions = std::move(report.suggestions);
  inspection.ops = std::move(report.before.ops);
  return inspection;
}

}  // namespace pb2onnx
