#include "passes/layout/roles.h"

#include <algorithm>
#include <unordered_map>

#include "ir/infer/inference.h"
#include "ir/op_traits.h"
#include "passes/operands.h"
#include "target/quirks.h"

namespace pb2onnx::passes::layout {
namespace {

using Kind = Move::List::Kind;
using MaybeMove = std::optional<Move>;

struct Request {
  const Node& node;
  const Layout& layout;
  const Target& target;

  int64_t rank() const { return node.input(0)->rank(); }
  int64_t axis(int64_t fallback) const {
    return normalise_axis(node.attributes.get<int64_t>("axis", fallback), rank());
  }

  // The layout, with those of its spare axes that are `needed`.
  View view_with(const Ints& needed) const {
    View view = layout.order;
    for (const int64_t axis : layout.spare) {
      if (position_of(needed, axis) == kUnit) erase(view, axis);
    }
    return view;
  }

  // The first input and the outputs in one layout.
  Move move(const View& view) const {
    Move result{std::vector<std::optional<View>>(node.inputs().size()), view, node.attributes};
    result.inputs[0] = view;
    return result;
  }

  std::optional<Ints> constant_axes(size_t index) const {
    std::optional<Ints> axes = node.input(index) ? node.input(index)->ints() : std::nullopt;
    if (axes) {
      for (int64_t& axis : *axes) axis = normalise_axis(axis, rank());
    }
    return axes;
  }
};

Ints positions_of(const View& view, Ints axes) {
  for (int64_t& axis : axes) axis = position_of(view, axis);
  return axes;
}

Ints wide_axes(const Dims& dims) { return without_units(canonical(identity_permutation(std::ssize(dims)), dims)); }

MaybeMove elementwise(const Request& request) {
  const Dims& dims = request.node.output()->dims();
  Move move = request.move(request.view_with(wide_axes(dims)));
  for (size_t i = 0; i < move.inputs.size(); ++i) {
    const Value* input = request.node.input(i);
    if (!input) continue;
    const int64_t missing = std::ssize(dims) - input->rank();
    if (missing < 0) return std::nullopt;
    View view;
    for (const int64_t axis : move.output) {
      const int64_t own = axis < missing ? kUnit : axis - missing;
      // Broadcasting supplies leading unit axes, so that a scalar stays one.
      if (missing == 0 || own != kUnit || !view.empty()) view.push_back(own);
    }
    move.inputs[i] = view;
  }
  return move;
}

template <int64_t kDefaultAxis>
MaybeMove along_axis(const Request& request) {
  const int64_t axis = request.axis(kDefaultAxis);
  Move move = request.move(request.view_with({axis}));
  move.attributes.set("axis", position_of(move.output, axis));
  return move;
}

MaybeMove concat(const Request& request) {
  MaybeMove move = along_axis<0>(request);
  for (size_t i = 0; i < move->inputs.size(); ++i) {
    if (request.node.input(i)->rank() != request.rank()) return std::nullopt;
    move->inputs[i] = move->output;
  }
  return move;
}

// Before opset 13 these work only along the last axis.
MaybeMove softmax(const Request& request) {
  MaybeMove move = along_axis<-1>(request);
  return request.target.opset >= 13 || move->output.back() == request.axis(-1) ? move : std::nullopt;
}

MaybeMove quantise(const Request& request) {
  const Value* scale = request.node.input(1);
  if (scale->rank() > 1) return std::nullopt;
  return scale->rank() == 0 ? request.move(request.view_with({})) : along_axis<1>(request);
}

template <size_t kIndex>
MaybeMove with_axes_input(const Request& request) {
  const std::optional<Ints> axes = request.constant_axes(kIndex);
  if (!axes) return std::nullopt;
  Move move = request.move(request.view_with(*axes));
  move.lists.push_back({kIndex, positions_of(move.output, *axes)});
  return move;
}

// The second input has `blocks` numbers for each axis, and `neutral` leaves an axis alone.
MaybeMove with_list_per_axis(const Request& request, int64_t blocks, int64_t neutral) {
  const int64_t rank = request.rank();
  const Value* list = request.node.input(1);
  if (list->fixed_shape() != Ints{blocks * rank}) return std::nullopt;
  const std::optional<Dims> contents = list->contents();
  Ints needed;
  for (int64_t i = 0; i < blocks * rank; ++i) {
    if (!contents || contents->at(i) != neutral) needed.push_back(i % rank);
  }
  Move move = request.move(request.view_with(needed));
  const std::optional<Ints> numbers = list->ints();
  Ints picks;
  for (int64_t block = 0; block < blocks; ++block) {
    for (const int64_t axis : move.output) picks.push_back(block * rank + axis);
  }
  move.lists.push_back({1, numbers ? permuted(*numbers, picks) : picks, numbers ? Kind::constant : Kind::picks});
  return move;
}

MaybeMove pad(const Request& request) {
  return request.node.input(3) ? with_axes_input<3>(request) : with_list_per_axis(request, 2, 0);
}

MaybeMove tile(const Request& request) { return with_list_per_axis(request, 1, 1); }

// Where a runtime is sure to resize only the axes after the first two, Resize moves only towards that.
MaybeMove resize(const Request& request) {
  const Node& node = request.node;
  const View& order = request.layout.order;
  const auto stays = [&](int64_t axis) { return node.input(0)->dim(axis) == node.output()->dim(axis); };
  const bool crops = node.attributes.get<std::string>("coordinate_transformation_mode", "") == "tf_crop_and_resize";
  if (order.size() < 3 || crops) return std::nullopt;
  const bool becomes_image = !(stays(0) && stays(1)) && stays(order[0]) && stays(order[1]);
  if (!becomes_image && request.target.has(Quirk::resizes_only_images)) return std::nullopt;
  Move move = request.move(order);
  if (node.attributes.has("axes")) {
    Ints axes = node.attributes.get<Ints>("axes");
    for (int64_t& axis : axes) axis = normalise_axis(axis, request.rank());
    move.attributes.set("axes", positions_of(order, axes));
  } else {
    move.lists.push_back({node.input(3) ? size_t{3} : size_t{2}, order, Kind::picks});
  }
  return move;
}

// The output's view where `count` axes take the place of `axis`.
View replacing_axis(const View& view, int64_t axis, int64_t count) {
  View result;
  for (const int64_t shown : view) {
    if (shown != axis) result.push_back(shown < axis ? shown : shown + count - 1);
    for (int64_t i = 0; shown == axis && i < count; ++i) result.push_back(axis + i);
  }
  return result;
}

MaybeMove gather(const Request& request) {
  MaybeMove move = along_axis<0>(request);
  move->output = replacing_axis(move->output, request.axis(0), request.node.input(1)->rank());
  return move;
}

void drop_reduced_axes(Move& move, Ints axes) {
  if (move.attributes.get<int64_t>("keepdims", 1) != 0) return;
  std::sort(axes.rbegin(), axes.rend());
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
  for (const int64_t axis : axes) move.output = replacing_axis(move.output, axis, 0);
}

MaybeMove reduce(const Request& request) {
  std::optional<Ints> axes = identity_permutation(request.rank());
  if (request.node.input(1)) {
    axes = request.constant_axes(1);
  } else if (request.node.attributes.get<int64_t>("noop_with_empty_axes", 0) != 0) {
    return std::nullopt;
  }
  if (!axes || axes->empty()) return std::nullopt;
  Move move = request.move(request.view_with(*axes));
  if (request.node.input(1)) {
    Ints moved = positions_of(move.output, *axes);
    std::sort(moved.begin(), moved.end());
    move.lists.push_back({1, moved});
  }
  drop_reduced_axes(move, *axes);
  return move;
}

MaybeMove arg_extreme(const Request& request) {
  MaybeMove move = along_axis<0>(request);
  drop_reduced_axes(*move, {request.axis(0)});
  return move;
}

MaybeMove reshape(const Request& request) { return plan_reshape(request.node, request.layout.order); }

MaybeMove fill(const Request& request) {
  return Move{{std::nullopt}, request.layout.order, request.node.attributes, {{0, request.layout.order, Kind::picks}}};
}

MaybeMove branches(const Request& request) {
  const Node& node = request.node;
  const auto has_same_rank = [&](const Graph* body) { return body->outputs()[0]->rank() == node.output()->rank(); };
  if (node.outputs().size() != 1 || !std::all_of(node.regions().begin(), node.regions().end(), has_same_rank)) {
    return std::nullopt;
  }
  return Move{{std::nullopt}, request.view_with(wide_axes(node.output()->dims())), node.attributes};
}

// Between two convolutions, a dense layer on the channels is a third, with a kernel of size 1.
MaybeMove dense(const Request& request) {
  const Value* weights = request.node.input(1);
  if (!request.layout.follows_spatial_op || !request.layout.has_transpose_ahead || !weights->constant() ||
      weights->rank() != 2 || is_large_and_shared(weights) || !request.target.runs("Conv", weights->dtype())) {
    return std::nullopt;
  }
  const int64_t channels = request.rank() - 1;
  Move move = request.move(request.view_with({channels}));
  if (move.output.size() < 3 || move.output.size() > 5 || move.output[1] != channels) return std::nullopt;
  move.op = "Conv";
  move.inputs[1] = View{1, 0};
  move.inputs[1]->resize(move.output.size(), kUnit);
  move.attributes.set("kernel_shape", Ints(move.output.size() - 2, 1));
  return move;
}

bool has_kernel_input(const Node& node) { return node.op == "Conv" || node.op == "ConvTranspose"; }

// Whether a spatial op passes this unit axis through untouched.
bool ignores_axis(const Node& node, int64_t axis) {
  const int64_t spatial = node.input(0)->rank() - 2;
  if (axis < 2 || node.output()->dim(axis) != 1) return false;
  const Ints pads = node.attributes.get<Ints>("pads", Ints(2 * spatial, 0));
  if (pads.at(axis - 2) != 0 || pads.at(spatial + axis - 2) != 0) return false;
  if (has_kernel_input(node)) return node.input(1)->dim(axis) == 1;
  return node.attributes.get<Ints>("kernel_shape", Ints(spatial, 1)).at(axis - 2) == 1;
}

// A spatial op keeps its order, but sheds the axes that were added only to suit TensorFlow's 2-D kernels.
MaybeMove narrow(const Request& request) {
  const Node& node = request.node;
  if (node.outputs().size() != 1) return std::nullopt;
  View view = identity_permutation(request.rank());
  for (const int64_t axis : request.layout.spare) {
    if (ignores_axis(node, axis)) erase(view, axis);
  }
  if (view.size() < (node.op == "BatchNormalization" ? 2 : 3)) return std::nullopt;
  Move move = request.move(view);
  if (has_kernel_input(node)) move.inputs[1] = view;
  const int64_t spatial = request.rank() - 2;
  for (const char* name : {"kernel_shape", "strides", "dilations", "pads", "output_padding", "output_shape"}) {
    if (!node.attributes.has(name)) continue;
    const Ints& numbers = node.attributes.get<Ints>(name);
    Ints kept;
    for (int64_t i = 0; i < std::ssize(numbers); ++i) {
      if (position_of(view, 2 + i % spatial) != kUnit) kept.push_back(numbers[i]);
    }
    move.attributes.set(name, kept);
  }
  return move;
}

using Role = MaybeMove (*)(const Request&);

Role role_of(const Node& node) {
  static const std::unordered_map<std::string_view, Role, OpHash> kRoles = {
      {"ArgMax", arg_extreme},
      {"ArgMin", arg_extreme},
      {"AveragePool", narrow},
      {"BatchNormalization", narrow},
      {"Clip", elementwise},
      {"Concat", concat},
      {"ConstantOfShape", fill},
      {"Conv", narrow},
      {"ConvTranspose", narrow},
      {"DequantizeLinear", quantise},
      {"Expand", tile},
      {"Gather", gather},
      {"GlobalAveragePool", narrow},
      {"GlobalMaxPool", narrow},
      {"Hardmax", softmax},
      {"If", branches},
      {"InstanceNormalization", narrow},
      {"LogSoftmax", softmax},
      {"LpNormalization", along_axis<-1>},
      {"MatMul", dense},
      {"MaxPool", narrow},
      {"PRelu", elementwise},
      {"Pad", pad},
      {"QuantizeLinear", quantise},
      {"RandomNormalLike", elementwise},
      {"RandomUniformLike", elementwise},
      {"Reshape", reshape},
      {"Resize", resize},
      {"Slice", with_axes_input<3>},
      {"Softmax", softmax},
      {"Split", along_axis<0>},
      {"Tile", tile},
      {"TopK", along_axis<-1>},
  };
  if (!node.domain.empty() || node.outputs().empty() || !node.input(0)) return nullptr;
  if (const auto found = kRoles.find(node.op); found != kRoles.end()) return found->second;
  if (kind_of(node.op) == OpKind::reduction) return reduce;
  return is_elementwise(node.op) ? elementwise : nullptr;
}

bool is_plain_tensor(const Value* value) { return value->has_rank() && !value->type.is_sequence; }

}  // namespace

Values data_of(const Node& node) {
  const Role role = role_of(node);
  if (!role) return {};
  Values data = role == branches ? Values{} : node.inputs();
  erase(data, nullptr);
  for (const Graph* body : node.regions()) data.insert(data.end(), body->outputs().begin(), body->outputs().end());
  if (!std::all_of(data.begin(), data.end(), is_plain_tensor)) return {};
  for (const Value* output : node.outputs()) {
    // Arithmetic on sizes stays as it is, so that what is known of its results stays known.
    if (!is_plain_tensor(output) || output->known_contents) return {};
  }
  if (role != elementwise && role != concat && role != branches) data.resize(1);
  return data;
}

bool is_spatial(const Node& node) {
  const std::string_view op = node.op;
  return role_of(node) == narrow || op == "Resize" || op == "DepthToSpace" || op == "SpaceToDepth" || op == "LRN";
}

std::optional<Move> plan_move(const Node& node, const Layout& layout, const Target& target) {
  MaybeMove move = role_of(node)({node, layout, target});
  if (!move) return move;
  const bool stays = move->output == identity_permutation(node.output()->rank()) &&
                     (!move->inputs[0] || move->inputs[0] == identity_permutation(node.input(0)->rank()));
  if (stays) move.reset();
  return move;
}

}  // namespace pb2onnx::passes::layout
