// Names for a model's nodes and tensors, of which no two are alike.
#pragma once

#include <cstddef>
#include <deque>
#include <string>
#include <utility>

#include "support/hash_index.h"
#include "support/strings.h"

namespace pb2onnx {

// The names that it gives stay where they are.
class UniqueNames {
 public:
  explicit UniqueNames(size_t expected) : index_(expected) {}

  // Whether or not it was given before.
  const std::string& reserve(std::string name) { return take(std::move(name)).first->text; }

  const std::string& make(std::string wish) {
    const auto [wished, is_new] = take(std::move(wish));
    if (is_new) return wished->text;
    while (true) {
      const auto [numbered, is_free] = take(cat(wished->text, "_", ++wished->namesakes));
      if (is_free) return numbered->text;
    }
  }

 private:
  struct Name {
    std::string text;
    int namesakes = 0;
  };

  std::pair<Name*, bool> take(std::string text) {
    const uint32_t hash = hash_of(text);
    if (const auto taken = index_.find(hash, [&](uint32_t name) { return names_[name].text == text; })) {
      return {&names_[*taken], false};
    }
    index_.add(hash, names_.size());
    return {&names_.emplace_back(Name{std::move(text)}), true};
  }

  std::deque<Name> names_;
  HashIndex index_;
};

}  // namespace pb2onnx
