#include "read/keras/store.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "read/keras/hdf5_source.h"
#include "read/limits.h"

namespace pb2onnx::keras {
namespace {

// The bytes of a dataset that only the library can read.
class DatasetBytes final : public ByteSource {
 public:
  DatasetBytes(std::shared_ptr<const ByteSource> file, std::string path, uint64_t size)
      : file_(std::move(file)), path_(std::move(path)), size_(size) {}

  uint64_t size() const override { return size_; }
  void read(uint64_t offset, std::span<std::byte> out) const override {
    dynamic_cast<const Hdf5Source&>(*file_).read_dataset(path_, offset, out);
  }

 private:
  std::shared_ptr<const ByteSource> file_;
  std::string path_;
  uint64_t size_;
};

[[noreturn]] void refuse_damaged(const InputFile& file, std::string_view cause) {
  refuse("damaged-file", cat(file.path, " is an HDF5 file that is damaged or cut short (", cause, ")."),
         "Download or save it again.");
}

Config ask(const InputFile& file, std::string (Hdf5Source::*question)(const std::string&) const,
           const std::string& path) {
  const auto* source = dynamic_cast<const Hdf5Source*>(file.bytes.get());
  if (!source) {
    refuse("other-format", cat(file.path, " is an HDF5 file, as Keras writes, and this program has no HDF5 library."),
           "Convert it with pb2onnx's npm package or its page, or give the C++ library a file that is an Hdf5Source.");
  }
  Config answer = parse_config((source->*question)(path), file.path);
  if (answer.has("error")) refuse_damaged(file, answer["error"].text());
  return answer;
}

// A list too long for one attribute continues in name0, name1, ...
Strings listed(const Config& attributes, std::string_view name) {
  Strings names;
  const auto append = [&](const Config& list) {
    for (const Config& item : list.items) names.push_back(item.text());
  };
  append(attributes[name]);
  for (int part = 0; attributes.has(cat(name, part)); ++part) append(attributes[cat(name, part)]);
  return names;
}

// The state of a generator of random numbers is saved as a weight by some versions.
bool is_random_state(std::string_view name) {
  return name.find("StateVar") != std::string::npos || name.find("seed_generator") != std::string::npos ||
         name.find("random_generator") != std::string::npos;
}

class StoreReader {
 public:
  explicit StoreReader(const InputFile& file) : file_(file) {}

  std::vector<Group> by_layer(const std::string& top) {
    std::vector<Group> groups;
    for (const std::string& layer : listed(attributes(top.empty() ? "/" : top), "layer_names")) {
      Group group{layer, {}};
      const std::string path = cat(top, "/", layer);
      for (const std::string& name : listed(attributes(path), "weight_names")) {
        if (!is_random_state(name))
          group.weights.push_back(stored(name, cat(path, "/", name), describe(cat(path, "/", name))));
      }
      if (!group.weights.empty()) groups.push_back(std::move(group));
    }
    return groups;
  }

  void by_attribute(const std::string& path, const Config& object, Group& group, int depth) {
    if (depth > 4 * kMaxNesting) refuse_damaged(file_, "its groups form a cycle");
    if (object.has("shape")) return group.weights.push_back(stored(plain_attribute_path(path.substr(1)), path, object));
    for (const Config& child : object["children"].items) {
      const std::string inner = cat(path, "/", child.text());
      const std::string plain = cat(plain_attribute_path(inner.substr(1)), "/");
      const bool is_training =
          plain.find("/optimizer/") != std::string::npos || plain.find("metrics/") != std::string::npos;
      if (plain.starts_with("layers/") && !is_training && !is_random_state(plain))
        by_attribute(inner, describe(inner), group, depth + 1);
    }
  }

 private:
  void count_object() {
    if (++objects_ > kMaxNodes) refuse("too-large", cat(file_.path, " has more than ", kMaxNodes, " objects."));
  }

  Config describe(const std::string& path) {
    count_object();
    return ask(file_, &Hdf5Source::describe, path);
  }

  Config attributes(const std::string& path) {
    count_object();
    return hdf5_attributes(file_, path);
  }

  Stored stored(std::string name, const std::string& path, const Config& dataset) const {
    if (!dataset.has("shape")) refuse_damaged(file_, cat("it lacks the weight ", path));
    const std::optional<DType> dtype = dtype_named(dataset["type"].text());
    if (!dtype) return {std::move(name), std::nullopt};
    const Ints shape = dataset["shape"].ints();
    const uint64_t size = static_cast<uint64_t>(element_count(shape)) * byte_width(*dtype);
    const auto offset = static_cast<uint64_t>(dataset["offset"].whole);
    if (size > kMaxConstantBytes || (dataset.has("offset") && offset + size > file_.bytes->size()))
      refuse_damaged(file_, cat(path, " is too large"));
    const ByteRange range = dataset.has("offset")
                                ? ByteRange{file_.bytes, offset, size}
                                : ByteRange{std::make_shared<DatasetBytes>(file_.bytes, path, size), 0, size};
    return {std::move(name), tfjs::Weight{Tensor::from_range(*dtype, shape, range)}};
  }

  const InputFile& file_;
  int64_t objects_ = 0;
};

bool has_child(const Config& group, std::string_view start) {
  return std::ranges::any_of(group["children"].items, [&](const Config& child) {
    return cat(plain_attribute_path(child.words), "/").starts_with(start);
  });
}

std::optional<Store::Layout> layout_under(const Config& root, const InputFile& file) {
  if (has_child(root, "model_weights/")) return Store::Layout::by_layer;
  const Config attributes = hdf5_attributes(file, "/");
  if (attributes.has("layer_names") || attributes.has("layer_names0")) return Store::Layout::by_layer;
  if (has_child(root, "layers/") || has_child(root, "vars/")) return Store::Layout::by_attribute;
  return std::nullopt;
}

}  // namespace

bool is_hdf5(std::string_view head) { return head.starts_with("\x89HDF\r\n\x1a\n"); }

Config hdf5_attributes(const InputFile& file, const std::string& path) {
  return ask(file, &Hdf5Source::attributes, path)["attributes"];
}

std::optional<Store::Layout> layout_of(const InputFile& file) {
  return layout_under(ask(file, &Hdf5Source::describe, "/"), file);
}

Store read_hdf5_store(const InputFile& file) {
  const Config root = ask(file, &Hdf5Source::describe, "/");
  Store store{file.path, layout_under(root, file).value_or(Store::Layout::by_layer)};
  StoreReader reader(file);
  if (store.layout == Store::Layout::by_layer) {
    store.groups = reader.by_layer(has_child(root, "model_weights/") ? "/model_weights" : "");
  } else {
    reader.by_attribute("", root, store.groups.emplace_back(), 0);
  }
  return store;
}

std::string plain_attribute_path(std::string path) {
  std::ranges::replace(path, '\\', '/');
  std::string plain;
  for (size_t start = 0, end = 0; start <= path.size(); start = end + 1) {
    end = std::min(path.find('/', start), path.size());
    std::string_view step = std::string_view(path).substr(start, end - start);
    if (step.starts_with('_')) step.remove_prefix(1);
    plain.append(start > 0 ? "/" : "").append(step == "layer_checkpoint_dependencies" ? "layers" : step);
  }
  return plain;
}

}  // namespace pb2onnx::keras
