#include "read/tf/checkpoint/checkpoint.h"

#include <algorithm>

#include "api/problem.h"
#include "read/limits.h"
#include "read/paths.h"
#include "read/recognise.h"
#include "read/tf/checkpoint/crc32c.h"
#include "read/tf/checkpoint/slices.h"
#include "read/tf/wire/decode.h"
#include "read/tf/wire/wire.h"

namespace pb2onnx::tf {
namespace {

constexpr std::string_view kIndex = ".index";
constexpr std::string_view kGetAgain = "Download or copy the model again.";
constexpr int kMostShards = 99'999;                  // their numbers have five digits
constexpr uint64_t kPieceBytes = uint64_t{4} << 20;  // in a browser each read is a round trip to another process
// A tensor up to this size is kept once it is read.
constexpr uint64_t kSmallTensor = uint64_t{16} << 10;

[[noreturn]] void refuse_missing(const ModelSource& source) {
  if (source.format == "saved-model") {
    refuse("missing-variables", cat(source.path, " needs its weights, and the folder variables/ is missing beside it."),
           "Give the SavedModel's whole folder, with variables/variables.index and the .data files.");
  }
  refuse("missing-variables",
         cat(source.path, " needs the values of its variables, and ", source.checkpoint_prefix,
             ".index is missing beside it."),
         "Give the .meta, .index and .data files together. A checkpoint of one file, from before TensorFlow 0.12, must "
         "be saved again.");
}

std::string five_digits(int number) {
  const std::string digits = std::to_string(number);
  return std::string(5 - std::min<size_t>(digits.size(), 5), '0') + digits;
}

std::string shard_path(std::string_view prefix, int shard, int count) {
  return cat(prefix, ".data-", five_digits(shard), "-of-", five_digits(count));
}

// Throws Malformed.
proto::BundleHeader header_of(const IndexEntries& entries) {
  proto::BundleHeader header;
  const auto found = entries.find("");
  if (found == entries.end() || !parse_into(header, found->second)) throw Malformed();
  return header;
}

// Leaves the last piece in `piece`.
uint32_t checksum_of(const ByteRange& range, std::string& piece) {
  uint32_t crc = 0;
  for (uint64_t done = 0; done < range.size; done += piece.size()) {
    piece.resize(static_cast<size_t>(std::min(kPieceBytes, range.size - done)));
    range.source->read(range.offset + done, std::as_writable_bytes(std::span(piece)));
    crc = extend_crc32c(crc, piece);
  }
  return crc;
}

// The lengths, a checksum of them, then the bytes. Both checksums take each length as four bytes.
Strings read_strings(const ByteRange& range, int64_t count, uint32_t& crc) {
  if (range.size > kMaxHeldBytes) throw Malformed();
  std::string bytes(static_cast<size_t>(range.size), '\0');
  range.source->read(range.offset, std::as_writable_bytes(std::span(bytes)));
  Cursor cursor(bytes);
  std::vector<uint32_t> lengths;
  while (std::ssize(lengths) < count) lengths.push_back(static_cast<uint32_t>(cursor.varint()));
  crc = extend_crc32c(0, {reinterpret_cast<const char*>(lengths.data()), lengths.size() * sizeof(uint32_t)});
  crc = extend_crc32c(crc, std::string_view(bytes).substr(static_cast<size_t>(cursor.position())));
  cursor.skip(sizeof(uint32_t));
  Strings strings;
  for (const uint32_t length : lengths) strings.push_back(cursor.text(length));
  return strings;
}

Ints shape_of(const proto::BundleEntry& entry, const std::string& name) {
  try {
    return decode_fixed_shape(entry.shape(), decode_dtype(entry.dtype()));
  } catch (const Refusal& refusal) {
    refuse(refusal.problems().front().code, cat("The variable ", name, " ", refusal.what(), "."));
  }
}

}  // namespace

Strings shards_of(const InputFile& index) {
  Strings paths;
  try {
    const int count = header_of(read_checkpoint_index(*index.bytes)).num_shards();
    const std::string prefix = index.path.substr(0, index.path.size() - kIndex.size());
    for (int shard = 0; shard < count && count <= kMostShards; ++shard)
      paths.push_back(shard_path(prefix, shard, count));
  } catch (const Malformed&) {
    return {};
  }
  return paths;
}

Checkpoint::Checkpoint(const ModelSource& source) : source_(source), prefix_(source.checkpoint_prefix) {
  const InputFile* found = source.find_file(cat(prefix_, kIndex));
  if (!found) refuse_missing(source);
  const InputFile& index = *found;
  refuse_if_pointer(index);
  proto::BundleHeader header;
  try {
    entries_ = read_checkpoint_index(*index.bytes);
    header = header_of(entries_);
  } catch (const Malformed&) {
    refuse("damaged-weights", cat(index.path, ", the index of the variables, is damaged or cut short."),
           std::string(kGetAgain));
  }
  if (header.endianness() != 0) {
    refuse("unsupported-checkpoint", cat(index.path, " was written on a big-endian machine."),
           "Save the model again on a little-endian one.");
  }
  shards_ = header.num_shards();
}

Tensor Checkpoint::read(const std::string& key, std::string_view slice) const {
  try {
    return assembled(key, slice);
  } catch (const Malformed&) {
    refuse("damaged-weights", cat("The weights of ", key, " in ", prefix_, " are damaged."), std::string(kGetAgain));
  }
}

proto::BundleEntry Checkpoint::entry(const std::string& key, const std::string& name) const {
  const auto found = entries_.find(key);
  if (found == entries_.end()) {
    refuse("mismatched-weights", cat("The checkpoint ", prefix_, " has no value for the variable ", name, "."),
           "Give the weights that were saved with this graph.");
  }
  proto::BundleEntry entry;
  if (!parse_into(entry, found->second)) throw Malformed();
  return entry;
}

Tensor Checkpoint::stored(const proto::BundleEntry& entry, const std::string& name) const {
  const DType dtype = decode_dtype(entry.dtype());
  if (dtype != DType::string && byte_width(dtype) == 0)
    refuse("unsupported-type", cat("The variable ", name, " has a type that cannot be converted."));
  Ints shape = shape_of(entry, name);
  const std::string path = shard_path(prefix_, entry.shard_id(), shards_);
  const InputFile* file = file_beside(source_.files, source_.path, path.substr(source_.folder().size()));
  if (!file)
    refuse("missing-variables", cat("The weights file ", path, ", which holds the variables, is missing."),
           "Give it together with the model's other files.");
  const uint64_t size = file->bytes->size();
  refuse_if_pointer(*file);
  if (entry.offset() > size || entry.size() > size - entry.offset()) {
    refuse("truncated-file",
           cat("The weights file ", path, " is cut short: ", name, " lies past its end, at ", size, " bytes."),
           std::string(kGetAgain));
  }
  const ByteRange range{file->bytes, entry.offset(), entry.size()};
  const int64_t count = element_count(shape);
  if (dtype != DType::string && range.size != static_cast<uint64_t>(count) * byte_width(dtype)) throw Malformed();

  std::string piece;
  uint32_t crc = dtype == DType::string ? 0 : checksum_of(range, piece);
  Strings strings = dtype == DType::string ? read_strings(range, count, crc) : Strings();
  if (masked_crc(crc) != entry.crc32c()) {
    refuse("damaged-weights", cat("The weights in ", path, " are damaged: the checksum of ", name, " does not match."),
           std::string(kGetAgain));
  }
  if (dtype == DType::string) return Tensor::from_strings(std::move(shape), std::move(strings));
  return range.size <= kSmallTensor ? Tensor::from_bytes(dtype, std::move(shape), std::move(piece))
                                    : Tensor::from_range(dtype, std::move(shape), range);
}

Tensor Checkpoint::assembled(const std::string& key, std::string_view slice) const {
  const proto::BundleEntry whole = entry(key, key);
  const Ints shape = shape_of(whole, key);
  const std::optional<Box> wanted = parse_slice(slice, shape);
  if (!wanted)
    refuse("mismatched-weights", cat("The checkpoint holds ", key, " with the shape ", shape,
                                     ", which the graph's slice \"", slice, "\" does not fit."));
  std::vector<Part> parts;
  if (whole.slices_size() == 0) parts.push_back({{Ints(shape.size()), shape}, stored(whole, key)});
  for (const auto& saved : whole.slices()) {
    Box box;
    for (const auto& extent : saved.extent()) {
      box.start.push_back(extent.start());
      box.size.push_back(extent.has_length() ? extent.length() : -1);
    }
    if (box.size.size() != shape.size()) throw Malformed();
    const std::string part_key = slice_key(key, box);
    for (size_t axis = 0; axis < shape.size(); ++axis)
      box.size[axis] = box.size[axis] == -1 ? shape[axis] : box.size[axis];
    if (!box.lies_within(shape)) throw Malformed();
    if (box != *wanted && box.overlap_with(*wanted) == 0) continue;
    parts.push_back({box, stored(entry(part_key, key), key)});
    if (parts.back().tensor.shape() != box.size || parts.back().tensor.dtype() != decode_dtype(whole.dtype()))
      throw Malformed();
  }
  int64_t covered = 0;
  for (const Part& part : parts) covered += part.box.overlap_with(*wanted);
  if (parts.empty() || covered != element_count(wanted->size)) throw Malformed();
  if (parts.front().tensor.dtype() == DType::string && parts.front().box != *wanted) {
    refuse("unsupported-checkpoint",
           cat("The variable ", key, " holds strings, and is saved in other parts than the graph restores."));
  }
  return assemble(*wanted, std::move(parts));
}

}  // namespace pb2onnx::tf
