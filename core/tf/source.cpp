#include "tf/source.h"

#include <algorithm>
#include <set>

#include "tf/decode.h"
#include "tf/names.h"
#include "tf/recognise.h"
#include "tf/skim.h"
#include "tf/text_format.h"
#include "tf/wire.h"

namespace pb2onnx::tf {
namespace {

struct Candidate {
  const InputFile* file;
  Recognised kind;
};

std::string_view folder_of(std::string_view path) { return path.substr(0, path.rfind('/') + 1); }

std::string_view file_name_of(std::string_view path) { return path.substr(folder_of(path).size()); }

// What macOS and Git add.
bool is_clutter(std::string_view path) {
  const std::string rooted = cat("/", path);
  return file_name_of(path).starts_with("._") || rooted.find("/__MACOSX/") != std::string::npos ||
         rooted.find("/.git/") != std::string::npos;
}

bool lies_at(std::string_view path, std::string_view wanted) {
  while (wanted.starts_with("./")) wanted.remove_prefix(2);
  while (wanted.ends_with('/')) wanted.remove_suffix(1);
  return path == wanted || path == cat(wanted, ".meta") || path.starts_with(cat(wanted, "/"));
}

// Models that differ only in a version folder's number, or in a checkpoint's step, are one series.
struct Version {
  std::string series;
  std::string number;
};

Version version_of(const Candidate& candidate) {
  const std::string_view path = candidate.file->path;
  const bool is_saved_model = candidate.kind.container == Container::saved_model;
  std::string_view stem = is_saved_model ? folder_of(path) : path.substr(0, path.rfind('.'));
  if (stem.ends_with('/')) stem.remove_suffix(1);
  const std::string_view series = stem.substr(0, stem.find_last_not_of("0123456789") + 1);
  const bool is_numbered = is_saved_model ? series.empty() || series.ends_with('/')
                                          : candidate.kind.container == Container::meta_graph && series.ends_with('-');
  if (!is_numbered) return {std::string(stem), ""};
  const std::string_view number = stem.substr(series.size());
  return {std::string(series), std::string(number.substr(std::min(number.find_first_not_of('0'), number.size())))};
}

// A text graph beside a checkpoint is nearly always its unfrozen twin, so it comes last.
int preference(const Candidate& candidate) {
  switch (candidate.kind.container) {
    case Container::graph_def:
      return candidate.kind.is_text ? 4 : 0;
    case Container::saved_model:
      return candidate.kind.is_text ? 2 : 1;
    default:
      return 3;
  }
}

[[noreturn]] void refuse_several(const std::vector<Candidate>& candidates) {
  Strings paths;
  for (const Candidate& candidate : candidates) paths.push_back(candidate.file->path);
  throw Refusal({{.code = "several-models",
                  .message = cat("There are ", paths.size(), " models here: ", some_of(paths), "."),
                  .hint = "Choose one by its path, with --model or the option `model`.",
                  .choices = paths}});
}

std::vector<Candidate> best_of(std::vector<Candidate> candidates) {
  const int best = preference(std::ranges::min(candidates, {}, preference));
  erase_if(candidates, [&](const Candidate& candidate) { return preference(candidate) != best; });
  const auto age = [](const Candidate& candidate) {
    const std::string number = version_of(candidate).number;
    return std::pair(number.size(), number);
  };
  const Candidate newest = std::ranges::max(candidates, {}, age);
  const std::string series = version_of(newest).series;
  const bool is_one_series = best != 0 && std::ranges::all_of(candidates, [&](const Candidate& other) {
                               return version_of(other).series == series;
                             });
  return is_one_series ? std::vector{newest} : candidates;
}

std::vector<Candidate> find_candidates(std::span<const InputFile> files, const std::string& wanted) {
  std::vector<Candidate> candidates;
  std::optional<Problem> explanation;
  for (const InputFile& file : files) {
    if ((files.size() > 1 && is_clutter(file.path)) || (!wanted.empty() && !lies_at(file.path, wanted))) continue;
    Recognised kind = recognise(file);
    if (kind.container != Container::other) {
      candidates.push_back({&file, std::move(kind)});
    } else if (files.size() == 1 || file.path == wanted || file_name_of(file.path).starts_with("saved_model.pb") ||
               (kind.is_telling && (!explanation || explanation->code == "side-file"))) {
      explanation = kind.problem;
    }
  }
  std::ranges::sort(candidates, {}, [](const Candidate& candidate) { return std::string_view(candidate.file->path); });
  if (!candidates.empty()) return candidates;
  if (explanation) throw Refusal({*explanation});
  if (!wanted.empty())
    refuse("not-found", cat("There is no model at ", wanted, "."), "Give its path inside the folder or archive.");
  refuse("not-a-model",
         files.empty() ? "There are no files here: the folder or archive is empty."
                       : cat("None of these ", files.size(), " files is a TensorFlow model."),
         "Give a frozen graph (.pb or .pbtxt), a SavedModel's folder, or a checkpoint's .meta file.");
}

Strings tags_of(const proto::MetaGraphDef& meta) {
  const std::set<std::string> tags(meta.meta_info_def().tags().begin(), meta.meta_info_def().tags().end());
  return {tags.begin(), tags.end()};
}

void choose_meta_graph(proto::SavedModel& saved, const Options& options, ModelSource& source) {
  Strings wanted = options.tags.value_or(Strings{"serve"});
  erase(wanted, "");
  std::ranges::sort(wanted);
  Strings choices;
  for (const auto& meta : saved.meta_graphs()) {
    choices.push_back(join(source.tag_sets.emplace_back(tags_of(meta)), ","));
  }
  if (choices.empty()) throw Malformed(true);
  auto index = static_cast<int>(std::ranges::find(source.tag_sets, wanted) - source.tag_sets.begin());
  if (!options.tags && index == saved.meta_graphs_size()) {
    // TensorFlow Hub's modules leave their graph for inference without tags.
    index = choices.size() == 1 ? 0 : static_cast<int>(std::ranges::find(choices, "") - choices.begin());
  }
  if (index == saved.meta_graphs_size()) {
    throw Refusal({{.code = "unknown-tags",
                    .message = cat("The SavedModel has no graph with the tags \"", join(wanted, ","), "\". It has: \"",
                                   join(choices, "\", \""), "\"."),
                    .hint = "Choose one with --tag or the option `tags`.",
                    .choices = choices}});
  }
  source.meta.Swap(saved.mutable_meta_graphs(index));
}

void load(const Candidate& candidate, const Options& options, ModelSource& source) {
  const Container container = candidate.kind.container;
  const char* const message = container == Container::graph_def
                                  ? "GraphDef"
                                  : (container == Container::meta_graph ? "MetaGraphDef" : "SavedModel");
  const MessageSchema& schema = message_schema(message);
  const auto bytes =
      candidate.kind.is_text ? memory_source(text_to_binary(*candidate.file, schema)) : candidate.file->bytes;
  std::string skimmed = skim(*bytes, schema);
  if (container == Container::graph_def) {
    source.format = candidate.kind.is_text ? "text-graphdef" : "graphdef";
    source.program = std::make_unique<Program>(std::move(skimmed), bytes);
    return;
  }
  if (container == Container::meta_graph) {
    if (!parse_into(source.meta, skimmed)) throw Malformed();
    source.format = "checkpoint";
    source.checkpoint_prefix = source.path.substr(0, source.path.rfind('.'));
  } else {
    proto::SavedModel saved;
    if (!parse_into(saved, skimmed)) throw Malformed();
    choose_meta_graph(saved, options, source);
    source.format = "saved-model";
    source.checkpoint_prefix = source.folder() + "variables/variables";
  }
  if (!source.meta.has_graph_def()) throw Malformed(true);
  const auto& ops = source.meta.meta_info_def().stripped_op_list().op();
  source.program = std::make_unique<Program>(std::move(*source.meta.mutable_graph_def()), bytes,
                                             std::vector<std::string_view>(ops.begin(), ops.end()));
}

std::unique_ptr<ModelSource> open_candidate(std::span<const InputFile> files, const Candidate& candidate,
                                            const Options& options) {
  auto source = std::make_unique<ModelSource>();
  source->files = files;
  source->path = candidate.file->path;
  try {
    load(candidate, options, *source);
  } catch (const Malformed& error) {
    if (error.is_cut_short) {
      refuse("truncated-file",
             cat(source->path, " is cut short: it ends early, after ", candidate.file->bytes->size(), " bytes."),
             "Download or copy it again.");
    }
    refuse("damaged-file", cat(source->path, " starts like a TensorFlow model, but is damaged."),
           "Download or copy it again, as a binary file.");
  }
  return source;
}

bool is_frozen(const ModelSource& source) {
  return std::ranges::none_of(source.program->main(), is_variable_op, &NodeDef::op);
}

}  // namespace

std::string ModelSource::folder() const { return std::string(folder_of(path)); }

uint64_t ModelSource::byte_size() const {
  uint64_t size = 0;
  for (const InputFile& file : files) {
    const bool is_weights = !checkpoint_prefix.empty() && file.path.starts_with(checkpoint_prefix + ".");
    if (file.path == path || is_weights) size += file.bytes->size();
  }
  return size;
}

const InputFile* ModelSource::find_file(std::string_view wanted) const {
  const auto found = std::ranges::find(files, wanted, &InputFile::path);
  return found == files.end() ? nullptr : &*found;
}

std::unique_ptr<ModelSource> open_model(std::span<const InputFile> files, const Options& options) {
  std::vector<Candidate> candidates = find_candidates(files, options.model);
  if (candidates.size() > 1) {
    std::vector<Candidate> usable = candidates;
    erase_if(usable, [&](const Candidate& candidate) {
      return preference(candidate) == 0 && !is_frozen(*open_candidate(files, candidate, options));
    });
    candidates = best_of(usable.empty() ? candidates : usable);
  }
  if (candidates.size() > 1) refuse_several(candidates);
  return open_candidate(files, candidates.front(), options);
}

}  // namespace pb2onnx::tf
