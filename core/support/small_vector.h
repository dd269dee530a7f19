// A vector that holds its first few elements in itself. Shapes, axes and a node's edges are nearly always short, and a
// large graph has millions of them. Only for plain elements, which keeps the WebAssembly small.
#pragma once

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <iterator>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <vector>

namespace pb2onnx {

// As std::vector, but that a move invalidates pointers to the elements.
template <typename T, size_t kInline>
class SmallVector {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  using value_type = T;
  using iterator = T*;
  using const_iterator = const T*;

  SmallVector() noexcept {}  // not defaulted, which would clear the room
  explicit SmallVector(size_t count, T value = T()) { resize(count, value); }
  SmallVector(std::initializer_list<T> items) { copy(items.begin(), items.size()); }
  template <std::input_iterator Iterator>
  SmallVector(Iterator first, Iterator last) {
    for (; first != last; ++first) push_back(static_cast<T>(*first));
  }

  [[gnu::noinline]] SmallVector(const SmallVector& other) { copy(other); }
  [[gnu::noinline]] SmallVector(SmallVector&& other) noexcept { take(other); }
  [[gnu::noinline]] SmallVector& operator=(const SmallVector& other) {
    if (this != &other) copy(other);
    return *this;
  }
  [[gnu::noinline]] SmallVector& operator=(SmallVector&& other) noexcept {
    if (this == &other) return *this;
    release();
    take(other);
    return *this;
  }
  ~SmallVector() { release(); }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return data_; }
  const T* data() const { return data_; }
  T* begin() { return data_; }
  const T* begin() const { return data_; }
  T* end() { return data_ + size_; }
  const T* end() const { return data_ + size_; }
  auto rbegin() { return std::reverse_iterator(end()); }
  auto rbegin() const { return std::reverse_iterator(end()); }
  auto rend() { return std::reverse_iterator(begin()); }
  auto rend() const { return std::reverse_iterator(begin()); }

  T& operator[](size_t index) { return data_[asserted(index)]; }
  const T& operator[](size_t index) const { return data_[asserted(index)]; }
  T& at(size_t index) { return data_[checked(index)]; }
  const T& at(size_t index) const { return data_[checked(index)]; }
  T& front() { return (*this)[0]; }
  const T& front() const { return (*this)[0]; }
  T& back() { return (*this)[size_ - 1]; }
  const T& back() const { return (*this)[size_ - 1]; }

  void reserve(size_t count) {
    if (count > capacity_) grow(count);
  }
  [[gnu::noinline]] void resize(size_t count, T value = T()) {
    reserve(count);
    for (size_t i = size_; i < count; ++i) data_[i] = value;
    size_ = count;
  }
  void clear() { size_ = 0; }
  void assign(size_t count, T value) { *this = SmallVector(count, value); }
  template <std::input_iterator Iterator>
  void assign(Iterator first, Iterator last) {
    *this = SmallVector(first, last);
  }

  void push_back(T value) {
    reserve(size_ + 1);
    data_[size_++] = value;
  }
  T& emplace_back(T value = T()) {
    push_back(value);
    return back();
  }
  void pop_back() { size_ = asserted(size_ - 1); }

  T* insert(const T* place, T value) { return insert(place, 1, value); }
  [[gnu::noinline]] T* insert(const T* place, size_t count, T value) {
    const size_t index = asserted_place(place);
    if (count > kMostElements) throw std::length_error("a list is too long");
    reserve(size_ + count);
    std::copy_backward(data_ + index, end(), end() + count);
    std::fill_n(data_ + index, count, value);
    size_ += count;
    return data_ + index;
  }
  T* insert(const T* place, std::initializer_list<T> items) { return insert(place, items.begin(), items.end()); }
  // The range lies in another vector.
  template <std::forward_iterator Iterator>
  T* insert(const T* place, Iterator first, Iterator last) {
    T* const gap = insert(place, static_cast<size_t>(std::distance(first, last)), T());
    std::copy(first, last, gap);
    return gap;
  }
  T* erase(const T* place) { return erase(place, place + 1); }
  T* erase(const T* first, const T* last) {
    T* const gap = data_ + asserted_place(first);
    size_ = static_cast<size_t>(std::copy(data_ + asserted_place(last), end(), gap) - data_);
    return gap;
  }

  [[gnu::noinline]] bool operator==(const SmallVector& other) const {
    if (size_ != other.size_) return false;
    for (size_t i = 0; i < size_; ++i) {
      if (data_[i] != other.data_[i]) return false;
    }
    return true;
  }
  bool operator<(const SmallVector& other) const {
    return std::lexicographical_compare(begin(), end(), other.begin(), other.end());
  }

 private:
  static constexpr size_t kMostElements = PTRDIFF_MAX / sizeof(T) / 2;

  T* room() { return reinterpret_cast<T*>(room_); }

  size_t asserted(size_t index) const {
    assert(index < size_);
    return index;
  }
  size_t asserted_place(const T* place) const {
    assert(place >= begin() && place <= end());
    return static_cast<size_t>(place - data_);
  }
  size_t checked(size_t index) const {
    if (index >= size_) throw_out_of_range();
    return index;
  }
  [[noreturn, gnu::noinline]] static void throw_out_of_range() { throw std::out_of_range("a list is too short"); }

  [[gnu::noinline]] void grow(size_t count) {
    if (count > kMostElements) throw std::length_error("a list is too long");
    const size_t capacity = std::max(count, 2 * capacity_);
    T* const larger = static_cast<T*>(::operator new(capacity * sizeof(T)));
    std::memcpy(larger, data_, size_ * sizeof(T));
    release();
    data_ = larger;
    capacity_ = capacity;
  }

  void release() {
    if (capacity_ > kInline) ::operator delete(data_);
  }

  [[gnu::noinline]] void copy(const T* items, size_t count) {
    reserve(count);
    for (size_t i = 0; i < count; ++i) data_[i] = items[i];
    size_ = count;
  }

  // Copying the whole room takes a few instructions, where a loop would be mispredicted.
  void copy(const SmallVector& other) {
    if (other.size_ > kInline) return copy(other.data_, other.size_);
    std::memcpy(data_, other.data_, sizeof room_);
    size_ = other.size_;
  }

  void take(SmallVector& other) {
    std::memcpy(room_, other.room_, sizeof room_);
    data_ = other.capacity_ > kInline ? std::exchange(other.data_, other.room()) : room();
    capacity_ = std::exchange(other.capacity_, kInline);
    size_ = std::exchange(other.size_, 0);
  }

  T* data_ = room();
  size_t size_ = 0;
  size_t capacity_ = kInline;
  alignas(T) std::byte room_[kInline * sizeof(T)];
};

// As std::erase_if and std::erase, for either kind of vector.
using std::erase;
using std::erase_if;

template <typename T, size_t kInline, typename Predicate>
size_t erase_if(SmallVector<T, kInline>& items, Predicate is_unwanted) {
  const size_t before = items.size();
  items.erase(std::remove_if(items.begin(), items.end(), is_unwanted), items.end());
  return before - items.size();
}

template <typename T, size_t kInline, typename Unwanted>
size_t erase(SmallVector<T, kInline>& items, Unwanted unwanted) {
  return erase_if(items, [&](const T& item) { return item == unwanted; });
}

}  // namespace pb2onnx
