// Images that continue past their edges: panoramas and tiling textures.
#pragma once

#include <algorithm>

namespace usp {

// The axes along which an image continues at its opposite edge.
struct Wrap {
  bool x = false, y = false;

  [[nodiscard]] bool any() const { return x || y; }
  bool operator==(const Wrap&) const = default;
};

// The pixel that stands for coordinate `i` of an endless side: round the back if it wraps, else the edge.
constexpr int fold(int i, int side, bool wraps) {
  if (static_cast<unsigned>(i) < static_cast<unsigned>(side)) return i;
  return wraps ? (i % side + side) % side : std::clamp(i, 0, side - 1);
}

}  // namespace usp
