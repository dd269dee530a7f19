// Colour spaces and adjustments. The last axis holds the channels; a hue runs from 0 to 1.
#include <array>

#include "lower/table.h"
#include "lower/term.h"

namespace pb2onnx::lower {
namespace {

std::array<Term, 3> channels_of(const Term& image) {
  const Values parts = image.builder().split(image, {1, 1, 1}, -1);
  return {image.lift(parts[0]), image.lift(parts[1]), image.lift(parts[2])};
}

struct Extremes {
  Term darkest;
  Term brightest;
  Term spread;
};

Extremes extremes_of(const Term& rgb) {
  const Term darkest = rgb.reduce("ReduceMin", {-1}, true);
  const Term brightest = rgb.reduce("ReduceMax", {-1}, true);
  return {darkest, brightest, brightest - darkest};
}

// From -1/6 to 5/6; 0 for a grey.
Term signed_hue(const Term& rgb, const Extremes& extremes) {
  const auto [red, green, blue] = channels_of(rgb);
  const Term& spread = extremes.spread;
  const Term unless_red =
      green.equals(extremes.brightest).choose((blue - red) / spread + 2, (red - green) / spread + 4);
  const Term sixths = red.equals(extremes.brightest).choose((green - blue) / spread, unless_red);
  return (spread > 0).choose(sixths / 6, 0);
}

Term saturation_of(const Extremes& extremes) {
  return (extremes.brightest > 0).choose(extremes.spread / extremes.brightest, 0);
}

// The three channels of the hue at full saturation and brightness.
Term pure_colour(const Term& hue) {
  const auto per_channel = [&](std::array<double, 3> numbers) {
    return hue.builder().constant(Tensor::from_doubles(hue->dtype(), {3}, numbers));
  };
  const Term distance = (hue * 6 - per_channel({3, 2, 4})).apply("Abs");
  return (distance * per_channel({1, -1, -1}) + per_channel({-1, 2, 2})).clamped(0, 1);
}

Outputs rgb_to_hsv(OpContext& op) {
  const Term rgb = term(op, 0);
  const Extremes extremes = extremes_of(rgb);
  const Term hue = signed_hue(rgb, extremes);
  return op.concat({(hue < 0).choose(hue + 1, hue), saturation_of(extremes), extremes.brightest}, -1);
}

Outputs hsv_to_rgb(OpContext& op) {
  const auto [hue, saturation, brightness] = channels_of(term(op, 0));
  return (1 - saturation + saturation * pure_colour(hue)) * brightness;
}

Outputs adjust_hue(OpContext& op) {
  const auto [rgb, delta] = terms<2>(op);
  const Extremes extremes = extremes_of(rgb);
  const Term turned = signed_hue(rgb, extremes) + delta.to(rgb->dtype());
  return extremes.darkest + extremes.spread * pure_colour(turned - turned.apply("Floor"));
}

// The hue and the brightest channel stay, so the others' distances from it are scaled alike.
Outputs adjust_saturation(OpContext& op) {
  const auto [rgb, scale] = terms<2>(op);
  const Extremes extremes = extremes_of(rgb);
  const Term new_spread = (saturation_of(extremes) * scale.to(rgb->dtype())).clamped(0, 1) * extremes.brightest;
  const Term stretch = (extremes.spread > 0).choose(new_spread / extremes.spread, 0);
  return extremes.brightest - (extremes.brightest - rgb) * stretch;
}

Outputs adjust_contrast(OpContext& op) {
  const auto [images, factor] = terms<2>(op);
  const Term mean = images.reduce("ReduceMean", {-3, -2}, true);
  return (images - mean) * factor.to(images->dtype()) + mean;
}

}  // namespace

void add_colour(Table& table) {
  table.add("AdjustContrastv2", adjust_contrast);
  table.add("AdjustHue", adjust_hue);
  table.add("AdjustSaturation", adjust_saturation);
  table.add("HSVToRGB", hsv_to_rgb);
  table.add("RGBToHSV", rgb_to_hsv);
}

}  // namespace pb2onnx::lower
