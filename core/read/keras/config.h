// A Keras configuration: JSON as Python writes it. The arguments of a call are such a tree too, with tensors in it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "read/keras/signal.h"
#include "support/strings.h"

namespace pb2onnx::keras {

// A getter refuses a value of another kind, with a clause about the layer. One with a parameter gives that for None.
class Config {
 public:
  enum class Kind : uint8_t { none, boolean, integer, real, text, list, object, tensor };

  Config();
  explicit Config(Signal signal);
  explicit Config(const Signals& signals);
  Config(const Config& other);
  Config(Config&& other) noexcept;
  Config& operator=(Config other) noexcept;
  ~Config();

  // None where there is no such member. Marks it as read.
  const Config& operator[](std::string_view name) const;
  const Config& at(size_t index) const;
  bool has(std::string_view name) const;
  void add(std::string name, Config member);

  bool is_none() const { return kind == Kind::none; }
  bool is_number() const { return kind == Kind::integer || kind == Kind::real || kind == Kind::boolean; }
  bool is_list() const { return kind == Kind::list; }
  bool is_object() const { return kind == Kind::object; }
  bool is(std::string_view expected) const { return kind == Kind::text && words == expected; }
  // One of NumPy's or TensorFlow's, as a .keras file has it; and its lists, or else this itself.
  bool is_array() const;
  const Config& elements() const;

  bool flag(bool usual = false) const;
  double real() const;
  double real(double usual) const { return is_none() ? usual : real(); }
  // Within 32 bits, so that sizes can be multiplied.
  int64_t integer() const;
  int64_t integer(int64_t usual) const { return is_none() ? usual : integer(); }
  int64_t positive() const;
  const std::string& text() const;
  std::string_view text(std::string_view usual) const { return is_none() ? usual : text(); }
  // A list, or one number.
  Ints ints() const;
  // One positive number for each of `count` axes; a single one stands for all. None gives ones.
  Ints per_axis(int64_t count) const;
  // None becomes -1.
  Ints shape() const;
  // Every tensor in the tree, in Keras's order: a dict's by their keys.
  Signals tensors() const;
  // The members of a list, or of a dict by their keys.
  std::vector<const Config*> ordered() const;

  [[noreturn]] void refuse_value() const;

  Kind kind = Kind::none;
  mutable bool is_read = false;
  std::string key;  // in its parent; a list's items have the list's
  double number = 0;
  int64_t whole = 0;
  std::string words;
  std::vector<Config> items;
  Signal tensor;
};

// Tuples and TensorShapes become lists. `what` names the text in a refusal.
Config parse_config(std::string_view text, std::string_view what);

// Whether a list of words, with a space between them, has this one.
bool has_word(std::string_view words, std::string_view word);

}  // namespace pb2onnx::keras
