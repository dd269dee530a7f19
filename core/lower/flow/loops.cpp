// While. ONNX's Loop tests at the end of a turn, so a test that is no mere count is emitted twice: before the loop,
// and in its body.
#include <algorithm>

#include "lower/flow/list.h"
#include "lower/flow/loop_variables.h"
#include "lower/flow/regions.h"
#include "lower/idioms.h"
#include "lower/table.h"

namespace pb2onnx::lower {
namespace {

// Stands in the body for a list that it only writes to, once.
class Recorder final : public List {
 public:
  explicit Recorder(ListTraits traits, Value* written = nullptr) : List(traits), written_(written) {}
  Value* written() const { return written_; }

  ListPtr with_element(Builder& build, Value* /*index*/, Value* element, bool grows) const override {
    ListTraits after = traits();
    after.grows = grows;
    return std::make_shared<Recorder>(after, with_element_shape(build, element, after));
  }
  // For a push, which ignores it.
  Value* length(Builder& build) const override { return build.integer(0); }
  Value* get(Builder& /*build*/, Value* /*index*/, const ListTraits& /*known*/) const override { refuse_read(); }
  Stored stored(Builder& /*build*/, DType /*dtype*/) const override { refuse_read(); }

 private:
  [[noreturn]] static void refuse_read() { throw std::logic_error("a list that a loop only writes was read"); }
  Value* written_;
};

// What the last lowering of the body wrote to a list.
struct Recording {
  std::optional<Dims> shape;
  bool grows = false;
  bool is_scanned = false;  // else its elements differ in shape, and are gathered in a sequence
};

class WhileLowering {
 public:
  explicit WhileLowering(OpContext& op) : op_(&op), variables_(classify_variables(op)), recordings_(op.input_count()) {
    for (size_t i = 0; i < op.input_count(); ++i) initial_.push_back(op.lowered(i));
  }

  Outputs lower() {
    trips_ = trip_count(*op_, variables_);
    Value* condition = trips_ != nullptr ? nullptr : test(initial_);
    if (known_int(trips_ != nullptr ? trips_ : condition) == 0) {
      op_->note(kFoldedBranchTopic, cat("The loop ", op_->node().name, " never takes a turn, so it is left out."));
      return initial_;
    }
    if (trips_ == nullptr) carry_counters();
    const Values first = first_carried();
    mark_ = op_->symbols().mark();
    Values all = op_->loop(
        trips_, condition, first, [&](Value* index, const Values& now) { return turn(index, now); },
        &op_->loop_memory());
    const auto scans = all.begin() + std::ssize(first);
    return results(Unpacker({all.begin(), scans}), Unpacker({scans, all.end()}));
  }

 private:
  const List& list(size_t i) const { return dynamic_cast<const List&>(*initial_[i].handle); }

  // Whether elements differ in shape shows only once the body is lowered. Unused, the sequence is dropped later.
  bool has_sequence(size_t i) const {
    const LoopVariable& variable = variables_[i];
    if (variable.role != Role::recorded) return false;
    return !can_be_scanned(variable.element_dtype) || (!variable.is_stacked && !list(i).traits().is_uniform);
  }

  Value* test(const std::vector<Lowered>& arguments) const {
    return truth_of(*op_, op_->lower_region(*op_->node().regions()[0], arguments).at(0).tensor());
  }

  Value* counter_after(size_t i, Value* turns) const {
    Value* start = initial_[i].tensor();
    Value* count = op_->cast(turns, start->dtype());
    if (variables_[i].step != 1) count = op_->mul(count, variables_[i].step);
    return known_int(start) == 0 ? count : op_->add(count, start);
  }

  // The test needs their next values too, so one Add is the cheaper way.
  void carry_counters() {
    for (LoopVariable& variable : variables_) {
      if (variable.role == Role::counter) variable.role = Role::carried;
    }
  }

  // A loop without a trip count carries the number of its turns first.
  Values first_carried() const {
    Values parts;
    if (trips_ == nullptr) parts.push_back(op_->integer(0));
    for (size_t i = 0; i < variables_.size(); ++i) {
      if (variables_[i].role == Role::carried) pack(*op_, op_->present(i), parts);
      if (variables_[i].role == Role::latest) parts.push_back(blank_element(*op_, list(i).traits()));
      if (has_sequence(i)) parts.push_back(empty_sequence(*op_, variables_[i].element_dtype));
    }
    return parts;
  }

  Turn turn(Value* index, const Values& carried) {
    Unpacker now(carried);
    Turn turn;
    if (trips_ == nullptr) turn.carried.push_back(op_->add(now.next(), 1));
    std::vector<Lowered> arguments(variables_.size());
    Values sequences(variables_.size());
    for (size_t i = 0; i < variables_.size(); ++i) {
      const Role role = variables_[i].role;
      if (role == Role::invariant) arguments[i] = initial_[i];
      if (role == Role::counter) arguments[i] = counter_after(i, index);
      if (role == Role::carried) arguments[i] = now.next_like(*op_, initial_[i]);
      if (role == Role::recorded || role == Role::latest) arguments[i] = std::make_shared<Recorder>(list(i).traits());
      if (role == Role::latest || has_sequence(i)) sequences[i] = now.next();
    }
    const std::vector<Lowered> next = op_->lower_region(*op_->node().regions()[1], arguments);
    for (size_t i = 0; i < variables_.size(); ++i) {
      const Role role = variables_[i].role;
      if (role == Role::carried) pack(*op_, next.at(i), turn.carried);
      if (role == Role::recorded || role == Role::latest) record(i, next.at(i), sequences[i], turn);
    }
    if (trips_ == nullptr) turn.go_on = test(next);
    return turn;
  }

  void record(size_t i, const Lowered& after, Value* sequence, Turn& turn) {
    const auto* recorder = dynamic_cast<const Recorder*>(after.handle.get());
    Value* element = recorder != nullptr ? recorder->written() : after.tensor();
    Recording& recording = recordings_[i];
    recording = {.shape = element->type.shape, .grows = recorder != nullptr && recorder->traits().grows};
    if (variables_[i].role == Role::latest) {
      turn.carried.push_back(element);
      return;
    }
    const auto varies = [&](const Dim& size) { return size.is_newer_than(mark_); };
    const bool is_uniform = recording.shape && std::ranges::none_of(*recording.shape, varies);
    recording.is_scanned = sequence == nullptr || (is_uniform && can_be_scanned(element->dtype()));
    if (recording.is_scanned) turn.scanned.push_back(element);
    if (sequence != nullptr) turn.carried.push_back(recording.is_scanned ? sequence : append(*op_, sequence, element));
  }

  // The shape of what was written, with new sizes for those that were the body's own.
  std::optional<Dims> written_shape(size_t i) const {
    std::optional<Dims> shape = recordings_[i].shape;
    if (!shape) return shape;
    for (Dim& size : *shape) {
      if (size.is_newer_than(mark_)) size = op_->symbols().fresh_size();
    }
    return shape;
  }

  std::vector<Lowered> results(Unpacker carried, Unpacker scanned) const {
    Value* turns = trips_ != nullptr ? trips_ : carried.next();
    std::vector<Lowered> results(variables_.size());
    for (size_t i = 0; i < variables_.size(); ++i) {
      const Role role = variables_[i].role;
      if (role == Role::invariant) results[i] = initial_[i];
      if (role == Role::counter) results[i] = counter_after(i, turns);
      if (role == Role::carried) results[i] = carried.next_like(*op_, initial_[i]);
      if (role == Role::latest) results[i] = latest_list(i, carried.next());
      if (role != Role::recorded) continue;
      Value* sequence = has_sequence(i) ? carried.next() : nullptr;
      results[i] = recordings_[i].is_scanned ? scanned_list(i, scanned.next(), turns) : ragged_list(i, sequence, turns);
    }
    return results;
  }

  ListPtr latest_list(size_t i, Value* element) const {
    const auto shape = written_shape(i);
    return list_of_elements(list(i).traits(), {shape ? op_->with_dims(element, *shape) : element});
  }

  ListPtr scanned_list(size_t i, Value* rows, Value* turns) const {
    rows = with_length(rows, turns);
    return list_of_rows(list(i).traits(), placed(i, rows, turns, zero_of(*op_, rows->dtype())));
  }

  ListPtr ragged_list(size_t i, Value* store, Value* turns) const {
    store->type.shape = written_shape(i);
    Value* in_order = op_->range(0, turns);
    Value* slots = placed(i, in_order, turns, op_->integer(-1));
    return stored_list(list(i).traits(), {.store = store, .slots = slots == in_order ? nullptr : slots});
  }

  Value* with_length(Value* rows, Value* length) const {
    const auto contents = op_->contents_of(length);
    if (!rows->has_rank() || !contents) return rows;
    Dims dims = rows->dims();
    dims.at(0) = contents->at(0);
    return op_->with_dims(rows, dims);
  }

  // Puts one row a turn where the loop wrote it in the list.
  Value* placed(size_t i, Value* rows, Value* turns, Value* fill) const {
    Value* length = list(i).length(*op_);
    Value* front = variables_[i].first_index;
    if (known_int(front) == 0) {
      if (known_int(length) == 0 || is_same_number(*op_, length, turns)) return rows;
    } else {
      front = op_->mul(front, op_->min(turns, 1));
    }
    Value* back = op_->sub(length, known_int(front) == 0 ? turns : op_->add(front, turns));
    if (recordings_[i].grows) return pad_rows(*op_, rows, front, op_->max(back, 0), fill);
    return with_length(pad_rows(*op_, rows, front, back, fill), length);
  }

  OpContext* op_;
  std::vector<LoopVariable> variables_;
  std::vector<Recording> recordings_;
  std::vector<Lowered> initial_;
  Value* trips_ = nullptr;
  uint32_t mark_ = 0;
};

Outputs while_loop(OpContext& op) {
  op.ignore({"output_shapes", "parallel_iterations", "cond", "body"});
  return WhileLowering(op).lower();
}

}  // namespace

void add_loops(Table& table) {
  table.add({"While", "StatelessWhile"}, while_loop);
  table.add_complex({"While", "StatelessWhile"}, while_loop);
  table.add_imported({"Enter", "RefEnter", "Exit", "RefExit", "NextIteration", "RefNextIteration", "LoopCond"});
}

}  // namespace pb2onnx::lower
