// What a Dim is made of. Atoms and sums are interned, so that equal expressions are equal pointers.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ir/sizes/dim.h"

namespace pb2onnx {

struct Bounds {
  std::optional<int64_t> lower{};
  std::optional<int64_t> upper{};
};

struct Atom {
  enum class Kind : uint8_t { variable, quotient, product, minimum, maximum, broadcast };

  Kind kind = Kind::variable;
  Dims operands{};  // a product's are single atoms, in order
  Bounds bounds{};
  std::string name{};
  uint32_t id = 0;  // above those of its operands
  uint32_t newest_variable = 0;
  bool follows_from_inputs = false;
  bool follows_from_sizes = false;
};

struct Summand {
  const Atom* atom;
  int64_t coefficient;
};
using Summands = std::vector<Summand>;

struct LinearSum {
  AtomTable* table;
  Summands summands;  // by atom id, none with a coefficient of 0
  uint32_t id;
};

class AtomTable {
 public:
  static const Summands& summands(Dim dim);
  static int64_t offset(Dim dim) { return dim.offset_; }
  static Dim with_offset(Dim dim, int64_t offset);
  // One of the two must not be fixed.
  static AtomTable& of(Dim a, Dim b = 0);

  Dim sum(Summands summands, int64_t offset);
  Dim variable(Bounds bounds);
  Dim input_size(const std::string& name);
  Dim function(Atom::Kind kind, Dims operands, Bounds bounds);
  uint32_t atom_count() const { return static_cast<uint32_t>(atoms_.size()); }

 private:
  Dim add(Atom atom);

  std::deque<Atom> atoms_;
  std::deque<LinearSum> sums_;
  std::map<Ints, const LinearSum*> sums_by_terms_;
  std::map<Ints, Dim> functions_;
  std::map<std::string, Dim> input_sizes_;
};

Bounds bounds_of(Dim dim);

}  // namespace pb2onnx
