// Panoramas and tiling textures. The network sees the image with margins copied from its opposite edges.
#pragma once

#include "shot/plane.h"

namespace usp {

class Margins {
 public:
  // `reach` is how far the networks see, as a multiple of their alignment.
  Margins(Size image, Wrap wrap, int reach);

  [[nodiscard]] Size padded_size() const { return {x_.padded(), y_.padded()}; }
  // What has to be denoised of the padded image, to get this much of the image.
  [[nodiscard]] Rect needed_for(Rect region) const { return {x_.needed_for(region.x), y_.needed_for(region.y)}; }

  void pad(Host& host, const ImageView& image, const Coding& coding, const Plane<Rgb>& padded) const;
  void unpad(Host& host, const Plane<Rgb>& padded, Rect region, const Plane<Rgb>& image) const;

 private:
  // Unless a side is a multiple of the network's alignment, its two ends meet the pooling grid differently, and their
  // results differ a little. So the first `overlap` pixels are denoised again past the far end, and the two are faded.
  struct Axis {
    int side = 0, margin = 0, overlap = 0;

    [[nodiscard]] int padded() const { return side + overlap + 2 * margin; }
    [[nodiscard]] Range needed_for(Range wanted) const {
      return (wanted.begin < overlap ? Range{0, side + overlap} : wanted).shifted(margin);
    }
    // Of value_at(padded coordinate).
    [[nodiscard]] Rgb faded(int i, const auto& value_at) const {
      const Rgb own = value_at(margin + i);
      if (i >= overlap) return own;
      const float share = (static_cast<float>(overlap - i) - 0.5F) / static_cast<float>(overlap);
      return own + (value_at(margin + side + i) - own) * share;
    }
  };

  Axis x_, y_;
};

}  // namespace usp
