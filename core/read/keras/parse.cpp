// From text to a Config. The only file of this reader that includes the JSON library.
#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>
#include <utility>

#include "api/problem.h"
#include "read/keras/config.h"

namespace pb2onnx::keras {
namespace {

using Json = nlohmann::ordered_json;
using Kind = Config::Kind;

// A model inside a model takes three levels.
constexpr size_t kDeepest = 200;
constexpr int kMostMembers = 10'000;
// Of a list, which each item repeats for messages.
constexpr size_t kLongestKey = 22;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Python writes these words, which JSON lacks. They pass the parser as strings that start with a zero byte.
constexpr std::pair<std::string_view, double> kSpecialNumbers[] = {
    {"NaN", std::numeric_limits<double>::quiet_NaN()}, {"Infinity", kInfinity}, {"-Infinity", -kInfinity}};

// Also keeps the limits, before the tree is built: that takes quadratic time over an object's members.
std::string quote_special_numbers(std::string_view text) {
  std::vector<int> members{0};
  std::string quoted;
  size_t copied = 0;
  bool is_in_string = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"') is_in_string = !is_in_string;
    if (text[i] == '\\') ++i;
    if (is_in_string || i >= text.size()) continue;
    if (text[i] == '{' || text[i] == '[') members.push_back(0);
    if ((text[i] == '}' || text[i] == ']') && members.size() > 1) members.pop_back();
    if (members.size() > kDeepest || (text[i] == ':' && ++members.back() > kMostMembers)) {
      refuse("too-large", cat("The configuration is past the limit of ", kDeepest, " levels, or of ", kMostMembers,
                              " keys in one dict."));
    }
    if (text[i] != 'N' && text[i] != 'I' && text[i] != '-') continue;
    for (const auto& [word, number] : kSpecialNumbers) {
      if (!text.substr(i).starts_with(word)) continue;
      quoted.append(text.substr(copied, i - copied)).append(R"("\u0000)").append(word).push_back('"');
      copied = i + word.size();
      i = copied - 1;
      break;
    }
  }
  return quoted.append(text.substr(copied));
}

// Unlike Config's own lookup, this marks nothing as read.
Config* member(Config& object, std::string_view key) {
  if (!object.is_object()) return nullptr;
  const auto found = std::ranges::find(object.items, key, &Config::key);
  return found == object.items.end() ? nullptr : &*found;
}

// Builds the tree as the library parses. The library's own tree, copied afterwards, would take twice as long.
class TreeBuilder final : public Json::json_sax_t {
 public:
  Config root;

  bool null() override {
    add(Kind::none);
    return true;
  }
  bool boolean(bool value) override { return add_whole(Kind::boolean, int64_t{value}); }
  bool number_integer(int64_t value) override { return add_whole(Kind::integer, value); }
  bool number_unsigned(uint64_t value) override { return add_whole(Kind::integer, static_cast<int64_t>(value)); }
  bool number_float(double value, const std::string& /*spelling*/) override {
    add(Kind::real).number = value;
    return true;
  }
  bool string(std::string& text) override {
    for (const auto& [word, number] : kSpecialNumbers) {
      if (text.starts_with('\0') && std::string_view(text).substr(1) == word) return number_float(number, text);
    }
    add(Kind::text).words = text;
    return true;
  }
  bool binary(Json::binary_t& /*bytes*/) override { return false; }
  bool start_object(size_t /*size*/) override { return open(Kind::object); }
  bool start_array(size_t /*size*/) override { return open(Kind::list); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }
  bool key(std::string& name) override {
    // Of two members with one name the later counts, as in Python.
    member_ = member(*open_.back(), name);
    if (member_) {
      *member_ = Config();
    } else {
      member_ = &open_.back()->items.emplace_back();
    }
    member_->key = name;
    return true;
  }
  bool parse_error(size_t /*at*/, const std::string& /*token*/, const Json::exception& /*error*/) override {
    return false;
  }

 private:
  Config& add(Kind kind) {
    Config& added = open_.empty() ? root : open_.back()->is_list() ? open_.back()->items.emplace_back() : *member_;
    added.kind = kind;
    return added;
  }

  bool add_whole(Kind kind, int64_t value) {
    Config& added = add(kind);
    added.whole = value;
    added.number = static_cast<double>(value);
    return true;
  }

  bool open(Kind kind) {
    open_.push_back(&add(kind));
    return true;
  }

  bool close() {
    open_.pop_back();
    return true;
  }

  std::vector<Config*> open_;
  Config* member_ = nullptr;
};

// What a dict stands for, where it only wraps a value.
Config* wrapped_in(Config& config) {
  // How Keras 2.2 and before write NumPy's numbers.
  const Config* type = member(config, "type");
  if (type && type->is("ndarray") && member(config, "value")) return member(config, "value");
  const Config* kind = member(config, "class_name");
  if (!kind || kind->kind != Kind::text || !has_word("__tuple__ TensorShape __tensor_shape__", kind->words))
    return nullptr;
  Config* items = member(config, member(config, "items") ? "items" : "config");
  return items && items->is_object() ? member(*items, "value") : items;
}

void unwrap_and_name(Config& config) {
  if (Config* value = wrapped_in(config)) {
    value->key = config.key;
    config = std::move(*value);
  }
  for (Config& item : config.items) {
    if (config.is_list()) item.key = config.key.substr(0, kLongestKey);
    unwrap_and_name(item);
  }
}

}  // namespace

Config parse_config(std::string_view text, std::string_view what) {
  const std::string quoted = quote_special_numbers(text);
  TreeBuilder builder;
  if (!Json::sax_parse(std::string_view(quoted), &builder))
    refuse("damaged-file", cat(what, " is damaged or cut short: it is not valid JSON."), "Download or save it again.");
  unwrap_and_name(builder.root);
  return std::move(builder.root);
}

}  // namespace pb2onnx::keras
