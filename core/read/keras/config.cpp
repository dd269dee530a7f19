#include "read/keras/config.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "api/problem.h"

namespace pb2onnx::keras {
namespace {

const Config& nothing() {
  static const Config none;
  return none;
}

void gather(const Config& config, Signals& found) {
  if (config.kind == Config::Kind::tensor) found.push_back(config.tensor);
  for (const Config* item : config.ordered()) gather(*item, found);
}

}  // namespace

Config::Config() = default;
Config::Config(Signal signal) : kind(signal ? Kind::tensor : Kind::none), tensor(signal) {}
Config::Config(const Signals& signals) : kind(Kind::list) {
  for (const Signal signal : signals) items.emplace_back(signal);
}
Config::Config(const Config& other) = default;
Config::Config(Config&& other) noexcept = default;
Config::~Config() = default;

Config& Config::operator=(Config other) noexcept {
  kind = other.kind;
  is_read = other.is_read;
  key = std::move(other.key);
  number = other.number;
  whole = other.whole;
  words = std::move(other.words);
  items = std::move(other.items);
  tensor = other.tensor;
  return *this;
}

const Config& Config::operator[](std::string_view name) const {
  if (!is_object()) return nothing();
  for (const Config& item : items) {
    if (item.key != name) continue;
    item.is_read = true;
    return item;
  }
  return nothing();
}

const Config& Config::at(size_t index) const { return is_list() && index < items.size() ? items[index] : nothing(); }

bool Config::has(std::string_view name) const { return &(*this)[name] != &nothing(); }

void Config::add(std::string name, Config member) {
  kind = name.empty() ? Kind::list : Kind::object;
  member.key = std::move(name);
  items.push_back(std::move(member));
}

void Config::refuse_value() const {
  if (this == &nothing()) refuse_invalid("its configuration lacks a setting that Keras's own layer has");
  if (kind == Kind::tensor) refuse("unsupported-layer", cat("its ", key, " is known only at run time"));
  const std::string value = kind == Kind::text ? words : is_number() ? cat(number) : is_none() ? "None" : "that";
  refuse("unsupported-layer", cat("its ", key.empty() ? "argument" : key, " cannot be ", value.substr(0, 100)));
}

bool Config::is_array() const { return has_word("__numpy__ __tensor__", (*this)["class_name"].words); }

const Config& Config::elements() const { return is_array() ? (*this)["config"]["value"] : *this; }

bool Config::flag(bool usual) const { return is_none() ? usual : real() != 0; }

double Config::real() const {
  if (is_array()) return elements().real();
  if (!is_number()) refuse_value();
  return number;
}

int64_t Config::integer() const {
  const double value = real();
  if (std::abs(value) > std::numeric_limits<int32_t>::max() || value != std::floor(value)) refuse_value();
  return static_cast<int64_t>(value);
}

int64_t Config::positive() const {
  if (integer() < 1) refuse_value();
  return integer();
}

const std::string& Config::text() const {
  if (kind != Kind::text) refuse_value();
  return words;
}

Ints Config::ints() const {
  if (is_array()) return elements().ints();
  if (!is_list()) return {integer()};
  Ints numbers;
  for (const Config& item : items) numbers.push_back(item.integer());
  return numbers;
}

Ints Config::per_axis(int64_t count) const {
  Ints numbers = is_none() ? Ints{1} : ints();
  if (numbers.size() == 1) numbers = Ints(static_cast<size_t>(count), int64_t{numbers[0]});
  if (std::ssize(numbers) != count || std::ranges::min(numbers) < 1) refuse_value();
  return numbers;
}

Ints Config::shape() const {
  if (!is_list()) refuse_value();
  Ints sizes;
  for (const Config& item : items) sizes.push_back(std::max<int64_t>(item.integer(-1), -1));
  return sizes;
}

std::vector<const Config*> Config::ordered() const {
  std::vector<const Config*> members;
  for (const Config& item : items) {
    const auto precedes = [](const Config* a, const Config* b) { return a->key < b->key; };
    members.insert(is_object() ? std::ranges::upper_bound(members, &item, precedes) : members.end(), &item);
  }
  return members;
}

Signals Config::tensors() const {
  Signals found;
  gather(*this, found);
  return found;
}

bool has_word(std::string_view words, std::string_view word) {
  for (size_t start = 0, end = 0; start < words.size(); start = end + 1) {
    end = std::min(words.find(' ', start), words.size());
    if (words.substr(start, end - start) == word) return true;
  }
  return false;
}

}  // namespace pb2onnx::keras
