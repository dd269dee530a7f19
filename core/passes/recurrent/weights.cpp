#include "passes/recurrent/weights.h"

#include <algorithm>

namespace pb2onnx::passes::recurrent {
namespace {

class Arranger {
 public:
  Arranger(Builder& build, SumReader& reader, const Cell& cell)
      : build_(&build),
        reader_(&reader),
        cell_(&cell),
        dtype_(cell.hidden.next.value->dtype()),
        units_(cell.hidden.next.width) {
    for (const Gate& gate : cell.gates) sums_.push_back(sum_of(gate));
    recurrent_biases_.resize(sums_.size());
  }

  CellWeights arrange() {
    CellWeights weights;
    weights.recurrent = joined(take_recurrent());
    if (cell_->memory) weights.peepholes = take_peepholes(*cell_->memory);
    for (const WeightedSum& sum : sums_) {
      for (const Product& product : sum.products) {
        if (std::ranges::find(weights.inputs, product.source) == weights.inputs.end())
          weights.inputs.push_back(product.source);
      }
    }
    if (weights.inputs.empty()) throw Unfusable{"its cell has no input"};
    Values kernels;
    Values biases;
    for (WeightedSum& sum : sums_) {
      Values parts;
      for (const Columns& input : weights.inputs) parts.push_back(matrix(sum.take(input), input.width));
      kernels.push_back(build_->concat(parts, 1));
      biases.push_back(sum.bias);
    }
    biases.insert(biases.end(), recurrent_biases_.begin(), recurrent_biases_.end());
    weights.input = joined(kernels);
    weights.bias = joined_vectors(biases);
    return weights;
  }

 private:
  WeightedSum sum_of(const Gate& gate) const {
    WeightedSum sum = reader_->read(gate.argument, cell_->memory ? cell_->memory->next : Columns{});
    if (!gate.is_complement) return sum;
    sum.scale(*build_, build_->scalar(dtype_, -1));
    // 1 - clip(a x + b) = clip(a y + b), for y = -x + (1 - 2 b) / a.
    if (const Activation& hard = gate.activation; hard.alpha && hard.beta) {
      sum.shift(*build_, filled(*build_, dtype_, {units_}, (1 - (2.0 * *hard.beta)) / *hard.alpha));
    }
    return sum;
  }

  Values take_recurrent() {
    const Columns hidden = cell_->hidden.previous;
    Values kernels;
    for (size_t gate = 0; gate < sums_.size(); ++gate) {
      const bool is_reset = cell_->op == "GRU" && gate == 2;
      const std::vector<Product> products = sums_[gate].take(is_reset ? cell_->reset_product : hidden);
      kernels.push_back(is_reset && cell_->resets_after ? reset_after(products) : matrix(products, units_));
    }
    return kernels;
  }

  // Of r * (h @ R + b).
  Value* reset_after(const std::vector<Product>& products) {
    WeightedSum inner = reader_->read(cell_->reset_operand);
    Value* kernel = matrix(inner.take(cell_->hidden.previous), units_);
    if (!inner.products.empty() || products.size() != 1 || products[0].weights->rank() != 1 ||
        products[0].weights->uniform_value() != 1) {
      throw Unfusable{"its reset gate works on more than the state"};
    }
    recurrent_biases_.at(2) = inner.bias;
    return kernel;
  }

  // The output gate sees the new memory, and the other two the old.
  Value* take_peepholes(const StatePiece& memory) {
    Values vectors(3);
    for (size_t gate = 0; gate < vectors.size(); ++gate) {
      for (const Product& product : sums_.at(gate).take(gate == 1 ? memory.next : memory.previous)) {
        if (product.weights->rank() != 1) throw Unfusable{"its peepholes are full matrices"};
        vectors[gate] = vectors[gate] != nullptr ? build_->add(vectors[gate], product.weights) : product.weights;
      }
    }
    return joined_vectors(vectors);
  }

  Value* diagonal(Value* vector) const {
    constexpr int64_t kWidest = 1024;
    if (units_ > kWidest) throw Unfusable{"a gate adds a wide input that has no weights"};
    std::vector<double> eye(static_cast<size_t>(units_ * units_));
    for (int64_t i = 0; i < units_; ++i) eye[i * (units_ + 1)] = 1;
    return build_->mul(build_->constant(Tensor::from_doubles(dtype_, {units_, units_}, eye)), vector);
  }

  // The products' sum, as [units, width].
  Value* matrix(const std::vector<Product>& products, int64_t width) const {
    Value* sum = nullptr;
    for (const Product& product : products) {
      Value* weights =
          product.weights->rank() == 1 ? diagonal(product.weights) : build_->transpose(product.weights, {1, 0});
      sum = sum != nullptr ? build_->add(sum, weights) : weights;
    }
    return sum != nullptr ? sum : filled(*build_, dtype_, {units_, width}, 0);
  }

  // Gate after gate, for one direction.
  Value* joined(const Values& gates) const { return build_->unsqueeze(build_->concat(gates, 0), {0}); }

  Value* joined_vectors(Values vectors) const {
    if (std::ranges::all_of(vectors, [](const Value* vector) { return vector == nullptr; })) return nullptr;
    std::ranges::replace(vectors, static_cast<Value*>(nullptr), filled(*build_, dtype_, {units_}, 0));
    return joined(vectors);
  }

  Builder* build_;
  SumReader* reader_;
  const Cell* cell_;
  DType dtype_;
  int64_t units_;
  std::vector<WeightedSum> sums_;
  Values recurrent_biases_;
};

}  // namespace

CellWeights weights_of(Builder& build, SumReader& reader, const Cell& cell) {
  return Arranger(build, reader, cell).arrange();
}

}  // namespace pb2onnx::passes::recurrent
