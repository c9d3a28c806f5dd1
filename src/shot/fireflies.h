// Tames single samples that are far too bright, which the network would spread into blotches.
#pragma once

#include <optional>

#include "shot/plane.h"

namespace usp {

// A firefly is a pixel that outshines all but one of the 24 around it several times over. A light of three pixels or
// more is therefore none, and nor is a smaller one that the albedo shows too. All other pixels are copied.
void tame_fireflies(Host& host, const Plane<Rgb>& noisy, const std::optional<ImageView>& albedo, float exposure,
                    Wrap wrap, const Plane<Rgb>& tamed);

}  // namespace usp
