// TFLite_Detection_PostProcess: decodes an SSD's boxes for one image, and suppresses those that overlap.
#include <algorithm>
#include <cmath>
#include <limits>

#include "read/tflite/ops.h"

namespace pb2onnx::tflite {
namespace {

class Detector {
 public:
  explicit Detector(const Operation& op) : op_(op), numbers_(custom_numbers(op)) {}

  Values write() {
    const int64_t classes = count("num_classes");
    const int64_t most = count("max_detections");
    const int64_t per_box = count("max_classes_per_detection");
    Value* boxes = corners();
    // A first class for the background is left out.
    Value* scores = op_.columns(op_.gather(op_.floats(1), op_.integer(0)), -classes, -1);
    // A score that equals the threshold counts.
    const Values thresholds{
        op_.number(number("nms_iou_threshold")),
        op_.number(std::nextafter(number("nms_score_threshold"), -std::numeric_limits<float>::infinity()))};
    const bool is_regular = numbers_.get<float>("use_regular_nms", 0) != 0;
    Values found = is_regular ? by_class(boxes, scores, most, thresholds)
                              : by_box(boxes, scores, most, per_box, classes, thresholds);
    for (size_t i = 0; i < 3; ++i)
      found[i] =
          op_.reshape(padded(found[i], most * per_box), i == 0 ? Ints{1, most * per_box, 4} : Ints{1, most * per_box});
    found[3] = op_.reshape(op_.cast(found[3], DType::f32), {1});
    return found;
  }

 private:
  float number(std::string_view name) const {
    if (!numbers_.has(name)) refuse_invalid(cat("lacks its option ", name));
    return numbers_.get<float>(name);
  }

  int64_t count(std::string_view name) const {
    constexpr float kMost = 1 << 20;
    const float found = number(name);
    if (std::isnan(found) || found < 1 || found > kMost) refuse_invalid(cat("has ", name, " = ", found));
    return static_cast<int64_t>(found);
  }

  Value* pair(std::string_view first, std::string_view second) const {
    return op_.call("Pack", {op_.number(number(first)), op_.number(number(second))});
  }

  // Anchors and their corrections are y, x, height and width. Key points may follow.
  Value* corners() const {
    Value* codes = op_.gather(op_.floats(0), op_.integer(0));
    Value* anchors = op_.floats(2);
    Value* sizes = op_.columns(anchors, 2, 2);
    Value* shifts = op_.call("RealDiv", {op_.columns(codes, 0, 2), pair("y_scale", "x_scale")});
    Value* centres = op_.add(op_.mul(shifts, sizes), op_.columns(anchors, 0, 2));
    Value* growth = op_.call("Exp", {op_.call("RealDiv", {op_.columns(codes, 2, 2), pair("h_scale", "w_scale")})});
    Value* halves = op_.mul(growth, op_.mul(sizes, op_.number(0.5)));
    return op_.concat({op_.sub(centres, halves), op_.add(centres, halves)}, 1);
  }

  // These two give matrices of boxes, classes and scores with a row for each detection, and their number.
  Values by_class(Value* boxes, Value* scores, int64_t most, const Values& thresholds) const {
    constexpr int64_t kUsualPerClass = 100;
    const int64_t per_class = numbers_.has("detections_per_class") ? count("detections_per_class") : kUsualPerClass;
    const Values best =
        op_.sketch().op_multi("CombinedNonMaxSuppression",
                              {op_.reshape(boxes, {1, -1, 1, 4}), op_.call("ExpandDims", {scores, op_.integer(0)}),
                               op_.integer(per_class), op_.integer(most), thresholds[0], thresholds[1]},
                              {{"clip_boxes", false}});
    return {op_.reshape(best[0], {most, 4}), op_.reshape(best[2], {most, 1}), op_.reshape(best[1], {most, 1}), best[3]};
  }

  // A box competes with its best score, and then stands for its best `per_box` classes.
  Values by_box(Value* boxes, Value* scores, int64_t most, int64_t per_box, int64_t classes,
                const Values& thresholds) const {
    Value* chosen = op_.call("NonMaxSuppressionV3", {boxes, op_.call("Max", {scores, op_.integer(1)}),
                                                     op_.integer(most), thresholds[0], thresholds[1]});
    const int64_t listed = std::min(per_box, classes);
    const Values best = op_.sketch().op_multi("TopKV2", {op_.gather(scores, chosen), op_.integer(listed)});
    const auto rows = [&](Value* x, int64_t width) {
      if (listed < per_box)
        x = op_.call("Pad", {x, op_.reshape(op_.ints({0, 0, 0, (per_box - listed) * width}), {2, 2})});
      return per_box == 1 ? x : op_.reshape(x, {-1, width});
    };
    return {rows(op_.call("Tile", {op_.gather(boxes, chosen), op_.ints({1, listed})}), 4),
            rows(op_.cast(best[1], DType::f32), 1), rows(best[0], 1), op_.size_of(chosen, 0)};
  }

  Value* padded(Value* matrix, int64_t rows) const {
    Value* zero = op_.integer(0);
    Value* pads = op_.call("Pack", {zero, op_.sub(op_.integer(rows), op_.size_of(matrix, 0)), zero, zero});
    return op_.call("Pad", {matrix, op_.reshape(pads, {2, 2})});
  }

  const Operation& op_;
  Attributes numbers_;
};

}  // namespace

Values detection_post_process(Operation& op) { return Detector(op).write(); }

}  // namespace pb2onnx::tflite
