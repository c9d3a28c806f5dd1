#include "workflow/encoding.h"

namespace usp::workflow {
namespace {

template <class Function>
void map_values(files::Picture& picture, Function function) {
  for (float& value : picture.values()) value = function(value);
}

template <class Function>
void map_with_alpha(files::Pixels& pixels, Function function) {
  if (!pixels.alpha) return;
  const std::span<float> color = pixels.color.values(), alpha = pixels.alpha->values();
  const size_t channels = pixels.color.channels();
  for (size_t i = 0; i < color.size(); ++i) color[i] = function(color[i], alpha[i / channels]);
}

}  // namespace

void decode(files::Picture& picture, ValueEncoding from) {
  if (from == ValueEncoding::kSrgb) map_values(picture, [curve = srgb_curve()](float v) { return curve.decode(v); });
  if (from == ValueEncoding::kUnit) map_values(picture, [](float v) { return 2 * v - 1; });
}

void encode(files::Picture& picture, ValueEncoding to) {
  if (to == ValueEncoding::kSrgb) map_values(picture, [curve = srgb_curve()](float v) { return curve.encode(v); });
  if (to == ValueEncoding::kUnit) map_values(picture, [](float v) { return v / 2 + 0.5F; });
}

void expose(files::Picture& picture, float factor) {
  map_values(picture, [=](float v) { return v > 0 ? std::min(v * factor, 1.0F) : 0; });
}

void premultiply(files::Pixels& pixels) {
  map_with_alpha(pixels, [](float value, float alpha) { return value * alpha; });
}

void unpremultiply(files::Pixels& pixels) {
  map_with_alpha(pixels, [](float value, float alpha) { return alpha > 0 && alpha < 1 ? value / alpha : value; });
}

void undo_unpremultiply(files::Pixels& pixels) {
  map_with_alpha(pixels, [](float value, float alpha) { return alpha > 0 && alpha < 1 ? value * alpha : value; });
}

void drop_faint_alpha(files::Pixels& pixels, files::Storage storage) {
  if (!pixels.alpha) return;
  if (storage == files::Storage::kUint8)
    map_values(*pixels.alpha, [](float v) { return files::quantize<uint8_t>(v) == 0 ? 0 : v; });
  if (storage == files::Storage::kUint16)
    map_values(*pixels.alpha, [](float v) { return files::quantize<uint16_t>(v) == 0 ? 0 : v; });
}

void in_linear_light(files::Pixels& pixels, ValueEncoding encoding, void (*change)(files::Pixels&)) {
  decode(pixels.color, encoding);
  change(pixels);
  encode(pixels.color, encoding);
}

}  // namespace usp::workflow
