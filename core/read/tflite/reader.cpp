#include "read/tflite/reader.h"

#include <algorithm>

#include "read/tflite/writer.h"

namespace pb2onnx::tflite {
namespace {

// An end is named after its tensor, with or without a signature.
Ends ends_of(const Subgraph& graph) {
  const auto listed = [&](const Ints& indices) {
    std::vector<End> ends;
    for (const int64_t index : indices) {
      const TensorDef& tensor = graph.tensors[index];
      ends.push_back({.name = tensor.name, .tensor = tensor.name, .dtype = tensor.dtype, .shape = tensor.declared});
    }
    return ends;
  };
  return {listed(graph.inputs), listed(graph.outputs)};
}

// The host unpacks the text files that follow a flatbuffer, as if the model were their folder.
std::vector<const InputFile*> packed_files(const Candidate& model) {
  const std::string folder = model.file->path + "/";
  std::vector<const InputFile*> packed;
  for (const InputFile& file : model.files) {
    if (file.path.starts_with(folder)) packed.push_back(&file);
  }
  return packed;
}

class LiteSource final : public Source {
 public:
  explicit LiteSource(const Candidate& model) : file_(*model.file), packed_(packed_files(model)) {}

  Model import(Module& module, const Options& options, Report& report) override {
    const int64_t subgraph = choose_subgraph(options, report);
    const Ends ends = ends_of(file_.subgraph(subgraph));
    Sketch sketch(module);
    Writer writer(file_, sketch, options.dequantize);
    writer.write_main(subgraph);
    for (const End& output : ends.outputs) {
      if (output.dtype == DType::resource)
        refuse("unsupported-type", cat("The output ", output.name, " is a handle, not a tensor."));
    }
    if (ends.outputs.empty() && options.outputs.empty()) file_.refuse_damaged("it has no outputs");
    try {
      Model model = sketch.finish(ends, 0, options, report);
      report.before = writer.summary();
      for (const InputFile* text : packed_)
        model.metadata[text->path.substr(file_.input().path.size() + 1)] =
            file_.bytes({text->bytes, 0, text->bytes->size()});
      return model;
    } catch (const Refusal&) {
      report.before = writer.summary();
      throw;
    }
  }

  void list_choices(Inspection& inspection) override {
    for (const SignatureDef& signature : file_.signatures()) {
      Ends ends = ends_of(file_.subgraph(signature.subgraph));
      file_.hold((ends.inputs.size() + ends.outputs.size()) * sizeof(End));
      inspection.signatures.push_back(describe(Signature{signature.key, std::move(ends)}));
    }
    for (const TensorDef& tensor : file_.subgraph(0).tensors) inspection.tensors.push_back(tensor.name);
  }

 private:
  // Without a choice it is the first, as in Lite's interpreter.
  int64_t choose_subgraph(const Options& options, Report& report) const {
    const std::vector<SignatureDef>& all = file_.signatures();
    std::vector<Signature> keys;
    for (const SignatureDef& signature : all) keys.push_back({signature.key, {}});
    if (!options.signature.empty())
      return static_cast<int64_t>(all[choose_signature(keys, options, report) - keys.data()].subgraph);
    for (const SignatureDef& signature : all) {
      report.signatures.push_back(signature.key);
      if (signature.subgraph == 0 && !report.signature) report.signature = signature.key;
    }
    return 0;
  }

  File file_;
  std::vector<const InputFile*> packed_;
};

class LiteReader final : public Reader {
 public:
  std::optional<Recognised> recognise(const InputFile& /*file*/, std::string_view head) const override {
    if (head.size() < 8 || head.substr(4, 4) != "TFL3") return std::nullopt;
    return Recognised{.format = "tflite"};
  }

  // A Lite file beside one of TensorFlow's own was nearly always made from that.
  Standing standing(const Candidate& model, const Options& /*options*/) const override {
    constexpr int kAfterItsSource = 50;
    return {kAfterItsSource, model.file->path};
  }

  Needs needs(const Candidate& model, const Options& /*options*/) const override {
    Needs needs;
    for (const InputFile* text : packed_files(model)) needs.required.push_back(text->path);
    return needs;
  }

  std::unique_ptr<Source> open(const Candidate& model, const Options& /*options*/) const override {
    return std::make_unique<LiteSource>(model);
  }
};

}  // namespace

const Reader& reader() {
  static const LiteReader instance;
  return instance;
}

}  // namespace pb2onnx::tflite
