// A loop is replaced as a whole: its cells by ONNX's nodes, and what comes before, between and after them by the same
// ops on all turns at once.
#include <algorithm>
#include <map>
#include <utility>

#include "passes/recurrent/masked_steps.h"
#include "passes/recurrent/rules.h"
#include "passes/recurrent/weights.h"
#include "target/quirks.h"

namespace pb2onnx::passes::recurrent {
namespace {

bool looks_recurrent(const LoopBody& body) {
  const auto is_state = [](const Value* input) {
    return !input->type.is_sequence && (!input->has_rank() || input->rank() >= 2);
  };
  return std::ranges::any_of(body.graph().inputs(), is_state) &&
         std::ranges::any_of(body.graph().nodes(), [&](const Node* node) {
           return (node->op == "MatMul" || node->op == "Conv") && body.needs_state(node->input(0));
         });
}

bool is_counted(const Node& loop) {
  const Graph& body = *loop.regions().at(0);
  const Value* go_on = body.outputs().at(0);
  while (const Node* identity = go_on->producer_if("Identity")) go_on = identity->input(0);
  return loop.input(0) != nullptr && (loop.input(1) == nullptr || loop.input(1)->uniform_value() == 1) &&
         (go_on == body.inputs().at(1) || go_on->uniform_value() == 1);
}

// dynamic_rnn may keep c and h, or a whole stack's, side by side in one matrix.
void add_pieces(const LoopBody& body, StatePiece whole, std::vector<StatePiece>& pieces) {
  Columns previous = whole.previous;
  for (const Columns& next : body.pieces(whole.next)) {
    previous.width = next.width;
    const auto mask = whole.taken.is_all() ? body.skipping(next.value) : std::nullopt;
    const auto same_columns = [&](Value* value) {
      const auto all = all_columns(value);
      const bool fits = all && all->width == next.value->dim(1);
      return fits ? body.resolve({.value = value, .begin = next.begin, .width = next.width}) : Columns{};
    };
    if (mask && same_columns(mask->skipped) == previous && same_columns(mask->running).value != nullptr) {
      add_pieces(body, {whole.state, previous, same_columns(mask->running), mask->taken}, pieces);
    } else {
      pieces.push_back({whole.state, previous, next, whole.taken});
    }
    previous.begin += next.width;
  }
}

// Keras keeps its last output in a variable that nothing reads, and which repeats another.
size_t original_of(const LoopBody& body, size_t state) {
  const auto next = all_columns(body.next(state));
  for (size_t other = 0; next && !body.previous(state)->is_used() && other < body.state_count(); ++other) {
    const auto candidate = all_columns(body.next(other));
    if (candidate && body.previous(other)->is_used() && body.resolve(*candidate) == body.resolve(*next)) return other;
  }
  return state;
}

std::vector<StatePiece> state_pieces(const LoopBody& body) {
  constexpr size_t kMostPieces = 256;
  std::vector<StatePiece> pieces;
  for (size_t state = 0; state < body.state_count(); ++state) {
    if (original_of(body, state) != state) continue;
    const auto previous = all_columns(body.previous(state));
    const auto next = all_columns(body.next(state));
    if (!previous || !next || previous->width != next->width) {
      throw Unfusable{"its state is not a matrix of fixed width, as that of ONNX's cells is"};
    }
    add_pieces(body, {.state = state, .previous = *previous, .next = *next}, pieces);
    if (pieces.size() > kMostPieces) throw Unfusable{"it has too many states"};
  }
  return pieces;
}

std::string why_no_cell(const std::vector<StatePiece>& pieces) {
  const auto any_from = [&](std::string_view op) {
    return std::ranges::any_of(pieces, [&](const StatePiece& piece) { return piece.next.value->producer_if(op); });
  };
  if (any_from("Where")) return "it chooses its state by more than a mask of its steps";
  if (any_from("MatMul")) return "it projects its output, which ONNX's cells cannot";
  if (any_from("Max") || any_from("Clip")) return "it clips its state, which ONNX's cells cannot";
  return "its equations are not those of ONNX's LSTM, GRU or RNN";
}

bool is_at_least_longest(Value* number, const Value* lengths) {
  const auto is_longest = [&](Value* value) {
    const Node* reduction = without_index_casts(value)->producer_if("ReduceMax");
    return reduction != nullptr && without_index_casts(reduction->input(0)) == lengths;
  };
  const Node* greatest = number->producer_if("Max");
  return greatest != nullptr ? std::ranges::any_of(greatest->inputs(), is_longest) : is_longest(number);
}

// dynamic_rnn stops at its longest sequence and pads what it wrote. Turns after that change nothing, so running through
// them saves the padding. Gives the turns without that limit.
Value* turns_to_run(Builder& build, Value* trips, const Value* lengths) {
  if (lengths == nullptr) return trips;
  Value* limit = nullptr;
  Values pending{trips};
  const Node* floor = trips->producer_if("Max");
  if (floor != nullptr && floor->inputs().size() == 2 && floor->input(1)->uniform_value() == 0)
    pending = {floor->input(0)};
  constexpr int kMostLimits = 16;
  for (int count = 0; !pending.empty(); ++count) {
    Value* next = without_index_casts(pending.back());
    pending.pop_back();
    if (const Node* least = next->producer_if("Min"); least != nullptr && count < kMostLimits) {
      pending.insert(pending.end(), least->inputs().begin(), least->inputs().end());
    } else if (!is_at_least_longest(next, lengths)) {
      const auto contents = build.contents_of(next);
      if (!contents || !contents->at(0).is_at_least(0) || (limit != nullptr && build.contents_of(limit) != contents))
        return trips;
      limit = next;
    }
  }
  return limit != nullptr ? build.to_int64(limit) : trips;
}

bool only_appends_zero_rows(const Node& pad) {
  if (pad.op != "Pad" || pad.input(3) != nullptr || pad.attributes.get<std::string>("mode", "constant") != "constant")
    return false;
  std::optional<Dims> pads = pad.input(1)->contents();
  if (!pads || pads->empty() || (pad.input(2) != nullptr && pad.input(2)->uniform_value() != 0)) return false;
  (*pads)[pads->size() / 2] = 0;
  return std::ranges::all_of(*pads, [](const Dim& size) { return size == 0; });
}

Attributes attributes_of(const Cell& cell) {
  Attributes attributes{{"hidden_size", cell.hidden.next.width}};
  if (cell.resets_after) attributes.set("linear_before_reset", 1);
  Strings names;
  Floats alphas;
  Floats betas;
  for (const Activation& activation : cell.activations) {
    names.emplace_back(activation.name);
    if (activation.alpha) alphas.push_back(*activation.alpha);
    if (activation.beta) betas.push_back(*activation.beta);
  }
  if (names != default_activations(cell.op)) attributes.set("activations", names);
  if (!alphas.empty()) attributes.set("activation_alpha", alphas);
  if (!betas.empty()) attributes.set("activation_beta", betas);
  return attributes;
}

class LoopFuser {
 public:
  LoopFuser(Node& loop, const LoopBody& body, Rewriter& rewriter)
      : loop_(&loop),
        body_(&body),
        rewriter_(&rewriter),
        pieces_(state_pieces(body)),
        cells_(find_cells(body, pieces_)),
        taken_(pieces_.empty() ? Taken{} : pieces_[0].taken),
        steps_(turns_to_run(rewriter, loop.input(0), taken_.lengths)),
        turns_(rewriter, loop, body, steps_, [this](Columns columns) { return cell_output(columns); }),
        reader_(rewriter, body, turns_) {}

  Values outputs() {
    check();
    Values results;
    for (size_t i = 0; i < loop_->outputs().size(); ++i)
      results.push_back(i < body_->state_count() ? final_state(i) : turns_.sequence(body_->next(i)));
    return results;
  }

  Outcome fuse() {
    check();
    std::vector<std::pair<Value*, Value*>> replacements;
    for (size_t i = 0; i < loop_->outputs().size(); ++i) {
      if (!loop_->output(i)->is_used()) continue;
      if (i < body_->state_count()) {
        replacements.emplace_back(loop_->output(i), final_state(i));
      } else {
        replace_scan(loop_->output(i), body_->next(i), replacements);
      }
    }
    for (const auto& [old_value, new_value] : replacements) rewriter_->replace(old_value, new_value);
    if (layers_.empty()) return applied("No turn of the loop {name} needs another, so all are computed at once.");
    Strings nodes;
    for (const auto& [number, results] : layers_) {
      nodes.push_back(cat("one ", cells_[number].op, " node of ", cells_[number].hidden.next.width, " units"));
    }
    return applied(cat("Replaced the loop {name} with ", in_words(nodes), "."));
  }

 private:
  void check() const {
    for (const StatePiece& piece : pieces_) {
      const auto has_piece = [&](const Cell& cell) { return cell.final_output(piece.next).has_value(); };
      if (std::ranges::none_of(cells_, has_piece)) throw Unfusable{why_no_cell(pieces_)};
      if (piece.taken != taken_) throw Unfusable{"its states do not all take the same steps"};
      if (const Target& target = rewriter_->target();
          piece.next.value->dtype() == DType::f64 && target.has(Quirk::no_float64_cells)) {
        throw Unfusable{cat(target.runtime_with(Quirk::no_float64_cells), " has no recurrent nodes for float64")};
      }
    }
  }

  Value* cell_output(Columns columns) {
    for (size_t number = 0; number < cells_.size(); ++number) {
      if (cells_[number].hidden.next != columns) continue;
      Value* rows = layer(number).at(0);
      return masked_ ? masked_->unpacked(rows) : rows;
    }
    return nullptr;
  }

  Value* last_value(Columns columns) {
    for (size_t number = 0; number < cells_.size(); ++number) {
      if (const auto place = cells_[number].final_output(columns)) return layer(number).at(*place);
    }
    return nullptr;
  }

  Value* final_state(size_t state) {
    Values parts;
    for (const StatePiece& piece : pieces_) {
      if (piece.state == original_of(*body_, state)) parts.push_back(or_initial(last_value(piece.next), piece));
    }
    return rewriter_->concat(parts, 1);
  }

  // The state that a row repeats at a skipped step, if it is a whole one and a cell's output.
  const StatePiece* held_piece(Value* row) const {
    const auto columns = all_columns(row);
    const auto found = std::ranges::find_if(pieces_, [&](const StatePiece& piece) {
      const auto next = all_columns(body_->next(piece.state));
      return columns && next->width == piece.next.width && body_->resolve(*next) == body_->resolve(*columns) &&
             std::ranges::any_of(cells_, [&](const Cell& cell) { return cell.hidden.next == piece.next; });
    });
    return found == pieces_.end() ? nullptr : &*found;
  }

  Value* masked_scan(Value* row) {
    if (const StatePiece* piece = held_piece(row)) {
      const auto cell = std::ranges::find_if(cells_, [&](const Cell& one) { return one.hidden.next == piece->next; });
      Value* rows = layer(cell - cells_.begin()).at(0);
      return masked_->held(rows, first_value(*piece));
    }
    const auto skipping = body_->skipping(row);
    if (!skipping || skipping->taken != taken_ || body_->needs_state(skipping->skipped))
      throw Unfusable{"its output at a skipped step is neither fixed nor the one before"};
    return turns_.sequence(row);
  }

  void replace_scan(Value* scan, Value* row, std::vector<std::pair<Value*, Value*>>& replacements) {
    const auto columns = all_columns(row);
    const auto is_last = [](const Use& use) { return use.index == 0 && takes_last(*use.node, 0); };
    const StatePiece* held = taken_.mask != nullptr ? held_piece(row) : nullptr;
    if (columns && (held != nullptr || taken_.is_all()) && std::ranges::all_of(scan->uses(), is_last)) {
      if (Value* last = held != nullptr ? final_state(held->state) : last_value(body_->resolve(*columns))) {
        for (const Use& use : scan->uses()) replacements.emplace_back(use.node->output(), last);
        return;
      }
    }
    if (taken_.lengths == nullptr) {
      replacements.emplace_back(scan, taken_.is_all() ? turns_.sequence(row) : masked_scan(row));
      return;
    }
    const auto mask = body_->skipping(row);
    if (!mask || mask->taken != taken_ || !is_filled_with(mask->skipped, 0)) {
      throw Unfusable{"its output is not zero past the end of a sequence"};
    }
    const auto running = all_columns(mask->running);
    Value* rows = running && running->width == row->dim(-1) ? cell_output(body_->resolve(*running)) : nullptr;
    if (rows == nullptr) rows = turns_.sequence(row);
    for (const Use& use : scan->uses()) {
      if (use.index != 0 || !only_appends_zero_rows(*use.node)) continue;
      if (equals_size(*rewriter_, steps_, use.node->output()->dim(0)))
        replacements.emplace_back(use.node->output(), rows);
    }
    replacements.emplace_back(scan, steps_ == loop_->input(0) ? rows : rewriter_->slice(rows, 0, loop_->input(0), {0}));
  }

  Value* first_value(const StatePiece& piece) const {
    return take_columns(*rewriter_, loop_->input(piece.state + 2), piece.previous.begin, piece.previous.width);
  }

  // Null for zeros, unless they make the batch larger than the input's.
  Value* initial_state(const StatePiece& piece, Value* x) const {
    Value* state = first_value(piece);
    if (is_filled_with(state, 0) && (state->dim(0) == x->dim(1) || state->dim(0) == 1)) return nullptr;
    if (x->dim(1) == 1 && state->dim(0) != 1) throw Unfusable{"one input sequence serves a whole batch of states"};
    if (state->dim(0) != 1 || x->dim(1) == 1) return rewriter_->unsqueeze(state, {0});
    return rewriter_->expand(state, rewriter_->vector_of({1, rewriter_->size_of(x, 1), piece.previous.width}));
  }

  // TensorFlow accepts any length.
  Value* sequence_lengths(Value* x) {
    Value* lengths = rewriter_->cast(rewriter_->flatten(turns_.once(taken_.lengths)), DType::i32);
    if (lengths->dim(0) == 1 && x->dim(1) != 1) lengths = rewriter_->expand(lengths, rewriter_->shape(x, 1, 2));
    return rewriter_->min(rewriter_->max(lengths, 0), rewriter_->cast(rewriter_->size_of(x, 0), DType::i32));
  }

  Value* step_mask(Value* x) {
    Value* mask = rewriter_->squeeze(turns_.sequence(taken_.mask), {2});
    if (mask->dim(1) == x->dim(1)) return mask;
    if (x->dim(1) == 1) throw Unfusable{"one input sequence serves a whole batch of masks"};
    return rewriter_->with_dims(rewriter_->expand(mask, rewriter_->shape(x, 0, 2)), {x->dim(0), x->dim(1)});
  }

  // Through a sequence of no steps, each state should stay as it was. A copy of a cell's has a first value of its own.
  Value* or_initial(Value* last, const StatePiece& piece) const {
    const auto starts_at_zero = [&](const StatePiece& other) {
      return other.next != piece.next || is_filled_with(first_value(other), 0);
    };
    if (lengths_ == nullptr || std::ranges::all_of(pieces_, starts_at_zero)) return last;
    Value* has_steps = rewriter_->greater(rewriter_->unsqueeze(lengths_, {1}), 0);
    return has_steps->uniform_value() == 1 ? last : rewriter_->where(has_steps, last, first_value(piece));
  }

  // The cell's outputs at every step, and its last states.
  const Values& layer(size_t number) {
    const auto [entry, is_new] = layers_.try_emplace(number);
    if (!is_new && entry->second.empty()) throw Unfusable{"a cell's input depends on its own output"};
    if (!is_new) return entry->second;
    const Cell& cell = cells_[number];
    const CellWeights weights = weights_of(*rewriter_, reader_, cell);
    Values parts;
    for (const Columns& input : weights.inputs) parts.push_back(turns_.sequence(input));
    Value* x = rewriter_->concat(parts, 2);
    if (taken_.mask != nullptr && !masked_) lengths_ = masked_.emplace(*rewriter_, step_mask(x)).lengths();
    if (taken_.lengths != nullptr) lengths_ = sequence_lengths(x);
    const Values inputs{masked_ ? masked_->packed(x) : x,
                        weights.input,
                        weights.recurrent,
                        weights.bias,
                        lengths_,
                        initial_state(cell.hidden, x),
                        cell.memory ? initial_state(*cell.memory, x) : nullptr,
                        weights.peepholes};
    const Values outputs = emit_layer(*rewriter_, cell.op, inputs, attributes_of(cell));
    Values results;
    for (size_t i = 0; i < outputs.size(); ++i) results.push_back(rewriter_->squeeze(outputs[i], {i == 0 ? 1 : 0}));
    return entry->second = results;
  }

  Node* loop_;
  const LoopBody* body_;
  Rewriter* rewriter_;
  std::vector<StatePiece> pieces_;
  std::vector<Cell> cells_;
  Taken taken_;
  std::optional<MaskedSteps> masked_;
  Value* lengths_ = nullptr;  // as the nodes take them
  Value* steps_;
  AllTurns turns_;
  SumReader reader_;
  std::map<size_t, Values> layers_;  // by cell; empty while it is being made
};

}  // namespace

Values fused_outputs(Node& loop, Rewriter& rewriter) {
  const LoopBody body(loop);
  return LoopFuser(loop, body, rewriter).outputs();
}

Outcome fuse_loop(Node& loop, Rewriter& rewriter) {
  const LoopBody body(loop);
  const bool is_recurrent = looks_recurrent(body);
  if (!is_recurrent && body.state_count() > 0) return no_match();
  try {
    if (!is_counted(loop)) throw Unfusable{"how many turns it takes depends on what it computes"};
    return LoopFuser(loop, body, rewriter).fuse();
  } catch (const Unfusable& unfusable) {
    if (!is_recurrent) return no_match();
    const auto is_unranked = [](const Node* node) {
      return !node->output()->has_rank() && !node->output()->type.is_sequence;
    };
    if (std::ranges::none_of(body.graph().nodes(), is_unranked)) return decline(unfusable.reason);
    return decline("it works on a value of unknown rank, which giving each of the model's inputs a shape may settle");
  }
}

}  // namespace pb2onnx::passes::recurrent
