// What is kept of a denoised frame, so that the frames around it can be blended with it.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "image/frame.h"
#include "shot/plane.h"

namespace usp {

// Indices for the two directions of time.
inline constexpr int kBackward = 0, kForward = 1;

// The caller's images that tell where surfaces go.
struct Motion {
  std::array<std::optional<ImageView>, 2> vectors;  // by direction: offsets in pixels, with rows running down
  std::optional<ImageView> depth;
};

// Some bits of a word, as a whole number of `steps` to the unit. Guides only have to tell surfaces apart.
struct Field {
  int shift, bits, steps;
};
inline constexpr std::array<Field, 3> kNormalFields{{{0, 8, 127}, {8, 8, 127}, {16, 8, 127}}};
inline constexpr std::array<Field, 3> kAlbedoFields{{{0, 5, 31}, {5, 5, 31}, {10, 5, 31}}};
inline constexpr Field kLogDepthField{15, 16, 256};  // the top of a float, which is its logarithm, near enough

// One denoised image of a frame. A contrast is a difference of roots over sqrt(1 / exposure + mean_square(root)): the
// step along a curve that is a root below white and a logarithm above it.
struct HeldImage {
  // Square roots of the values above `lowest`, which evens out the noise and keeps interpolation from ringing around
  // lights. The spare lane says how many frames' worth a pixel holds.
  Plane<Rgb> roots;
  Plane<float> noise;  // the squared contrast that denoising took out of each pixel
  float lowest = 0, highest = 1, exposure = 1;

  [[nodiscard]] Rgb root_of(Rgb value) const;

  // `roots` holds the denoised values when this is called.
  void record(Host& host, const ImageView& noisy, const Coding& coding, float image_exposure);
  // Takes the result of a blend in place of what was recorded.
  void replace(Host& host, const Plane<Rgb>& blended) const;
};

struct FrameShape {
  Size size;
  bool has_albedo = false, has_normal = false, has_depth = false;
  std::vector<std::pair<Kind, int>> images;  // with their channels

  // Whether the two can be blended in that image, which is known by its place.
  [[nodiscard]] bool shares(size_t image, const FrameShape& other) const {
    return size == other.size && has_albedo == other.has_albedo && has_normal == other.has_normal &&
           has_depth == other.has_depth && image < other.images.size() && images[image] == other.images[image];
  }
};

struct HeldFrame {
  std::optional<int64_t> number;  // empty until it is complete
  FrameShape shape;
  std::array<bool, 2> has_motion{};
  std::array<Plane<int32_t>, 2> motion;     // by direction: x and then y, as halves that are 0 or normal
  Plane<int32_t> normal, albedo_and_depth;  // in fields. What the frame lacks is 0
  std::vector<HeldImage> images;

  // Forgets what it held.
  void allocate(Host& host, FrameShape new_shape, const Motion& given);
  void record_surfaces(Host& host, const Frame& frame, const Motion& given, Wrap wrap) const;
};

}  // namespace usp
