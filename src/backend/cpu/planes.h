// The pyramid's tensors in host memory. Its kernels take a vector of pixels at a time, so a row is [plane][pixel].
//
// The values and the weights of a level are split: a plane holds the even pixels and then the odd ones. Lane i of
// either half then belongs to pixel i of the next level, and neither pooling nor upsampling moves a value between
// lanes. A blend is whole, since only the level before reads it. All that a plane holds beyond its pixels is zero.
#pragma once

#include <algorithm>
#include <cstddef>

#include "backend/cpu/winograd.h"
#include "plan/task.h"

namespace usp::cpu {

// A head runs on this many pixels at a time.
inline constexpr int kSpan = 2 * kWidestVector;
// With the margins of a stored row, this leaves room to round its width up to a span, and for a span more.
inline constexpr int kPyramidSlack = 2 * kSpan - 2;

// Presence is 1 or 0. The mark is kept only for a frame with coverage, at levels 0 and 1. It is 1 where a lightmap's
// pixel is not PixelState::kOutside, or any other is kPresent.
inline constexpr int kPresencePlane = 4 * kColorQuad + 3, kAlbedoPlane = 4 * kAlbedoQuad, kMarkPlane = kAlbedoPlane + 3;
constexpr int first_plane_of(int filtered_image) {
  return 4 * (filtered_image == 0 ? kColorQuad : kFirstLayerQuad + filtered_image - 1);
}

class PlaneRow {
 public:
  PlaneRow() = default;
  PlaneRow(const TensorRows& rows, std::byte* const* slots, int y) : pitch_(round_up(rows.size.width, kSpan) + kSpan) {
    const Address place = rows.address(std::clamp(y, -1, rows.size.height));
    first_ = reinterpret_cast<float*>(slots[place.slot] + place.offset);
  }

  [[nodiscard]] ptrdiff_t pitch() const { return pitch_; }
  // The even pixels of a split plane, or the odd ones. The odd pixel -1 is the last of the even half's zeros.
  [[nodiscard]] float* half(int plane, int parity) const { return first_ + plane * pitch_ + parity * pitch_ / 2; }
  [[nodiscard]] float* whole(int plane) const { return first_ + plane * pitch_ + kWidestVector; }

  void clear_halves_from(int plane, int x) const {
    for (const int parity : {0, 1}) std::fill(half(plane, parity) + x, half(plane, parity + 1), 0.0F);
  }
  void clear_before_whole(int plane) const { std::fill(half(plane, 0), whole(plane), 0.0F); }
  void clear_whole_from(int plane, int x) const { std::fill(whole(plane) + x, half(plane + 1, 0), 0.0F); }

 private:
  float* first_ = nullptr;
  ptrdiff_t pitch_ = 0;
};

}  // namespace usp::cpu
