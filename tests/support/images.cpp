#include "support/images.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/half.h"
#include "image/psnr.h"
#include "support/random.h"

namespace usp::test {
namespace {

Image generate(Size size, int channels, const auto& value_at) {
  Image image(size, channels);
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; ++x) {
      for (int c = 0; c < channels; ++c) image.at(x, y, c) = value_at(x, y, c);
    }
  }
  return image;
}

template <class T>
T read_as(const std::byte* place) {
  T value;
  std::memcpy(&value, place, sizeof value);
  return value;
}

void write_as(std::byte* place, auto value) { std::memcpy(place, &value, sizeof value); }

}  // namespace

Image Image::crop(Rect rect) const { return load(view().crop(rect)); }

Image Image::first_channels(int count) const {
  return generate(size, count, [&](int x, int y, int c) { return at(x, y, c); });
}

Image Image::times(float factor) const {
  return generate(size, channels, [&](int x, int y, int c) { return at(x, y, c) * factor; });
}

Frame Scene::frame(const ImageView& output) const {
  Frame frame{.kind = kind, .color = color.view(), .output = output};
  if (albedo) frame.albedo = albedo->view();
  if (normal) frame.normal = normal->view();
  if (coverage) frame.coverage = coverage->view();
  return frame;
}

Scene make_scene(Size size, int guides, Kind kind, uint32_t seed) {
  Random random(seed);
  const auto wave = [](int x, int y, int c) { return std::sin(0.11F * x + 2.0F * c) * std::cos(0.07F * y - c); };
  const auto paint = [](int x, int y, int c) { return (x / 13 + y / 9 + c) % 3 == 0 ? 0.8F : 0.25F; };
  const Coding coding = coding_for(kind);
  Scene scene{.kind = kind};
  scene.color = generate(size, 3, [&](int x, int y, int c) {
    if (coding.is_signed) return 0.7F * wave(x, y, c) + random.uniform(-0.3F, 0.3F);
    const float light = paint(x, y, c) * std::exp(coding.hdr ? 2 * wave(x, y, 0) : wave(x, y, 0) - 1.5F);
    return light * random.uniform(0, 2);
  });
  if (guides >= 1) scene.albedo = generate(size, 3, paint);
  if (guides >= 2) scene.normal = generate(size, 3, wave);
  return scene;
}

Image load(const ImageView& view, bool is_signed) {
  return generate(view.size, view.channels, [&](int x, int y, int c) {
    const std::byte* place = view.pixel(x, y) + c * view.channel_stride;
    if (view.format == Format::kFloat) return read_as<float>(place);
    if (view.format == Format::kHalf) return half_to_float(read_as<uint16_t>(place));
    const float unit = static_cast<float>(read_as<uint8_t>(place)) / 255;
    return is_signed ? unit * 2 - 1 : unit;
  });
}

void store(const Image& image, const ImageView& view, bool is_signed) {
  for (int y = 0; y < view.size.height; ++y) {
    for (int x = 0; x < view.size.width; ++x) {
      for (int c = 0; c < view.channels; ++c) {
        std::byte* place = view.pixel(x, y) + c * view.channel_stride;
        const float value = image.at(x, y, c), unit = is_signed ? value / 2 + 0.5F : value;
        if (view.format == Format::kFloat) write_as(place, value);
        if (view.format == Format::kHalf) write_as(place, float_to_half(value));
        if (view.format == Format::kUint8)
          write_as(place, static_cast<uint8_t>(std::lround(std::clamp(unit, 0.0F, 1.0F) * 255)));
      }
    }
  }
}

double psnr(const Image& image, const Image& reference, Kind kind) {
  return usp::psnr(image.view(), reference.view(), kind);
}

bool all_finite(const Image& image) {
  return std::ranges::all_of(image.values, [](float value) { return std::isfinite(value); });
}

}  // namespace usp::test
