// What is done to denoised images last, just before they are written.
#pragma once

#include <span>

#include "shot/plane.h"

namespace usp {

// Keeps each value within the range of the noisy alpha around it, so what was solid or empty stays exactly that.
void confine_alpha(Host& host, const Plane<Rgb>& noisy, Wrap wrap, Rect region, const Plane<Rgb>& alpha);

// Mixes a share of the noisy image back in, but none of its NaNs and infinities.
void restore_noise(Host& host, const ImageView& noisy, const Coding& coding, float share, Rect region,
                   const Plane<Rgb>& result);

// Shares `total` out among the parts, each channel in proportion to what they hold, or evenly where all are black.
void share_out(Host& host, const Plane<Rgb>& total, std::span<const Plane<Rgb>* const> parts, Rect region);

}  // namespace usp
