#include "files.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <fstream>
#include <system_error>
#include <utility>

#include "read/belongings.h"
#include "read/paths.h"

namespace pb2onnx {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse_file(const char* code, const char* verb, const fs::path& path, std::error_code error) {
  refuse(code, std::string("Cannot ") + verb + " " + path.string() + ": " + error.message() + ".");
}

std::error_code last_error() { return {errno == 0 ? EIO : errno, std::generic_category()}; }

// Threads of one process may write to one path at once.
std::string unique_suffix() {
  static std::atomic<uint64_t> count = 0;
  return std::to_string(getpid()) + "-" + std::to_string(++count);
}

// Opened at the first read, since a folder may hold more files than a process may have open.
class FileSource final : public ByteSource {
 public:
  explicit FileSource(fs::path path) : path_(std::move(path)), size_(fs::file_size(path_)) {}

  const fs::path& path() const { return path_; }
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

bool add_file(const fs::path& root, const std::string& path, std::vector<InputFile>& files) {
  std::error_code ignored;
  if (file_at(files, path) || !fs::is_regular_file(root / path, ignored)) return false;
  files.push_back({path, std::make_shared<FileSource>(root / path)});
  return true;
}

std::vector<InputFile> files_below(const fs::path& folder) {
  std::vector<InputFile> files;
  for (const auto& entry : fs::recursive_directory_iterator(folder, fs::directory_options::skip_permission_denied)) {
    if (!entry.is_regular_file()) continue;
    files.push_back({entry.path().lexically_relative(folder).generic_string(), std::make_shared<FileSource>(entry)});
  }
  std::ranges::sort(files, {}, &InputFile::path);
  return files;
}

// Whether anything new came.
bool add_wanted(const fs::path& root, const Wanted& wanted, std::vector<InputFile>& files) {
  const size_t count = files.size();
  for (const std::string& path : wanted.required) add_file(root, path, files);
  for (const std::string& path : wanted.optional) {
    if (files.size() == count) add_file(root, path, files);
  }
  if (files.size() > count) return true;
  for (const std::string& folder : wanted.folders) {
    std::error_code ignored;
    for (const auto& entry : fs::directory_iterator(root / folder, ignored))
      add_file(root, folder + entry.path().filename().generic_string(), files);
  }
  return files.size() > count;
}

std::vector<InputFile> list_model(const fs::path& given) {
  const fs::path path = fs::absolute(given);
  if (fs::is_directory(path)) return files_below(path);
  Options options;
  options.model = path.filename().generic_string();
  std::vector<InputFile> files;
  add_file(path.parent_path(), options.model, files);
  Wanted wanted = wanted_for(files, options);
  while (add_wanted(path.parent_path(), wanted, files)) wanted = wanted_for(files, options);
  std::erase_if(
      files, [&](const InputFile& file) { return std::ranges::find(wanted.files, file.path) == wanted.files.end(); });
  if (files.empty()) refuse("not-found", "There is no file or folder " + given.string() + ".");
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
        temporary_(is_device_ ? path_ : fs::path(path_.string() + "." + unique_suffix() + ".part")) {
    std::error_code error;
    const fs::file_status status = fs::status(path_, error);
    if (fs::exists(status) && (status.permissions() & fs::perms::owner_write) == fs::perms::none)
      refuse_file("write-failed", "write", path_, std::make_error_code(std::errc::permission_denied));
    if (path_.has_parent_path()) fs::create_directories(path_.parent_path(), error);
    stream_.open(temporary_, std::ios::binary);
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

  const fs::path& path() const { return path_; }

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
  if (kind == OutputKind::model) return create(output_);
  return create(kind == OutputKind::state ? fs::path(output_.string() + "." + name) : output_.parent_path() / name);
}

std::string FileHost::external_data_name() const { return output_.filename().string() + ".data"; }

void FileHost::protect(std::span<const InputFile> files) {
  for (const InputFile& file : files) {
    if (const auto* source = dynamic_cast<const FileSource*>(file.bytes.get())) inputs_.push_back(source->path());
  }
}

ByteSink& FileHost::create(const fs::path& path) {
  std::error_code ignored;
  for (const fs::path& input : inputs_) {
    if (fs::equivalent(input, path, ignored))
      refuse("output-is-input", path.string() + " is a file of the model itself.", "Name another output.");
  }
  for (const auto& file : files_) {
    if (fs::weakly_canonical(fs::absolute(file->path()), ignored) == fs::weakly_canonical(fs::absolute(path), ignored))
      refuse("invalid-option", "Two of the files to write are both " + path.string() + ".", "Give each its own name.");
  }
  return *files_.emplace_back(std::make_unique<PendingFile>(path));
}

void FileHost::commit() {
  for (const auto& file : files_) file->close();
  for (const auto& file : files_) file->take_final_name();
  files_.clear();
}

}  // namespace pb2onnx
