#include "ir/build/all_axes.h"

namespace pb2onnx {

Value* for_all_axes(Value* list, const Ints& axes, Value* neutral, Builder& b) {
  const int64_t rank = neutral->dim(0).value();
  Ints positions = identity_permutation(rank);
  for (size_t i = 0; i < axes.size(); ++i) positions[normalise_axis(axes[i], rank)] = rank + static_cast<int64_t>(i);
  return b.gather(b.concat({neutral, list}, 0), positions);
}

Value* resize_on_all_axes(const Node& node, Builder& b) {
  if (!node.attributes.has("axes") || node.input(1)) return nullptr;
  const Ints& axes = node.attributes.get<Ints>("axes");
  Value* x = node.input(0);
  Values inputs{x, nullptr, nullptr, nullptr};
  if (node.input(3) && axes == Ints{2, 3} && x->rank() == 4) {
    inputs[3] = b.concat({b.shape(x, 0, 2), node.input(3)}, 0);
  } else if (node.input(3)) {
    inputs[3] = for_all_axes(node.input(3), axes, b.shape(x), b);
  } else {
    inputs[2] = for_all_axes(node.input(2), axes, b.fill(x->rank(), b.scalar(DType::f32, 1)), b);
  }
  return b.emit("Resize", inputs, Attributes(node.attributes).erase("axes"));
}

}  // namespace pb2onnx
