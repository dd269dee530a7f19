// What a family of formats offers. Whatever the file holds, its reader gives TensorFlow's graph.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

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
  // Whether it holds weights, which a graph that is still to come may claim.
  bool is_weights = false;
  bool is_archive = false;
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

// What belongs to a model beside its main file. Paths are like those of `Candidate::files`: a file that is there has
// its own path, and any other the path at which it should be.
struct Needs {
  // Variables, shards, assets, weights: the model lacks each that is not there.
  std::vector<std::string> required{};
  // Taken where they exist, such as the usual names of a weights file.
  std::vector<std::string> optional{};
  // With a closing slash, or empty for the top. A host that can list a folder adds its files, and the reader picks
  // from them when it is asked again. Being listed makes no file a part of the model.
  std::vector<std::string> folders{};
  // The step of training at which these weights were saved, where their name says so.
  std::string step{};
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
  // Hosts fetch, inflate and group files by this alone, and the report lists them. An address lists no folder, so it is
  // asked with the main file, and again as files arrive, until it names nothing new. It is asked in every conversion,
  // so it should be quick. A Refusal counts as needing nothing: `open` gives the reason later.
  virtual Needs needs(const Candidate& /*model*/, const Options& /*options*/) const { return {}; }
  virtual std::unique_ptr<Source> open(const Candidate& model, const Options& options) const = 0;
};

// In the order in which they are shown a file.
std::span<const Reader* const> readers();

}  // namespace pb2onnx
