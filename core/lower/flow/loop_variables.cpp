#include "lower/flow/loop_variables.h"

#include <algorithm>
#include <unordered_set>

#include "ir/infer/inference.h"
#include "ir/op_traits.h"
#include "ir/see_through.h"
#include "lower/flow/list.h"
#include "lower/flow/regions.h"
#include "lower/idioms.h"

namespace pb2onnx::lower {
namespace {

// TensorFlow 1 stacks an array by gathering the range up to its size.
bool stacks_all(const Node& node) {
  if (node.op != "TensorArrayGatherV3") return node.op == "TensorListStack";
  const Node* range = source_of(node.inputs().at(1))->producer_if("Range");
  return range != nullptr && source_of(range->inputs().at(1))->producer_if("TensorArraySizeV3") != nullptr;
}

class Classifier {
 public:
  explicit Classifier(OpContext& op)
      : op_(&op), test_(op.node().regions().at(0)), body_(op.node().regions().at(1)), variables_(op.input_count()) {}

  std::vector<LoopVariable> classify() {
    for (size_t i = 0; i < variables_.size(); ++i) {
      if (argument_behind(body_->outputs().at(i)) == i) variables_[i].role = Role::invariant;
    }
    for (size_t i = 0; i < variables_.size(); ++i) {
      if (variables_[i].role == Role::carried) try_counter(i);
    }
    for (size_t i = 0; i < variables_.size(); ++i) {
      if (variables_[i].role == Role::carried) try_written_list(i);
    }
    return std::move(variables_);
  }

 private:
  // Of an integer scalar of the body that is the same, and known, in every turn.
  std::optional<int64_t> fixed_number(const Value* value) const {
    if (const auto argument = argument_behind(value)) {
      const Value* outer = op_->lowered(*argument).value;
      const bool is_scalar = outer != nullptr && outer->has_rank() && outer->rank() == 0;
      return is_scalar && variables_[*argument].role == Role::invariant ? known_int(outer) : std::nullopt;
    }
    const Node* constant = source_of(value)->producer_if("Const");
    if (constant == nullptr) return std::nullopt;
    const auto& tensor = constant->attributes.get<Tensor>("value");
    return tensor.rank() == 0 && is_integer(tensor.dtype()) ? std::optional(tensor.to_ints().at(0)) : std::nullopt;
  }

  void try_counter(size_t i) {
    const Value* start = op_->lowered(i).value;
    if (start == nullptr || (start->dtype() != DType::i32 && start->dtype() != DType::i64)) return;
    const Node* sum = source_of(body_->outputs()[i])->producer();
    if (!start->has_rank() || start->rank() != 0 || sum == nullptr || (sum->op != "Add" && sum->op != "AddV2")) return;
    for (const size_t side : {0, 1}) {
      const auto step = fixed_number(sum->inputs().at(1 - side));
      if (step && argument_behind(sum->input(side)) == i) variables_[i] = {.role = Role::counter, .step = *step};
    }
  }

  // The node that makes the variable's next value from its present one, if nothing else looks at either.
  const Node* only_writer(size_t i) const {
    const std::vector<Use> uses = real_uses(body_->inputs().at(i));
    if (uses.size() != 1 || test_->inputs().at(i)->is_used()) return nullptr;
    const Node* writer = uses[0].node;
    const bool writes = writer->op == "TensorArrayWriteV3" ? uses[0].index == 3
                                                           : uses[0].index == 0 && (writer->op == "TensorListSetItem" ||
                                                                                    writer->op == "TensorListPushBack");
    if (!writes || source_of(body_->outputs()[i]) != writer->output()) return nullptr;
    return real_uses(writer->output()).size() == 1 ? writer : nullptr;
  }

  void try_written_list(size_t i) {
    const auto* list = dynamic_cast<const List*>(op_->lowered(i).handle.get());
    const Node* writer = list != nullptr && list->is_blank() ? only_writer(i) : nullptr;
    if (writer == nullptr) return;
    const bool pushes = writer->op == "TensorListPushBack";
    const auto counter = pushes ? std::nullopt : argument_behind(writer->inputs().at(1));
    if (pushes || (counter && variables_[*counter].role == Role::counter && variables_[*counter].step == 1)) {
      const Value* element = source_of(writer->inputs().at(pushes ? 1 : 2));
      variables_[i] = {.role = Role::recorded,
                       .first_index = pushes ? list->length(*op_) : op_->to_int64(op_->input(*counter)),
                       .element_dtype = plain_dtype(element),
                       .is_stacked = element->dtype() != DType::variant && is_stacked(i)};
    } else if (fixed_number(writer->input(1)) == 0 && known_int(list->length(*op_)) == 1 &&
               list->traits().element_shape != nullptr) {
      variables_[i].role = Role::latest;
    }
  }

  // A row of a ragged tensor is lowered as the plain tensor that it wraps.
  static DType plain_dtype(const Value* element) {
    const Node* wrapper = element->producer_if("RaggedTensorToVariant");
    return wrapper != nullptr && wrapper->inputs().size() == 1 ? wrapper->input(0)->dtype()
                                                               : real_type(element->dtype());
  }

  bool is_stacked(size_t i) const {
    return std::ranges::any_of(real_uses(op_->node().output(i)), [](const Use& use) { return stacks_all(*use.node); });
  }

  OpContext* op_;
  const Graph* test_;
  const Graph* body_;
  std::vector<LoopVariable> variables_;
};

// Lowers the test on stand-ins for the counters, and reads the limits off what comes out.
class TripCounter {
 public:
  TripCounter(OpContext& op, const std::vector<LoopVariable>& variables) : op_(&op), variables_(&variables) {}

  Value* count() {
    const Graph& test = *op_->node().regions().at(0);
    std::vector<Lowered> arguments(variables_->size());
    stand_ins_.resize(arguments.size());
    for (size_t i = 0; i < arguments.size(); ++i) {
      const Role role = (*variables_)[i].role;
      if (role == Role::invariant) {
        arguments[i] = op_->lowered(i);
      } else if (role == Role::counter) {
        Value* start = op_->input(i);
        arguments[i] = stand_ins_[i] = op_->emit_typed("Identity", {start}, {}, {start->type}).output();
      } else if (test.inputs().at(i)->is_used()) {
        return nullptr;
      }
    }
    first_new_id_ = first_stand_in_id();
    Value* fewest = nullptr;
    for (Values pending{op_->lower_region(test, arguments).at(0).tensor()}; !pending.empty();) {
      const Node* term = pending.back()->producer();
      // A test of unknown rank is a scalar, or TensorFlow could not run the loop.
      if (term == nullptr || !term->output()->type.shape.value_or(Dims{}).empty()) return nullptr;
      pending.pop_back();
      if (term->op == "And") {
        pending.insert(pending.end(), term->inputs().begin(), term->inputs().end());
        continue;
      }
      Value* turns = turns_while(*term);
      if (turns == nullptr) return nullptr;
      fewest = fewest == nullptr || is_same_number(*op_, fewest, turns) ? turns : op_->min(fewest, turns);
    }
    return is_at_least(fewest, 0) ? fewest : op_->max(fewest, 0);
  }

 private:
  uint32_t first_stand_in_id() const {
    const auto first = std::ranges::find_if(stand_ins_, [](const Value* value) { return value != nullptr; });
    return first != stand_ins_.end() ? (*first)->id() : 0;
  }

  Value* turns_while(const Node& comparison) const {
    const auto ordering = ordering_of(comparison.op);
    if (!ordering) return nullptr;
    const Value* low = comparison.input(ordering->is_less ? 0 : 1);
    Value* limit = comparison.input(ordering->is_less ? 1 : 0);
    const Node* widening = low->dtype() == DType::i64 ? low->producer_if("Cast") : nullptr;
    const auto found = std::ranges::find(stand_ins_, widening != nullptr ? widening->input(0) : low);
    if (found == stand_ins_.end() || !stays_the_same(limit)) return nullptr;
    const auto i = static_cast<size_t>(found - stand_ins_.begin());
    const int64_t step = (*variables_)[i].step;
    if (step <= 0) return nullptr;
    Value* span = op_->to_int64(op_->with_rank(limit, 0));
    if (known_int(op_->input(i)) != 0) span = op_->sub(span, op_->to_int64(op_->input(i)));
    const int64_t slack = ordering->allows_equal ? step : step - 1;
    if (slack != 0) span = op_->add(span, slack);
    return step == 1 ? span : op_->div(span, step);
  }

  bool stays_the_same(const Value* limit) const {
    std::unordered_set<const Node*> seen;
    for (std::vector<const Value*> pending{limit}; !pending.empty();) {
      const Value* value = pending.back();
      pending.pop_back();
      const Node* node = value->producer();
      if (value->id() < first_new_id_ || node == nullptr || !seen.insert(node).second) continue;
      if (std::ranges::find(stand_ins_, value) != stand_ins_.end()) return false;
      if (is_random(node->op) || !node->regions().empty()) return false;
      for (const Value* input : dependencies(*node)) pending.push_back(input);
    }
    return true;
  }

  OpContext* op_;
  const std::vector<LoopVariable>* variables_;
  Values stand_ins_;
  uint32_t first_new_id_ = 0;
};

}  // namespace

std::vector<LoopVariable> classify_variables(OpContext& op) { return Classifier(op).classify(); }

Value* trip_count(OpContext& op, const std::vector<LoopVariable>& variables) {
  return TripCounter(op, variables).count();
}

}  // namespace pb2onnx::lower
