#include "read/ends.h"

#include <algorithm>

#include "ir/model.h"
#include "read/given_value.h"
#include "support/names.h"

namespace pb2onnx {
namespace {

constexpr Topic kEnds{"find_ends"};
constexpr Topic kFrozenInput{"freeze_input"};

// A getter has no input, and what makes a first state has only the batch's size.
bool computes_from_inputs(const Signature& signature) {
  const auto is_count = [](const End& input) { return is_integer(input.dtype) && input.shape.sizes == Ints{}; };
  return !signature.ends.outputs.empty() && !std::ranges::all_of(signature.ends.inputs, is_count);
}

bool has_both_ends(const Signature& signature) {
  return !signature.ends.inputs.empty() && !signature.ends.outputs.empty();
}

bool calls_member(const Signature& signature) { return signature.name.ends_with(".__call__"); }

const Signature* usual_signature(const std::vector<Signature>& signatures) {
  for (const std::string_view name : {"serving_default", "default", "__call__"}) {
    if (const auto found = std::ranges::find(signatures, name, &Signature::name); found != signatures.end())
      return &*found;
  }
  for (const auto test : {has_both_ends, computes_from_inputs, calls_member}) {
    if (std::ranges::count_if(signatures, test) == 1) return &*std::ranges::find_if(signatures, test);
  }
  // Several traces of one function: `f`, `f[1]` and so on.
  const auto is_trace_of_first = [&](const Signature& other) {
    return other.name.starts_with(signatures.front().name + "[");
  };
  const bool is_one = !signatures.empty() && std::all_of(signatures.begin() + 1, signatures.end(), is_trace_of_first);
  return is_one ? &signatures.front() : nullptr;
}

const Signature* wanted_signature(const std::vector<Signature>& signatures, const Options& options) {
  const bool is_given = !options.signature.empty();
  const std::string wanted = is_given ? options.signature : "serving_default";
  if (const auto found = std::ranges::find(signatures, wanted, &Signature::name); found != signatures.end())
    return &*found;
  if (const Signature* usual = is_given ? nullptr : usual_signature(signatures)) return usual;
  if (!is_given && (signatures.empty() || !options.outputs.empty())) return nullptr;
  Strings names;
  for (const Signature& signature : signatures) names.push_back(signature.name);
  throw Refusal({{.code = "unknown-signature",
                  .message = cat("The model has no signature named ", wanted, ". It has ",
                                 names.empty() ? "none" : some_of(names), "."),
                  .hint = names.empty() ? "Leave the signature out."
                                        : "Choose one with --signature_def or the option `signature`.",
                  .choices = names}});
}

TensorInfo describe_declared(const End& end) {
  TensorInfo info{end.name, std::string(name_of(end.dtype)), std::nullopt, end.tensor};
  if (end.shape.sizes) info.shape.emplace();
  for (const int64_t size : end.shape.sizes.value_or(Ints{})) {
    info.shape->push_back(size >= 0 ? ReportedSize(size) : ReportedSize(size_name(end.name, info.shape->size())));
  }
  return info;
}

}  // namespace

const Signature* choose_signature(const std::vector<Signature>& signatures, const Options& options, Report& report) {
  for (const Signature& signature : signatures) report.signatures.push_back(signature.name);
  const Signature* chosen = wanted_signature(signatures, options);
  if (chosen) report.signature = chosen->name;
  return chosen;
}

SignatureInfo describe(const Signature& signature) {
  SignatureInfo info{.name = signature.name};
  for (const End& end : signature.ends.inputs) info.inputs.push_back(describe_declared(end));
  for (const End& end : signature.ends.outputs) info.outputs.push_back(describe_declared(end));
  return info;
}

void EndChooser::choose_outputs() {
  for (const std::string& name : options_.outputs) ends_.outputs.push_back(resolve(name, Side::output));
  if (!ends_.outputs.empty()) return;
  for (const End& end : own_.outputs) ends_.outputs.push_back(located(end, Side::output));
}

void EndChooser::choose_inputs() {
  for (const InputChoice& choice : options_.inputs) {
    End& input = add_input(resolve(choice.name, Side::input), true);
    if (choice.shape) give_shape(input, Ints(choice.shape->begin(), choice.shape->end()));
    if (!choice.size_names.empty()) input.size_names = choice.size_names;
    input.is_unsized_cut = !choice.shape && std::ranges::none_of(own_.inputs, [&](const End& end) {
      return tensors_.find(end.tensor) == input.tensor;
    });
  }
  for (const End& end : own_.inputs)
    add_input(located(end, Side::input), options_.inputs.empty() && options_.outputs.empty() && end.decoded.empty());
  for (const auto& [name, text] : options_.set) {
    End& input = add_input(resolve(name, Side::input), false);
    input.value = parse_given_value(input.name, text, input.dtype, input.shape);
    log_.note(kFrozenInput, cat("Froze ", input.name, " at ", text), {input.tensor.substr(0, input.tensor.rfind(':'))});
  }
}

End EndChooser::resolve(const std::string& name, Side side) {
  const std::vector<End>& ends = own(side);
  auto found = std::ranges::find_if(
      ends, [&](const End& end) { return end.name == name || (!end.decoded.empty() && end.name == name + ":0"); });
  if (found == ends.end()) {
    const std::optional<std::string> tensor = tensors_.find(name);
    found = std::ranges::find_if(
        ends, [&](const End& end) { return tensor ? tensors_.find(end.tensor) == tensor : name == end.name + ":0"; });
  }
  End end = found != ends.end() ? *found : End{.tensor = name};
  // Who names a decoder's own tensor knows what to feed, and expects that name.
  if (!end.decoded.empty() && name != end.name && name + ":0" != end.name && name != end.name + ":0")
    end.name = end.decoded = "";
  return located(std::move(end), side);
}

End EndChooser::located(End end, Side side) {
  const std::optional<std::string> tensor = tensors_.find(end.tensor);
  if (!tensor) refuse_unknown(end.tensor, side);
  end.tensor = *tensor;
  if (end.name.empty() || options_.use_graph_names) end.name = end.tensor;
  return end;
}

void EndChooser::refuse_unknown(const std::string& name, Side side) const {
  std::vector<std::string_view> names;
  for (const End& end : own(side)) names.emplace_back(end.name);
  std::ranges::copy(tensors_.names(), std::back_inserter(names));
  const std::string near = nearest_name(name.substr(0, name.rfind(':')), names);
  refuse("unknown-name",
         cat("The ", side == Side::input ? "input " : "output ", name, " is not in the graph.",
             near.empty() ? "" : cat(" Did you mean ", near, "?")),
         "\"pb2onnx inspect\" lists the likely inputs and outputs.");
}

End& EndChooser::add_input(End end, bool is_named) {
  const auto [slot, is_new] = positions_.try_emplace(end.tensor, ends_.inputs.size());
  if (is_new) {
    tensors_.declare(end, is_named);
    ends_.inputs.push_back(std::move(end));
  }
  End& input = ends_.inputs[slot->second];
  input.is_named = input.is_named || is_named;
  return input;
}

void EndChooser::give_shape(End& input, const Ints& given) {
  if (std::ranges::any_of(given, [](int64_t size) { return size < -1; })) {
    refuse("invalid-shape", cat("The shape ", given, " for ", input.name, " has a negative size."),
           "-1 leaves a size unknown.");
  }
  const std::optional<Ints>& declared = input.shape.sizes;
  if (declared && declared->size() != given.size()) {
    refuse("invalid-shape",
           cat("The shape ", given, " for ", input.name, " has ", given.size(), " dimensions, but the input has ",
               declared->size(), ": ", *declared, "."),
           "Give a size for each; -1 leaves one unknown.");
  }
  if (declared &&
      !std::ranges::equal(*declared, given, [](int64_t size, int64_t wanted) { return size < 0 || size == wanted; })) {
    log_.warn(kEnds, cat("The graph declares ", input.name, " as ", *declared, ", not ", given,
                         ". Its constants may hold the declared sizes."));
  }
  input.shape.sizes = given;
}

}  // namespace pb2onnx
