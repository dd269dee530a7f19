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

// Also keeps the limits, before the parser meets them: it takes quadratic time over an object's members.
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

void read_text(const std::string& text, Config& config) {
  config.kind = Kind::text;
  config.words = text;
  for (const auto& [word, number] : kSpecialNumbers) {
    if (!text.starts_with('\0') || std::string_view(text).substr(1) != word) continue;
    config.kind = Kind::real;
    config.number = number;
  }
}

const Json* member(const Json& json, const std::string& key) {
  const auto found = json.find(key);
  return found == json.end() ? nullptr : &*found;
}

const Json& unwrapped(const Json& json) {
  // How Keras 2.2 and before write NumPy's numbers.
  const Json* type = member(json, "type");
  if (type && *type == "ndarray" && json.contains("value")) return *member(json, "value");
  const Json* kind = member(json, "class_name");
  if (!kind || !kind->is_string() ||
      !has_word("__tuple__ TensorShape __tensor_shape__", kind->get_ref<const std::string&>()))
    return json;
  const Json* items = json.contains("items") ? member(json, "items") : member(json, "config");
  if (items && items->is_object()) items = member(*items, "value");
  return items ? *items : json;
}

void read(const Json& wrapped, Config& config) {
  const Json& json = unwrapped(wrapped);
  if (json.is_string()) {
    read_text(json.get_ref<const std::string&>(), config);
  } else if (json.is_number_float()) {
    config.kind = Kind::real;
    config.number = json.get<double>();
  } else if (json.is_number() || json.is_boolean()) {
    config.kind = json.is_boolean() ? Kind::boolean : Kind::integer;
    config.whole = json.is_boolean() ? int64_t{json.get<bool>()} : json.get<int64_t>();
    config.number = static_cast<double>(config.whole);
  } else if (!json.is_null()) {
    config.kind = json.is_array() ? Kind::list : Kind::object;
    config.items.reserve(json.size());
    for (auto item = json.begin(); item != json.end(); ++item) {
      Config& inner = config.items.emplace_back();
      inner.key = json.is_array() ? config.key.substr(0, kLongestKey) : item.key();
      read(*item, inner);
    }
  }
}

}  // namespace

Config parse_config(std::string_view text, std::string_view what) {
  const std::string quoted = quote_special_numbers(text);
  Config config;
  try {
    read(Json::parse(std::string_view(quoted)), config);
  } catch (const Json::exception&) {
    refuse("damaged-file", cat(what, " is damaged or cut short: it is not valid JSON."), "Download or save it again.");
  }
  return config;
}

}  // namespace pb2onnx::keras
