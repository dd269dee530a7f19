// Non-maximum suppression. A box is two opposite corners, [y1, x1, y2, x2], in TensorFlow and ONNX alike.
#include <limits>

#include "lower/table.h"
#include "lower/term.h"

namespace pb2onnx::lower {
namespace {

constexpr double kNoScore = -std::numeric_limits<double>::infinity();

struct Criteria {
  Term most;
  Term overlap;
  Term score;
};

struct Selection {
  Term indices;
  Term scores;
};

Term float_input(OpContext& op, size_t index) { return term(op, index).to(DType::f32); }

// [batch, boxes, 4] and [batch, classes, boxes] give rows of (batch, class, box).
Term suppress(const Term& boxes, const Term& scores, const Criteria& criteria) {
  return boxes.lift(boxes.builder().emit(
      "NonMaxSuppression",
      {boxes, scores, criteria.most.reshape({1}), criteria.overlap.reshape({1}), criteria.score.reshape({1})}));
}

Selection select_hard(const Term& boxes, const Term& scores, const Criteria& criteria) {
  const Term indices = suppress(boxes.unsqueeze({0}), scores.unsqueeze({0, 1}), criteria).gather(2, 1);
  return {indices, scores.gather(indices)};
}

class Overlaps {
 public:
  explicit Overlaps(const Term& boxes)
      : low_(boxes.slice(0, 2, 1).at_most(boxes.slice(2, 4, 1))),
        high_(boxes.slice(0, 2, 1).at_least(boxes.slice(2, 4, 1))),
        areas_((high_ - low_).reduce("ReduceProd", {1})) {}

  // Intersection over union, of each box with this one.
  Term with(const Term& box) const {
    const Term sides = high_.at_most(high_.gather(box)) - low_.at_least(low_.gather(box));
    const Term shared = sides.at_least(0).reduce("ReduceProd", {1});
    return (shared > 0).choose(shared / (areas_ + areas_.gather(box) - shared), 0);
  }

 private:
  Term low_;
  Term high_;
  Term areas_;
};

// Soft suppression lowers the scores of overlapping boxes. A sigma of 0 means the hard kind. TensorFlow Lite does
// both at once.
Selection select_soft(const Term& boxes, const Term& scores, const Criteria& criteria, const Term& sigma,
                      bool is_also_hard) {
  Builder& builder = boxes.builder();
  const Overlaps overlaps(boxes);
  const Term places = count_to(scores.size(0));
  const Term is_soft = sigma > 0;
  const Term rate = is_soft.choose(-0.5 / sigma, 0);
  const Term eligible = scores > criteria.score;
  const Term first = eligible.choose(scores, kNoScore);
  const Values results = builder.loop(criteria.most, any_of(eligible), {first}, [&](Value*, const Values& now) {
    const Term current = scores.lift(now[0]);
    // TensorFlow changes a score only when its turn comes, so one that rises, being negative, keeps its turn.
    const Term best = current.at_most(first).apply("ArgMax", {{"axis", 0}, {"keepdims", 0}});
    const Term overlap = overlaps.with(best);
    const Term lowered = current * (rate * overlap * overlap).apply("Exp");
    const Term is_apart = overlap <= criteria.overlap;
    const Term stays =
        lowered > criteria.score && !places.equals(best) && (is_also_hard ? is_apart : is_soft || is_apart);
    return Turn{{stays.choose(lowered, kNoScore)}, {best, current.gather(best)}, any_of(stays)};
  });
  return {scores.lift(results[1]), scores.lift(results[2])};
}

// Each version of the op adds an input or an output to the one before.
Outputs non_max_suppression(OpContext& op) {
  const size_t inputs = op.input_count();
  const Term boxes = float_input(op, 0).with_rank(2);
  const Term scores = float_input(op, 1).with_rank(1);
  const Criteria criteria{term(op, 2).to_int64().as_scalar(),
                          inputs > 3 ? float_input(op, 3) : scores.number(op.attr<float>("iou_threshold")),
                          inputs > 4 ? float_input(op, 4) : scores.number(lowest_value(DType::f32))};
  const bool is_hard = inputs < 6 || op.input(5)->uniform_value() == 0.0;
  const bool is_also_hard = op.has_attr("always_suppresses") && op.flag("always_suppresses");
  const Selection chosen = is_hard ? select_hard(boxes, scores, criteria)
                                   : select_soft(boxes, scores, criteria, float_input(op, 5), is_also_hard);
  if (op.output_count() == 1) return chosen.indices;

  const Term count = chosen.indices.size(0);
  const bool pads = op.flag("pad_to_max_output_size");
  const auto padded = [&](const Term& x) {
    return pads ? x.lift(op.pad(x, op.vector_of({0, criteria.most - count}))) : x;
  };
  if (op.output_count() == 2) return {padded(chosen.indices), count};
  return {padded(chosen.indices), padded(chosen.scores), count};
}

// The scores [batch, classes, boxes] as [batch, classes * boxes], with kNoScore for those suppressed.
// `boxes` is [batch, 1 or classes, boxes, 4].
Term surviving_scores(const Term& boxes, const Term& scores, const Criteria& criteria) {
  Builder& builder = boxes.builder();
  const Term count = scores.size(2);
  // ONNX shares the boxes among the classes, so a class with boxes of its own counts as an image.
  const bool shares_boxes = boxes->dim(1) == Dim(1);
  const Term images = scores.size(0) * scores.size(1);
  const Term grouped_scores = shares_boxes ? scores : scores.reshape(builder.vector_of({images, 1, count}));
  const Term grouped_boxes =
      shares_boxes
          ? boxes.squeeze({1})
          : boxes.expand(builder.vector_of({scores.shape(), 4})).reshape(builder.vector_of({images, count, 4}));
  const Term chosen = suppress(grouped_boxes, grouped_scores, criteria);
  const Term kept =
      scores.lift(builder.emit("ScatterND", {builder.fill(grouped_scores.shape(), scores.number(kNoScore)), chosen,
                                             builder.emit("GatherND", {grouped_scores, chosen})}));
  return kept.reshape(builder.vector_of({scores.size(0), scores.size(1) * count}));
}

// Each image's boxes at `places`, counted through classes and boxes; zeros where not `valid`.
Term boxes_at(const Term& boxes, const Term& places, const Term& valid) {
  Builder& builder = boxes.builder();
  const Term count = boxes.size(1) * boxes.size(2);
  const Term listed = boxes.reshape(builder.vector_of({boxes.size(0), count, 4}));
  const Term rows = valid.choose(places % count.at_least(1), count).unsqueeze({2});
  return boxes.lift(builder.emit(
      "GatherElements", {builder.pad(listed, {0, 0, 0, 0, 1, 0}), builder.tile(rows, {1, 1, 4})}, {{"axis", 1}}));
}

Outputs combined_non_max_suppression(OpContext& op) {
  const Term boxes = term(op, 0).with_rank(4).swap_axes(1, 2);
  const Term scores = term(op, 1).with_rank(3).swap_axes(1, 2);
  const Criteria criteria{term(op, 2).to_int64(), term(op, 4), term(op, 5)};
  Term size = term(op, 3).to_int64();
  if (op.flag("pad_per_class")) size = size.at_most(criteria.most * scores.size(1));

  Value* candidates = op.pad(surviving_scores(boxes, scores, criteria), op.vector_of({0, 0, 0, size}), kNoScore);
  const Values best = op.emit_multi("TopK", {candidates, size.reshape({1})}, {{"axis", 1}}, 2);
  const Term best_scores{op, best[0]};
  const Term places{op, best[1]};
  const Term valid = best_scores > kNoScore;
  const Term best_boxes = boxes_at(boxes, places, valid);
  return {op.flag("clip_boxes") ? best_boxes.clamped(0, 1) : best_boxes, valid.choose(best_scores, 0),
          valid.choose(places / scores.size(2).at_least(1), 0), valid.to(DType::i32).reduce("ReduceSum", {1})};
}

}  // namespace

void add_detection(Table& table) {
  table.add({"NonMaxSuppression", "NonMaxSuppressionV2", "NonMaxSuppressionV3", "NonMaxSuppressionV4"},
            non_max_suppression);
  table.add("NonMaxSuppressionV5", non_max_suppression);
  table.add("CombinedNonMaxSuppression", combined_non_max_suppression,
            "Equal scores come in the order of their classes and boxes; TensorFlow leaves that order open.");
}

}  // namespace pb2onnx::lower
