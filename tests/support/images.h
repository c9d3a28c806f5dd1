// Images for tests, and the measure of how far apart two are.
#pragma once

#include <optional>
#include <vector>

#include "image/frame.h"

namespace usp::test {

struct Image {
  Image() = default;
  Image(Size image_size, int channel_count, float fill = 0)
      : size(image_size), channels(channel_count), values(size_t{1} * size.width * size.height * channels, fill) {}

  [[nodiscard]] float& at(int x, int y, int c) { return values[(size_t{1} * y * size.width + x) * channels + c]; }
  [[nodiscard]] float at(int x, int y, int c) const { return values[(size_t{1} * y * size.width + x) * channels + c]; }
  [[nodiscard]] ImageView view() const { return ImageView::packed(const_cast<float*>(values.data()), size, channels); }
  [[nodiscard]] Image crop(Rect rect) const;
  [[nodiscard]] Image first_channels(int count) const;
  [[nodiscard]] Image times(float factor) const;

  Size size;
  int channels = 3;
  std::vector<float> values;
};

struct SceneLayer {
  LayerKind kind = LayerKind::kLight;
  Image image;
};

// The inputs of a denoise.
struct Scene {
  Kind kind = Kind::kHdr;
  Image color;
  std::optional<Image> albedo, normal, coverage;
  std::vector<SceneLayer> layers;

  // Without the layers, which need outputs of their own.
  [[nodiscard]] Frame frame(const ImageView& output) const;
};

// Smooth shapes under heavy noise, in the range of its kind.
Scene make_scene(Size size, int guides = 2, Kind kind = Kind::kHdr, uint32_t seed = 1);

// One value at a time, sharing no code with the library's row access.
Image load(const ImageView& view, bool is_signed = false);
void store(const Image& image, const ImageView& view, bool is_signed = false);

// HDR kinds are compared after the reference's exposure and a tone curve, the others over their range.
double psnr(const Image& image, const Image& reference, Kind kind = Kind::kHdr);
bool all_finite(const Image& image);

}  // namespace usp::test
