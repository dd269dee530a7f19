#include "files.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>
#include <utility>

namespace pb2onnx {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse_file(const char* code, const char* verb, const fs::path& path, std::error_code error) {
  refuse(code, std::string("Cannot ") + verb + " " + path.string() + ": " + error.message() + ".");
}

std::error_code last_error() { return {errno == 0 ? EIO : errno, std::generic_category()}; }

// Opened at the first read, since a folder may hold more files than a process may have open.
class FileSource final : public ByteSource {
 public:
  explicit FileSource(fs::path path) : path_(std::move(path)), size_(fs::file_size(path_)) {}

  uint64_t size() const override { return size_; }

  void read(uint64_t offset, std::span<std::byte> out) const override {
    errno = 0;
    if (!stream_.is_open()) stream_.open(path_, std::ios::binary);
    stream_.seekg(static_cast<std::streamoff>(offset));
    stream_.read(reinterpret_cast<char*>(out.data()), static_cast<std::streamsize>(out.size()));
    if (!stream_) refuse_file("read-failed", "read", path_, last_error());
  }

 private:
  fs::path path_;
  uint64_t size_;
  mutable std::ifstream stream_;
};

bool is_checkpoint_part(const fs::path& path) {
  return path.filename() == "checkpoint" || path.extension() == ".index" ||
         path.extension().string().starts_with(".data-");
}

void add_files_below(const fs::path& folder, std::vector<fs::path>& paths) {
  if (!fs::is_directory(folder)) return;
  for (const auto& entry : fs::recursive_directory_iterator(folder, fs::directory_options::skip_permission_denied)) {
    if (entry.is_regular_file()) paths.push_back(entry.path());
  }
}

std::vector<fs::path> file_with_companions(const fs::path& file) {
  std::vector<fs::path> paths{file};
  const fs::path folder = file.parent_path();
  if (file.stem() == "saved_model") {
    add_files_below(folder / "variables", paths);
    add_files_below(folder / "assets", paths);
  } else if (file.extension() == ".meta") {
    for (const auto& entry : fs::directory_iterator(folder)) {
      if (entry.is_regular_file() && is_checkpoint_part(entry.path())) paths.push_back(entry.path());
    }
  }
  return paths;
}

std::vector<InputFile> list_model(fs::path path) {
  const fs::path meta = path.string() + ".meta";
  if (!fs::exists(path) && fs::exists(meta)) path = meta;
  if (!fs::exists(path)) refuse("not-found", "There is no file or folder " + path.string() + ".");
  path = fs::absolute(path);

  const bool is_folder = fs::is_directory(path);
  std::vector<fs::path> paths;
  if (is_folder) {
    add_files_below(path, paths);
  } else {
    paths = file_with_companions(path);
  }
  std::ranges::sort(paths);

  const fs::path root = is_folder ? path : path.parent_path();
  std::vector<InputFile> files;
  files.reserve(paths.size());
  for (const fs::path& file : paths) {
    files.push_back({file.lexically_relative(root).generic_string(), std::make_shared<FileSource>(file)});
  }
  return files;
}

}  // namespace

std::vector<InputFile> model_files(const fs::path& path) {
  try {
    return list_model(path);
  } catch (const fs::filesystem_error& error) {
    refuse_file("read-failed", "read", error.path1(), error.code());
  }
}

class FileHost::PendingFile final : public ByteSink {
 public:
  explicit PendingFile(fs::path path)
      : path_(std::move(path)),
        is_device_(fs::is_other(path_)),
        temporary_(is_device_ ? path_ : fs::path(path_.string() + "." + std::to_string(getpid()) + ".part")),
        stream_(temporary_, std::ios::binary) {
    check();
  }

  ~PendingFile() override {
    std::error_code ignored;
    if (!is_device_) fs::remove(temporary_, ignored);
  }

  void write(std::span<const std::byte> bytes) override {
    stream_.write(reinterpret_cast<const char*>(bytes.data()), static_cast<std::streamsize>(bytes.size()));
    check();
  }

  void close() {
    stream_.close();
    check();
  }

  void take_final_name() const {
    std::error_code error;
    if (!is_device_) fs::rename(temporary_, path_, error);
    if (error) refuse_file("write-failed", "write", path_, error);
  }

 private:
  void check() const {
    if (!stream_) refuse_file("write-failed", "write", path_, last_error());
  }

  fs::path path_;
  bool is_device_;  // such as /dev/null, which must not be replaced
  fs::path temporary_;
  std::ofstream stream_;
};

FileHost::FileHost(fs::path output) : output_(std::move(output)) {}

FileHost::~FileHost() = default;

ByteSink& FileHost::open(OutputKind kind, const std::string& name, uint64_t /*size*/) {
  return create(kind == OutputKind::model ? output_ : output_.parent_path() / name);
}

ByteSink& FileHost::create(const fs::path& path) { return *files_.emplace_back(std::make_unique<PendingFile>(path)); }

void FileHost::commit() {
  for (const auto& file : files_) file->close();
  for (const auto& file : files_) file->take_final_name();
  files_.clear();
}

}  // namespace pb2onnx
