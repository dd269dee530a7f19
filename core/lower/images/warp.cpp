// Ops that sample images at computed places. They gather pixels, because RoiAlign and GridSample treat borders and
// ties otherwise. Coordinates are computed in TensorFlow's order, so that rounding puts them on the same side of a
// border.
#include <functional>
#include <string>

#include "lower/table.h"
#include "lower/term.h"

namespace pb2onnx::lower {
namespace {

// A batch of images as one list of pixels.
class Pixels {
 public:
  // `which` gives the image of each result.
  Pixels(const Term& images, const Term& which)
      : height(images.size(1)),
        width(images.size(2)),
        list_(images.reshape(images.builder().vector_of({-1, images.size(3)}))),
        first_row_((which.to_int64() * height).unsqueeze({1, 2})) {}

  // `y` and `x` are whole numbers inside the image, which broadcast to [results, rows, columns].
  Term at(const Term& y, const Term& x) const {
    return list_.gather((first_row_ + y.to_int64()) * width + x.to_int64());
  }

  Term height;
  Term width;

 private:
  Term list_;
  Term first_row_;
};

Term last_place(const Term& size) { return (size - 1).to(DType::f32); }
Term per_pixel(const Term& x) { return x.unsqueeze({3}); }
Term blend(const Term& from, const Term& to, const Term& share) { return from + (to - from) * per_pixel(share); }

struct Samples {
  Term inside;
  Term place;  // 0 where it is not inside

  Samples(const Term& wanted, const Term& last)
      : inside(wanted >= 0 && wanted <= last), place(inside.choose(wanted, 0)) {}
};

// `count` places from one edge of each box to the other; a single one lies in the middle.
Term places_across(const Term& from, const Term& to, const Term& last, const Term& count) {
  const Term steps = last_place(count);
  const Term spread = from * last + count_to(count).to(DType::f32) * ((to - from) * last / steps);
  return (steps > 0).choose(spread, (from + to) * 0.5 * last);
}

Term interpolate_crops(const Pixels& pixels, const Term& y, const Term& x) {
  const Term left = x.apply("Floor");
  const Term right = x.apply("Ceil");
  const auto row = [&](const Term& at) {
    return blend(pixels.at(at, left).to(DType::f32), pixels.at(at, right).to(DType::f32), x - left);
  };
  const Term top = y.apply("Floor");
  return blend(row(top), row(y.apply("Ceil")), y - top);
}

Outputs crop_and_resize(OpContext& op) {
  const auto [images, boxes, which, size] = terms<4>(op);
  const Pixels pixels(images.with_rank(4), which.with_rank(1));
  const Values edges = op.split(boxes.with_rank(2), {1, 1, 1, 1}, 1);
  const auto sample = [&](int64_t axis, const Term& extent) {
    const Term last = last_place(extent);
    const Term count = size.with_rank(1).to_int64().gather(axis);
    return Samples(places_across({op, edges[axis]}, {op, edges[axis + 2]}, last, count).unsqueeze({2 - axis}), last);
  };
  const Samples y = sample(0, pixels.height);
  const Samples x = sample(1, pixels.width);
  const Term crops = op.attr<std::string>("method") == "nearest"
                         ? pixels.at(y.place.rounded_half_away(), x.place.rounded_half_away()).to(DType::f32)
                         : interpolate_crops(pixels, y.place, x.place);
  return per_pixel(y.inside && x.inside).choose(crops, op.attr<float>("extrapolation_value"));
}

Term truncated(const Term& x) { return x.to_int64().to(x->dtype()); }

Term reflected(const Term& place, const Term& size) {
  const Term period = size * 2;
  const Term folded = place - period * truncated(place / period);
  const Term from_before = (folded < -size).choose(folded + period, -folded - 1);
  return (place < 0).choose(from_before, (folded >= size).choose(period - folded - 1, folded));
}

// TensorFlow counts the turns in lengths of size - 1, but moves by whole sizes.
Term wrapped(const Term& place, const Term& size) {
  const Term last = size - 1;
  const Term turns = truncated(place / last.at_least(1));
  return (place < 0).choose(place + size * (1 - turns), (place > last).choose(place - size * turns, place));
}

Term bring_inside(OpContext& op, const Term& place, const Term& extent) {
  const auto& mode = op.attr<std::string>("fill_mode");
  const Term last = last_place(extent);
  if (mode == "CONSTANT") return place;
  if (mode == "NEAREST") return place.clamped(0, last);
  if (mode == "REFLECT") return reflected(place, last + 1).clamped(0, last);
  if (mode == "WRAP") return wrapped(place, last + 1).clamped(0, last);
  refuse_invalid(cat("the fill mode \"", mode, "\" is unknown"));
}

using Reader = std::function<Term(const Term& y, const Term& x)>;

Term interpolate(const Reader& read, const Term& y, const Term& x) {
  const Term left = x.apply("Floor");
  const Term top = y.apply("Floor");
  const auto row = [&](const Term& at) {
    return per_pixel(left + 1 - x) * read(at, left).to(DType::f32) +
           per_pixel(x - left) * read(at, left + 1).to(DType::f32);
  };
  return per_pixel(top + 1 - y) * row(top) + per_pixel(y - top) * row(top + 1);
}

Outputs projective_transform(OpContext& op) {
  const Term images = term(op, 0).with_rank(4);
  const Term size = term(op, 2).with_rank(1).to_int64();
  const Term fill = op.input_count() > 3 ? term(op, 3).to(images->dtype()) : images.number(0);
  const Pixels pixels(images, count_to(images.size(0)));

  const Values entries = op.split(term(op, 1).with_rank(2).unsqueeze({2}), Ints(8, 1), 1);
  const Term rows = count_to(size.gather(0)).to(DType::f32).unsqueeze({1});
  const Term columns = count_to(size.gather(1)).to(DType::f32);
  const auto linear = [&](size_t first) { return entries[first] * columns + entries[first + 1] * rows; };
  const Term depth = linear(6) + 1;
  const Term x = bring_inside(op, (linear(0) + entries[2]) / depth, pixels.width);
  const Term y = bring_inside(op, (linear(3) + entries[5]) / depth, pixels.height);

  const Reader read = [&](const Term& row, const Term& column) {
    const Samples down(row, last_place(pixels.height));
    const Samples across(column, last_place(pixels.width));
    return per_pixel(down.inside && across.inside).choose(pixels.at(down.place, across.place), fill);
  };
  const Term warped = op.attr<std::string>("interpolation") == "NEAREST"
                          ? read(y.rounded_half_away(), x.rounded_half_away())
                          : interpolate(read, y, x).to(images->dtype());
  return per_pixel(depth.equals(0)).choose(fill, warped);
}

}  // namespace

void add_warps(Table& table) {
  table.add("CropAndResize", crop_and_resize);
  table.add({"ImageProjectiveTransformV2", "ImageProjectiveTransformV3"}, projective_transform);
}

}  // namespace pb2onnx::lower
