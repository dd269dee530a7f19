#include "tf/ends.h"

#include <algorithm>
#include <map>

#include "tf/given_value.h"
#include "tf/likely_outputs.h"
#include "tf/limits.h"
#include "tf/names.h"

namespace pb2onnx::tf {
namespace {

constexpr Topic kEnds{"find_ends", "Inputs and outputs"};
constexpr Topic kFrozenInput{"freeze_input", "Frozen inputs"};
// Up to this producer version a Placeholder's empty shape means an unknown one.
constexpr int kLastVersionWithoutScalars = 21;

template <typename T>
std::optional<T> held(const std::optional<Attribute>& attribute) {
  const T* value = attribute ? std::get_if<T>(&attribute->variant()) : nullptr;
  return value ? std::optional(*value) : std::nullopt;
}

class Chooser {
 public:
  Chooser(Program& program, const Signature* signature, const Options& options, Log& log)
      : program_(program), body_(program.main()), signature_(signature), options_(options), log_(log) {}

  Ends run() {
    choose_outputs();
    for (const InputChoice& choice : options_.inputs) {
      End& input = add_input(resolve(choice.name, "input", signature_inputs()), true);
      if (choice.shape) give_shape(input, Ints(choice.shape->begin(), choice.shape->end()));
    }
    for (const End& end : signature_inputs())
      add_input(located(end, "input"), options_.inputs.empty() && options_.outputs.empty());

    for (const auto& [name, text] : options_.set)
      freeze(add_input(resolve(name, "input", signature_inputs()), false), text);
    for (int i = 0; i < body_.size(); ++i) {
      if (is_input_op(body_[i].op)) add_outputs_as_inputs(i);
    }
    for (const std::string& name : options_.ignore_default) add_input(with_default(name), true);
    for (const std::string& name : options_.use_default) defaults_to_use_.push_back(with_default(name).node);
    erase_if(ends_.inputs, [&](const End& end) { return is_default_wanted(end.node); });
    if (options_.outputs.empty()) take_defaults_if_alone();
    return std::move(ends_);
  }

 private:
  std::span<const End> signature_inputs() const {
    return signature_ ? std::span(signature_->ends.inputs) : std::span<const End>();
  }
  std::span<const End> signature_outputs() const {
    return signature_ ? std::span(signature_->ends.outputs) : std::span<const End>();
  }

  void choose_outputs() {
    for (const std::string& name : options_.outputs)
      ends_.outputs.push_back(resolve(name, "output", signature_outputs()));
    if (!ends_.outputs.empty()) return;
    for (const End& end : signature_outputs()) ends_.outputs.push_back(located(end, "output"));
    if (!ends_.outputs.empty()) return;
    const auto [found, is_guess] = likely_outputs(program_);
    if (found.empty())
      refuse("no-outputs", "The graph has no tensor that looks like an output.",
             "Name the outputs, with --outputs or the option `outputs`.");
    for (const std::string& name : found) ends_.outputs.push_back(located({.tensor = name}, "output"));
    const std::string message = cat("Took ", some_of(found), found.size() == 1 ? " as the output" : " as the outputs");
    if (is_guess) {
      log_.warn(kEnds, message + ". This graph trains, so that is a guess: name the outputs if it is wrong.");
    } else {
      log_.note(kEnds, message);
    }
  }

  // A signature's key, or a tensor.
  End resolve(const std::string& name, std::string_view role, std::span<const End> keyed) {
    if (const auto found = std::ranges::find(keyed, name, &End::name); found != keyed.end())
      return located(*found, role);
    const EdgeName edge = parse_edge(name);
    const auto found = std::ranges::find_if(keyed, [&](const End& end) {
      const EdgeName tensor = parse_edge(end.tensor);
      return (tensor.node == edge.node && tensor.port == edge.port) ||
             (name == end.name + ":0" && body_.find(edge.node) == kNoNode);
    });
    return located(found != keyed.end() ? *found : End{.tensor = name}, role);
  }

  End located(End end, std::string_view role) {
    const EdgeName edge = parse_edge(end.tensor);
    end.node = edge.is_control || !edge.output.empty() ? kNoNode : body_.find(edge.node);
    end.port = edge.port;
    if (end.node == kNoNode) refuse_unknown(end.tensor, role);
    const OpSpec* spec = program_.spec(body_[end.node].op);
    const size_t count = program_.output_types(body_[end.node]).size();
    if ((count > 0 && end.port >= static_cast<int>(count)) || (spec && spec->outputs.empty())) {
      refuse("unknown-name",
             cat("There is no tensor ", end.tensor, ": the node ", edge.node, " (", body_[end.node].op, ") has ", count,
                 count == 1 ? " output." : " outputs."),
             "A node's outputs count from 0.");
    }
    end.tensor = cat(edge.node, ":", end.port);
    if (end.name.empty() || options_.use_graph_names) end.name = end.tensor;
    return end;
  }

  [[noreturn]] void refuse_unknown(const std::string& name, std::string_view role) const {
    std::vector<std::string_view> names;
    for (const End& end : role == "input" ? signature_inputs() : signature_outputs()) names.emplace_back(end.name);
    for (int i = 0; i < body_.size(); ++i) names.emplace_back(body_[i].name);
    const std::string near = nearest_name(parse_edge(name).node, names);
    refuse("unknown-name",
           cat("The ", role, " ", name, " is not in the graph.", near.empty() ? "" : cat(" Did you mean ", near, "?")),
           "\"pb2onnx inspect\" lists the likely inputs and outputs.");
  }

  End with_default(const std::string& name) {
    End end = resolve(name, "input", signature_inputs());
    if (body_[end.node].op == "PlaceholderWithDefault") return end;
    refuse("invalid-option",
           cat(name, " has no default: it is a ", body_[end.node].op, ", not a PlaceholderWithDefault."),
           "To freeze it, give it a value with --set.");
  }

  bool is_default_wanted(int node) const { return std::ranges::find(defaults_to_use_, node) != defaults_to_use_.end(); }

  End& add_input(End end, bool is_named) {
    const auto [slot, is_new] = positions_.try_emplace({end.node, end.port}, ends_.inputs.size());
    if (is_new) {
      if (end.dtype == DType::unknown) end.dtype = declared_type(end.node, end.port);
      if (end.dtype == DType::unknown && is_named) end.dtype = type_expected_of(end.node, end.port);
      const DeclaredShape declared = declared_shape(body_[end.node], end.port);
      if (declared.sizes || signature_ == nullptr) end.shape = declared;
      ends_.inputs.push_back(std::move(end));
    }
    End& input = ends_.inputs[slot->second];
    input.is_named = input.is_named || is_named;
    return input;
  }

  void add_outputs_as_inputs(int node) {
    const size_t count = std::max<size_t>(program_.output_types(body_[node]).size(), 1);
    if (ends_.inputs.size() + count > kMaxNodes)
      refuse("too-large", cat("The graph has more inputs than the limit of ", kMaxNodes, "."));
    for (int port = 0; port < static_cast<int>(count); ++port) {
      const std::string tensor = cat(body_[node].name, ":", port);
      add_input({tensor, tensor, node, port}, false);
    }
  }

  // Where a node has lost its T, that is its first input's type.
  DType declared_type(int node, int port) {
    for (int steps = 0; node != kNoNode && steps < kMaxNesting; ++steps, port = 0) {
      const DTypes types = program_.output_types(body_[node]);
      if (port < std::ssize(types) && types[port] != DType::unknown) return types[port];
      if (types.empty()) break;
      node = body_[node].first_source();
    }
    return DType::unknown;
  }

  // An unknown op's output has the type that a known op takes it as.
  DType type_expected_of(int node, int port) {
    for (int i = 0; i < body_.size(); ++i) {
      const auto inputs = body_[i].inputs;
      const auto use = std::ranges::find_if(inputs, [&](const InputDef& input) {
        return input.source == node && !input.is_control() && parse_edge(input.text).port == port;
      });
      if (use == inputs.end()) continue;
      const DTypes types = program_.input_types(body_[i]);
      if (use - inputs.begin() < std::ssize(types)) return types[use - inputs.begin()];
    }
    return DType::unknown;
  }

  DeclaredShape listed_shape(const NodeDef& node, std::string_view attribute, int port) {
    const auto shapes = held<DeclaredShapes>(program_.attribute(node, attribute));
    return shapes && port < std::ssize(*shapes) ? (*shapes)[port] : DeclaredShape{};
  }

  DeclaredShape declared_shape(const NodeDef& node, int port) {
    DeclaredShape shape;
    if (node.op.starts_with("Placeholder")) {
      shape = held<DeclaredShape>(program_.attribute(node, "shape")).value_or(DeclaredShape{});
      if (node.op == "Placeholder" && program_.producer_version() <= kLastVersionWithoutScalars &&
          shape.sizes == Ints{})
        shape = {};
    } else if (node.op.starts_with("IteratorGetNext")) {
      shape = listed_shape(node, "output_shapes", port);
    } else if (node.op.starts_with("QueueDequeue") && node.first_source() != kNoNode) {
      shape = listed_shape(body_[node.first_source()], "shapes", port);
      const bool takes_several = node.op != "QueueDequeue" && node.op != "QueueDequeueV2";
      if (shape.sizes && takes_several) shape.sizes->insert(shape.sizes->begin(), -1);
    }
    return shape.sizes ? shape : listed_shape(node, "_output_shapes", port);
  }

  void give_shape(End& input, const Ints& given) {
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
    if (declared && !std::ranges::equal(*declared, given,
                                        [](int64_t size, int64_t wanted) { return size < 0 || size == wanted; })) {
      log_.warn(kEnds, cat("The graph declares ", input.name, " as ", *declared, ", not ", given,
                           ". Its constants may hold the declared sizes."));
    }
    input.shape.sizes = given;
  }

  void freeze(End& input, const std::string& text) {
    input.value = parse_given_value(input.name, text, input.dtype, input.shape);
    log_.note(kFrozenInput, cat("Froze ", input.name, " at ", text), {std::string(body_[input.node].name)});
  }

  // A model must have something to be fed. Beside a default that is no scalar, a scalar one is taken for a setting.
  void take_defaults_if_alone() {
    if (std::ranges::count(body_, "PlaceholderWithDefault", &NodeDef::op) == 0) return;
    std::vector<bool> is_fed(body_.size());
    for (const End& input : ends_.inputs) {
      if (input.is_named && !input.value) return;
      is_fed[input.node] = true;
    }
    std::vector<End> found;
    std::vector<bool> is_seen(body_.size());
    std::vector<int> waiting;
    for (const End& output : ends_.outputs) waiting.push_back(output.node);
    for (const End& input : ends_.inputs) is_seen[input.node] = input.value.has_value();
    while (!waiting.empty()) {
      const int node = waiting.back();
      waiting.pop_back();
      if (node == kNoNode || is_seen[node]) continue;
      is_seen[node] = true;
      if (body_[node].op == "PlaceholderWithDefault" && !is_default_wanted(node)) {
        found.push_back(
            located({.tensor = std::string(body_[node].name), .shape = declared_shape(body_[node], 0)}, "input"));
        if (is_fed[node]) return;
        continue;
      }
      if (is_fed[node]) return;
      for (const InputDef& input : body_[node].inputs) {
        if (!input.is_control()) waiting.push_back(input.source);
      }
    }
    if (found.size() > 1) erase_if(found, [](const End& end) { return end.shape.sizes == Ints{}; });
    if (found.size() != 1) return;
    positions_.clear();
    add_input(found.front(), true);
  }

  Program& program_;
  const Body& body_;
  const Signature* signature_;
  const Options& options_;
  Log& log_;
  Ends ends_;
  std::map<std::pair<int, int>, size_t> positions_;  // of the inputs
  std::vector<int> defaults_to_use_;
};

}  // namespace

Ends choose_ends(Program& program, const Signature* signature, const Options& options, Log& log) {
  return Chooser(program, signature, options, log).run();
}

}  // namespace pb2onnx::tf
