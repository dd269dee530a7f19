// Why a model is refused.
#pragma once

#include <exception>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace pb2onnx {

// Ends that leave a problem's node out of the graph.
struct Cut {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
};

// Other options that are worth a try. Each field that is not empty replaces the option of its name, but `set` adds.
struct Suggestion {
  std::string kind;  // outputs, switches or opset
  std::string message;
  std::vector<std::string> outputs{};
  std::vector<std::pair<std::string, std::string>> set{};
  std::optional<int> opset{};
};

struct Problem {
  std::string code;     // stable, such as "unsupported-op"
  std::string message;  // the thing and the cause
  std::string hint{};   // the next step
  std::string node{};
  std::string op{};
  int count = 1;
  std::optional<Cut> cut{};
  std::vector<std::string> choices{};  // values for the option that the message names
  std::vector<Suggestion> suggestions{};
};

class Refusal : public std::exception {
 public:
  explicit Refusal(std::vector<Problem> problems) : problems_(std::move(problems)) {}
  const char* what() const noexcept override { return problems_.front().message.c_str(); }
  const std::vector<Problem>& problems() const { return problems_; }

 private:
  std::vector<Problem> problems_;
};

[[noreturn]] void refuse(std::string code, std::string message, std::string hint = {});

// The graph breaks a rule of its own ops, such as an axis past the rank. Code: "invalid-graph".
[[noreturn]] void refuse_invalid(std::string message);

}  // namespace pb2onnx
