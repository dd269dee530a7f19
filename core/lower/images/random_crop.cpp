// SampleDistortedBoundingBox tries random crops until one covers enough of an object. Here all the attempts are made
// at once, along an axis, and the first that succeeds is taken. Pairs are (y, x).
#include <utility>

#include "lower/random.h"
#include "lower/table.h"

namespace pb2onnx::lower {
namespace {

// [attempts, 2] each.
struct Crops {
  Term corners;
  Term sizes;
};

std::pair<float, float> range_attribute(OpContext& op, std::string_view name) {
  const auto& ends = op.attr<Floats>(name);
  if (ends.size() != 2) refuse_invalid(cat(name, " must have two numbers"));
  return {ends[0], ends[1]};
}

Term area_of(const Term& sizes) { return sizes.reduce("ReduceProd", {-1}, true); }
Term count_true(const Term& mask, int64_t axis) { return mask.to(DType::f32).reduce("ReduceSum", {axis}, true); }

Crops attempt_crops(OpContext& op, const Term& image, const Term& least_area, const Term& most_area) {
  const int64_t attempts = op.attr<int64_t>("max_attempts");
  const auto chance = [&](int64_t columns) { return uniform_numbers(op, op.ints({attempts, columns}), DType::f32); };
  const auto [narrowest, widest] = range_attribute(op, "aspect_ratio_range");
  const Term aspect = chance(1) * (widest - narrowest) + narrowest;
  const auto height_for = [&](const Term& area) { return (area / aspect).apply("Sqrt").apply("Round"); };
  const auto sizes_for = [&](const Term& height) {
    return image.lift(op.concat({height, (height * aspect).apply("Round")}, 1));
  };
  const Term fitting = ((image.gather(1) + 0.5) / aspect).apply("Floor").at_most(image.gather(0));
  const Term tallest = height_for(most_area).at_most(fitting);
  const Term shortest = height_for(least_area).at_most(tallest);
  Term height = shortest + (chance(1) * (tallest - shortest + 1)).apply("Floor");
  // Rounding may have put the area just outside its range.
  height = (area_of(sizes_for(height)) < least_area).choose(height + 1, height);
  height = (area_of(sizes_for(height)) > most_area).choose(height - 1, height);
  const Term sizes = sizes_for(height);
  return {(chance(2) * (image - sizes)).apply("Floor"), sizes};
}

// [objects, 4] in pixels.
Term objects_of(OpContext& op, const Term& image) {
  Term boxes = term(op, 1).reshape({-1, 4});
  if (op.flag("use_image_if_no_bounding_boxes")) {
    const Term whole = image.lift(op.constant(Tensor::from_ints(DType::f32, {1, 4}, Ints{0, 0, 1, 1})));
    boxes = image.lift(op.concat({boxes, whole}, 0)).slice(0, boxes.size(0).at_least(1));
  }
  return (boxes * op.tile(image, {2})).apply("Floor");
}

Term covers_an_object(OpContext& op, const Crops& crops, const Term& objects) {
  const Term share = op.input_count() > 2 ? term(op, 2) : objects.number(op.attr<float>("min_object_covered"));
  const Term low = objects.slice(0, 2, 1).unsqueeze({1});
  const Term high = objects.slice(2, 4, 1).unsqueeze({1});
  const Term shared = area_of((high.at_most(crops.corners + crops.sizes) - low.at_least(crops.corners)).at_least(0));
  const Term area = area_of(high - low);
  return count_true(area >= 1 && shared / area >= share, 0).squeeze({0}) > 0;
}

Outputs sample_distorted_bounding_box(OpContext& op) {
  begin_random_op(op);
  const Term image = term(op, 0).with_rank(1).slice(0, 2).to(DType::f32);
  const auto [least_share, most_share] = range_attribute(op, "area_range");
  const Term least_area = area_of(image) * least_share;
  const Term most_area = area_of(image) * most_share;
  const Crops crops = attempt_crops(op, image, least_area, most_area);
  const Term area = area_of(crops.sizes);
  const Term fits =
      area >= least_area && area <= most_area && count_true(crops.sizes > 0 && crops.sizes <= image, 1).equals(2);
  const Term succeeds = fits && covers_an_object(op, crops, objects_of(op, image));

  // Where none does, the crop is the whole image.
  const Term first = succeeds.to(DType::f32).apply("ArgMax", {{"axis", 0}}).as_scalar();
  const Term corner = succeeds.gather(first).choose(crops.corners.gather(first), 0);
  const Term size = succeeds.gather(first).choose(crops.sizes.gather(first), image);
  const Term box{op, op.concat({corner / image, (corner + size) / image}, 0)};
  return {op.vector_of({corner.to_int64(), 0}), op.vector_of({size.to_int64(), -1}), box.reshape({1, 1, 4})};
}

}  // namespace

void add_random_crop(Table& table) {
  table.add({"SampleDistortedBoundingBox", "SampleDistortedBoundingBoxV2"}, sample_distorted_bounding_box,
            kRandomLimits);
}

}  // namespace pb2onnx::lower
