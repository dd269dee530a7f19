// What ONNX allows at each opset. scripts/generate_onnx_table.py writes the table.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "ir/tensor/dtype.h"

namespace onnx {
class OpSchema;
}

namespace pb2onnx {

inline constexpr std::string_view kMlDomain = "ai.onnx.ml";

using DTypeSets = std::array<uint32_t, 6>;
inline bool holds(uint32_t set, DType dtype) { return (set >> static_cast<int>(dtype) & 1U) != 0; }

struct OpVersion {
  std::string_view op;
  int since;
  bool is_ml;
  // For each input and output, a digit that indexes `dtypes`. The last stands for any further ones.
  std::string_view inputs;
  std::string_view outputs;
  // Bit sets by DType: what the schema allows.
  DTypeSets dtypes;
  onnx::OpSchema (*make_schema)();

  size_t input_group(size_t index) const { return inputs[std::min(index, inputs.size() - 1)] - '0'; }
  size_t output_group(size_t index) const { return outputs[std::min(index, outputs.size() - 1)] - '0'; }
};

// The version of ai.onnx.ml that was released with this opset; but at least 2, the first with a useful LabelEncoder.
int ml_opset(int opset);
std::string_view domain_of(std::string_view op);

// By name, then by version.
std::span<const OpVersion> all_op_versions();
// Null where the opset lacks the op.
const OpVersion* find_op_version(std::string_view op, int opset);
// Builds the schema on first use, from any thread. Building all would take longer than most conversions.
const onnx::OpSchema& schema_of(const OpVersion& version);

}  // namespace pb2onnx
