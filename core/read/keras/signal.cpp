#include "read/keras/signal.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "read/limits.h"

namespace pb2onnx::keras {
namespace {

int64_t bounded(int64_t size) { return size < 0 || size > std::numeric_limits<int32_t>::max() ? kUnknown : size; }

const Value* source_of(const Value* value) {
  while (const Node* identity = value->producer_if("Identity")) value = identity->input(0);
  return value;
}

void require_alike(const Signals& parts) {
  if (parts.empty()) refuse_invalid("it has no inputs");
  for (const Signal part : parts) {
    part.require_rank(parts[0].rank());
    if (part.dtype() != parts[0].dtype()) refuse_invalid(cat("it mixes ", parts[0].dtype(), " with ", part.dtype()));
  }
}

// The letters of one term of an equation, with a digit for each axis that "..." stands for, counted from the last.
std::string spelled_out(std::string term, int64_t spare) {
  const size_t dots = term.find("...");
  if (dots == std::string::npos) return term;
  term.erase(dots, 3);
  for (int64_t i = 0; i < std::min<int64_t>(spare, 10); ++i) term.insert(dots, 1, static_cast<char>('0' + i));
  return term;
}

}  // namespace

Signal Canvas::lift(Value* value, Ints shape) {
  if (std::ssize(shape) > kMaxRank) refuse_invalid(cat("it has more than ", kMaxRank, " axes"));
  for (int64_t& size : shape) size = bounded(size);
  return Signal(&facts_.emplace_back(Signal::Facts{this, value, std::move(shape)}));
}

Signal Canvas::constant(Tensor tensor) {
  Ints shape = tensor.shape();
  return lift(sketch.constant(std::move(tensor)), std::move(shape));
}

Signals Canvas::ops(std::string_view name, const Signals& inputs, const Ints& shape, Attributes attributes) {
  Signals outputs;
  for (Value* output : sketch.op_multi(name, values_of(inputs), std::move(attributes)))
    outputs.push_back(lift(output, shape));
  return outputs;
}

void Canvas::erase_mask(Signal signal) {
  if (signal.mask()) unmasked_.insert(source_of(signal.value()));
}

const Signal::Facts& Signal::facts() const {
  if (!facts_) refuse_invalid("it lacks one of its inputs");
  return *facts_;
}

Canvas& Signal::canvas() const { return *facts().canvas; }
Value* Signal::value() const { return facts().value; }
DType Signal::dtype() const { return value()->dtype(); }
const Ints& Signal::shape() const { return facts().shape; }
int64_t Signal::rank() const { return std::ssize(shape()); }

Signal Signal::mask() const {
  const std::set<const Value*>& unmasked = canvas().unmasked_;
  return facts().mask && (unmasked.empty() || !unmasked.contains(source_of(value()))) ? facts().mask : Signal();
}

int64_t Signal::axis(int64_t given) const {
  if (given < -rank() || given >= rank()) refuse_invalid(cat("a tensor of rank ", rank(), " has no axis ", given));
  return given < 0 ? given + rank() : given;
}

Ints Signal::axes(Ints given) const {
  for (int64_t& one : given) one = axis(one);
  std::ranges::sort(given);
  if (std::ranges::adjacent_find(given) != given.end()) refuse_invalid("it names an axis twice");
  return given;
}

void Signal::require_rank(int64_t wanted) const {
  if (rank() != wanted) refuse_invalid(cat("it needs a tensor of rank ", wanted, ", and gets the shape ", shape()));
}

Signal Signal::with_mask(Signal mask) const {
  Facts& copy = canvas().facts_.emplace_back(facts());
  copy.mask = mask;
  return Signal(&copy);
}

Signal Signal::with_number(int64_t known) const {
  Facts& copy = canvas().facts_.emplace_back(facts());
  copy.number = known;
  return Signal(&copy);
}

Signal Signal::with_shape(Ints shape) const { return canvas().lift(value(), std::move(shape)); }

Signal Signal::op(std::string_view name, const Signals& others, Ints shape, Attributes attributes) const {
  Signals inputs = others;
  inputs.insert(inputs.begin(), *this);
  return canvas().ops(name, inputs, shape, std::move(attributes))[0];
}

Signal Signal::op(std::string_view name, const Signals& others, Ints shape) const {
  return op(name, others, std::move(shape), {});
}

Signal Signal::apply(std::string_view name) const { return op(name, {}, shape()); }

Signal Signal::apply(std::string_view name, Signal other) const {
  if (other.dtype() != dtype()) refuse_invalid(cat("it mixes ", dtype(), " with ", other.dtype()));
  const Signal result = op(name, {other}, broadcast_shape(shape(), other.shape()));
  if (name == "Mul") return result.with_number(size_product(facts().number, other.facts().number));
  return name == "AddV2" ? result.with_number(size_sum(facts().number, other.facts().number)) : result;
}

Signal Signal::apply(std::string_view name, double other) const { return apply(name, number(other)); }

Signal Signal::choose(Signal if_true, Signal if_false) const {
  return to(DType::boolean)
      .op("SelectV2", {if_true, if_false.to(if_true.dtype())},
          broadcast_shape(shape(), broadcast_shape(if_true.shape(), if_false.shape())));
}

Signal Signal::to(DType type) const { return type == dtype() ? *this : op("Cast", {}, shape(), {{"DstT", type}}); }

Signal Signal::number(double value) const {
  if (byte_width(dtype()) == 0) refuse_invalid(cat("it cannot compute with the type ", dtype()));
  return canvas().constant(Tensor::scalar(dtype(), value));
}

Signal Signal::integer(int64_t value) const {
  if (value > std::numeric_limits<int32_t>::max()) refuse_invalid(cat("the size ", value, " is too large"));
  return canvas().lift(canvas().sketch.integer(value), {}).with_number(bounded(value));
}

Signal Signal::ints(const Ints& values) const {
  return canvas().lift(canvas().sketch.ints(values), {std::ssize(values)});
}

Signal Signal::length(int64_t given) const {
  const int64_t at = axis(given);
  return op("Shape", {}, {rank()})
      .op("StridedSlice", {ints({at}), ints({at + 1}), ints({1})}, {}, {{"shrink_axis_mask", 1}})
      .with_number(size(at));
}

Signals Signal::lengths() const {
  Signals all;
  for (int64_t i = 0; i < rank(); ++i) all.push_back(length(i));
  return all;
}

Signal Signal::reshape(const Signals& sizes) const {
  Ints known;
  for (const Signal one : sizes) known.push_back(one.facts().number);
  return op("Reshape", {sizes.empty() ? ints({}) : stack(sizes)}, known);
}

Signal Signal::fill(const Signals& sizes) const {
  Ints known;
  for (const Signal one : sizes) known.push_back(one.facts().number);
  return (sizes.empty() ? ints({}) : stack(sizes)).op("Fill", {*this}, known);
}

Signal Signal::range() const { return number(0).op("Range", {*this, number(1)}, {facts().number}); }

Signal Signal::transpose(const Ints& order) const {
  require_rank(std::ssize(axes(order)));
  Ints plain;
  Ints sizes;
  for (const int64_t from : order) {
    plain.push_back(axis(from));
    sizes.push_back(size(from));
  }
  return std::ranges::is_sorted(plain) ? *this : op("Transpose", {ints(plain)}, sizes);
}

Signal Signal::move_axis(int64_t from, int64_t to) const {
  Ints order = count_from(0, rank());
  order.erase(order.begin() + axis(from));
  order.insert(order.begin() + axis(to), axis(from));
  return transpose(order);
}

Signal Signal::expand(int64_t given) const {
  Ints sizes = shape();
  sizes.push_back(1);
  const int64_t at = with_shape(sizes).axis(given);
  std::rotate(sizes.begin() + at, sizes.end() - 1, sizes.end());
  return op("ExpandDims", {integer(at)}, sizes);
}

Signal Signal::squeeze(int64_t given) const {
  Ints sizes = shape();
  sizes.erase(sizes.begin() + axis(given));
  return op("Squeeze", {}, sizes, {{"squeeze_dims", Ints{axis(given)}}});
}

Signal Signal::reverse(int64_t given) const { return op("ReverseV2", {ints({axis(given)})}, shape()); }

Signal Signal::reduce(std::string_view name, const Ints& given, bool keeps_axes) const {
  const Ints reduced = axes(given);
  Ints sizes;
  for (int64_t i = 0; i < rank(); ++i) {
    const bool is_reduced = std::ranges::count(reduced, i) > 0;
    if (!is_reduced || keeps_axes) sizes.push_back(is_reduced ? 1 : size(i));
  }
  return op(name, {ints(reduced)}, sizes, {{"keep_dims", keeps_axes}});
}

Signal Signal::slice(int64_t given, Signal first, Signal count) const {
  Signals firsts(shape().size(), integer(0));
  Signals counts(shape().size(), integer(-1));
  Ints sizes = shape();
  firsts[axis(given)] = first;
  counts[axis(given)] = count;
  sizes[axis(given)] = count.facts().number;
  return op("Slice", {stack(firsts), stack(counts)}, sizes);
}

Signals Signal::split(int64_t given, int64_t parts) const {
  if (parts < 1 || parts > kMaxOutputsOfNode) refuse_invalid(cat("it cannot split into ", parts, " parts"));
  Ints sizes = shape();
  if (size(given) != kUnknown) sizes[axis(given)] /= parts;
  return canvas().ops("Split", {integer(axis(given)), *this}, sizes, {{"num_split", parts}});
}

Signal Signal::repeat(int64_t given, int64_t times) const {
  if (times == 1) return *this;
  const int64_t at = axis(given);
  Ints multiples(shape().size() + 1, 1);
  multiples[at + 1] = times;
  Signals sizes = lengths();
  sizes[at] = sizes[at] * integer(times);
  const Signal wide = expand(at + 1);
  return wide.op("Tile", {ints(multiples)}, wide.shape()).reshape(sizes);
}

Signal Signal::gather(Signal indices, int64_t given) const {
  Ints sizes = shape();
  sizes.insert(sizes.erase(sizes.begin() + axis(given)), indices.shape().begin(), indices.shape().end());
  return op("GatherV2", {indices.dtype() == DType::i64 ? indices : indices.to(DType::i32), integer(axis(given))},
            sizes);
}

Signal Signal::matmul(Signal other) const {
  if (other.dtype() != dtype()) refuse_invalid(cat("it mixes ", dtype(), " with ", other.dtype()));
  if (rank() == 1) return expand(0).matmul(other).squeeze(other.rank() == 1 ? -1 : -2);
  if (other.rank() == 1) return matmul(other.expand(1)).squeeze(-1);
  Ints rows = shape();
  Ints columns = other.shape();
  rows[axis(-1)] = 1;
  columns[other.axis(-2)] = 1;
  return op(rank() == 2 && other.rank() == 2 ? "MatMul" : "BatchMatMulV2", {other}, broadcast_shape(rows, columns));
}

Signal operator+(Signal a, Signal b) { return a.apply("AddV2", b); }
Signal operator-(Signal a, Signal b) { return a.apply("Sub", b); }
Signal operator*(Signal a, Signal b) { return a.apply("Mul", b); }
Signal operator/(Signal a, Signal b) { return a.apply("RealDiv", b); }
Signal both(Signal a, Signal b) { return a && b ? a.apply("LogicalAnd", b) : a ? a : b; }

Values values_of(const Signals& signals) {
  Values values;
  for (const Signal signal : signals) values.push_back(signal.value());
  return values;
}

Signal concat(const Signals& parts, int64_t axis) {
  require_alike(parts);
  if (parts.size() == 1) return parts[0];
  axis = parts[0].axis(axis);
  Ints sizes = parts[0].shape();
  Signals others(parts.begin() + 1, parts.end());
  for (const Signal part : others) {
    for (int64_t i = 0; i < part.rank(); ++i)
      sizes[i] = i == axis ? size_sum(sizes[i], part.size(i)) : std::max(sizes[i], part.size(i));
  }
  others.push_back(parts[0].integer(axis));
  return parts[0].op("ConcatV2", others, sizes);
}

Signal stack(const Signals& parts, int64_t axis) {
  require_alike(parts);
  Ints sizes = parts[0].shape();
  sizes.push_back(std::ssize(parts));
  axis = parts[0].with_shape(sizes).axis(axis);
  std::rotate(sizes.begin() + axis, sizes.end() - 1, sizes.end());
  return parts[0].canvas().ops("Pack", parts, sizes, {{"axis", axis}})[0];
}

Signal einsum(const std::string& equation, Signal a, Signal b) {
  std::string plain = equation;
  std::erase(plain, ' ');
  const size_t comma = plain.find(',');
  const size_t arrow = plain.find("->");
  if (arrow == std::string::npos || comma > arrow || a.dtype() != b.dtype())
    refuse("unsupported-layer", cat("its equation ", equation, " is not one of two operands and a result"));
  const std::string terms[] = {plain.substr(0, comma), plain.substr(comma + 1, arrow - comma - 1)};
  std::string letters;
  Ints known;
  int64_t most_spare = 0;
  for (const int i : {0, 1}) {
    const Signal operand = i == 0 ? a : b;
    const int64_t spare = operand.rank() + 3 - std::ssize(terms[i]);
    const std::string own = spelled_out(terms[i], spare);
    operand.require_rank(std::ssize(own));
    if (own != terms[i]) most_spare = std::max(most_spare, spare);
    letters += own;
    known.insert(known.end(), operand.shape().begin(), operand.shape().end());
  }
  Ints sizes;
  for (const char letter : spelled_out(plain.substr(arrow + 2), most_spare)) {
    if (letters.find(letter) == std::string::npos) refuse_invalid(cat("its equation ", equation, " is not valid"));
    sizes.push_back(broadcast_shape({known[letters.find(letter)]}, {known[letters.rfind(letter)]})[0]);
  }
  return a.op("Einsum", {b}, sizes, {{"equation", plain}});
}

int64_t size_sum(int64_t a, int64_t b) { return std::min(bounded(a), bounded(b)) < 0 ? kUnknown : bounded(a + b); }
int64_t size_product(int64_t a, int64_t b) { return std::min(bounded(a), bounded(b)) < 0 ? kUnknown : bounded(a * b); }

Ints broadcast_shape(Ints a, const Ints& b) {
  while (a.size() < b.size()) a.insert(a.begin(), 1);
  for (size_t i = 0; i < b.size(); ++i) {
    int64_t& size = a[a.size() - b.size() + i];
    if (size == 1 || (size == kUnknown && b[i] != 1)) size = b[i];
  }
  return a;
}

Ints count_from(int64_t first, int64_t end) {
  Ints numbers;
  for (int64_t i = first; i < end; ++i) numbers.push_back(i);
  return numbers;
}

}  // namespace pb2onnx::keras
