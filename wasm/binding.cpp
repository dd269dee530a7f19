// The core's face in WebAssembly. Files stay with the JavaScript host (src/engine.ts), which knows them by number.
// Sizes and offsets cross as doubles, which hold 53 bits.
#include <emscripten.h>

#include <deque>
#include <new>
#include <string>
#include <vector>

#include "api/json.h"
#include "convert.h"
#include "read/belongings.h"
#include "read/keras/hdf5_source.h"
#include "reference.h"
#include "tensorflow_only.h"

// A host call returns false when it has failed. The host keeps the reason, and the conversion unwinds.
// clang-format off
EM_JS(int, host_file_count, (), { return Module["host"].fileCount(); });
EM_JS(double, host_file_size, (int file), { return Module["host"].fileSize(file); });
EM_JS(int, host_text_size, (int text), { return Module["host"].text(text).length; });
EM_JS(void, host_text, (int text, char* out), { HEAPU8.set(Module["host"].text(text), out >>> 0); });
EM_JS(bool, host_read, (int file, double offset, void* out, size_t size), {
  return Module["host"].read(file, offset, new Uint8Array(HEAPU8.buffer, out >>> 0, size >>> 0));
});
EM_JS(bool, host_ask_hdf5, (int file, const char* question, const char* path), {
  return Module["host"].askHdf5(file, UTF8ToString(question), UTF8ToString(path));
});
EM_JS(bool, host_read_hdf5, (int file, const char* path, double offset, void* out, size_t size), {
  return Module["host"].readHdf5(file, UTF8ToString(path), offset, new Uint8Array(HEAPU8.buffer, out >>> 0, size >>> 0));
});
EM_JS(bool, host_open, (int kind, const char* name), { return Module["host"].open(kind, UTF8ToString(name)); });
EM_JS(bool, host_write, (int sink, const void* bytes, size_t size), {
  return Module["host"].write(sink, new Uint8Array(HEAPU8.buffer, bytes >>> 0, size >>> 0));
});
EM_JS(bool, host_copy, (int sink, int file, double offset, double size), {
  return Module["host"].copy(sink, file, offset, size);
});
EM_JS(bool, host_progress, (const char* stage, size_t size, double done, double total), {
  return Module["host"].progress(UTF8ToString(stage, size), done, total);
});
EM_JS(void, host_answer, (const char* json, size_t size), {
  Module["host"].answer(new Uint8Array(HEAPU8.buffer, json >>> 0, size >>> 0));
});
// clang-format on
EM_JS_DEPS(host, "$UTF8ToString");

namespace pb2onnx {
namespace {

// The same as in src/engine.ts.
enum class Status : int { done, refused, host_failed, out_of_memory, internal_error, needs_all_formats, has_more };
constexpr int kOptionsText = -1;
constexpr int kHdf5Text = -2;  // other texts are the files' paths

// Not a std::exception, so that nothing on the way takes it for a fault of the model.
struct HostFailed {};

void check(bool succeeded) {
  if (!succeeded) throw HostFailed{};
}

std::string text_from_host(int index) {
  std::string text(host_text_size(index), '\0');
  host_text(index, text.data());
  return text;
}

class HostFile final : public ByteSource, public Hdf5Source {
 public:
  explicit HostFile(int index) : index_(index), size_(static_cast<uint64_t>(host_file_size(index))) {}

  int index() const { return index_; }
  uint64_t size() const override { return size_; }
  void read(uint64_t offset, std::span<std::byte> out) const override {
    check(host_read(index_, static_cast<double>(offset), out.data(), out.size()));
  }

  std::string describe(const std::string& path) const override { return ask("describe", path); }
  std::string attributes(const std::string& path) const override { return ask("attributes", path); }
  void read_dataset(const std::string& path, uint64_t offset, std::span<std::byte> out) const override {
    check(host_read_hdf5(index_, path.c_str(), static_cast<double>(offset), out.data(), out.size()));
  }

 private:
  std::string ask(const char* question, const std::string& path) const {
    check(host_ask_hdf5(index_, question, path.c_str()));
    return text_from_host(kHdf5Text);
  }

  int index_;
  uint64_t size_;
};

class HostSink final : public ByteSink {
 public:
  explicit HostSink(int index) : index_(index) {}

  void write(std::span<const std::byte> bytes) override { check(host_write(index_, bytes.data(), bytes.size())); }

  void copy(const ByteRange& range) override {
    if (const auto* file = dynamic_cast<const HostFile*>(range.source.get())) {
      check(host_copy(index_, file->index(), static_cast<double>(range.offset), static_cast<double>(range.size)));
    } else {
      ByteSink::copy(range);
    }
  }

 private:
  int index_;
};

class JavaScriptHost final : public Host {
 public:
  ByteSink& open(OutputKind kind, const std::string& name, uint64_t /*size*/) override {
    check(host_open(static_cast<int>(kind), name.c_str()));
    return sinks_.emplace_back(static_cast<int>(sinks_.size()));
  }

  void progress(std::string_view stage, uint64_t done, uint64_t total) override {
    check(host_progress(stage.data(), stage.size(), static_cast<double>(done), static_cast<double>(total)));
  }

 private:
  std::deque<HostSink> sinks_;
};

std::vector<InputFile> host_files() {
  std::vector<InputFile> files;
  const int count = host_file_count();
  for (int i = 0; i < count; ++i) files.push_back({text_from_host(i), std::make_shared<HostFile>(i)});
  return files;
}

Status answer(Status status, std::string_view text) {
  host_answer(text.data(), text.size());
  return status;
}

template <typename Work>
Status attempt(Work work) {
  try {
    return work();
  } catch (const Refusal& refusal) {
    return answer(Status::refused, problems_to_json(refusal.problems()));
  } catch (const HostFailed&) {
    return Status::host_failed;
  } catch (const NeedsAllFormats&) {
    return Status::needs_all_formats;
  } catch (const std::bad_alloc&) {
    return Status::out_of_memory;
  } catch (const std::length_error&) {
    return Status::out_of_memory;
  } catch (const std::exception& error) {
    return answer(Status::internal_error, error.what());
  }
}

Options host_options() { return options_from_json(text_from_host(kOptionsText)); }

template <typename Job>
Status run(Job job) {
  return attempt([&] { return answer(Status::done, job(host_files(), host_options())); });
}

}  // namespace

// Is called again for as long as it has more. An instance converts one model.
extern "C" EMSCRIPTEN_KEEPALIVE int pb2onnx_convert() {
  return static_cast<int>(attempt([] {
    static JavaScriptHost host;
    static Writer writer(host_files(), host_options(), host);
    return writer.write_some() ? Status::has_more : answer(Status::done, report_to_json(writer.report()));
  }));
}

extern "C" EMSCRIPTEN_KEEPALIVE int pb2onnx_wanted() {
  return static_cast<int>(run([](const std::vector<InputFile>& files, const Options& options) {
    return wanted_to_json(wanted_for(files, options));
  }));
}

extern "C" EMSCRIPTEN_KEEPALIVE int pb2onnx_find_models() {
  return static_cast<int>(
      run([](const std::vector<InputFile>& files, const Options&) { return found_to_json(find_models(files)); }));
}

extern "C" EMSCRIPTEN_KEEPALIVE int pb2onnx_reference() {
  return static_cast<int>(run([](const std::vector<InputFile>& files, const Options& options) {
    JavaScriptHost host;
    return write_reference(files, options, host);
  }));
}

extern "C" EMSCRIPTEN_KEEPALIVE int pb2onnx_inspect() {
  return static_cast<int>(run([](const std::vector<InputFile>& files, const Options& options) {
    return inspection_to_json(inspect(files, options));
  }));
}

extern "C" EMSCRIPTEN_KEEPALIVE int pb2onnx_rules() { return static_cast<int>(answer(Status::done, rules_to_json())); }

}  // namespace pb2onnx
