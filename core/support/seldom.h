// An optional for what is large and seldom there: it takes little room while it is empty.
#pragma once

#include <memory>
#include <optional>
#include <utility>

namespace pb2onnx {

template <typename T>
class Seldom {
 public:
  Seldom& operator=(T value) {
    value_ = std::make_shared<const T>(std::move(value));
    return *this;
  }

  explicit operator bool() const { return value_ != nullptr; }
  const T& operator*() const { return *value_; }
  std::optional<T> copy() const { return value_ ? std::optional(*value_) : std::nullopt; }
  bool operator==(const Seldom& other) const {
    return value_ && other.value_ ? *value_ == *other.value_ : value_ == other.value_;
  }

 private:
  std::shared_ptr<const T> value_;
};

}  // namespace pb2onnx
