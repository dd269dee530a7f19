// TensorLists and TensorArrays. Each is kept in the cheapest form that what happened to it allows.
#pragma once

#include <memory>

#include "lower/op_context.h"

namespace pb2onnx::lower {

// What TensorFlow was told about a list.
struct ListTraits {
  DType dtype = DType::unknown;    // of a list of variants: that of the tensors put in, once there is one
  Value* element_shape = nullptr;  // int64, with -1 for an unknown size; null for an unknown rank
  bool is_uniform = false;         // all elements have one shape
  bool is_complex = false;         // then each element has a last axis more, with its two parts
  bool grows = false;              // a write past the end lengthens it

  // Adds what an op's `element_shape` says, in TensorFlow's terms. A scalar says nothing.
  ListTraits with_shape(Builder& build, Value* shape) const;
  ListTraits with_shape(Builder& build, const DeclaredShape& shape) const;
};

// The general form. ONNX cannot replace an element of a sequence or leave one out, so every write appends to `store`,
// and `slots` says where each element is: -1 where none was written. Null slots mean that the store is the list.
struct Stored {
  Value* store = nullptr;
  Value* slots = nullptr;
};

class List;
using ListPtr = std::shared_ptr<const List>;

// Indices and lengths are int64 scalars. An element that was never written reads as zeros.
class List : public Handle {
 public:
  explicit List(ListTraits traits) : traits_(traits) {}
  const ListTraits& traits() const { return traits_; }

  virtual Value* length(Builder& build) const = 0;
  // `known` is the list's traits, with what the reading op adds.
  virtual Value* get(Builder& build, Value* index, const ListTraits& known) const = 0;
  virtual Value* gathered(Builder& build, Value* indices, const ListTraits& known) const;
  virtual Value* stacked(Builder& build, const ListTraits& known) const;
  virtual Value* concatenated(Builder& build, const ListTraits& known) const;
  // Each element's first size.
  virtual Value* first_sizes(Builder& build, const ListTraits& known) const;

  virtual ListPtr with_element(Builder& build, Value* index, Value* element, bool grows) const;
  virtual ListPtr resized(Builder& build, Value* length) const;
  // With slots. `dtype` is the elements', for a list that does not know it yet.
  virtual Stored stored(Builder& build, DType dtype) const = 0;
  virtual bool is_blank() const { return false; }

 private:
  ListTraits traits_;
};

// Nothing is written yet.
ListPtr blank_list(ListTraits traits, Value* length);
// The elements are a tensor's rows.
ListPtr list_of_rows(ListTraits traits, Value* rows);
// The elements are known one by one; null for one that was never written.
ListPtr list_of_elements(ListTraits traits, Values elements);
ListPtr stored_list(ListTraits traits, Stored stored);
// Element i is tensor[bounds[i]:bounds[i + 1]].
ListPtr list_of_pieces(Builder& build, ListTraits traits, Value* tensor, Value* bounds);

// Zeros of the element's shape; an unknown size is 0.
Value* blank_element(Builder& build, const ListTraits& traits);
// Gives an element the sizes that the traits fix.
Value* with_element_shape(Builder& build, Value* element, const ListTraits& traits);
// Rows of `fill` before and after those of `rows`.
Value* pad_rows(Builder& build, Value* rows, Value* front, Value* back, Value* fill);
// Whether two integer scalars are provably equal.
bool is_same_number(Builder& build, Value* a, Value* b);
// Whether a vector is provably 0, 1, ... `count` - 1.
bool counts_up_to(Builder& build, Value* indices, Value* count);

// ONNX Runtime crashes on a scan output of strings.
inline bool can_be_scanned(DType dtype) { return dtype != DType::string; }

Value* empty_sequence(Builder& build, DType dtype);
Value* append(Builder& build, Value* sequence, Value* element);
// A size that may differ between elements is new at each read.
Value* element_at(Builder& build, Value* sequence, Value* position);

}  // namespace pb2onnx::lower
