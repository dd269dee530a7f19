#include "read/tfjs/weights.h"

#include <algorithm>
#include <cmath>

#include "api/problem.h"
#include "read/limits.h"
#include "read/paths.h"
#include "read/recognise.h"
#include "read/tf/wire/wire.h"
#include "read/tfjs/model_json.h"
#include "support/names.h"

namespace pb2onnx::tfjs {
namespace {

constexpr std::string_view kManifest = "weightsManifest";
constexpr std::string_view kGetAgain = "Download the model again, with the shards that were written with it.";

// A group's shards, one after the other.
class Shards final : public ByteSource {
 public:
  void add(std::shared_ptr<const ByteSource> shard) {
    ends_.push_back(size() + shard->size());
    shards_.push_back(std::move(shard));
  }

  uint64_t size() const override { return ends_.empty() ? 0 : ends_.back(); }

  void read(uint64_t offset, std::span<std::byte> out) const override {
    while (!out.empty()) {
      const ByteRange part = rest_of_shard(offset);
      const auto count = static_cast<size_t>(std::min<uint64_t>(part.size, out.size()));
      part.source->read(part.offset, out.first(count));
      out = out.subspan(count);
      offset += count;
    }
  }

  ByteRange rest_of_shard(uint64_t offset) const {
    const auto index = static_cast<size_t>(std::ranges::upper_bound(ends_, offset) - ends_.begin());
    const uint64_t left = ends_.at(index) - offset;
    return {shards_[index], shards_[index]->size() - left, left};
  }

 private:
  std::vector<std::shared_ptr<const ByteSource>> shards_;
  std::vector<uint64_t> ends_;
};

std::string shard_path(const InputFile& model, const Json& listed) {
  std::string_view path = listed.get_ref<const std::string&>();
  while (path.starts_with("./")) path.remove_prefix(2);
  const bool leaves = path.empty() || path.starts_with('/') || path.find_first_of(":\\") != std::string_view::npos ||
                      cat("/", path, "/").find("/../") != std::string::npos;
  if (leaves) {
    refuse("damaged-file", cat(model.path, " names the shard \"", path, "\", which lies outside the model's folder."),
           "Put the shards beside it, and give their plain names in its weightsManifest.");
  }
  return cat(folder_of(model.path), path);
}

// Cuts one group's shards into its weights.
class Group {
 public:
  Group(const InputFile& model, const Json& paths, std::span<const InputFile> files) : model_(model) {
    Strings missing;
    for (const Json& listed : paths.get_ref<const Json::array_t&>()) {
      const std::string& path = paths_.emplace_back(shard_path(model, listed));
      const InputFile* file = file_at(files, path);
      if (!file) {
        missing.push_back(path);
        continue;
      }
      refuse_if_pointer(*file);
      shards_->add(file->bytes);
    }
    if (missing.empty()) return;
    refuse("missing-variables",
           cat(model.path, " needs its weights, and the shard", missing.size() == 1 ? " " : "s ", some_of(missing),
               missing.size() == 1 ? " is" : " are", " missing beside it."),
           "Give the model's whole folder.");
  }

  Weight take(const Json& entry) {
    name_ = entry.at("name").get<std::string>();
    const DType dtype = type_named(entry.at("dtype"));
    const Ints shape = shape_of(entry.at("shape"));
    const auto quantisation = entry.find("quantization");
    if (quantisation == entry.end() || quantisation->is_null()) return {take_tensor(dtype, shape)};
    Weight weight{take_tensor(type_named(quantisation->at("dtype")), shape)};
    const DType stored = weight.stored.dtype();
    if (stored == DType::f16 && dtype == DType::f32) return weight;
    if ((stored != DType::u8 && stored != DType::u16) || (dtype != DType::f32 && dtype != DType::i32))
      refuse_entry(cat("as ", dtype, " in ", stored, ", which TensorFlow.js cannot read"));
    weight.levels = {quantisation->at("scale").get<double>(), quantisation->at("min").get<double>()};
    if (dtype == DType::f32) return weight;
    // Early converters quantised integers too.
    std::vector<double> numbers = weight.stored.to_doubles();
    for (double& number : numbers) number = std::floor((number * weight.levels->scale) + weight.levels->min + 0.5);
    return {Tensor::from_doubles(dtype, shape, numbers)};
  }

  // Returns the shards' size.
  uint64_t finish() const {
    if (position_ == shards_->size()) return position_;
    refuse("mismatched-weights",
           cat(some_of(paths_), " hold ", shards_->size(), " bytes, but ", model_.path, " lists only ", position_,
               ": they belong to another model."),
           std::string(kGetAgain));
  }

 private:
  [[noreturn]] void refuse_entry(const std::string& how) const {
    refuse("damaged-file", cat(model_.path, " lists the weight ", name_, " ", how, "."), std::string(kGetAgain));
  }

  DType type_named(const Json& name) const {
    using enum DType;
    for (const DType dtype : {f32, i32, boolean, string, complex64, f16, u8, u16}) {
      if (name_of(dtype) == name.get_ref<const std::string&>()) return dtype;
    }
    refuse_entry(cat("with the unknown type ", name.get_ref<const std::string&>()));
  }

  Ints shape_of(const Json& sizes) const {
    Ints shape;
    double count = 1;
    for (const Json& size : sizes.get_ref<const Json::array_t&>()) {
      if (!size.is_number_unsigned()) refuse_entry("with a size that is no count");
      count *= std::max(size.get<double>(), 1.0);
      shape.push_back(size.get<int64_t>());
    }
    if (count > kMaxConstantBytes || std::ssize(shape) > kMaxRank) refuse_entry("with a shape past the limits");
    return shape;
  }

  ByteRange take_bytes(uint64_t size) {
    if (size > shards_->size() - position_) {
      refuse("damaged-weights", cat("The weights in ", some_of(paths_), " are cut short: they end within ", name_, "."),
             std::string(kGetAgain));
    }
    const uint64_t start = std::exchange(position_, position_ + size);
    // Within one file, the host can copy it.
    ByteRange range = size > 0 ? shards_->rest_of_shard(start) : ByteRange{};
    if (size == 0 || range.size < size) range = {shards_, start};
    range.size = size;
    return range;
  }

  Tensor take_tensor(DType dtype, const Ints& shape) {
    const int64_t count = element_count(shape);
    if (dtype != DType::string) return Tensor::from_range(dtype, shape, take_bytes(count * byte_width(dtype)));
    if (count > kMaxStrings) refuse_entry(cat("with more strings than the limit of ", kMaxStrings));
    tf::Cursor cursor(*shards_);
    cursor.seek(position_);
    Strings strings;
    while (std::ssize(strings) < count) {
      take_bytes(sizeof(uint32_t));
      strings.push_back(cursor.text(take_bytes(cursor.little_endian(sizeof(uint32_t))).size));
    }
    return Tensor::from_strings(shape, std::move(strings));
  }

  const InputFile& model_;
  Strings paths_;
  std::shared_ptr<Shards> shards_ = std::make_shared<Shards>();
  uint64_t position_ = 0;
  std::string name_;  // of the weight at hand
};

template <typename Visit>
void for_each_group(const InputFile& model_json, Visit visit) try {
  Json model = parse_model_json(model_json, {kManifest});
  for (const Json& group : model[kManifest]) visit(group);
} catch (const Json::exception& error) {
  refuse_structure(model_json, error);
}

}  // namespace

Strings shard_paths(const InputFile& model_json) {
  Strings paths;
  for_each_group(model_json, [&](const Json& group) {
    for (const Json& listed : group.at("paths")) paths.push_back(shard_path(model_json, listed));
  });
  return paths;
}

Weights read_weights(const InputFile& model_json, std::span<const InputFile> files) {
  Weights weights;
  for_each_group(model_json, [&](const Json& listed) {
    Group group(model_json, listed.at("paths"), files);
    // As in TensorFlow.js, the later of two with one name counts.
    for (const Json& entry : listed.at("weights"))
      weights.by_name.insert_or_assign(entry.at("name").get<std::string>(), group.take(entry));
    weights.bytes += group.finish();
  });
  return weights;
}

}  // namespace pb2onnx::tfjs
