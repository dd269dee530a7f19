#include "lower/spatial/image_format.h"

#include <algorithm>
#include <limits>
#include <string>
#include <utility>

namespace pb2onnx::lower {
namespace {

constexpr int64_t kLargestExtent = std::numeric_limits<int32_t>::max();

Ints channels_to_front(int64_t rank) {
  Ints order = identity_permutation(rank);
  std::rotate(order.begin() + 1, order.end() - 1, order.end());
  return order;
}

Ints read_explicit_pads(OpContext& op, const ImageFormat& format) {
  const Ints& pairs = op.attr<Ints>("explicit_paddings");
  if (std::ssize(pairs) != 2 * format.rank)
    refuse_invalid(cat("explicit_paddings needs ", 2 * format.rank, " numbers"));
  if (std::ranges::min(pairs) < 0 || std::ranges::max(pairs) > kLargestExtent) {
    refuse_invalid(cat("explicit_paddings of ", pairs, " is out of range"));
  }
  Ints pads;
  for (const int64_t side : {0, 1}) {
    if (pairs[side] != 0 || pairs[(2 * format.channel_axis()) + side] != 0) {
      refuse_invalid("explicit_paddings pads the batch or the channels");
    }
    for (int64_t i = 0; i < format.rank - 2; ++i) pads.push_back(pairs[(2 * (format.first_spatial_axis() + i)) + side]);
  }
  return pads;
}

}  // namespace

Value* ImageFormat::to_onnx(Builder& builder, Value* x) const {
  x = builder.with_rank(x, rank);
  return channels_last ? builder.transpose(x, channels_to_front(rank)) : x;
}

Value* ImageFormat::from_onnx(Builder& builder, Value* y) const {
  return channels_last ? builder.transpose(y, inverse(channels_to_front(rank))) : y;
}

Ints ImageFormat::spatial_part(const OpContext& op, const Ints& list, std::string_view name) const {
  if (std::ssize(list) != rank || std::ranges::min(list) < 1 || std::ranges::max(list) > kLargestExtent) {
    refuse_invalid(cat(name, " is ", list, ", but needs ", rank, " positive numbers"));
  }
  if (list[0] != 1 || list[channel_axis()] != 1) op.unsupported(cat("its ", name, " reach over the batch or channels"));
  const auto first = list.begin() + first_spatial_axis();
  return {first, first + (rank - 2)};
}

ImageFormat read_format(OpContext& op, int64_t rank) {
  if (!op.has_attr("data_format")) return {.rank = rank};
  const auto& name = op.attr<std::string>("data_format");
  if (name == "NHWC" || name == "NDHWC") return {.rank = std::ssize(name)};
  if (name == "NCHW" || name == "NCDHW") return {.rank = std::ssize(name), .channels_last = false};
  if (name == "CHANNELS_LAST" || name == "CHANNELS_FIRST") {
    return {.rank = rank, .channels_last = name == "CHANNELS_LAST"};
  }
  op.unsupported(cat("its data_format is ", name), "Export the model with the format NHWC or NCHW.");
}

Window read_window(OpContext& op, const ImageFormat& format, Dims kernel, Ints strides, Ints dilations) {
  const auto& padding = op.attr<std::string>("padding");
  if (padding != "SAME" && padding != "VALID" && padding != "EXPLICIT") refuse_invalid(cat("its padding is ", padding));
  if (std::ranges::any_of(kernel, [](Dim size) { return size == 0; })) refuse_invalid("the filter is empty");
  return {.kernel = std::move(kernel),
          .strides = std::move(strides),
          .dilations = std::move(dilations),
          .pads = padding == "EXPLICIT" ? read_explicit_pads(op, format) : Ints(2 * format.spatial_rank(), 0),
          .is_same = padding == "SAME"};
}

}  // namespace pb2onnx::lower
