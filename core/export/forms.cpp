// How older opsets write the ops that they do have: mostly with attributes where there are now inputs.
#include <onnx/defs/schema.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "export/legalise.h"
#include "support/hash_index.h"
#include "target/runtime.h"

namespace pb2onnx {
namespace {

// Turns the canonical form into an older one, in place.
class Downgrade : public Form {
 public:
  Downgrade(const Node& source, int target)
      : Form{source.op, source.inputs(), source.attributes}, node(source), opset(target) {}

  Value* input(size_t index) const { return index < inputs.size() ? inputs[index] : nullptr; }
  Value* constant(Tensor tensor) const { return node.graph()->module().constant(std::move(tensor)); }

  const Tensor& known(size_t index, std::string_view what) const {
    if (!input(index)->constant()) throw Inexpressible(cat("its ", op, " needs a constant for ", what));
    return *input(index)->constant();
  }

  // Axes count from the back only since opset 11.
  int64_t axis(int64_t given, const Value& of) const {
    if (given >= 0 || opset >= 11) return given;
    if (!of.has_rank()) throw Inexpressible(cat("its ", op, " needs the rank of its input"));
    return given + of.rank();
  }

  void axes_to_attribute(size_t index, const Value& of) {
    if (!input(index)) return;
    Ints axes = known(index, "the axes").to_ints();
    for (int64_t& each : axes) each = axis(each, of);
    attributes.set("axes", std::move(axes));
  }

  void number_to_attribute(size_t index, std::string_view name) {
    if (input(index)) attributes.set(name, known(index, name).to_doubles().at(0));
  }

  void refuse_if(bool condition, std::string_view what) const {
    if (condition) throw Inexpressible(cat("its ", op, " cannot have ", what));
  }

  std::string text(std::string_view name, const char* fallback) const {
    return attributes.get<std::string>(name, fallback);
  }

  const Node& node;
  int opset;
};

void squeeze(Downgrade& form) {
  form.axes_to_attribute(1, form.op == "Squeeze" ? *form.input(0) : *form.node.output());
  form.inputs.resize(1);
}

void reduce(Downgrade& form) {
  form.axes_to_attribute(1, *form.input(0));
  form.inputs.resize(1);
  if (!form.attributes.get("axes", Ints{}).empty()) form.attributes.erase("noop_with_empty_axes");
}

void split(Downgrade& form) {
  form.attributes.erase("num_outputs");
  if (form.opset >= 13 || !form.input(1)) return;
  form.attributes.set("split", form.known(1, "the sizes").to_ints());
  form.inputs.resize(1);
}

void slice(Downgrade& form) {
  if (form.input(3)) form.axes_to_attribute(3, *form.input(0));
  if (form.opset == 10) {
    const Ints axes = form.attributes.get("axes", Ints{});
    if (form.input(3))
      form.inputs[3] = form.constant(Tensor::from_ints(form.input(3)->dtype(), {std::ssize(axes)}, axes));
    form.attributes.erase("axes");
    return;
  }
  form.refuse_if(form.input(4) && form.input(4)->uniform_value() != 1.0, "steps");
  form.attributes.set("starts", form.known(1, "the starts").to_ints()).set("ends", form.known(2, "the ends").to_ints());
  form.inputs.resize(1);
}

void pad(Downgrade& form) {
  form.refuse_if(form.text("mode", "") == "wrap", "the mode wrap");
  form.refuse_if(form.opset < 18 && form.input(3), "axes");
  if (form.opset >= 11) return;
  form.attributes.set("pads", form.known(1, "the paddings").to_ints());
  form.number_to_attribute(2, "value");
  form.inputs.resize(1);
}

void clip(Downgrade& form) {
  form.attributes.set("min", -HUGE_VAL).set("max", HUGE_VAL);
  form.number_to_attribute(1, "min");
  form.number_to_attribute(2, "max");
  form.inputs.resize(1);
}

void resize(Downgrade& form) {
  if (form.opset >= 11) {
    form.inputs.resize(std::max<size_t>(form.inputs.size(), 3));
    for (size_t i = 1; i < 3; ++i) {
      if (!form.inputs[i]) form.inputs[i] = form.constant(Tensor::from_bytes(DType::f32, {0}, {}));
    }
    return;
  }
  const std::string mode = form.text("mode", "nearest");
  form.refuse_if(form.text("coordinate_transformation_mode", "") != "asymmetric" || mode == "cubic" ||
                     (mode == "nearest" && form.text("nearest_mode", "") != "floor"),
                 "this way of sampling");
  form.refuse_if(!form.input(2), "a size in place of scales");
  form.inputs = {form.input(0), form.input(2)};
  form.attributes = {{"mode", mode}};
  if (form.opset == 10) return;
  form.op = "Upsample";
  if (form.opset == 9) return;
  const std::vector<double> scales = form.known(1, "the scales").to_doubles();
  form.attributes.set("scales", Floats(scales.begin(), scales.end()));
  form.inputs.resize(1);
}

void gemm(Downgrade& form) {
  form.inputs.resize(3);
  if (!form.inputs[2]) form.inputs[2] = form.constant(Tensor::scalar(form.input(0)->dtype(), 0).reshaped({1}));
}

// The default axis was 1.
void softmax(Downgrade& form) {
  if (!form.attributes.has("axis")) form.attributes.set("axis", -1);
}

void top_k(Downgrade& form) {
  form.attributes.set("k", form.known(1, "k").to_ints().at(0));
  form.inputs.resize(1);
}

void dft(Downgrade& form) {
  const int64_t axis = form.input(2) ? form.known(2, "the axis").to_ints().at(0) : -2;
  form.attributes.set("axis", form.input(0)->has_rank() ? normalise_axis(axis, form.input(0)->rank()) : axis);
  form.inputs.resize(form.input(1) ? 2 : 1);
}

void grid_sample(Downgrade& form) {
  const std::string mode = form.text("mode", "linear");
  form.attributes.set("mode", mode == "nearest" ? mode : "bi" + mode);
}

void scatter(Downgrade& form) {
  const std::string reduction = form.text("reduction", "none");
  form.refuse_if(reduction == "max" || reduction == "min", cat("the reduction ", reduction));
}

void quantize(Downgrade& form) {
  form.refuse_if(form.input(1)->rank() > 0, "a scale for each channel");
  form.attributes.erase("axis");
}

void control_flow(Downgrade& form) {
  if (form.op == "Loop") {
    form.refuse_if(form.inputs.size() < 3, "only scanned results");
    return;
  }
  for (size_t i = 0; i < form.node.outputs().size(); ++i) {
    const auto shape_in = [&](size_t branch) { return form.node.regions()[branch]->outputs()[i]->type.shape; };
    form.refuse_if(shape_in(0) != shape_in(1), "results whose shapes depend on the branch");
  }
}

struct Entry {
  int needless_from;
  void (*downgrade)(Downgrade& form);
};

const Entry* find_downgrade(std::string_view op) {
  static const std::unordered_map<std::string_view, Entry, OpHash> table = {
      {"Clip", {11, clip}},
      {"DFT", {20, dft}},
      {"DequantizeLinear", {13, quantize}},
      {"Gemm", {11, gemm}},
      {"GridSample", {20, grid_sample}},
      {"Hardmax", {13, softmax}},
      {"If", {11, control_flow}},
      {"LogSoftmax", {13, softmax}},
      {"Loop", {11, control_flow}},
      {"Pad", {19, pad}},
      {"QuantizeLinear", {13, quantize}},
      {"ReduceL1", {18, reduce}},
      {"ReduceL2", {18, reduce}},
      {"ReduceLogSum", {18, reduce}},
      {"ReduceLogSumExp", {18, reduce}},
      {"ReduceMax", {18, reduce}},
      {"ReduceMean", {18, reduce}},
      {"ReduceMin", {18, reduce}},
      {"ReduceProd", {18, reduce}},
      {"ReduceSum", {13, reduce}},
      {"ReduceSumSquare", {18, reduce}},
      {"Reshape", {14, [](Downgrade& form) { form.attributes.erase("allowzero"); }}},
      {"Resize", {13, resize}},
      {"ScatterElements", {18, scatter}},
      {"ScatterND", {18, scatter}},
      {"Slice", {11, slice}},
      {"Softmax", {13, softmax}},
      {"Split", {18, split}},
      {"Squeeze", {13, squeeze}},
      {"TopK", {10, top_k}},
      {"Unsqueeze", {13, squeeze}},
  };
  const auto found = table.find(op);
  return found == table.end() ? nullptr : &found->second;
}

bool is_default(const std::string& op, const Attributes::Entry& entry) {
  if (entry.name == "dilations")
    return std::ranges::all_of(entry.value.as<Ints>(), [](int64_t rate) { return rate == 1; });
  const auto& known = schema_of(*find_op_version(op, kCanonicalOpset)).attributes();
  const auto found = known.find(entry.name);
  if (found == known.end()) return false;
  const onnx::AttributeProto& fallback = found->second.default_value;
  return (fallback.has_i() && entry.value == fallback.i()) || (fallback.has_f() && entry.value == fallback.f()) ||
         (fallback.has_s() && entry.value == fallback.s());
}

void drop_newer_attributes(Downgrade& form, const OpVersion& version) {
  const auto& known = schema_of(version).attributes();
  Strings newer;
  for (const Attributes::Entry& entry : form.attributes) {
    if (known.contains(entry.name)) continue;
    form.refuse_if(!is_default(form.node.op, entry), cat("the attribute ", entry.name));
    newer.push_back(entry.name);
  }
  for (const std::string& name : newer) form.attributes.erase(name);
}

void require_types(const Downgrade& form, const OpVersion& version) {
  const bool takes_any_type = form.op == "If" || form.op == "Loop" || form.op == "Identity";
  const auto require = [&](const Value* value, size_t group) {
    if (!value) return;
    form.refuse_if(takes_any_type && value->type.is_sequence && form.opset < 13, "lists");
    if (!takes(version, group, value->dtype())) form.refuse_if(true, cat("the type ", value->dtype()));
  };
  for (size_t i = 0; i < form.inputs.size(); ++i) require(form.inputs[i], version.input_group(i));
  for (const Value* output : form.node.outputs()) require(output, version.output_group(output->output_index()));
}

}  // namespace

Form form_at(const Node& node, int opset) {
  Downgrade form(node, opset);
  const std::string_view checked_op = opset < 10 && node.op == "Resize" ? "Upsample" : std::string_view(node.op);
  const OpVersion* version = find_op_version(checked_op, opset);
  if (!version) throw Inexpressible(cat("it needs ONNX's ", node.op));

  if (const Entry* entry = find_downgrade(node.op); entry && opset < entry->needless_from) entry->downgrade(form);
  if (opset < 11 && form.attributes.has("axis") && form.op != "OneHot") {
    form.attributes.set("axis", form.axis(form.attributes.get<int64_t>("axis"), *form.input(0)));
  }
  if (opset < kCanonicalOpset) drop_newer_attributes(form, *version);
  require_types(form, *version);
  return std::move(static_cast<Form&>(form));
}

}  // namespace pb2onnx
