// What a model is written for: an opset and a runtime. The IR only carries it to the translators and passes that ask
// it; core/target has the runtimes, and the answers.
#pragma once

#include <cstdint>
#include <string_view>

#include "ir/tensor/dtype.h"

namespace pb2onnx {

// Translators and passes write every op in the form that it has here; core/export brings it to the target's.
inline constexpr int kCanonicalOpset = 21;

struct Runtime;              // target/runtime.h
enum class Quirk : uint8_t;  // target/quirks.h

// A model for any runtime is also right on the default one, so the answers hold for both.
struct Target {
  Target(int its_opset, const Runtime& its_runtime) : opset(its_opset), runtime(&its_runtime) {}

  // Whether the opset has the op, and the runtime does not lack it.
  bool has(std::string_view op) const;
  // Whether it has the op, and can run it with a first input of this type and no Casts around it.
  bool runs(std::string_view op, DType dtype) const;
  // The title of the runtime for whose sake the quirk must be minded, for messages. Empty where there is none.
  std::string_view runtime_with(Quirk quirk) const;
  bool has(Quirk quirk) const { return !runtime_with(quirk).empty(); }

  int opset;
  const Runtime* runtime;
};

}  // namespace pb2onnx
