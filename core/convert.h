// The converter's public face.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "api/options.h"
#include "api/problem.h"
#include "api/report.h"
#include "support/bytes.h"

namespace pb2onnx {

enum class OutputKind : uint8_t { model, external_data, state };

class Host {
 public:
  virtual ~Host() = default;
  // Called once for each file, and only after the model has passed its checks. The sink must outlive the conversion.
  // `name` is empty for the model, and a path from its folder for the files that go beside it.
  virtual ByteSink& open(OutputKind kind, const std::string& name, uint64_t size) = 0;
  // The name of the weights' file, where the options give none.
  virtual std::string external_data_name() const { return "model.onnx.data"; }
  // Tells of the files that will be read, so that the host writes over none of them.
  virtual void protect(std::span<const InputFile> /*files*/) {}
  // Stages: read, translate, rewrite, check, write. May throw, to cancel.
  virtual void progress(std::string_view /*stage*/, uint64_t /*done*/, uint64_t /*total*/) {}
};

// `files` is one file, or those of a folder. Throws a Refusal with every problem that was found.
Report convert(std::span<const InputFile> files, const Options& options, Host& host);

// `convert` in steps, for a host that has to hear of other things while a large model is written.
class Writer {
 public:
  // Does all but write, and throws as `convert` does. The host must outlive this.
  Writer(std::span<const InputFile> files, const Options& options, Host& host);
  ~Writer();

  // Writes some tens of megabytes, and tells whether more is to come.
  bool write_some();
  // Is complete once all is written.
  Report& report();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Throws a Refusal only for files that hold no readable graph; other problems are in the result.
Inspection inspect(std::span<const InputFile> files, const Options& options);

}  // namespace pb2onnx
