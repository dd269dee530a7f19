#include "ir/attributes.h"

#include <algorithm>

#include "api/problem.h"

namespace pb2onnx {
namespace {

template <typename T>
concept List = requires(T list) { list.emplace_back(); };

void append_item(std::string& out, const auto& item) { append_text(out, item); }
void append_item(std::string& out, const std::string& text) { out += cat("\"", text, "\""); }
void append_item(std::string& out, const DeclaredShape& shape) { out += shape.sizes ? cat(*shape.sizes) : "[*]"; }

void append_item(std::string& out, float number) {
  const std::string text = cat(static_cast<double>(number));
  out += text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

void append_item(std::string& out, const Tensor& tensor) {
  constexpr int64_t kMostShown = 16;
  out += cat(tensor.dtype(), tensor.shape());
  if (tensor.size() > kMostShown || is_complex(tensor.dtype())) return;
  Strings parts;
  if (tensor.dtype() == DType::string) {
    for (const std::string& text : tensor.strings()) append_item(parts.emplace_back(), text);
  } else if (is_floating(tensor.dtype())) {
    for (const double number : tensor.to_doubles()) parts.push_back(cat(number));
  } else {
    for (const int64_t number : tensor.to_ints()) parts.push_back(cat(number));
  }
  out += cat("{", join(parts, ","), "}");
}

template <List T>
void append_item(std::string& out, const T& list) {
  Strings parts;
  for (const auto& item : list) append_item(parts.emplace_back(), item);
  out += cat("[", join(parts, ","), "]");
}

template <typename T>
bool is_empty_list(const T& value) {
  if constexpr (List<T>) return value.empty();
  return false;
}

}  // namespace

Attribute::Attribute(Variant value) : value_(std::move(value)) {}
Attribute::Attribute(double value) : value_(static_cast<float>(value)) {}
Attribute::Attribute(const char* value) : value_(std::string(value)) {}
Attribute::Attribute(std::string value) : value_(std::move(value)) {}
Attribute::Attribute(DType value) : value_(value) {}
Attribute::Attribute(Tensor value) : value_(std::move(value)) {}
Attribute::Attribute(DeclaredShape value) : value_(std::move(value)) {}
Attribute::Attribute(Ints value) : value_(std::move(value)) {}
Attribute::Attribute(Floats value) : value_(std::move(value)) {}
Attribute::Attribute(Strings value) : value_(std::move(value)) {}
Attribute::Attribute(DTypes value) : value_(std::move(value)) {}
Attribute::Attribute(DeclaredShapes value) : value_(std::move(value)) {}
Attribute::Attribute(const Attribute& other) = default;
Attribute::Attribute(Attribute&& other) noexcept = default;
Attribute& Attribute::operator=(const Attribute& other) = default;
Attribute& Attribute::operator=(Attribute&& other) noexcept = default;
Attribute::~Attribute() = default;

bool Attribute::operator==(const Attribute& other) const {
  if (value_.index() == other.value_.index()) return value_ == other.value_;
  const auto is_empty = [](const auto& value) { return is_empty_list(value); };
  return std::visit(is_empty, value_) && std::visit(is_empty, other.value_);
}

template <typename T>
const T& Attribute::as() const {
  if (const T* value = std::get_if<T>(&value_)) return *value;
  if constexpr (List<T>) {
    static const T none;
    if (*this == Attribute(none)) return none;
  }
  refuse_invalid(cat("An attribute has a value of the wrong kind: ", cat(*this).substr(0, 80), "."));
}

template const int64_t& Attribute::as() const;
template const float& Attribute::as() const;
template const std::string& Attribute::as() const;
template const DType& Attribute::as() const;
template const Tensor& Attribute::as() const;
template const DeclaredShape& Attribute::as() const;
template const Ints& Attribute::as() const;
template const Floats& Attribute::as() const;
template const Strings& Attribute::as() const;
template const DTypes& Attribute::as() const;
template const DeclaredShapes& Attribute::as() const;

void append_text(std::string& out, const Attribute& attribute) {
  std::visit([&](const auto& value) { append_item(out, value); }, attribute.variant());
}

Attributes::Attributes(std::initializer_list<Entry> entries) {
  if (entries.size() > 0) reserve(entries.size());
  for (const Entry& entry : entries) set(entry.name, entry.value, entry.must_be_read);
}

std::vector<Attributes::Entry>& Attributes::own_entries() {
  if (entries_.use_count() != 1) entries_ = std::make_shared<std::vector<Entry>>(begin(), end());
  return *entries_;
}

const Attribute* Attributes::find(std::string_view name) const {
  for (const Entry& entry : *this) {
    if (entry.name == name) return &entry.value;
  }
  return nullptr;
}

const Attribute& Attributes::at(std::string_view name) const {
  const Attribute* found = find(name);
  if (!found) refuse_invalid(cat("The attribute ", name, " is missing."));
  return *found;
}

Attributes& Attributes::set(std::string_view name, Attribute value, bool must_be_read) {
  Entry entry{std::string(name), std::move(value), must_be_read};
  std::vector<Entry>& entries = own_entries();
  const auto place = std::ranges::lower_bound(entries, entry.name, std::less{}, &Entry::name);
  if (place != entries.end() && place->name == entry.name) {
    *place = std::move(entry);
  } else {
    entries.insert(place, std::move(entry));
  }
  return *this;
}

Attributes& Attributes::erase(std::string_view name) {
  if (has(name)) erase_if(own_entries(), [&](const Entry& entry) { return entry.name == name; });
  return *this;
}

bool Attributes::operator==(const Attributes& other) const {
  return std::ranges::equal(*this, other,
                            [](const Entry& a, const Entry& b) { return a.name == b.name && a.value == b.value; });
}

}  // namespace pb2onnx
