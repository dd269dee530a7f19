#include "read/tf/checkpoint/latest.h"

#include <algorithm>
#include <vector>

#include "read/paths.h"
#include "read/recognise.h"
#include "support/strings.h"

namespace pb2onnx::tf {
namespace {

constexpr std::string_view kIndex = ".index";

// The text format writes each byte beyond ASCII as three octal digits.
std::string unescaped(std::string_view text) {
  std::string bytes;
  for (size_t at = 0; at < text.size() && text[at] != '"'; ++at) {
    const std::string_view digits = text.substr(at + 1, 3);
    if (text[at] != '\\' || digits.empty()) {
      bytes += text[at];
    } else if (digits.size() == 3 && digits.find_first_not_of("01234567") == std::string_view::npos) {
      bytes += static_cast<char>(((digits[0] - '0') << 6) | ((digits[1] - '0') << 3) | (digits[2] - '0'));
      at += 3;
    } else {
      bytes += text[++at];
    }
  }
  return bytes;
}

// Checkpoints in the graph's folder, named like it, that have no other graph of their own.
std::vector<std::string_view> kindred_of(const Candidate& meta, std::string_view own) {
  std::vector<std::string_view> prefixes;
  for (const InputFile& file : meta.files) {
    if (!file.path.ends_with(kIndex) || folder_of(file.path) != folder_of(own)) continue;
    const std::string_view prefix = std::string_view(file.path).substr(0, file.path.size() - kIndex.size());
    if (prefix == own || (prefix.starts_with(split_step(own).series) && !file_at(meta.files, cat(prefix, ".meta"))))
      prefixes.push_back(prefix);
  }
  return prefixes;
}

}  // namespace

Stepped split_step(std::string_view prefix) {
  const size_t dash = prefix.find_last_not_of("0123456789");
  if (dash == std::string_view::npos || prefix[dash] != '-' || dash + 1 == prefix.size()) return {prefix, {}};
  const std::string_view step = prefix.substr(dash + 1);
  return {prefix.substr(0, dash), step.substr(std::min(step.find_first_not_of('0'), step.size() - 1))};
}

std::string listed_name(std::span<const InputFile> files, std::string_view folder) {
  const InputFile* list = file_at(files, cat(folder, "checkpoint"));
  const std::string text = list ? head_of(*list) : "";
  const size_t quote = text.find('"', text.find("model_checkpoint_path:"));
  if (quote == std::string::npos) return {};
  // The path is often that of the machine that trained.
  const std::string path = unescaped(std::string_view(text).substr(quote + 1));
  return cat(folder, path.substr(path.find_last_of("/\\") + 1));
}

std::string listed_checkpoint(std::span<const InputFile> files, std::string_view folder) {
  const std::string prefix = listed_name(files, folder);
  return file_at(files, cat(prefix, kIndex)) ? prefix : "";
}

std::string checkpoint_for(const Candidate& meta, const Options& options) {
  const std::string& path = meta.file->path;
  std::string own = path.substr(0, path.rfind('.'));
  const bool has_own = file_at(meta.files, cat(own, kIndex)) != nullptr;
  if (has_own && (trimmed_path(options.model) == path || trimmed_path(options.model) == own)) return own;

  std::string listed = listed_checkpoint(meta.files, folder_of(path));
  const auto has_other_graph = [&](const InputFile& file) {
    const std::string_view series = split_step(std::string_view(file.path).substr(0, file.path.rfind('.'))).series;
    return file.path.ends_with(".meta") && series == split_step(listed).series && series != split_step(own).series;
  };
  if (!listed.empty() && std::ranges::none_of(meta.files, has_other_graph)) return listed;
  if (has_own && split_step(own).step.empty()) return own;

  std::vector<std::string_view> kindred = kindred_of(meta, own);
  if (kindred.empty()) return own;
  const std::string_view series = split_step(has_own ? own : kindred.front()).series;
  const size_t strangers =
      std::erase_if(kindred, [&](std::string_view prefix) { return split_step(prefix).series != series; });
  if (strangers > 0 && !has_own) return own;
  return std::string(std::ranges::max(kindred, {}, [](std::string_view prefix) {
    const std::string_view step = split_step(prefix).step;
    return std::pair(step.size(), step);
  }));
}

}  // namespace pb2onnx::tf
