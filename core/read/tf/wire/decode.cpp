#include "read/tf/wire/decode.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "api/problem.h"
#include "read/limits.h"
#include "read/tf/wire/wire.h"

namespace pb2onnx::tf {
namespace {

using Data = proto::TensorData;
using File = std::shared_ptr<const ByteSource>;

constexpr int kReferenceTypeOffset = 100;

// Each number's low `width` bytes.
template <typename Numbers>
std::string packed(const Numbers& numbers, size_t width = sizeof(typename Numbers::value_type)) {
  std::string bytes(numbers.size() * width, '\0');
  for (int i = 0; i < numbers.size(); ++i) std::memcpy(&bytes[i * width], &numbers[i], width);
  return bytes;
}

std::string listed_bytes(const Data& tensor, DType dtype) {
  switch (dtype) {
    case DType::f32:
      return packed(tensor.float_val());
    case DType::f64:
      return packed(tensor.double_val());
    case DType::complex64:
      return packed(tensor.scomplex_val());
    case DType::complex128:
      return packed(tensor.dcomplex_val());
    case DType::i64:
      return packed(tensor.int64_val());
    case DType::u32:
      return packed(tensor.uint32_val());
    case DType::u64:
      return packed(tensor.uint64_val());
    case DType::boolean:
      return packed(tensor.bool_val());
    case DType::f16:
    case DType::bf16:
      return packed(tensor.half_val(), 2);
    default:
      return packed(tensor.int_val(), byte_width(dtype));
  }
}

uint32_t list_field_of(DType dtype) {
  if (dtype == DType::f32) return Data::kFloatValFieldNumber;
  if (dtype == DType::f64) return Data::kDoubleValFieldNumber;
  if (dtype == DType::complex64) return Data::kScomplexValFieldNumber;
  return dtype == DType::complex128 ? Data::kDcomplexValFieldNumber : 0;
}

std::optional<ByteRange> extent_of(const Data& tensor, uint32_t field, const File& file) {
  std::optional<ByteRange> range;
  for (const Data::Extent& extent : tensor.extent()) {
    if (extent.field() != field) continue;
    if (range || !file || extent.offset() > file->size() || extent.size() > file->size() - extent.offset()) {
      refuse_invalid("has values that lie in several pieces or outside the file");
    }
    range = ByteRange{file, extent.offset(), extent.size()};
  }
  return range;
}

// The lengths come first, then all the bytes.
Strings strings_in_content(Cursor& cursor, uint64_t size, int64_t count) {
  const uint64_t end = cursor.position() + size;
  std::vector<uint64_t> lengths;
  Strings strings;
  try {
    while (std::ssize(lengths) < count && cursor.position() < end) lengths.push_back(cursor.varint());
    for (const uint64_t length : lengths) {
      if (cursor.position() > end || length > end - cursor.position()) throw Malformed();
      strings.push_back(cursor.text(length));
    }
  } catch (const Malformed&) {
    strings.clear();
  }
  if (std::ssize(strings) != count) refuse_invalid("holds fewer bytes than its strings need");
  return strings;
}

Strings decode_strings(const Data& tensor, int64_t count, const File& file) {
  if (const auto range = extent_of(tensor, Data::kTensorContentFieldNumber, file)) {
    if (range->size > kMaxHeldBytes) refuse("too-large", "holds more text than the limit");
    Cursor cursor(*file);
    cursor.seek(range->offset);
    return strings_in_content(cursor, range->size, count);
  }
  if (!tensor.tensor_content().empty()) {
    Cursor cursor(tensor.tensor_content());
    return strings_in_content(cursor, cursor.size(), count);
  }
  Strings strings(tensor.string_val().begin(), tensor.string_val().end());
  const std::string last = strings.empty() ? "" : strings.back();
  if (count > std::ssize(strings) && (count - strings.size()) * uint64_t{last.size()} > kMaxHeldBytes) {
    refuse("too-large", "holds more text than the limit");
  }
  strings.resize(static_cast<size_t>(count), last);
  return strings;
}

Tensor decode_value_list(const Data& tensor, DType dtype, Ints shape, const File& file) {
  const int64_t count = element_count(shape);
  const uint64_t width = byte_width(dtype);
  std::string bytes = listed_bytes(tensor, dtype);
  auto range = extent_of(tensor, list_field_of(dtype), file);
  if (range && !bytes.empty()) refuse_invalid("has values that lie in several pieces");
  const int64_t listed = std::min(count, static_cast<int64_t>((range ? range->size : bytes.size()) / width));
  if (range) {
    range->size = listed * width;
  } else {
    bytes.resize(static_cast<size_t>(listed * width));
  }
  const Ints listed_shape = listed == count ? shape : Ints{listed};
  const Tensor leading = range ? Tensor::from_range(dtype, listed_shape, *range)
                               : Tensor::from_bytes(dtype, listed_shape, std::move(bytes));
  return listed == count ? leading : Tensor::repeating_last(leading, std::move(shape));
}

Attribute decode_list(const proto::AttrValue::List& list) {
  if (list.s_size() > 0) return Strings(list.s().begin(), list.s().end());
  if (list.f_size() > 0) return Floats(list.f().begin(), list.f().end());
  if (list.b_size() > 0) return Ints(list.b().begin(), list.b().end());
  if (list.type_size() > 0) {
    DTypes types;
    for (const int type : list.type()) types.push_back(decode_dtype(type));
    return types;
  }
  if (list.shape_size() > 0) {
    DeclaredShapes shapes;
    for (const auto& shape : list.shape()) shapes.push_back(decode_shape(shape));
    return shapes;
  }
  if (list.func_size() > 0) {
    Strings names;
    for (const auto& function : list.func()) names.push_back(function.name());
    return names;
  }
  return Ints(list.i().begin(), list.i().end());
}

}  // namespace

DType decode_dtype(int number) {
  using enum DType;
  static constexpr std::array kTypes = {unknown,   f32, f64,        i32, u8,       i16,     i8,   string,
                                        complex64, i64, boolean,    i8,  u8,       i32,     bf16, i16,
                                        u16,       u16, complex128, f16, resource, variant, u32,  u64};
  if (number > kReferenceTypeOffset) number -= kReferenceTypeOffset;
  return number >= 0 && number < std::ssize(kTypes) ? kTypes[number] : unknown;
}

DeclaredShape decode_shape(const proto::TensorShape& shape) {
  if (shape.unknown_rank() || shape.dim_size() > kMaxRank) return {};
  Ints sizes;
  for (const auto& axis : shape.dim()) sizes.push_back(std::max<int64_t>(axis.size(), -1));
  return {std::move(sizes)};
}

Ints decode_fixed_shape(const proto::TensorShape& shape, DType dtype) {
  if (shape.dim_size() > kMaxRank) refuse("too-large", cat("has more dimensions than the limit of ", kMaxRank));
  Ints sizes;
  double count = 1;
  double count_but_for_zeros = 1;
  for (const auto& axis : shape.dim()) {
    if (axis.size() < 0) refuse_invalid(cat("has the negative size ", axis.size(), " in its shape"));
    sizes.push_back(axis.size());
    count *= static_cast<double>(axis.size());
    count_but_for_zeros *= static_cast<double>(std::max<int64_t>(axis.size(), 1));
  }
  if (dtype == DType::string && count > kMaxStrings) {
    refuse("too-large", cat("has the shape ", sizes, ", more than the limit of ", kMaxStrings, " strings"));
  }
  if (count * static_cast<double>(byte_width(dtype)) > kMaxConstantBytes || count_but_for_zeros > 0x1p56) {
    refuse("too-large", cat("has the shape ", sizes, ", larger than the limit of ", kMaxConstantBytes >> 30, " GiB"));
  }
  return sizes;
}

Tensor decode_tensor(const Data& tensor, const File& file) {
  const DType dtype = decode_dtype(tensor.dtype());
  if (dtype != DType::string && byte_width(dtype) == 0) {
    refuse("unsupported-type",
           cat("holds a tensor of a type that cannot be converted (TensorFlow's type number ", tensor.dtype(), ")"));
  }
  Ints shape = decode_fixed_shape(tensor.tensor_shape(), dtype);
  const int64_t count = element_count(shape);
  if (dtype == DType::string) return Tensor::from_strings(std::move(shape), decode_strings(tensor, count, file));

  const auto range = extent_of(tensor, Data::kTensorContentFieldNumber, file);
  const uint64_t held = range ? range->size : tensor.tensor_content().size();
  if (held == 0 || count == 0) return decode_value_list(tensor, dtype, std::move(shape), file);
  if (const uint64_t needed = static_cast<uint64_t>(count) * byte_width(dtype); held != needed) {
    refuse_invalid(cat("holds ", held, " bytes, but ", dtype, shape, " needs ", needed));
  }
  return range ? Tensor::from_range(dtype, std::move(shape), *range)
               : Tensor::from_bytes(dtype, std::move(shape), tensor.tensor_content());
}

std::optional<Attribute> decode_attribute(const proto::AttrValue& value, const File& file) {
  if (value.has_type()) return Attribute(decode_dtype(value.type()));
  if (value.has_s()) return Attribute(value.s());
  if (value.has_i()) return Attribute(value.i());
  if (value.has_b()) return Attribute(value.b());
  if (value.has_f()) return Attribute(static_cast<double>(value.f()));
  if (value.has_list()) return decode_list(value.list());
  if (value.has_tensor()) return Attribute(decode_tensor(value.tensor(), file));
  if (value.has_shape()) return Attribute(decode_shape(value.shape()));
  if (value.has_func()) return Attribute(value.func().name());
  return std::nullopt;
}

}  // namespace pb2onnx::tf
