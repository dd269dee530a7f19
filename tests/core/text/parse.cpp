#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <map>
#include <stdexcept>

#include "ir/build/builder.h"
#include "target/runtime.h"
#include "text/text.h"

namespace pb2onnx {
namespace {

class Tokens {
 public:
  explicit Tokens(std::string_view text) : rest_(text) { advance(); }

  const std::string& peek() const { return token_; }
  // Whether the next token is the first of its line.
  bool starts_line() const { return starts_line_; }

  std::string take() {
    if (token_.empty()) fail("more");
    std::string token = token_;
    advance();
    return token;
  }
  bool accept(std::string_view token) {
    if (token_ != token) return false;
    advance();
    return true;
  }
  void expect(std::string_view token) {
    if (!accept(token)) fail(token);
  }
  // The tokens between commas, up to `close`.
  Strings list(std::string_view close) {
    Strings items;
    for (; !accept(close); accept(",")) items.push_back(take());
    return items;
  }
  [[noreturn]] void fail(std::string_view wanted) const {
    throw std::invalid_argument(cat("expected ", wanted, " at: ", token_, rest_.substr(0, 40)));
  }

 private:
  void advance() {
    starts_line_ = false;
    while (!rest_.empty() && (std::isspace(rest_[0]) != 0 || rest_[0] == '#')) {
      starts_line_ |= rest_[0] == '\n';
      rest_.remove_prefix(rest_[0] == '#' ? std::min(rest_.find('\n'), rest_.size()) : 1);
    }
    const auto is_word = [](char c) { return std::isalnum(c) != 0 || c == '_' || c == '.' || c == '-' || c == '+'; };
    auto length = std::max<size_t>(std::ranges::find_if_not(rest_, is_word) - rest_.begin(), 1);
    if (rest_.starts_with('"')) length = rest_.find('"', 1) + 1;
    token_ = rest_.substr(0, length);
    rest_.remove_prefix(token_.size());
  }

  std::string_view rest_;
  std::string token_;
  bool starts_line_ = false;
};

bool is_integer_text(const std::string& text) { return text.find_first_not_of("-0123456789") == std::string::npos; }
std::string unquoted(const std::string& text) { return text.substr(1, text.size() - 2); }

template <typename Numbers>
Numbers numbers_in(const Strings& words) {
  using Number = typename Numbers::value_type;
  Numbers numbers;
  for (const std::string& word : words) {
    if constexpr (std::is_integral_v<Number>) {
      numbers.push_back(word == "true" || word == "false" ? word == "true" : std::stoll(word));
    } else {
      numbers.push_back(static_cast<Number>(std::stod(word)));
    }
  }
  return numbers;
}

class Parser {
 public:
  Parser(Module& module, std::string_view text) : module_(module), tokens_(text), sources_(module.add_graph()) {}

  Graph& parse(Graph* parent) {
    Graph& graph = module_.add_graph(parent);
    while (!tokens_.accept("output")) {
      if (!tokens_.accept("input")) {
        parse_statement(graph);
        continue;
      }
      const std::string name = tokens_.take();
      tokens_.expect(":");
      values_[name] = graph.add_input(parse_type());
    }
    graph.set_outputs(parse_operands());
    return graph;
  }

 private:
  // Gives each node an origin with the name of its first result, as lowering would.
  class NamingBuilder final : public Builder {
   public:
    NamingBuilder(Graph& graph, Log& log, const Node& origin)
        : Builder(graph, {kCanonicalOpset, default_runtime()}, log) {
      origins_ = {&origin};
    }
  };

  Type parse_type() {
    const bool is_sequence = tokens_.accept("sequence") && tokens_.accept("of");
    const auto dtype = dtype_named(tokens_.take());
    if (!dtype) tokens_.fail("a type before this");
    tokens_.expect("[");
    const Strings sizes = tokens_.list("]");
    if (sizes == Strings{"*"}) return {*dtype, std::nullopt, is_sequence};
    Dims dims;
    for (const std::string& size : sizes) {
      dims.push_back(is_integer_text(size) ? Dim(std::stoll(size)) : module_.symbols().input_size(size));
    }
    return {*dtype, dims, is_sequence};
  }

  Tensor parse_tensor(DType dtype) {
    tokens_.expect("[");
    const Ints shape = numbers_in<Ints>(tokens_.list("]"));
    if (!tokens_.accept("{")) return seeded(dtype, shape);
    Strings words = tokens_.list("}");
    const Ints count{std::ssize(words)};
    if (dtype == DType::string) {
      std::ranges::transform(words, words.begin(), unquoted);
      return Tensor::repeating_last(Tensor::from_strings(count, words), shape);
    }
    return Tensor::repeating_last(is_floating(dtype)
                                      ? Tensor::from_doubles(dtype, count, numbers_in<std::vector<double>>(words))
                                      : Tensor::from_ints(dtype, count, numbers_in<Ints>(words)),
                                  shape);
  }

  // Between 0.5 and 1.5, so that they can be variances and divisors.
  Tensor seeded(DType dtype, const Ints& shape) {
    std::vector<double> numbers(static_cast<size_t>(element_count(shape)));
    for (double& number : numbers) {
      seed_ = (seed_ * 1103515245 + 12345) % (uint64_t{1} << 31);
      number = 0.5 + (static_cast<double>(seed_ >> 23) / 256);
    }
    return Tensor::from_doubles(dtype, shape, numbers);
  }

  Value* parse_operand() {
    const std::string word = tokens_.take();
    if (word == "_") return nullptr;
    if (const auto known = values_.find(word); known != values_.end()) return known->second;
    if (const auto dtype = dtype_named(word)) return module_.constant(parse_tensor(*dtype));
    if (word == "true" || word == "false")
      return module_.constant(Tensor::scalar(DType::boolean, word == "true" ? 1 : 0));
    const Strings words = word == "[" ? tokens_.list("]") : Strings{word};
    const Ints shape = word == "[" ? Ints{std::ssize(words)} : Ints{};
    if (word != "[" && std::isalpha(word[0]) != 0 && word != "inf") tokens_.fail(cat("a definition of ", word));
    return module_.constant(std::ranges::all_of(words, is_integer_text)
                                ? Tensor::from_ints(DType::i64, shape, numbers_in<Ints>(words))
                                : Tensor::from_doubles(DType::f32, shape, numbers_in<std::vector<double>>(words)));
  }

  Values parse_operands() {
    Values operands;
    if (tokens_.peek() == ")") return operands;
    do {
      operands.push_back(parse_operand());
    } while (tokens_.accept(","));
    return operands;
  }

  Attribute parse_attribute() {
    const std::string word = tokens_.take();
    if (const auto dtype = dtype_named(word)) return tokens_.peek() == "[" ? Attribute(parse_tensor(*dtype)) : *dtype;
    if (word.starts_with('"')) return unquoted(word);
    if (word != "[") return is_integer_text(word) ? Attribute(std::stoll(word)) : std::stod(word);
    Strings words = tokens_.list("]");
    if (std::ranges::all_of(words, is_integer_text)) return numbers_in<Ints>(words);
    if (!words[0].starts_with('"')) return numbers_in<Floats>(words);
    std::ranges::transform(words, words.begin(), unquoted);
    return words;
  }

  void parse_statement(Graph& graph) {
    Strings names;
    std::vector<Type> types;
    do {
      names.push_back(tokens_.take());
      if (tokens_.accept(":")) types.push_back(parse_type());
    } while (tokens_.accept(","));
    tokens_.expect("=");
    if (std::isupper(tokens_.peek()[0]) == 0) {
      values_[names[0]] = parse_operand();
      return;
    }
    Node& origin = sources_.add_node(tokens_.take(), {});
    origin.name = names[0];
    tokens_.expect("(");
    const Values inputs = parse_operands();
    tokens_.expect(")");
    Attributes attributes;
    while (!tokens_.starts_line()) {
      const std::string name = tokens_.take();
      tokens_.expect("=");
      attributes.set(name, parse_attribute());
    }
    NamingBuilder builder(graph, log_, origin);
    const Values results = types.empty() ? builder.emit_multi(origin.op, inputs, attributes, names.size())
                                         : builder.emit_typed(origin.op, inputs, attributes, types).outputs();
    while (tokens_.accept("region")) {
      results.at(0)->producer()->add_region(parse(&graph));
      tokens_.expect("end");
    }
    for (size_t i = 0; i < names.size(); ++i) values_[names[i]] = results.at(i);
  }

  Module& module_;
  Tokens tokens_;
  Graph& sources_;
  Log log_;
  std::map<std::string, Value*> values_;
  uint64_t seed_ = 1;
};

}  // namespace

Graph& parse_graph(Module& module, std::string_view text) { return Parser(module, text).parse(nullptr); }

}  // namespace pb2onnx
