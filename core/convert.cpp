#include "convert.h"

#include <algorithm>
#include <chrono>
#include <deque>
#include <memory>
#include <utility>

#include "api/rules.h"
#include "ends/ends.h"
#include "export/export.h"
#include "export/weights.h"
#include "lower/given_sizes.h"
#include "passes/passes.h"
#include "passes/portable.h"
#include "read/paths.h"
#include "read/read.h"
#include "remedies.h"
#include "target/faults.h"

namespace pb2onnx {
namespace {

constexpr Topic kOpset{"opset"};

// Tells the host of each stage, and times it.
class Stages {
 public:
  // An inspection has no host.
  Stages(Host* host, Report& report) : host_(host), report_(report) {}

  void begin(const std::string& stage) {
    end();
    stage_ = stage;
    if (host_) host_->progress(stage_, 0, 0);
  }

  void end() {
    const auto now = std::chrono::steady_clock::now();
    if (!stage_.empty()) report_.timings[stage_] = std::chrono::duration<double, std::milli>(now - start_).count();
    start_ = now;
  }

 private:
  Host* host_;
  Report& report_;
  std::string stage_;
  std::chrono::steady_clock::time_point start_;
};

void rewrite(Model& model, const Options& options, Report& report) {
  Rewriter rewriter(*model.graph, target_of(options), report.log, options.skip_rewrites);
  const auto run = [&](void (*pass)(Rewriter&)) {
    pass(rewriter);
#ifndef NDEBUG
    verify(*model.graph);
#endif
  };
  passes::put_channels_first(model, options, rewriter);
  run(passes::simplify);
  run(passes::balance_branches);
  run(passes::fuse_recurrent);
  run(passes::recognise_upsampling);
  run(passes::merge_dilations);
  run(passes::fuse_spelled_out);
  run(passes::sweep_layout);
  run(passes::simplify);
  run(passes::fold_into_layers);
  run(passes::fuse_transformers);
  run(passes::tune_large_1d_convs);
  run(passes::expand_space_to_batch);
  run(passes::merge_lookups);
  run(passes::spell_portably);
  passes::retype_inputs(model, options, rewriter);
  run(passes::simplify);
  const bool was_legalised = legalise_ops(rewriter);
  if (was_legalised) run(passes::simplify);
  if (passes::add_guards(rewriter) || was_legalised) legalise_ops(rewriter);
  run(passes::require_shallow_nesting);
  run(apply_last_workarounds);
  require_runnable(model, options, rewriter);
  report.target = rewriter.target().runtime->name;
  report.other_targets = judge_other_runtimes(model, options, rewriter);
  if (!rewriter.target().has(Quirk::no_computed_constants)) run(store_once);
  if (options.weights != WeightType::float32) report.weights = narrow_weights(rewriter, options.weights);
  judge_stored_types(rewriter, report.other_targets);
  run(legalise_forms);
}

struct OutputFile {
  OutputKind kind;
  std::string name;
  FileParts parts;
  ByteSink* sink = nullptr;
};

void add_state_files(const Model& model, std::deque<OutputFile>& files) {
  for (size_t i = 0; i < model.inputs.size(); ++i) {
    const Port& port = model.inputs[i];
    if (!port.saved_value) continue;
    std::string name = port.name;
    for (char& letter : name) letter = std::isalnum(static_cast<unsigned char>(letter)) ? letter : '_';
    files.push_back({OutputKind::state, cat("input", i, "_", name.substr(0, 100), ".npy")});
    files.back().parts.add(npy_header(*port.saved_value));
    files.back().parts.add(*port.saved_value);
  }
}

// A model that has passed its checks, and only waits to be written.
struct Conversion {
  Conversion(std::span<const InputFile> files, const Options& options, Host* host)
      : report{.opset = target_of(options).opset, .log = Log(options.log)}, stages(host, report) {
    require_skippable(options.skip_rewrites);
    try {
      run(files, options);
    } catch (const Refusal& refusal) {
      std::vector<Problem> problems = refusal.problems();
      blame_guess(problems, report);
      throw Refusal(std::move(problems));
    }
  }

  void run(std::span<const InputFile> files, const Options& options) {
    stages.begin("read");
    Model tensorflow = import_model(module, files, options, report);
    give_cuts_their_sizes(tensorflow, files, options);
    study_settings(tensorflow, report);
    stages.begin("translate");
    if (!options.sizes.empty()) share_equal_sizes(tensorflow, options);
    model = lower::lower_at_given_sizes(tensorflow, options, report.log);
    model.metadata = options.metadata;
    model.metadata.insert(tensorflow.metadata.begin(), tensorflow.metadata.end());
    stages.begin("rewrite");
    rewrite(model, options, report);
    forget_removed_noise(tensorflow, model, report.log);
    stages.begin("check");
    const std::vector<SizeDemand> demands = size_demands(*model.graph);
    const ExampleShapes examples = example_shapes(model, demands);
    name_sizes(model, demands);
    describe_ends(model, report);
    for (size_t i = 0; i < examples.size(); ++i) report.inputs[i].example_shape = examples[i];
    OnnxFiles onnx(model, options);
    report.after = std::move(onnx.summary);
    outputs.push_back({OutputKind::model, "", std::move(onnx.model)});
    if (onnx.external_data.size() > 0)
      outputs.push_back({OutputKind::external_data, options.external_data_name, std::move(onnx.external_data)});
    if (options.require_state_inputs) add_state_files(model, outputs);
  }

  Report report;
  Stages stages;
  Module module;
  Model model;
  std::deque<OutputFile> outputs;  // that are yet to be written
};

bool is_only_for_opset(const std::vector<Problem>& problems) {
  return std::ranges::all_of(problems, [](const Problem& problem) { return problem.code == "opset"; });
}

// Null where no opset from `first` on can express the model.
std::unique_ptr<Conversion> at_lowest_opset(int first, std::span<const InputFile> files, Options options, Host* host) {
  const int highest = target_of(options).runtime->highest_opset;
  for (options.opset = first; *options.opset <= highest; ++*options.opset) {
    try {
      return std::make_unique<Conversion>(files, options, host);
    } catch (const Refusal& refusal) {
      if (!is_only_for_opset(refusal.problems())) break;
    }
  }
  return nullptr;
}

// A later opset is taken where none was asked for, and else offered.
std::unique_ptr<Conversion> at_fit_opset(std::span<const InputFile> files, const Options& options, Host* host) {
  try {
    return std::make_unique<Conversion>(files, options, host);
  } catch (const Refusal& refusal) {
    std::vector<Problem> problems = refusal.problems();
    if (!is_only_for_opset(problems)) throw;
    const int failed = target_of(options).opset;
    auto later =
        at_lowest_opset(options.opset ? std::max(failed + 1, kDefaultOpset) : failed + 1, files, options, host);
    if (!later) throw;
    const int opset = later->report.opset;
    Problem& first = problems.front();
    if (options.opset) {
      first.suggestions.push_back({.kind = "opset", .message = cat("Use opset ", opset), .opset = opset});
      throw Refusal(std::move(problems));
    }
    later->report.log.warn(kOpset,
                           cat("Took opset ", opset, ", the lowest that can express ", first.op, " (", first.node,
                               "). Opset ", failed, " cannot."),
                           {first.node});
    return later;
  }
}

std::unique_ptr<Conversion> prepare(std::span<const InputFile> files, const Options& options, Host* host) {
  try {
    return at_fit_opset(files, options, host);
  } catch (const Refusal& refusal) {
    std::vector<Problem> problems = refusal.problems();
    add_remedies(problems, options, [&](const Options& other) {
      try {
        at_fit_opset(files, other, host);
        return std::vector<Problem>();
      } catch (const Refusal& again) {
        return again.problems();
      }
    });
    throw Refusal(std::move(problems));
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

struct Writer::State {
  Host& host;
  std::unique_ptr<Conversion> conversion;
  uint64_t done = 0;
  uint64_t total = 0;
};

Writer::Writer(std::span<const InputFile> files, const Options& options, Host& host) {
  const Options named = with_external_data_name(options, host);
  host.protect(files);
  state_ = std::make_unique<State>(State{host, prepare(files, named, &host)});
  for (const OutputFile& file : state_->conversion->outputs) state_->total += file.parts.size();
  state_->conversion->stages.begin("write");
}

Writer::~Writer() = default;

bool Writer::write_some() {
  auto& [host, conversion, done, total] = *state_;
  std::deque<OutputFile>& outputs = conversion->outputs;
  for (const uint64_t enough = done + kLargestPiece; !outputs.empty();) {
    if (done >= enough) return true;
    OutputFile& file = outputs.front();
    if (!file.sink) file.sink = &host.open(file.kind, file.name, file.parts.size());
    done += file.parts.write_piece(*file.sink);
    host.progress("write", done, total);
    if (file.parts.is_written()) outputs.pop_front();
  }
  conversion->stages.end();
  return false;
}

Report& Writer::report() { return state_->conversion->report; }

Report convert(std::span<const InputFile> files, const Options& options, Host& host) {
  Writer writer(files, options, host);
  while (writer.write_some()) {
  }
  return std::move(writer.report());
}

Inspection inspect(std::span<const InputFile> files, const Options& options) {
  Inspection inspection = inspect_model(files, options);
  try {
    Options unlogged = options;
    unlogged.log = false;
    Report report = std::move(prepare(files, unlogged, nullptr)->report);
    inspection.inputs = std::move(report.inputs);
    inspection.outputs = std::move(report.outputs);
    inspection.suggestions = std::move(report.suggestions);
  } catch (const Refusal& refusal) {
    inspection.problems = refusal.problems();
  }
  return inspection;
}

}  // namespace pb2onnx
