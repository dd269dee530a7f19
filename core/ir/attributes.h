// A node's attributes, for TensorFlow's ops and ONNX's alike.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "ir/tensor/dtype.h"
#include "ir/tensor/tensor.h"
#include "support/strings.h"

namespace pb2onnx {

// A shape as TensorFlow declares it: -1 for an unknown size, nothing for an unknown rank.
struct DeclaredShape {
  std::optional<Ints> sizes;
  bool operator==(const DeclaredShape&) const = default;
};

using DTypes = std::vector<DType>;
using DeclaredShapes = std::vector<DeclaredShape>;

// A bool is an integer. An empty list of any kind may be read as any other.
class Attribute {
 public:
  using Variant = std::variant<int64_t, float, std::string, DType, Tensor, DeclaredShape, Ints, Floats, Strings, DTypes,
                               DeclaredShapes>;

  // NOLINTBEGIN(google-explicit-constructor): attributes are written as literals
  template <std::integral Integer>
  Attribute(Integer value) : Attribute(Variant(static_cast<int64_t>(value))) {}
  Attribute(double value);
  Attribute(const char* value);
  Attribute(std::string value);
  Attribute(DType value);
  Attribute(Tensor value);
  Attribute(DeclaredShape value);
  Attribute(Ints value);
  Attribute(Floats value);
  Attribute(Strings value);
  Attribute(DTypes value);
  Attribute(DeclaredShapes value);
  // NOLINTEND(google-explicit-constructor)

  // Out of line, because every file would otherwise compile the variant's visitors.
  Attribute(const Attribute& other);
  Attribute(Attribute&& other) noexcept;
  Attribute& operator=(const Attribute& other);
  Attribute& operator=(Attribute&& other) noexcept;
  ~Attribute();
  bool operator==(const Attribute& other) const;

  // T is one of the variant's types. Refuses the graph where it holds another.
  template <typename T>
  const T& as() const;
  const Variant& variant() const { return value_; }

 private:
  explicit Attribute(Variant value);
  Variant value_;
};

void append_text(std::string& out, const Attribute& attribute);

// Sorted by name. Copies share their entries until one is changed.
class Attributes {
 public:
  struct Entry {
    std::string name;
    Attribute value;
    // In TensorFlow's graph: not at its default, and not told by the types of the inputs and outputs.
    // A translator that does not read it has not translated the node.
    bool must_be_read = false;
  };

  Attributes() = default;
  Attributes(std::initializer_list<Entry> entries);

  const Attribute* find(std::string_view name) const;
  bool has(std::string_view name) const { return find(name) != nullptr; }
  // Refuses the graph where it is missing.
  const Attribute& at(std::string_view name) const;

  template <typename T>
  const T& get(std::string_view name) const {
    return at(name).as<T>();
  }
  template <typename T>
  T get(std::string_view name, T fallback) const {
    const Attribute* found = find(name);
    return found ? found->as<T>() : std::move(fallback);
  }

  Attributes& set(std::string_view name, Attribute value, bool must_be_read = false);
  Attributes& erase(std::string_view name);
  void reserve(size_t count) { own_entries().reserve(count); }

  bool empty() const { return begin() == end(); }
  const Entry* begin() const { return entries_ ? entries_->data() : nullptr; }
  const Entry* end() const { return entries_ ? entries_->data() + entries_->size() : nullptr; }
  bool operator==(const Attributes& other) const;

 private:
  std::vector<Entry>& own_entries();

  std::shared_ptr<std::vector<Entry>> entries_;
};

}  // namespace pb2onnx
