// The model's inputs and outputs: its own, changed as the options ask. Every format goes through this.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/options.h"
#include "api/report.h"
#include "ir/attributes.h"

namespace pb2onnx {

struct End {
  std::string name;  // in the ONNX model
  std::string tensor;
  DType dtype = DType::unknown;
  DeclaredShape shape{};
  std::optional<Tensor> value{};  // of an input that the user froze
  bool is_named = false;          // then it stays, even if no output needs it
  Strings size_names{};           // by axis, where the user gave any
  // As in Port.
  std::string decoded{};
  std::optional<double> example_value{};
  bool is_unsized_cut = false;
};

struct Ends {
  std::vector<End> inputs;
  std::vector<End> outputs;
};

struct Signature {
  std::string name;
  Ends ends;
};

// Null where the model has none, or needs none. Tells the report.
const Signature* choose_signature(const std::vector<Signature>& signatures, const Options& options, Report& report);
SignatureInfo describe(const Signature& signature);

// A reader's tensors, by name.
class TensorIndex {
 public:
  virtual ~TensorIndex() = default;
  // The one name of the tensor that `spelling` means, as "x:0" for "x". Nothing where there is none.
  virtual std::optional<std::string> find(std::string_view spelling) = 0;
  // Adds what the file says of the tensor's type and shape.
  virtual void declare(End& input, bool is_named) = 0;
  // What a misspelt name is compared with.
  virtual std::vector<std::string_view> names() const = 0;
};

enum class Side : uint8_t { input, output };

class EndChooser {
 public:
  // `own` are the ends that the file states, which must outlive this.
  EndChooser(TensorIndex& tensors, const Ends& own, const Options& options, Log& log)
      : tensors_(tensors), own_(own), options_(options), log_(log) {}

  // The outputs that are named, or else the model's own.
  void choose_outputs();
  // The inputs that are named, then the model's own; and those that are frozen.
  void choose_inputs();

  // One of the model's own ends by its name, or any tensor.
  End resolve(const std::string& name, Side side);
  // An input that is there already is not added again.
  End& add_input(End end, bool is_named);
  Ends& ends() { return ends_; }

 private:
  const std::vector<End>& own(Side side) const { return side == Side::input ? own_.inputs : own_.outputs; }
  End located(End end, Side side);
  [[noreturn]] void refuse_unknown(const std::string& name, Side side) const;
  void give_shape(End& input, const Ints& given);

  TensorIndex& tensors_;
  const Ends& own_;
  const Options& options_;
  Log& log_;
  Ends ends_;
  std::map<std::string, size_t> positions_;  // of the inputs, by their tensors
};

}  // namespace pb2onnx
