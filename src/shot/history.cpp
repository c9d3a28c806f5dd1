#include "shot/history.h"

#include <bit>

#include "base/half.h"

namespace usp {
namespace {

// So that one firefly does not make its surroundings seem noisy enough to hide anything.
constexpr float kMostNoise = 0.25F;

// As halves, which are good to a two-thousandth of the offset. NaN becomes the largest, which leaves the image.
// `period` is the image's side where it wraps: an offset that goes the long way round would lose its fraction.
int32_t pack_offset(Rgb offset, Rgb period) {
  using Words = uint32_t __attribute__((vector_size(sizeof(Rgb))));
  offset -= offset > period / 2 ? period : offset < -period / 2 ? -period : splat(0);
  offset = clamped(offset, -kLargestHalf, kLargestHalf);
  const auto bits = std::bit_cast<Words>(offset);
  constexpr uint32_t kRebiasAndRound = 0x1000 - ((127U - 15) << 23);
  const Words normal = ((bits + kRebiasAndRound) >> 13 & 0x7FFF) | (bits >> 16 & 0x8000);
  const Words halves = greater(offset, -offset) < 0x1p-14F ? Words{} : normal;
  return static_cast<int32_t>(halves[0] | halves[1] << 16);
}

// `value` runs from 0 to `most`.
int32_t pack(Rgb value, float most, const std::array<Field, 3>& fields) {
  const Rgb steps = clamped(value, 0, most) * static_cast<float>(fields[0].steps) + 0.5F;
  int32_t word = 0;
  for (int c = 0; c < 3; ++c) word |= static_cast<int32_t>(steps[c]) << fields[c].shift;
  return word;
}

// Without the sign: some renderers give depths along the negative z axis.
int32_t pack_depth(float depth) {
  static_assert(kLogDepthField.shift + kLogDepthField.bits == 31 &&
                1 << (23 - kLogDepthField.shift) == kLogDepthField.steps);
  return std::bit_cast<int32_t>(depth) & INT32_MAX & -(1 << kLogDepthField.shift);
}

}  // namespace

Rgb HeldImage::root_of(Rgb value) const {
  // A quarter, so that three squared roots can be added.
  Rgb root = clamped(value - lowest, 0, FLT_MAX / 4);
  for (int lane = 0; lane < 4; ++lane) root[lane] = std::sqrt(root[lane]);
  return root;
}

void HeldImage::record(Host& host, const ImageView& noisy, const Coding& coding, float image_exposure) {
  exposure = image_exposure;
  lowest = coding.lowest() / exposure;
  highest = std::min(coding.highest() / exposure, FLT_MAX);
  host.for_each_row({0, noisy.size.height}, [&](int y) {
    const auto visit = [this, white = 1 / exposure, row = roots.row(y), noises = noise.row(y)](int x, Rgb value) {
      Rgb root = root_of(row[x]);
      noises[x] = std::min(mean_square(root_of(value) - root) / (white + mean_square(root)), kMostNoise);
      root[3] = 1;
      row[x] = root;
    };
    for_each_value(noisy, coding, {0, noisy.size.width}, y, visit);
  });
}

void HeldImage::replace(Host& host, const Plane<Rgb>& blended) const {
  host.for_each_row({0, blended.size().height}, [&](int y) {
    for (int x = 0; x < blended.size().width; ++x) {
      Rgb root = root_of(blended.row(y)[x]);
      root[3] = blended.row(y)[x][3];
      roots.row(y)[x] = root;
    }
  });
}

void HeldFrame::allocate(Host& host, FrameShape new_shape, const Motion& given) {
  number.reset();
  shape = std::move(new_shape);
  for (const int way : {kBackward, kForward}) {
    has_motion[way] = given.vectors[way].has_value();
    motion[way].resize(host, has_motion[way] ? shape.size : Size{});
  }
  normal.resize(host, shape.size);
  albedo_and_depth.resize(host, shape.size);
  images.resize(shape.images.size());
  for (HeldImage& image : images) {
    image.roots.resize(host, shape.size);
    image.noise.resize(host, shape.size);
  }
}

void HeldFrame::record_surfaces(Host& host, const Frame& frame, const Motion& given, Wrap wrap) const {
  const Rgb period{wrap.x ? static_cast<float>(shape.size.width) : 0,
                   wrap.y ? static_cast<float>(shape.size.height) : 0};
  host.for_each_row({0, shape.size.height}, [&](int y) {
    const auto read = [&](const std::optional<ImageView>& image, const Coding& coding, const auto& visit) {
      if (image) for_each_value(*image, coding, {0, shape.size.width}, y, visit);
    };
    for (const int way : {kBackward, kForward}) {
      read(given.vectors[way], {},
           [=, words = motion[way].row(y)](int x, Rgb offset) { words[x] = pack_offset(offset, period); });
    }
    int32_t *normals = normal.row(y), *rest = albedo_and_depth.row(y);
    std::fill_n(normals, shape.size.width, 0);
    std::fill_n(rest, shape.size.width, 0);
    read(frame.normal, kNormalGuideCoding, [&](int x, Rgb value) { normals[x] = pack(value + 1, 2, kNormalFields); });
    read(frame.albedo, kAlbedoGuideCoding, [&](int x, Rgb value) { rest[x] = pack(value, 1, kAlbedoFields); });
    read(given.depth, {}, [&](int x, Rgb value) { rest[x] |= pack_depth(value[0]); });
  });
}

}  // namespace usp
