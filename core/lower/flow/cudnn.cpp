// CudnnRNN. Its one vector of parameters holds, for each layer and direction, the input matrices and then the recurrent
// ones; and after all matrices, in the same order, the biases.
#include <algorithm>
#include <array>

#include "lower/idioms.h"
#include "lower/table.h"

namespace pb2onnx::lower {
namespace {

struct Mode {
  std::string_view name;
  std::string_view op;
  Ints gate_order;  // cuDNN's number for each of ONNX's gates
  std::string activation{};
};

Mode mode_of(OpContext& op) {
  const std::array modes{Mode{.name = "lstm", .op = "LSTM", .gate_order = {0, 3, 1, 2}},
                         Mode{.name = "gru", .op = "GRU", .gate_order = {1, 0, 2}},
                         Mode{.name = "rnn_tanh", .op = "RNN", .gate_order = {0}, .activation = "Tanh"},
                         Mode{.name = "rnn_relu", .op = "RNN", .gate_order = {0}, .activation = "Relu"}};
  const auto found = std::ranges::find(modes, op.attr<std::string>("rnn_mode"), &Mode::name);
  if (found == modes.end()) refuse_invalid("its rnn_mode is unknown");
  return *found;
}

int64_t fixed_size(const OpContext& op, Dim size, std::string_view what) {
  if (!size.is_fixed())
    op.unsupported(cat(what, " is known only at run time"), "Give the model's inputs their shapes.");
  return size.value();
}

class CudnnStack {
 public:
  explicit CudnnStack(OpContext& op)
      : op_(&op),
        mode_(mode_of(op)),
        is_time_major_(!op.has_attr("time_major") || op.flag("time_major")),
        directions_(op.attr<std::string>("direction") == "bidirectional" ? 2 : 1),
        parameters_(op.input(3)),
        lengths_(op.input_count() > 4 ? op.cast(op.input(4), DType::i32) : nullptr) {}

  Outputs lower() {
    Value* x = swap_if_batch_major(op_->with_rank(op_->input(0), 3));
    Values initial{swap_if_batch_major(op_->with_rank(op_->input(1), 3))};
    if (mode_.op == "LSTM") initial.push_back(swap_if_batch_major(op_->with_rank(op_->input(2), 3)));
    units_ = fixed_size(*op_, initial[0]->dim(2), "its number of units");
    const int64_t layers = fixed_size(*op_, initial[0]->dim(0), "its number of layers") / directions_;
    const int64_t features = fixed_size(*op_, x->dim(2), "the size of its input");
    const int64_t all_widths = features + ((layers - 1) * directions_ * units_) + (layers * units_);
    bias_offset_ = directions_ * std::ssize(mode_.gate_order) * units_ * all_widths;

    std::vector<Values> finals(initial.size());
    for (int64_t layer = 0; layer < layers; ++layer) {
      Values states;
      for (Value* all : initial) states.push_back(op_->slice(all, layer * directions_, (layer + 1) * directions_, {0}));
      const Values results = emit_layer(x, layer == 0 ? features : directions_ * units_, states);
      x = directions_ == 1
              ? op_->squeeze(results[0], {1})
              : op_->emit("Reshape", {op_->transpose(results[0], {0, 2, 1, 3}), op_->ints({0, 0, 2 * units_})});
      for (size_t i = 0; i < finals.size(); ++i) finals[i].push_back(results[i + 1]);
    }
    Values outputs{swap_if_batch_major(x)};
    for (const Values& states : finals) outputs.push_back(swap_if_batch_major(op_->concat(states, 0)));
    return outputs;
  }

 private:
  Value* swap_if_batch_major(Value* x) const { return is_time_major_ ? x : op_->transpose(x, {1, 0, 2}); }

  // The next [gates * units, width] parameters, with the gates in ONNX's order.
  Value* take(int64_t& offset, int64_t width) const {
    const int64_t gate_size = units_ * width;
    Values gates;
    for (const int64_t gate : mode_.gate_order) {
      gates.push_back(op_->slice(parameters_, offset + (gate * gate_size), offset + ((gate + 1) * gate_size), {0}));
    }
    offset += std::ssize(gates) * gate_size;
    return op_->reshape(op_->concat(gates, 0), {std::ssize(gates) * units_, width});
  }

  Values emit_layer(Value* x, int64_t width, const Values& states) {
    Values kernels;
    Values recurrent_kernels;
    Values biases;
    for (int64_t direction = 0; direction < directions_; ++direction) {
      kernels.push_back(take(matrix_offset_, width));
      recurrent_kernels.push_back(take(matrix_offset_, units_));
      biases.push_back(take(bias_offset_, 1));
      biases.push_back(take(bias_offset_, 1));
    }
    Values inputs{x, op_->stack(kernels, 0), op_->stack(recurrent_kernels, 0),
                  op_->reshape(op_->concat(biases, 0), {directions_, -1}), lengths_};
    inputs.insert(inputs.end(), states.begin(), states.end());
    Attributes attributes{{"hidden_size", units_}, {"direction", directions_ == 2 ? "bidirectional" : "forward"}};
    if (mode_.op == "GRU") attributes.set("linear_before_reset", 1);
    if (mode_.op == "RNN") attributes.set("activations", Strings(static_cast<size_t>(directions_), mode_.activation));
    return op_->emit_multi(mode_.op, inputs, attributes, 1 + states.size());
  }

  OpContext* op_;
  Mode mode_;
  bool is_time_major_;
  int64_t directions_;
  Value* parameters_;
  Value* lengths_;
  int64_t units_ = 0;
  int64_t matrix_offset_ = 0;
  int64_t bias_offset_ = 0;
};

Outputs cudnn_rnn(OpContext& op) {
  op.ignore({"seed", "seed2"});
  const bool is_training = op.flag("is_training");
  if (op.attr<float>("dropout") != 0 && is_training) op.unsupported("it applies dropout, as in training");
  if (op.attr<std::string>("input_mode") != "linear_input") op.unsupported("its input_mode is not linear_input");
  if (op.has_attr("num_proj") && op.attr<int64_t>("num_proj") != 0) op.unsupported("ONNX's LSTM has no projection");
  return CudnnStack(op).lower();
}

}  // namespace

void add_cudnn(Table& table) {
  table.add({"CudnnRNN", "CudnnRNNV2", "CudnnRNNV3"}, cudnn_rnn, "No projection, no dropout, and only `linear_input`.");
}

}  // namespace pb2onnx::lower
