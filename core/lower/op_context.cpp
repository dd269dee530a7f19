#include "lower/op_context.h"

#include "ir/logged.h"
#include "lower/lowering.h"

namespace pb2onnx::lower {

Lowered Lowered::complex(Value* real, Value* imaginary) {
  Lowered both(real);
  both.imaginary = imaginary;
  return both;
}

Value* Lowered::tensor() const {
  if (is_empty()) throw MissingInput();
  if (imaginary) refuse("unsupported-case", "it is given complex numbers.");
  if (!value) refuse("unsupported-case", "it is given a list, a table or a variant where a tensor is needed.");
  return value;
}

OpContext::OpContext(Lowering& lowering, Graph& graph, const Node& node, std::vector<Lowered> inputs)
    : Builder(graph, lowering.target(), lowering.log()),
      lowering_(&lowering),
      node_(&node),
      inputs_(std::move(inputs)) {
  origins_ = {&node};
}

const Lowered& OpContext::lowered(size_t index) const {
  if (index >= inputs_.size()) refuse_invalid(cat("it has only ", inputs_.size(), " inputs."));
  return inputs_[index];
}

const Lowered& OpContext::present(size_t index) const {
  if (lowered(index).is_empty()) throw MissingInput();
  return inputs_[index];
}

Values OpContext::input_range(size_t first, size_t count) const {
  Values values;
  for (size_t i = 0; i < count; ++i) values.push_back(input(first + i));
  return values;
}

const Tensor& OpContext::constant_input(size_t index, std::string_view what) const {
  const Tensor* tensor = input(index)->constant();
  if (!tensor) {
    unsupported(cat(what, " is known only at run time"), "If it comes from an input, fix that with --set NAME=VALUE.");
  }
  return *tensor;
}

Ints OpContext::constant_ints(size_t index, std::string_view what) const {
  return constant_input(index, what).to_ints();
}
int64_t OpContext::constant_int(size_t index, std::string_view what) const { return constant_ints(index, what).at(0); }

double OpContext::constant_number(size_t index, std::string_view what) const {
  return constant_input(index, what).to_doubles().at(0);
}

const Attribute& OpContext::attribute(std::string_view name) {
  return *read_.emplace_back(&node_->attributes.at(name));
}

void OpContext::ignore(std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) read_.push_back(node_->attributes.find(name));
}

void OpContext::unsupported(const std::string& reason, std::string hint) const {
  refuse("unsupported-case", reason + ".",
         hint.empty() ? "Cut the graph around it with --inputs or --outputs." : std::move(hint));
}

void OpContext::warn_inexact(const std::string& caveat) {
  constexpr Topic kInexact{"inexact"};
  warn(kInexact, cat(node_->op, ": ", caveat, "."));
}

void OpContext::note(Topic topic, std::string sentence, LogEntry::Kind kind) {
  log_->add({topic, kind, fill_in(sentence, origins_), {node_->name}});
}

LoopMemory& OpContext::loop_memory() const { return lowering_->loop_memory(*node_); }

std::vector<Lowered> OpContext::lower_region(const Graph& region, std::vector<Lowered> arguments) {
  return lowering_->lower_graph(region, std::move(arguments), graph());
}

}  // namespace pb2onnx::lower
