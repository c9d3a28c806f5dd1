// Tells the passes that hold light from those that hold data, by the words in their names.
#pragma once

#include <span>
#include <string>

#include "files/layers.h"

namespace usp::files {

// Denoising ruins data, so a name has to be known to count as light.
enum class Content { kLight, kData, kUnknown };

// `layers` are all those of its file.
Content content_of(const Layer& layer, std::span<const Layer> layers);

// Combined_key, RGBA_key, C_key: one light's share of the colour.
bool is_light_group(const Layer& layer);

// Whether the layer's name or pass fits a pattern with * ? or [], whatever the case.
bool fits_pattern(const Layer& layer, const std::string& pattern);

}  // namespace usp::files
