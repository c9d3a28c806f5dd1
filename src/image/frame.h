// The images of one denoise.
#pragma once

#include <optional>

#include "image/coding.h"
#include "image/view.h"

namespace usp {

struct Frame {
  Kind kind = Kind::kHdr;
  ImageView color;  // the image to denoise, whatever its kind
  std::optional<ImageView> albedo, normal;
  ImageView output;

  // The worst that writing the output does to any input.
  [[nodiscard]] Aliasing aliasing() const;
};

[[nodiscard]] bool takes_guides(Kind kind);

// Throws unless each view is valid and they suit each other.
void validate(const Frame& frame);

// An albedo of 0.5 everywhere, for a frame that has only normals: no model takes those alone.
ImageView neutral_albedo(Size size);

}  // namespace usp
