// What a family of formats offers. Whatever the file holds, its reader gives TensorFlow's graph.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "api/options.h"
#include "api/report.h"
#include "ir/model.h"
#include "support/bytes.h"

namespace pb2onnx {

class Reader;

struct Recognised {
  // Of a model's main file: as in the report. Empty for any other file.
  std::string format{};
  // Of any other file: what it is, and what to do.
  Problem problem{};
  // Whether that problem explains a whole folder without a model, as an LFS pointer does and a README does not.
  bool is_telling = false;
  const Reader* reader = nullptr;  // filled in by `recognise`
};

// A model among the user's files.
struct Candidate {
  std::span<const InputFile> files;
  const InputFile* file;
  std::string format;
  const Reader* reader;
};

// How a model compares with the others of its folder. The lowest preference is taken, and of one series the highest
// number.
struct Standing {
  int preference;
  std::string series;
  std::string number{};  // without leading zeros
};

// An opened model.
class Source {
 public:
  virtual ~Source() = default;

  // Gives the graph that read.h describes. Fills in the report's signatures, ends and `before` as soon as it knows
  // them, so that an inspection can show them beside a refusal.
  virtual Model import(Module& module, const Options& options, Report& report) = 0;
  // Fills in what the user may choose from: tag sets, signatures and tensors.
  virtual void list_choices(Inspection& inspection) = 0;
};

class Reader {
 public:
  virtual ~Reader() = default;

  // By content; `head` is the file's start. Nothing where the file is none of this reader's.
  virtual std::optional<Recognised> recognise(const InputFile& file, std::string_view head) const = 0;
  // Asked only where there are several models.
  virtual Standing standing(const Candidate& model, const Options& options) const = 0;
  virtual std::unique_ptr<Source> open(const Candidate& model, const Options& options) const = 0;
};

// In the order in which they are shown a file.
std::span<const Reader* const> readers();

}  // namespace pb2onnx
