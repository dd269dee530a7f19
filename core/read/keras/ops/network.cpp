#include "read/keras/ops/operands.h"

namespace pb2onnx::keras {
namespace {

// The entry's `op` is the activation's name.
Signals activation(Call& call) {
  const Config& parameter = call.argument(1, "negative_slope alpha threshold b axis approximate beta");
  return {activation_named(call, call.entry.op, first_operand(call), parameter)};
}

Signals raw_leaky_relu(Call& call) {
  return {activation_named(call, "leaky_relu", first_operand(call), call.argument(1, "negative_slope alpha"))};
}
Signals raw_softmax(Call& call) {
  return {activation_named(call, "softmax", first_operand(call), call.argument(1, "axis"))};
}

Signals bias_add(Call& call) {
  const Signals both = promoted(call, {&call.argument(0, "value"), &call.argument(1, "bias")});
  return {from_channels_last(call, to_channels_last(call, both[0]) + both[1])};
}

// TensorFlow bounds the sum of squares, and Keras 3 its root.
Signals l2_normalise_op(Call& call) {
  const Signal x = first_operand(call);
  if (call["order"].integer(2) != 2) call["order"].refuse_value();
  const double epsilon = call.argument(2, "epsilon").real(call.layer.is_op ? 1e-7 : 1e-12);
  return {
      l2_normalise(x, axes_or_all(call.argument(1, "axis dim"), x), call.layer.is_op ? epsilon * epsilon : epsilon)};
}

Signals moments_op(Call& call) {
  call.ignore("synchronized");
  const Ints axes = call.argument(1, "axes").ints();
  const bool keeps_axes = call.keyword("keepdims").flag();
  Signals both = moments(first_operand(call), axes);
  for (Signal& one : both) one = keeps_axes ? one : one.reduce("Sum", axes);
  return both;
}

Signals one_hot(Call& call) {
  if (call["sparse"].flag()) Call::unsupported("its output is sparse");
  const Signal given = call.operand(call.argument(0, "indices x"), DType::i32);
  const Signal x = is_integer(given.dtype()) ? given : given.to(DType::i32);
  const int64_t depth = call.argument(1, "depth num_classes").positive();
  const Config& on = call.keyword("on_value");
  const Config& off = call.keyword("off_value");
  const bool is_whole = on.kind == Config::Kind::integer || off.kind == Config::Kind::integer;
  const Signal like = x.integer(0).to(dtype_of(call.keyword("dtype"), is_whole ? DType::i32 : DType::f32));
  Ints shape = x.shape();
  shape.push_back(depth);
  const Signal y = x.op("OneHot", {x.integer(depth), like.number(on.real(1)), like.number(off.real(0))}, shape);
  return {y.move_axis(-1, call.keyword("axis").integer(-1))};
}

Signals blocks(Call& call) {
  const Signal x = to_channels_last(call, first_operand(call));
  x.require_rank(4);
  const int64_t block = call.argument(1, "block_size").positive();
  const bool grows = std::string_view(call.entry.op) == "DepthToSpace";
  const auto scaled = [](int64_t size, int64_t factor, bool up) {
    return up || size == kUnknown ? size_product(size, factor) : size / factor;
  };
  const Ints shape{x.size(0), scaled(x.size(1), block, grows), scaled(x.size(2), block, grows),
                   scaled(x.size(3), block * block, !grows)};
  return {from_channels_last(call, x.op(call.entry.op, {}, shape, {{"block_size", block}}))};
}

Signals size_of_images(const Call& call, Signal x) {
  x.require_rank(4);
  const Config& given = call.argument(1, "size");
  if (given.is_list() && given.tensors().empty())
    return {x.integer(given.at(0).positive()), x.integer(given.at(1).positive())};
  const Signal size = call.operand(given, DType::i32).to(DType::i32);
  return {size.gather(x.integer(0)), size.gather(x.integer(1))};
}

Signals resize_op(Call& call) {
  if (call.keyword("preserve_aspect_ratio").flag()) Call::unsupported("it preserves the aspect ratio");
  const Signal x = first_operand(call);
  const Signals size = size_of_images(call, x);
  return {resize(x, size[0], size[1], call.keyword("method").text("bilinear"), call.keyword("antialias").flag())};
}

Signals raw_resize(Call& call) {
  const Signal x = first_operand(call);
  const Signals size = size_of_images(call, x);
  return {x.op(call.entry.op, {stack(size)}, x.integer(0).fill({x.length(0), size[0], size[1], x.length(3)}).shape(),
               {{"align_corners", call.keyword("align_corners").flag()},
                {"half_pixel_centers", call.keyword("half_pixel_centers").flag()}})};
}

Signals top_k(Call& call) {
  call.ignore("sorted");
  const Signal x = first_operand(call);
  Ints shape = x.shape();
  shape[x.axis(-1)] = call.argument(1, "k").integer(1);
  Signals both = x.canvas().ops("TopKV2", {x, x.integer(shape.back())}, shape);
  both[1] = both[1].to(dtype_of(call.keyword("index_type"), DType::i32));
  return both;
}

constexpr Entry kOps[] = {
    {"Softmax nn.softmax", raw_softmax, kOp, 0, "Softmax"},
    {"LeakyRelu nn.leaky_relu", raw_leaky_relu, kOp, 0, "LeakyRelu"},
    {"LogSoftmax nn.log_softmax", activation, kOp, 0, "log_softmax"},
    {"Silu nn.silu", activation, kOp, 0, "silu"},
    {"Gelu nn.gelu", activation, kOp, 0, "gelu"},
    {"Elu nn.elu", activation, kOp, 0, "elu"},
    {"LogSigmoid math.log_sigmoid", activation, kOp, 0, "log_sigmoid"},
    {"HardSigmoid", activation, kOp, 0, "hard_sigmoid"},
    {"HardSilu", activation, kOp, 0, "hard_silu"},
    {"HardTanh", activation, kOp, 0, "hard_tanh"},
    {"Celu", activation, kOp, 0, "celu"},
    {"Glu", activation, kOp, 0, "glu"},
    {"nn.bias_add", bias_add, kOp},
    {"Normalize math.l2_normalize", l2_normalise_op, kOp, 0, "", "Of order 2."},
    {"Moments", moments_op, kOp},
    {"OneHot one_hot", one_hot, kOp},
    {"DepthToSpace nn.depth_to_space", blocks, kOp, 0, "DepthToSpace"},
    {"SpaceToDepth nn.space_to_depth", blocks, kOp, 0, "SpaceToDepth"},
    {"Resize", resizing, kOp},
    {"image.resize", resize_op, kOp, 0, "", "Of a batch, without `preserve_aspect_ratio`."},
    {"compat.v1.image.resize_bilinear", raw_resize, kOp, 0, "ResizeBilinear"},
    {"compat.v1.image.resize_nearest_neighbor", raw_resize, kOp, 0, "ResizeNearestNeighbor"},
    {"TopK math.top_k", top_k, kOp},
};

}  // namespace

Entries network_ops() { return kOps; }

}  // namespace pb2onnx::keras
