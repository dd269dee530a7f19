// Folding gives every pass plain constants, but it can make a file much larger than the one that it came from: five
// layers that scale one kernel have five kernels, and eight-bit weights become floats. A constant's recipe still tells
// how it was made, so here the steps that would cost bytes become nodes again:
//
//   Conv(x, constant[w * s1]), Conv(y, constant[w * s2])   ->   Conv(x, Mul(w, s1)), Conv(y, Mul(w, s2))
//
// A runtime computes those nodes once, as it loads the model.
#include <algorithm>
#include <deque>

#include "export/weights.h"
#include "ir/fold/recipes.h"
#include "ir/fold/views.h"
#include "ir/op_traits.h"
#include "support/hash_index.h"
#include "target/runtime.h"

namespace pb2onnx {
namespace {

constexpr Topic kStoreOnce{"store_once"};
constexpr int64_t kMostIgnoredElements = 512;
// What a node costs, in bytes of the file and in clutter.
constexpr double kNodePrice = 400;
constexpr double kViewPrice = 8192;
constexpr uint64_t kMostBytesToRepeat = 4096;
// A step is worth its node only if it brings the price down to this share.
constexpr double kLargestShare = 0.8;

// A view as ONNX can take it: Reshape to `shape`, Slice, Transpose.
struct Cutout {
  Ints shape;
  Ints starts;
  Ints sizes;
  Ints order;
};

std::optional<Cutout> cutout_of(const Strided& view) {
  const CopyAxes& axes = view.axes();
  Ints by_stride = identity_permutation(std::ssize(axes));
  std::ranges::stable_sort(by_stride, std::greater(), [&](int64_t axis) { return axes[axis].from_stride; });
  Cutout cutout{.order = inverse(by_stride)};
  int64_t rest = view.base().size();
  const auto add_axis = [&](int64_t size, int64_t stride) {
    if (stride <= 0 || rest % stride != 0 || (view.first() % rest / stride) + size > rest / stride) return false;
    cutout.shape.push_back(rest / stride);
    cutout.starts.push_back(view.first() % rest / stride);
    cutout.sizes.push_back(size);
    rest = stride;
    return true;
  };
  for (const int64_t axis : by_stride) {
    if (!add_axis(axes[axis].size, axes[axis].from_stride)) return std::nullopt;
  }
  if (rest > 1 && add_axis(1, 1)) cutout.order.push_back(std::ssize(axes));
  return cutout;
}

// Not every runtime reads a constant of uint8 or bool, so those are stored as int8. Their Cast adds this back to a
// uint8.
constexpr int kUnsignedShift = 128;

class Signed final : public Recipe {
 public:
  explicit Signed(Tensor levels) : levels_(std::move(levels)) {}
  void read(uint64_t offset, std::span<std::byte> out) const override {
    levels_.recipe().read(offset, out);
    for (std::byte& level : out) level ^= std::byte{kUnsignedShift};
  }

 private:
  Tensor levels_;
};

Tensor stored_form(const Tensor& tensor) {
  if (tensor.dtype() == DType::boolean) return tensor.reinterpreted(DType::i8, tensor.shape());
  return tensor.dtype() == DType::u8 ? Tensor(DType::i8, tensor.shape(), std::make_shared<Signed>(tensor)) : tensor;
}

// A tensor that a weight is, or is made from. Equal recipes are one, whatever their shapes.
struct Ingredient {
  Tensor tensor;
  Tensor to_store = stored_form(tensor);
  // Of its last step, each with the shape in which the step takes it. None where that step can be no node.
  std::vector<std::pair<Ingredient*, Ints>> sources{};
  double demand = 0;  // how many of its elements all its users take together
  std::optional<double> price{};
  bool is_stored = true;
  Value* value = nullptr;
};

class Pantry {
 public:
  explicit Pantry(Rewriter& rewriter) : rewriter_(&rewriter) {}

  Ingredient& add(const Tensor& tensor, int64_t demand) {
    const uint32_t hash = hash_of_recipe(tensor);
    const auto known = index_.find(hash, [&](uint32_t place) { return have_same_recipe(all_[place].tensor, tensor); });
    if (!known) index_.add(hash, all_.size());
    Ingredient& ingredient = known ? all_[*known] : all_.emplace_back(Ingredient{tensor});
    ingredient.demand += static_cast<double>(demand);
    for (const Tensor& source : known ? Tensors() : sources_of(tensor)) {
      ingredient.sources.emplace_back(&add(source, std::min(source.size(), tensor.size())), source.shape());
    }
    return ingredient;
  }

  // Whether a constant of this shape is best left as it is. All must have been added.
  static bool stays(Ingredient& ingredient, const Ints& shape) {
    price_of(ingredient);
    const Tensor& tensor = ingredient.tensor;
    return ingredient.is_stored && (shape == tensor.shape() || tensor.byte_size() <= kMostBytesToRepeat);
  }

  Value* emit(Ingredient& ingredient, const Ints& shape) {
    if (stays(ingredient, shape)) return rewriter_->constant(ingredient.to_store.reshaped(shape));
    if (!ingredient.value) {
      ingredient.value = ingredient.is_stored ? rewriter_->constant(ingredient.to_store) : emit_step(ingredient);
    }
    return reshaped(ingredient.value, shape);
  }

 private:
  Tensors sources_of(const Tensor& tensor) const {
    if (tensor.size() <= kMostIgnoredElements) return {};
    if (const auto* view = recipe_if<Strided>(tensor)) return cutout_of(*view) ? view->sources() : Tensors();
    if (const auto* joined = recipe_if<Concatenated>(tensor)) return joined->sources();
    const auto* mapped = recipe_if<Mapped>(tensor);
    if (!mapped || !is_floating(tensor.dtype()) || !is_one_of(mapped->op(), {"Add", "Cast", "Div", "Mul", "Sub"}) ||
        !rewriter_->target().runs(mapped->op(), stored_form(mapped->sources()[0]).dtype()) ||
        !rewriter_->target().runs(mapped->op(), tensor.dtype())) {
      return {};
    }
    Tensors operands;
    for (const Tensor& operand : mapped->sources())
      operands.push_back(without_repeats(operand.reshaped(tensor.shape())));
    // An outer product, or a repeated row, has no operand that gives it its shape.
    return std::ranges::count(operands, tensor.size(), &Tensor::size) > 0 ? operands : Tensors();
  }

  // The users of an ingredient share its price by how much of it they take.
  static double price_of(Ingredient& ingredient) {
    if (ingredient.price) return *ingredient.price;
    const auto bytes = static_cast<double>(ingredient.tensor.byte_size());
    double as_step = recipe_if<Strided>(ingredient.tensor) ? kViewPrice : kNodePrice;
    for (const auto& [source, shape] : ingredient.sources) {
      const auto taken = static_cast<double>(std::min(source->tensor.size(), ingredient.tensor.size()));
      as_step += price_of(*source) * taken / std::max(source->demand, 1.0);
    }
    ingredient.is_stored = ingredient.sources.empty() || as_step > kLargestShare * bytes;
    return ingredient.price.emplace(ingredient.is_stored ? bytes : as_step);
  }

  Value* reshaped(Value* x, const Ints& shape) {
    if (x->fixed_shape() == shape) return x;
    return emit_unfolded(*rewriter_, "Reshape", {x, rewriter_->ints(shape)}, {}, x->dtype(), shape);
  }

  Value* emit_cutout(Ingredient& base, const Cutout& cutout) {
    Value* x = emit(base, cutout.shape);
    if (cutout.sizes != cutout.shape) {
      Ints ends = cutout.starts;
      for (size_t axis = 0; axis < ends.size(); ++axis) ends[axis] += cutout.sizes[axis];
      const Values inputs{x, rewriter_->ints(cutout.starts), rewriter_->ints(ends),
                          rewriter_->ints(identity_permutation(std::ssize(ends)))};
      x = emit_unfolded(*rewriter_, "Slice", inputs, {}, x->dtype(), cutout.sizes);
    }
    if (is_identity(cutout.order)) return x;
    return emit_unfolded(*rewriter_, "Transpose", {x}, {{"perm", cutout.order}}, x->dtype(),
                         permuted(cutout.sizes, cutout.order));
  }

  Value* emit_step(const Ingredient& ingredient) {
    const Tensor& tensor = ingredient.tensor;
    const auto* view = recipe_if<Strided>(tensor);
    if (const auto cutout = view ? cutout_of(*view) : std::nullopt) {
      return emit_cutout(*ingredient.sources[0].first, *cutout);
    }
    Values inputs;
    for (const auto& [source, shape] : ingredient.sources) {
      if (source->tensor.size() > 0) inputs.push_back(emit(*source, shape));
    }
    if (const auto* joined = recipe_if<Concatenated>(tensor)) {
      Ints shape = joined->sources()[0].shape();
      shape[joined->axis()] = 1;
      shape[joined->axis()] = tensor.size() / element_count(shape);
      return emit_unfolded(*rewriter_, "Concat", inputs, {{"axis", joined->axis()}}, inputs[0]->dtype(), shape);
    }
    const std::string& op = recipe_if<Mapped>(tensor)->op();
    const Attributes attributes = op == "Cast" ? Attributes{{"to", tensor.dtype()}} : Attributes();
    Value* result = emit_unfolded(*rewriter_, op, inputs, attributes, tensor.dtype(), tensor.shape());
    return ingredient.sources[0].first->tensor.dtype() == DType::u8 ? rewriter_->add(result, kUnsignedShift) : result;
  }

  Rewriter* rewriter_;
  std::deque<Ingredient> all_;
  HashIndex index_;
};

// Dozens of nodes are too many for halving a file that is small anyway.
bool is_worth_its_nodes(const std::vector<Ingredient*>& ingredients) {
  constexpr int kDozens = 24;
  constexpr double kSmallSaving = 256 << 10;
  int steps = 0;
  double plain = 0;
  double saved = 0;
  for (Ingredient* ingredient : ingredients) {
    if (Pantry::stays(*ingredient, ingredient->tensor.shape())) continue;
    const auto bytes = static_cast<double>(ingredient->tensor.byte_size());
    ++steps;
    plain += bytes;
    saved += bytes - ingredient->price.value_or(bytes);
  }
  return steps <= kDozens || saved > std::min(kSmallSaving, plain / 2);
}

}  // namespace

Value* emit_unfolded(Builder& builder, std::string_view op, const Values& inputs, Attributes attributes, DType dtype,
                     const Ints& shape) {
  return builder.emit_typed(op, inputs, std::move(attributes), {{dtype, to_dims(shape)}}).output();
}

std::vector<std::pair<Value*, Node*>> large_floats(Rewriter& rewriter, int64_t most_left_out) {
  std::vector<std::pair<Value*, Node*>> constants;
  std::vector<bool> is_seen(rewriter.main_graph().module().value_count());
  for (Node* node : rewriter.census().nodes) {
    for (Value* input : node->inputs()) {
      const Tensor* tensor = input ? input->constant() : nullptr;
      if (!tensor || tensor->size() <= most_left_out || !is_floating(tensor->dtype()) || is_seen[input->id()]) continue;
      is_seen[input->id()] = true;
      if (!tensor->recipe().is_filled()) constants.emplace_back(input, node);
    }
  }
  return constants;
}

void judge_stored_types(Rewriter& rewriter, std::vector<RuntimeVerdict>& verdicts) {
  for (const Node* node : rewriter.census().nodes) {
    if (node->op != "Cast" || !node->input(0)->constant()) continue;
    const DType stored = node->input(0)->dtype();
    for (RuntimeVerdict& verdict : verdicts) {
      const Runtime* runtime = *std::ranges::find(all_runtimes(), verdict.target, &Runtime::name);
      if (!verdict.runs || Target(rewriter.target().opset, *runtime).runs("Cast", stored)) continue;
      verdict.runs = false;
      verdict.reasons.push_back(cat(verdict.title, " cannot read weights that are stored as ", stored, "."));
    }
  }
}

void store_once(Rewriter& rewriter) {
  if (rewriter.skips(kStoreOnce)) return;
  const auto weights = large_floats(rewriter, kMostIgnoredElements);
  Pantry pantry(rewriter);
  std::vector<Ingredient*> ingredients;
  ingredients.reserve(weights.size());
  for (const auto& [weight, user] : weights) {
    ingredients.push_back(&pantry.add(*weight->constant(), weight->constant()->size()));
  }
  if (!is_worth_its_nodes(ingredients)) return;
  // The steps go before all else, where a body can use them too.
  Node* const first = rewriter.main_graph().first();
  for (size_t i = 0; i < weights.size(); ++i) {
    Value* weight = weights[i].first;
    const Ints& shape = weight->constant()->shape();
    if (Pantry::stays(*ingredients[i], shape)) continue;
    rewriter.attempt(kStoreOnce, *weights[i].second, [&] {
      rewriter.emit_before(*first);
      rewriter.replace(weight, pantry.emit(*ingredients[i], shape));
      return applied("Stored what the weights of {ops} ({name}) are made from, which is narrower or shared");
    });
  }
}

}  // namespace pb2onnx
