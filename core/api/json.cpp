#include "api/json.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "api/rules.h"
#include "api/version.h"

namespace pb2onnx {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kReportFormatVersion = 1;

std::string dump(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

struct WrongType {};

// nlohmann's own conversions would take 13.5 or true for an integer.
template <typename Integer>
Integer integer(const Json& json) {
  if (!json.is_number_integer() || !std::in_range<Integer>(json.get<int64_t>())) throw WrongType{};
  return json.get<Integer>();
}

const Json::object_t& members(const Json& json) { return json.get_ref<const Json::object_t&>(); }

// As an identifier, since some tools take it for one; and "3" would pass for a number.
std::string size_name(const Json& json) {
  auto name = json.get<std::string>();
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const auto fits = [&](char c) {
    return c < 0 || c == '_' || is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
  };
  if (name.empty() || is_digit(name[0]) || !std::ranges::all_of(name, fits)) {
    refuse("invalid-shape", "A size cannot be named " + dump(json) + ".",
           "Use letters, digits and _, and start with a letter.");
  }
  return name;
}

InputChoice input_with_shape(const std::string& name, const Json& json) {
  InputChoice input{name};
  if (json.is_null()) return input;
  std::vector<int64_t>& shape = input.shape.emplace();
  for (const Json& size : json.get_ref<const Json::array_t&>()) {
    shape.push_back(size.is_null() || size.is_string() ? -1 : integer<int64_t>(size));
    input.size_names.push_back(size.is_string() ? size_name(size) : "");
  }
  return input;
}

std::vector<InputChoice> input_choices(const Json& json) {
  std::vector<InputChoice> inputs;
  if (json.is_array()) {
    for (const Json& name : json) inputs.push_back({name.get<std::string>()});
  } else {
    for (const auto& [name, shape] : members(json)) inputs.push_back(input_with_shape(name, shape));
  }
  return inputs;
}

// False where there is no such option.
bool read_option(std::string_view key, const Json& value, Options& options) {
  const auto read = [&](std::string_view name, auto& field) {
    if (key == name) value.get_to(field);
    return key == name;
  };
  if (key == "tags") {
    options.tags = value.get<std::vector<std::string>>();
  } else if (key == "inputs") {
    options.inputs = input_choices(value);
  } else if (key == "opset") {
    options.opset = integer<int>(value);
  } else if (key == "concreteFunction") {
    options.concrete_function = integer<int>(value);
  } else if (key == "set") {
    for (const auto& [name, given] : members(value)) {
      options.set[name] = given.is_string() ? given.get<std::string>() : dump(given);
    }
  } else if (key == "target") {
    value.get_to(options.target);
  } else if (key == "sizes") {
    for (const auto& [name, size] : members(value)) options.sizes[name] = integer<int64_t>(size);
  } else if (key == "inputTypes" || key == "metadata") {
    auto& texts = key == "metadata" ? options.metadata : options.input_types;
    for (const auto& [name, text] : members(value)) text.get_to(texts[name]);
  } else if (key == "customOps") {
    for (const auto& [op, domain] : members(value)) {
      options.custom_ops[op] = domain.is_null() ? "" : domain.get<std::string>();
    }
  } else if (key == "extraOpsets") {
    for (const auto& [domain, version] : members(value)) options.extra_opsets[domain] = integer<int>(version);
  } else if (key == "weights") {
    if (value != "float32" && value != "float16" && value != "int8") throw WrongType{};
    options.weights = value == "int8"      ? WeightType::int8
                      : value == "float16" ? WeightType::float16
                                           : WeightType::float32;
  } else if (key == "stateInputs") {
    if (value != "optional" && value != "required") throw WrongType{};
    options.require_state_inputs = value == "required";
  } else {
    return read("model", options.model) || read("signature", options.signature) || read("outputs", options.outputs) ||
           read("useDefault", options.use_default) || read("ignoreDefault", options.ignore_default) ||
           read("useGraphNames", options.use_graph_names) || read("dequantize", options.dequantize) ||
           read("renameInputs", options.rename_inputs) || read("renameOutputs", options.rename_outputs) ||
           read("inputsAsNchw", options.inputs_as_nchw) || read("outputsAsNchw", options.outputs_as_nchw) ||
           read("continueOnError", options.continue_on_error) || read("largeModel", options.large_model) ||
           read("externalDataName", options.external_data_name) || read("skipRewrites", options.skip_rewrites) ||
           read("log", options.log);
  }
  return true;
}

[[noreturn]] void refuse_value(const std::string& key, const Json& value) {
  refuse("invalid-option", "The option \"" + key + "\" cannot be " + dump(value) + ".",
         "The type ConvertOptions lists what each option takes.");
}

template <typename Items, typename Convert>
Json array_of(const Items& items, Convert convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

// Initializer lists would copy each value, which shows in a log of 100,000 entries.
class Object {
 public:
  explicit Object(size_t size) { members_.reserve(size); }
  Object&& with(const char* key, Json value) && {
    members_.emplace(key, std::move(value));
    return std::move(*this);
  }
  Json done() && { return std::move(members_); }

 private:
  Json::object_t members_;
};

Json size_json(const ReportedSize& size) {
  return std::visit([](const auto& value) { return Json(value); }, size);
}

Json tensor_json(const TensorInfo& info) {
  Json json = {{"name", info.name},
               {"type", info.type},
               {"shape", info.shape ? array_of(*info.shape, size_json) : Json()},
               {"tensor", info.tensor}};
  if (!info.decoded.empty()) json["decoded"] = info.decoded;
  if (info.example_shape)
    json["exampleShape"] = array_of(*info.example_shape, [](int64_t size) { return size < 0 ? Json() : Json(size); });
  if (info.example_value) json["exampleValue"] = *info.example_value;
  return json;
}

Json suggestion_json(const Suggestion& suggestion) {
  Json options = Json::object();
  if (!suggestion.outputs.empty()) options["outputs"] = suggestion.outputs;
  for (const auto& [name, value] : suggestion.set) options["set"][name] = value;
  if (suggestion.opset) options["opset"] = *suggestion.opset;
  return Object(3)
      .with("kind", suggestion.kind)
      .with("message", suggestion.message)
      .with("options", std::move(options))
      .done();
}

Json state_json(const StateInfo& state) {
  return {{"variable", state.variable}, {"input", state.input}, {"output", state.output}};
}

Json taken_json(const Taken& taken) {
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  return Object(3)
      .with("files", taken.files)
      .with("step", or_null(taken.step))
      .with("version", or_null(taken.version))
      .done();
}

Json found_json(const FoundModel& model) {
  const auto file_json = [](const FoundFile& file) {
    return Object(2).with("index", file.index).with("path", file.path).done();
  };
  return Object(3)
      .with("format", model.format.empty() ? Json() : Json(model.format))
      .with("files", array_of(model.files, file_json))
      .with("lacks", model.lacks)
      .done();
}

Json weight_json(const StoredWeight& weight) {
  return Object(5)
      .with("name", weight.name)
      .with("shape", weight.shape)
      .with("storedAs", weight.stored_as)
      .with("largestError", weight.largest_error)
      .with("largestValue", weight.largest_value)
      .done();
}

Json verdict_json(const RuntimeVerdict& verdict) {
  return Object(4)
      .with("target", verdict.target)
      .with("title", verdict.title)
      .with("runs", verdict.runs)
      .with("reasons", verdict.reasons)
      .done();
}

Json summary_json(const GraphSummary& summary) {
  return {{"nodes", summary.nodes}, {"bytes", summary.bytes}, {"ops", summary.ops}};
}

Json node_json(const LoggedNode& node) {
  return Object(4)
      .with("op", node.op)
      .with("name", node.name)
      .with("inputs", node.inputs)
      .with("outputs", node.outputs)
      .done();
}

const char* kind_name(LogEntry::Kind kind) {
  if (kind == LogEntry::Kind::applied) return "applied";
  return kind == LogEntry::Kind::declined ? "declined" : "warning";
}

Json entry_json(const LogEntry& entry) {
  return Object(7)
      .with("rule", entry.topic.rule)
      .with("title", entry.topic.title())
      .with("kind", kind_name(entry.kind))
      .with("message", entry.message)
      .with("origins", entry.origins)
      .with("removed", array_of(entry.removed, node_json))
      .with("added", array_of(entry.added, node_json))
      .done();
}

// One entry at a time, so that a long log is never held as a tree.
void append_entries(std::string& text, const Log& log, bool warnings) {
  text += '[';
  for (const LogEntry& entry : log.entries()) {
    if ((entry.kind == LogEntry::Kind::warning) != warnings) continue;
    if (text.back() != '[') text += ',';
    text += dump(entry_json(entry));
  }
  text += ']';
}

Json problem_json(const Problem& problem) {
  Json json = {{"code", problem.code}, {"message", problem.message}, {"count", problem.count}};
  if (!problem.node.empty()) json["node"] = problem.node;
  if (!problem.op.empty()) json["op"] = problem.op;
  if (!problem.hint.empty()) json["hint"] = problem.hint;
  if (!problem.choices.empty()) json["choices"] = problem.choices;
  if (!problem.suggestions.empty()) json["suggestions"] = array_of(problem.suggestions, suggestion_json);
  if (problem.cut)
    json["cut"] = Object(2).with("inputs", problem.cut->inputs).with("outputs", problem.cut->outputs).done();
  return json;
}

Json signature_json(const SignatureInfo& signature) {
  return {{"name", signature.name},
          {"inputs", array_of(signature.inputs, tensor_json)},
          {"outputs", array_of(signature.outputs, tensor_json)}};
}

}  // namespace

Options options_from_json(std::string_view text) {
  const Json json = Json::parse(text, nullptr, false);
  if (!json.is_object()) refuse("invalid-option", "The options are not a JSON object.");
  Options options;
  for (const auto& [key, value] : members(json)) {
    if (value.is_null()) continue;
    try {
      if (!read_option(key, value, options)) {
        refuse("invalid-option", "There is no option \"" + key + "\".", "The type ConvertOptions lists the options.");
      }
    } catch (const Json::type_error&) {
      refuse_value(key, value);
    } catch (const WrongType&) {
      refuse_value(key, value);
    }
  }
  return options;
}

std::string report_to_json(const Report& report) {
  std::string text = dump({{"formatVersion", kReportFormatVersion},
                           {"version", kVersion},
                           {"format", report.format},
                           {"taken", taken_json(report.taken)},
                           {"opset", report.opset},
                           {"target", report.target},
                           {"otherTargets", array_of(report.other_targets, verdict_json)},
                           {"signature", report.signature ? Json(*report.signature) : Json()},
                           {"signatures", report.signatures},
                           {"inputs", array_of(report.inputs, tensor_json)},
                           {"outputs", array_of(report.outputs, tensor_json)},
                           {"state", array_of(report.state, state_json)},
                           {"outputsGuessed", report.are_outputs_guessed},
                           {"suggestions", array_of(report.suggestions, suggestion_json)},
                           {"before", summary_json(report.before)},
                           {"after", summary_json(report.after)},
                           {"timings", report.timings}});
  text.pop_back();  // reopens the object
  if (report.weights) text += R"(,"weights":)" + dump(array_of(*report.weights, weight_json));
  text += R"(,"warnings":)";
  append_entries(text, report.log, true);
  text += R"(,"rewrites":)";
  append_entries(text, report.log, false);
  text += '}';
  return text;
}

std::string inspection_to_json(const Inspection& inspection) {
  return dump({{"format", inspection.format},
               {"taken", taken_json(inspection.taken)},
               {"tagSets", inspection.tag_sets},
               {"signatures", array_of(inspection.signatures, signature_json)},
               {"inputs", array_of(inspection.inputs, tensor_json)},
               {"outputs", array_of(inspection.outputs, tensor_json)},
               {"outputsGuessed", inspection.are_outputs_guessed},
               {"suggestions", array_of(inspection.suggestions, suggestion_json)},
               {"ops", inspection.ops},
               {"tensors", inspection.tensors},
               {"problems", array_of(inspection.problems, problem_json)}});
}

std::string wanted_to_json(const Wanted& wanted) {
  return dump(Object(4)
                  .with("required", wanted.required)
                  .with("optional", wanted.optional)
                  .with("folders", wanted.folders)
                  .with("files", wanted.files)
                  .done());
}

std::string found_to_json(const FoundModels& found) {
  return dump(Object(3)
                  .with("models", array_of(found.models, found_json))
                  .with("others", array_of(found.others, found_json))
                  .with("weights", found.weights)
                  .done());
}

std::string rules_to_json() {
  return dump(array_of(all_rules(), [](const RuleInfo& rule) {
    return Json{
        {"name", rule.name}, {"title", rule.title}, {"sentence", rule.sentence}, {"canBeSkipped", rule.can_be_skipped}};
  }));
}

std::string problems_to_json(std::span<const Problem> problems) { return dump(array_of(problems, problem_json)); }

}  // namespace pb2onnx
