// What the user asks for. docs/api.md describes each option.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace pb2onnx {

inline constexpr int kLowestOpset = 8;
inline constexpr int kDefaultOpset = 18;
inline constexpr int kHighestOpset = 23;

struct InputChoice {
  std::string name;
  std::optional<std::vector<int64_t>> shape{};  // -1 leaves a size unknown
  std::vector<std::string> size_names{};        // by axis, for the unknown sizes that have one
};

enum class WeightType : uint8_t { float32, float16, int8 };

struct Options {
  std::string model;
  std::optional<std::vector<std::string>> tags;
  std::string signature;
  std::optional<int> concrete_function;
  std::vector<InputChoice> inputs;
  std::vector<std::string> outputs;
  std::map<std::string, std::string> set;  // each value as text: 1.0, false, [[1,2],[3,4]], or a string input's words
  std::vector<std::string> use_default;
  std::vector<std::string> ignore_default;
  bool use_graph_names = false;
  bool dequantize = false;

  std::string target;        // a runtime's name; empty for the default one
  std::optional<int> opset;  // the target has a default
  std::map<std::string, int64_t> sizes;
  std::map<std::string, std::string> input_types;
  std::map<std::string, std::string> metadata;
  std::vector<std::string> rename_inputs;
  std::vector<std::string> rename_outputs;
  std::vector<std::string> inputs_as_nchw;
  std::vector<std::string> outputs_as_nchw;
  std::map<std::string, std::string> custom_ops;  // op -> domain, empty for the default one
  std::map<std::string, int> extra_opsets;
  bool continue_on_error = false;
  WeightType weights = WeightType::float32;
  bool large_model = false;
  std::string external_data_name;  // empty leaves it to the host
  bool require_state_inputs = false;
  std::vector<std::string> skip_rewrites;
  bool log = true;
};

}  // namespace pb2onnx
