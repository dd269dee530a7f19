// TensorFlow's fused recurrent ops. The block cells are spelled out, and `fuse_recurrent` finds them again in their
// loops, so one place knows what ONNX's nodes can express.
#include "lower/flow/list.h"
#include "lower/idioms.h"
#include "lower/table.h"

namespace pb2onnx::lower {
namespace {

Value* dense(Builder& build, const Values& parts, Value* kernel, Value* bias) {
  return build.add(build.emit("MatMul", {build.concat(parts, 1), kernel}), bias);
}

struct BlockLstm {
  // In the order of the ops' outputs.
  enum Result : uint8_t { kInput, kCell, kForget, kOutput, kCandidate, kActivatedCell, kHidden, kResultCount };

  // The ops have the weights as five inputs in a row.
  BlockLstm(OpContext& op, size_t first)
      : kernel(op.input(first)),
        bias(op.input(first + 4)),
        peepholes(op.flag("use_peephole") ? op.input_range(first + 1, 3) : Values(3)),
        forget_bias(op.has_attr("forget_bias") ? op.attr<float>("forget_bias") : 0),
        cell_clip(op.attr<float>("cell_clip")),
        has_forget_gate_second(op.node().op == "BlockLSTMV2") {}

  Values step(Builder& build, Value* x, Value* cell, Value* hidden) const {
    const auto gate = [&](Value* sum, Value* peephole, Value* seen) {
      return build.emit("Sigmoid", {peephole != nullptr ? build.add(sum, build.mul(seen, peephole)) : sum});
    };
    Values sums = build.split_evenly(dense(build, {x, hidden}, kernel, bias), 4, 1);
    if (has_forget_gate_second) std::swap(sums[1], sums[2]);
    Values r(kResultCount);
    r[kInput] = gate(sums[0], peepholes[0], cell);
    r[kCandidate] = build.emit("Tanh", {sums[1]});
    r[kForget] = gate(forget_bias != 0 ? build.add(sums[2], forget_bias) : sums[2], peepholes[1], cell);
    r[kCell] = build.add(build.mul(r[kInput], r[kCandidate]), build.mul(r[kForget], cell));
    if (cell_clip > 0) r[kCell] = build.max(build.min(r[kCell], cell_clip), -cell_clip);
    r[kActivatedCell] = build.emit("Tanh", {r[kCell]});
    r[kOutput] = gate(sums[3], peepholes[2], r[kCell]);
    r[kHidden] = build.mul(r[kOutput], r[kActivatedCell]);
    return r;
  }

  Value* kernel;
  Value* bias;
  Values peepholes;
  double forget_bias;
  double cell_clip;
  bool has_forget_gate_second;
};

Value* matrix_input(OpContext& op, size_t index) { return op.with_rank(op.input(index), 2); }

Outputs lstm_block_cell(OpContext& op) {
  return BlockLstm(op, 3).step(op, matrix_input(op, 0), matrix_input(op, 1), matrix_input(op, 2));
}

// The steps from `seq_len_max` on give zeros.
Outputs block_lstm(OpContext& op) {
  const BlockLstm cell(op, 4);
  Value* steps = op.to_int64(as_scalar(op, op.input(0)));
  Value* x = op.with_rank(op.input(1), 3);
  const auto step = [&](Value* time, const Values& state) {
    const Values r = cell.step(op, op.gather(x, time), state[0], state[1]);
    Turn turn{{r[BlockLstm::kCell], r[BlockLstm::kHidden]}};
    for (size_t i = 0; i < r.size(); ++i) {
      if (op.wants(i)) turn.scanned.push_back(r[i]);
    }
    return turn;
  };
  const Values results = op.loop(steps, nullptr, {matrix_input(op, 2), matrix_input(op, 3)}, step);
  Value* rest = op.sub(op.size_of(x, 0), steps);
  Values outputs(BlockLstm::kResultCount);
  size_t next = 2;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!op.wants(i)) continue;
    Value* rows = pad_rows(op, results.at(next++), op.integer(0), rest, zero_of(op, x->dtype()));
    outputs[i] = op.with_dims(rows, {x->dim(0), x->dim(1), rows->dim(2)});
  }
  return outputs;
}

Outputs gru_block_cell(OpContext& op) {
  Value* x = matrix_input(op, 0);
  Value* hidden = matrix_input(op, 1);
  const Values gates = op.split_evenly(op.emit("Sigmoid", {dense(op, {x, hidden}, op.input(2), op.input(4))}), 2, 1);
  Value* reset = gates[0];
  Value* update = gates[1];
  Value* candidate = op.emit("Tanh", {dense(op, {x, op.mul(hidden, reset)}, op.input(3), op.input(5))});
  return Values{reset, update, candidate, op.add(op.mul(update, op.sub(hidden, candidate)), candidate)};
}

// Each step's best class, without blanks and, if asked, without repeats; as a sparse tensor.
Outputs ctc_greedy_decoder(OpContext& op) {
  Value* logits = op.transpose(op.with_rank(op.input(0), 3), {1, 0, 2});
  Value* lengths = op.unsqueeze(op.to_int64(op.with_rank(op.input(1), 1)), {1});
  const int64_t blank_index = op.attr<int64_t>("blank_index");
  Value* blank = blank_index < 0 ? op.add(op.size_of(logits, 2), blank_index) : op.integer(blank_index);
  Value* best = op.emit("ArgMax", {logits}, {{"axis", 2}, {"keepdims", 0}});
  Value* is_step = op.less(op.range(0, op.size_of(logits, 1)), lengths);
  Value* is_kept = op.logical_and(is_step, op.logical_not(op.equal(best, blank)));
  if (op.flag("merge_repeated")) {
    Value* previous = op.slice(op.pad(best, {0, 1, 0, 0}, -1), 0, -1, {1});
    is_kept = op.logical_and(is_kept, op.logical_not(op.equal(best, previous)));
  }
  Value* counts = op.to_int64(is_kept);
  Value* places = op.transpose(op.emit("NonZero", {is_kept}), {1, 0});
  Value* columns = op.emit("CumSum", {counts, op.integer(1)}, {{"exclusive", 1}});
  Value* indices = op.stack({op.gather(places, 0, 1), op.emit("GatherND", {columns, places})}, 1);
  Value* longest = op.reduce_all("ReduceMax", op.vector_of({0, op.reduce("ReduceSum", counts, {1})}));
  Value* losses = op.where(is_step, op.neg(op.reduce("ReduceMax", logits, {2})), 0);
  return Values{indices, op.emit("GatherND", {best, places}), op.vector_of({op.size_of(logits, 0), longest}),
                op.reduce("ReduceSum", losses, {1}, true)};
}

}  // namespace

void add_cells(Table& table) {
  table.add("LSTMBlockCell", lstm_block_cell);
  table.add({"BlockLSTM", "BlockLSTMV2"}, block_lstm);
  table.add("GRUBlockCell", gru_block_cell);
  table.add("CTCGreedyDecoder", ctc_greedy_decoder);
}

}  // namespace pb2onnx::lower
