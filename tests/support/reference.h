// The whole filter in plain double precision, node by node, with nothing fused. It shares only the file reader with
// the library, and is the definition of a right result.
#pragma once

#include "model/model.h"
#include "support/images.h"

namespace usp::test {

double reference_exposure(const Image& color);
Image reference_denoise(const Model& model, const Scene& scene, std::optional<double> exposure = std::nullopt);
// For one of our networks: the colour, and then each layer. training/tests holds it to training/reference.py.
std::vector<Image> reference_filter(const Model& model, const Scene& scene,
                                    std::optional<double> exposure = std::nullopt);

}  // namespace usp::test
