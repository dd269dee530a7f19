#include "read/belongings.h"

#include <algorithm>
#include <set>

#include "read/paths.h"
#include "read/recognise.h"
#include "support/strings.h"

namespace pb2onnx {
namespace {

// What may follow a path that is no file itself.
constexpr std::string_view kEndings[] = {"/saved_model.pb", "/model.json", ".meta", "/saved_model.pbtxt"};
// TensorFlow Hub's modules have it beside their SavedModel, and it holds only a version.
constexpr std::string_view kHubMarker = "tfhub_module.pb";

Strings main_files_for(const std::string& given, bool exists) {
  if (file_name_of(given) == kHubMarker) return {cat(folder_of(given), "saved_model.pb")};
  if (exists) return {given};
  Strings paths;
  for (const std::string_view ending : kEndings) {
    if (!given.empty() || ending.starts_with('/')) paths.push_back(cat(given, ending.substr(given.empty() ? 1 : 0)));
  }
  return paths;
}

}  // namespace

Needs needs_of(const Candidate& model, const Options& options) {
  try {
    return model.reader->needs(model, options);
  } catch (const Refusal&) {
    return {};
  }
}

Taken taken_for(const Candidate& model, const Needs& needs) {
  Taken taken{.files = {model.file->path}, .step = needs.step, .version = {}};
  std::set<std::string_view> untaken;
  for (const InputFile& file : model.files) untaken.insert(file.path);
  untaken.erase(model.file->path);
  for (const Strings* paths : {&needs.required, &needs.optional}) {
    for (const std::string& path : *paths) {
      if (untaken.erase(path) > 0) taken.files.push_back(path);
    }
  }
  const std::string_view folder = folder_of(model.file->path);
  const std::string_view name = file_name_of(folder.substr(0, folder.size() - 1));
  if (name.find_first_not_of("0123456789") == std::string_view::npos) taken.version = name;
  return taken;
}

Wanted wanted_for(std::span<const InputFile> files, const Options& options) {
  const InputFile* given = file_at(files, options.model);
  const Strings guesses = main_files_for(options.model, given != nullptr);
  for (const std::string& guess : guesses) {
    const InputFile* file = file_at(files, guess);
    if (!file) continue;
    const auto kind = recognise_model(*file);
    if (!kind || kind->format.empty()) return {.files = {guess}};
    const Candidate model{files, file, kind->format, kind->reader};
    Options named = options;
    named.model = guess;
    const Needs needs = needs_of(model, named);
    Wanted wanted{needs.required, needs.optional, needs.folders, taken_for(model, needs).files};
    // A model's own text names some of these, so they may be anything.
    for (Strings* paths : {&wanted.required, &wanted.optional, &wanted.folders}) std::erase_if(*paths, leads_out);
    return wanted;
  }
  return {.optional = guesses, .files = given ? Strings{given->path} : Strings()};
}

}  // namespace pb2onnx
