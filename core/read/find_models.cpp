// Sorts a drop of files into models. Each top folder is judged as a whole, and each loose file by itself.
#include <algorithm>
#include <map>
#include <set>

#include "read/belongings.h"
#include "read/choose.h"
#include "read/paths.h"
#include "read/recognise.h"
#include "support/strings.h"

namespace pb2onnx {
namespace {

// With its slash; empty for a loose file.
std::string_view top_of(std::string_view path) { return path.substr(0, path.find('/') + 1); }

class Sorter {
 public:
  explicit Sorter(std::span<const InputFile> given) {
    std::map<std::string_view, size_t> last;
    for (size_t i = 0; i < given.size(); ++i) last[given[i].path] = i;
    for (size_t i = 0; i < given.size(); ++i) {
      if (last[given[i].path] != i || is_clutter(given[i].path)) continue;
      files_.push_back(given[i]);
      indices_.push_back(i);
      kinds_.push_back(recognise(given[i]));
    }
  }

  FoundModels sort() {
    std::map<std::string_view, std::vector<Candidate>> groups;
    for (size_t i = 0; i < files_.size(); ++i) {
      if (kinds_[i].format.empty()) continue;
      groups[top_of(files_[i].path)].push_back({files_, &files_[i], kinds_[i].format, kinds_[i].reader});
    }
    std::vector<Candidate> chosen;
    for (const auto& [top, candidates] : groups) {
      if (!top.empty()) tops_.insert(top);
      for (const Ranked& ranked : rank(candidates, {})) {
        const bool is_chosen = top.empty() || ranked.is_best;
        if (is_chosen) chosen.push_back(ranked.model);
        (is_chosen ? found_.models : found_.others).push_back(describe(ranked.model, indices_));
      }
      for (const Candidate& candidate : candidates) claimed_.insert(indices_[position_of(candidate)]);
    }
    drop_parts(chosen);
    const auto is_lacking = [](const FoundModel& model) { return !model.lacks.empty(); };
    const bool has_one_lacking = std::ranges::count_if(found_.models, is_lacking) == 1;
    for (size_t i = 0; i < chosen.size(); ++i) {
      FoundModel& model = found_.models[i];
      if (chosen.size() == 1 || (has_one_lacking && is_lacking(model))) adopt_strays(chosen[i], model);
    }
    add_the_rest();
    return std::move(found_);
  }

 private:
  static size_t position_of(const Candidate& model) { return static_cast<size_t>(model.file - model.files.data()); }

  bool is_stray(size_t position) const {
    return !claimed_.contains(indices_[position]) && !tops_.contains(top_of(files_[position].path));
  }

  FoundModel describe(const Candidate& model, const std::vector<size_t>& indices) {
    const Needs needs = needs_of(model, {});
    FoundModel found{model.format, {}};
    for (const std::string& path : taken_for(model, needs).files) {
      found.files.push_back({indices[static_cast<size_t>(file_at(model.files, path) - model.files.data())], path});
      claimed_.insert(found.files.back().index);
    }
    for (const std::string& path : needs.required) {
      if (!file_at(model.files, path)) found.lacks.push_back(path);
    }
    return found;
  }

  // A file of weights may pass for a model, as an HDF5 file does until it is opened.
  void drop_parts(std::vector<Candidate>& chosen) {
    std::set<size_t> parts;
    for (const FoundModel& model : found_.models) {
      for (const FoundFile& file : std::span(model.files).subspan(1)) parts.insert(file.index);
    }
    std::erase_if(chosen, [&](const Candidate& model) { return parts.contains(indices_[position_of(model)]); });
    for (std::vector<FoundModel>* models : {&found_.models, &found_.others})
      std::erase_if(*models, [&](const FoundModel& model) { return parts.contains(model.files.front().index); });
  }

  // Weights that came apart from their graph are laid beside it, and the reader is asked again. Those that came after a
  // file of their name take its place.
  void adopt_strays(const Candidate& model, FoundModel& found) {
    std::vector<InputFile> files = files_;
    const bool is_whole = found.lacks.empty() && found.files.size() > 1;
    bool has_moved = false;
    for (size_t i = 0; i < files.size(); ++i) {
      if (!is_stray(i)) continue;
      const auto replaced = std::ranges::find_if(found.files.begin() + 1, found.files.end(), [&](const FoundFile& own) {
        return own.path.ends_with(cat("/", files_[i].path)) && own.index < indices_[i];
      });
      const bool replaces = replaced != found.files.end();
      const std::string path =
          replaces ? replaced->path : cat(folder_of(model.file->path), file_name_of(files_[i].path));
      if (!replaces && (is_whole || file_at(files, path))) continue;
      for (InputFile& file : files) {
        if (file.path == path) file.path.clear();
      }
      files[i].path = path;
      has_moved = true;
    }
    if (has_moved) found = describe({files, &files[position_of(model)], model.format, model.reader}, indices_);
  }

  // Archives, and files that were meant as models. Failing all else, whatever there is, so that it can be named.
  void add_the_rest() {
    std::set<std::string_view> explained;
    const auto add = [&](size_t i) { found_.models.push_back({"", {{indices_[i], files_[i].path}}}); };
    for (size_t i = 0; i < files_.size(); ++i) {
      if (!is_stray(i)) continue;
      const Recognised& kind = kinds_[i];
      const std::string_view top = top_of(files_[i].path);
      if (kind.is_weights) {
        found_.weights.push_back(indices_[i]);
      } else if (kind.is_archive || (kind.is_telling && kind.problem.code != "side-file" &&
                                     (top.empty() || explained.insert(top).second))) {
        add(i);
      }
    }
    if (found_.models.empty() && found_.weights.empty() && !files_.empty()) add(0);
  }

  std::vector<InputFile> files_;
  std::vector<size_t> indices_;  // of each among the given files
  std::vector<Recognised> kinds_;
  std::set<std::string_view> tops_;  // that hold a model
  std::set<size_t> claimed_;
  FoundModels found_;
};

}  // namespace

FoundModels find_models(std::span<const InputFile> files) { return Sorter(files).sort(); }

}  // namespace pb2onnx
