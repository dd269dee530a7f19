#include <utility>

#include "read/keras/layers/shared.h"

namespace pb2onnx::keras {
namespace {

// size * over / under, in float32 and rounded down, as Keras does.
Signal in_proportion(Signal size, int64_t over, int64_t under) {
  return ((size * size.integer(over)).to(DType::f32) / static_cast<double>(under)).to(DType::i32);
}

Signal crop_centre(Signal images, Signal height, Signal width) {
  const auto crop = [](Signal x, int64_t axis, Signal size) {
    return x.slice(axis, (x.length(axis) - size).apply("FloorDiv", 2), size);
  };
  return crop(crop(images, 1, height), 2, width);
}

Signal crop_to_aspect(Signal x, int64_t height, int64_t width) {
  return crop_centre(x, in_proportion(x.length(2), height, width).apply("Minimum", x.length(1)).apply("Maximum", 1),
                     in_proportion(x.length(1), width, height).apply("Minimum", x.length(2)).apply("Maximum", 1));
}

Signal pad_to_aspect(Signal x, int64_t height, int64_t width, double fill) {
  const auto sides = [&](int64_t axis, Signal wanted) {
    const Signal each = (wanted - x.length(axis)).apply("Maximum", 0).apply("FloorDiv", 2);
    return stack({each, each});
  };
  const Signal pads = stack({x.ints({0, 0}), sides(1, in_proportion(x.length(2), height, width)),
                             sides(2, in_proportion(x.length(1), width, height)), x.ints({0, 0})});
  return x.op("PadV2", {pads, x.number(fill)}, {x.size(0), kUnknown, kUnknown, x.size(3)});
}

Signal cover(Signal x, int64_t height, int64_t width) {
  return resize(crop_to_aspect(x, height, width), x.integer(height), x.integer(width), "bilinear").to(x.dtype());
}

// These layers also take one image without a batch.
Signal batch_of(const Call& call) {
  const Signal x = call.input().rank() == 3 ? call.input().expand(0) : call.input();
  x.require_rank(4);
  return to_channels_last(call, x);
}

Signals like_input(const Call& call, Signal images) {
  images = from_channels_last(call, images);
  return {call.input().rank() == 3 ? images.squeeze(0) : images};
}

Signals rescaling(Call& call) {
  const Signal x = call.input().to(call.dtype());
  const auto setting = [&](const char* name) { return call.operand(call[name], x.dtype()).to(x.dtype()); };
  const Signal scaled = x * setting("scale");
  return {(call["offset"].is_none() ? scaled : scaled + setting("offset"))
              .with_mask(call.is_keras3() ? call.mask() : Signal())};
}

// An image that is too small is enlarged. Keras 3 does so only where it knows the size beforehand.
Signals centre_crop(Call& call) {
  const Signal x = batch_of(call).to(call.dtype());
  const int64_t height = call["height"].positive();
  const int64_t width = call["width"].positive();
  const auto crop = [&](Signal images) { return crop_centre(images, images.integer(height), images.integer(width)); };
  const bool is_small = (x.size(1) != kUnknown && x.size(1) < height) || (x.size(2) != kUnknown && x.size(2) < width);
  if (is_small) return like_input(call, cover(x, height, width));
  if (call.is_keras3() || (x.size(1) != kUnknown && x.size(2) != kUnknown)) return like_input(call, crop(x));
  Canvas& canvas = x.canvas();
  const Signal fits =
      both(x.length(1).apply("GreaterEqual", x.integer(height)), x.length(2).apply("GreaterEqual", x.integer(width)));
  const Values chosen = canvas.sketch.branch(
      fits.value(), {x.value()},
      [&](const Values& inner) { return Values{crop(canvas.lift(inner[0], x.shape())).value()}; },
      [&](const Values& inner) { return Values{cover(canvas.lift(inner[0], x.shape()), height, width).value()}; });
  return like_input(call, canvas.lift(chosen[0], {x.size(0), height, width, x.size(3)}));
}

// Releases of Keras 3 differ in what this gives outside training, unless the image has the size already.
Signals random_crop(Call& call) {
  const Signal x = batch_of(call).to(call.dtype());
  const int64_t height = call["height"].positive();
  const int64_t width = call["width"].positive();
  if (!call.is_keras3()) return like_input(call, cover(x, height, width));
  if (x.size(1) != height || x.size(2) != width)
    Call::unsupported("it does not give the size of its output outside training");
  return like_input(call, x);
}

Signals augmentation(Call& call) { return {call.input().to(call.dtype()).with_mask({})}; }

constexpr Entry kLayers[] = {
    {"Rescaling", rescaling},
    {"Resizing", resizing},
    {"CenterCrop", centre_crop},
    {"RandomCrop", random_crop, kTrainsOnly, 0, "", "In Keras 3, only of an image that has the size already."},
    {"RandomFlip RandomRotation RandomTranslation RandomZoom RandomContrast RandomBrightness RandomHeight RandomWidth",
     augmentation, kTrainsOnly, 0, "", "They vanish."},
    {"RandomShear RandomHue RandomSaturation RandomSharpness RandomGrayscale RandomInvert RandomPosterization "
     "RandomColorJitter RandomColorDegeneration RandomGaussianBlur RandomPerspective RandomElasticTransform "
     "RandomErasing RandAugment AugMix CutMix MixUp Solarization",
     augmentation, kTrainsOnly | kSinceKeras3, 0, "", "They vanish."},
};

}  // namespace

Entries image_layers() { return kLayers; }

Signal resize(Signal images, Signal height, Signal width, std::string_view method, bool antialias) {
  const Signal size = stack({height, width});
  const Ints shape = images.number(0).fill({images.length(0), height, width, images.length(3)}).shape();
  const Attributes centred{{"half_pixel_centers", true}};
  if (method == "nearest") return images.op("ResizeNearestNeighbor", {size}, shape, centred);
  if (method == "area") return images.op("ResizeArea", {size}, shape);
  if (method == "bilinear" && !antialias) return images.op("ResizeBilinear", {size}, shape, centred);
  if (method == "bicubic" && !antialias) return images.op("ResizeBicubic", {size}, shape, centred);
  if (!has_word("bilinear bicubic lanczos3 lanczos5 gaussian mitchellcubic", method))
    Call::unsupported(cat("its interpolation ", method, " is not known"));
  const std::string kernel(method == "bilinear" ? "triangle" : method == "bicubic" ? "keyscubic" : method);
  const Signal scale = size.to(DType::f32) / stack({images.length(1), images.length(2)}).to(DType::f32);
  return images.op("ScaleAndTranslate", {size, scale, scale.apply("ZerosLike")}, shape,
                   {{"kernel_type", kernel}, {"antialias", antialias}});
}

// The layer, and keras.ops.image.resize.
Signals resizing(Call& call) {
  Signal x = batch_of(call);
  const int64_t height = (call.layer.is_op ? call["size"].at(0) : call["height"]).positive();
  const int64_t width = (call.layer.is_op ? call["size"].at(1) : call["width"]).positive();
  const bool pads = call["pad_to_aspect_ratio"].flag();
  const double fill = call["fill_value"].real(0);
  if (call["fill_mode"].text("constant") != "constant") call["fill_mode"].refuse_value();
  if (call["crop_to_aspect_ratio"].flag()) {
    x = crop_to_aspect(x, height, width);
  } else if (pads) {
    x = pad_to_aspect(x, height, width, fill);
  }
  const Signal y =
      resize(x, x.integer(height), x.integer(width), call["interpolation"].text("bilinear"), call["antialias"].flag());
  return like_input(call, call.layer.is_op ? y : y.to(call.dtype()));
}

}  // namespace pb2onnx::keras
