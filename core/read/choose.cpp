#include "read/choose.h"

#include <algorithm>

#include "read/paths.h"
#include "read/recognise.h"
#include "support/names.h"

namespace pb2onnx {
namespace {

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

[[noreturn]] void refuse_several(const std::vector<Candidate>& candidates) {
  Strings paths;
  for (const Candidate& candidate : candidates) paths.push_back(candidate.file->path);
  throw Refusal({{.code = "several-models",
                  .message = cat("There are ", paths.size(), " models here: ", some_of(paths), "."),
                  .hint = "Choose one by its path, with --model or the option `model`.",
                  .choices = paths}});
}

std::vector<Candidate> find_candidates(std::span<const InputFile> files, const std::string& wanted) {
  std::vector<Candidate> candidates;
  std::optional<Problem> explanation;
  for (const InputFile& file : files) {
    if ((files.size() > 1 && is_clutter(file.path)) || (!wanted.empty() && !lies_at(file.path, wanted))) continue;
    Recognised kind = recognise(file);
    if (!kind.format.empty()) {
      candidates.push_back({files, &file, std::move(kind.format), kind.reader});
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

std::vector<Candidate> best_of(const std::vector<Candidate>& candidates, const Options& options) {
  std::vector<Standing> standings;
  for (const Candidate& candidate : candidates) standings.push_back(candidate.reader->standing(candidate, options));
  const int best = std::ranges::min(standings, {}, &Standing::preference).preference;
  const auto age = [&](size_t index) { return std::pair(standings[index].number.size(), standings[index].number); };
  std::vector<Candidate> tied;
  size_t newest = 0;
  bool is_one_series = true;
  for (size_t i = 0; i < candidates.size(); ++i) {
    if (standings[i].preference != best) continue;
    is_one_series = is_one_series && (tied.empty() || standings[i].series == standings[newest].series);
    if (tied.empty() || age(i) > age(newest)) newest = i;
    tied.push_back(candidates[i]);
  }
  return is_one_series ? std::vector{candidates[newest]} : tied;
}

}  // namespace

Candidate choose_model(std::span<const InputFile> files, const Options& options) {
  std::vector<Candidate> candidates = find_candidates(files, options.model);
  if (candidates.size() > 1) candidates = best_of(candidates, options);
  if (candidates.size() > 1) refuse_several(candidates);
  return candidates.front();
}

}  // namespace pb2onnx
