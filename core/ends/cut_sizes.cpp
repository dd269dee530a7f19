// A file seldom says what shape a tensor in its middle has. Translating the part before it does.
#include <algorithm>

#include "ends/ends.h"
#include "lower/lowering.h"
#include "read/read.h"

namespace pb2onnx {
namespace {

// Ops that are often cut off, and work on each element by itself.
constexpr std::string_view kKeepShape[] = {
    "Identity",     "StringToHashBucket", "StringToHashBucketFast", "StringToHashBucketStrong",
    "RegexReplace", "StaticRegexReplace", "StringLength",           "StringStrip",
    "DecodeBase64", "EncodeBase64",       "CaseFoldUTF8",           "NormalizeUTF8",
};

Value* with_same_shape(Value* value) {
  while (value->producer() && std::ranges::count(kKeepShape, value->producer()->op) > 0)
    value = value->producer()->input(0);
  return value;
}

// Nothing for a tensor whose rank is not found.
DeclaredShapes shapes_of(const Strings& tensors, std::span<const InputFile> files, const Options& options) {
  Options before{.model = options.model, .tags = options.tags, .signature = options.signature};
  before.concrete_function = options.concrete_function;
  before.outputs = tensors;
  DeclaredShapes shapes(tensors.size());
  try {
    Module module;
    Report report{.log = Log(false)};
    const Model head = import_model(module, files, before, report);
    Values outputs = head.graph->outputs();
    std::ranges::transform(outputs, outputs.begin(), with_same_shape);
    head.graph->set_outputs(outputs);
    head.graph->erase_dead_nodes();
    before.continue_on_error = true;
    const Model lowered = lower::lower_model(head, before, report.log);
    for (size_t i = 0; i < shapes.size(); ++i) {
      const Value& output = *lowered.graph->outputs()[i];
      if (!output.has_rank()) continue;
      Ints& sizes = shapes[i].sizes.emplace();
      for (const Dim dim : output.dims()) sizes.push_back(dim.fixed().value_or(-1));
    }
  } catch (const Refusal&) {
    return DeclaredShapes(tensors.size());  // what is wrong with that part is no matter, as it is cut off
  }
  return shapes;
}

}  // namespace

void give_cuts_their_sizes(Model& model, std::span<const InputFile> files, const Options& options) {
  std::vector<size_t> cuts;
  Strings tensors;
  for (size_t i = 0; i < model.inputs.size(); ++i) {
    if (!model.inputs[i].is_unsized_cut || model.graph->inputs()[i]->fixed_shape()) continue;
    cuts.push_back(i);
    tensors.push_back(model.inputs[i].tensor);
  }
  if (cuts.empty()) return;
  const DeclaredShapes shapes = shapes_of(tensors, files, options);
  for (size_t i = 0; i < cuts.size(); ++i) {
    const std::optional<Ints>& sizes = shapes[i].sizes;
    std::optional<Dims>& shape = model.graph->inputs()[cuts[i]]->type.shape;
    if (!sizes || (shape && shape->size() != sizes->size())) continue;
    if (!shape) shape = sizes_of_input(model, cuts[i], sizes->size());
    for (size_t axis = 0; axis < sizes->size(); ++axis) {
      if ((*sizes)[axis] >= 0 && !(*shape)[axis].is_fixed()) (*shape)[axis] = (*sizes)[axis];
    }
  }
}

}  // namespace pb2onnx
