#include "read/choose.h"

#include <algorithm>

#include "read/paths.h"
#include "read/recognise.h"
#include "support/names.h"

namespace pb2onnx {
namespace {

bool lies_at(std::string_view path, std::string_view wanted) {
  wanted = trimmed_path(wanted);
  return path == wanted || path == cat(wanted, ".meta") || path.starts_with(cat(wanted, "/"));
}

[[noreturn]] void refuse_several(const std::vector<Candidate>& candidates) {
  Strings paths;
  for (const Candidate& candidate : candidates) paths.push_back(candidate.file->path);
  throw Refusal({{.code = "several-models",
                  .message = cat("There are ", paths.size(), " models here: ", some_of(paths), "."),
                  .hint = "Choose one by its path, with --model or the option `model`.",
                  .choices = paths}});
}

// Only now is each file named, which takes more of it to be read.
[[noreturn]] void refuse_none(std::span<const InputFile> files, const std::vector<const InputFile*>& eligible,
                              const std::string& wanted) {
  std::optional<Problem> explanation;
  for (const InputFile* file : eligible) {
    const Recognised kind = recognise(*file);
    if (files.size() == 1 || file->path == wanted || file_name_of(file->path).starts_with("saved_model.pb") ||
        (kind.is_telling && (!explanation || explanation->code == "side-file"))) {
      explanation = kind.problem;
    }
  }
  if (explanation) throw Refusal({*explanation});
  if (!wanted.empty())
    refuse("not-found", cat("There is no model at ", wanted, "."), "Give its path inside the folder or archive.");
  refuse("not-a-model",
         files.empty() ? "There are no files here: the folder or archive is empty."
                       : cat("None of these ", files.size(), " files is a TensorFlow model."),
         "Give a frozen graph (.pb or .pbtxt), a SavedModel's folder, or a checkpoint's .meta file.");
}

std::vector<Candidate> find_candidates(std::span<const InputFile> files, const std::string& wanted) {
  std::vector<const InputFile*> eligible;
  std::vector<Candidate> candidates;
  for (const InputFile& file : files) {
    if ((files.size() > 1 && is_clutter(file.path)) || (!wanted.empty() && !lies_at(file.path, wanted))) continue;
    eligible.push_back(&file);
    if (auto kind = recognise_model(file); kind && !kind->format.empty())
      candidates.push_back({files, &file, std::move(kind->format), kind->reader});
  }
  if (candidates.empty()) refuse_none(files, eligible, wanted);
  std::ranges::sort(candidates, {}, [](const Candidate& candidate) { return std::string_view(candidate.file->path); });
  return candidates;
}

// A damaged model stands alone, and as high as any: passing over it in silence would convert another one.
Standing standing_of(const Candidate& model, const Options& options) {
  try {
    return model.reader->standing(model, options);
  } catch (const Refusal&) {
    return {0, model.file->path};
  }
}

}  // namespace

bool is_clutter(std::string_view path) {
  const std::string rooted = cat("/", path);
  return file_name_of(path).starts_with("._") || rooted.find("/__MACOSX/") != std::string::npos ||
         rooted.find("/.git/") != std::string::npos;
}

std::vector<Ranked> rank(const std::vector<Candidate>& candidates, const Options& options) {
  if (candidates.size() == 1) return {{candidates.front(), true}};
  const auto age = [](const Standing& standing) { return std::pair(standing.number.size(), standing.number); };
  std::vector<Ranked> newest;
  std::vector<Standing> standings;
  for (const Candidate& candidate : candidates) {
    const Standing standing = standing_of(candidate, options);
    const auto rival = std::ranges::find_if(standings, [&](const Standing& other) {
      return other.preference == standing.preference && other.series == standing.series;
    });
    if (rival == standings.end()) {
      newest.push_back({candidate, false});
      standings.push_back(standing);
    } else if (age(standing) > age(*rival)) {
      newest[static_cast<size_t>(rival - standings.begin())].model = candidate;
      *rival = standing;
    }
  }
  const int best = std::ranges::min(standings, {}, &Standing::preference).preference;
  for (size_t i = 0; i < newest.size(); ++i) newest[i].is_best = standings[i].preference == best;
  return newest;
}

Candidate choose_model(std::span<const InputFile> files, const Options& options) {
  std::vector<Candidate> best;
  for (const Ranked& ranked : rank(find_candidates(files, options.model), options)) {
    if (ranked.is_best) best.push_back(ranked.model);
  }
  if (best.size() > 1) refuse_several(best);
  return best.front();
}

}  // namespace pb2onnx
