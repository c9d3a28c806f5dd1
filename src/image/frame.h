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

  // Calls visit(view, name) for each image that the frame has.
  void for_each_image(const auto& visit) {
    visit(color, "the color image");
    if (albedo) visit(*albedo, "the albedo image");
    if (normal) visit(*normal, "the normal image");
    visit(output, "the output image");
  }

  // The worst that writing the output does to any input.
  [[nodiscard]] Aliasing aliasing() const;
};

[[nodiscard]] bool takes_guides(Kind kind);

// Throws unless each view is valid and they suit each other.
void validate(Frame frame);

// An albedo of 0.5 everywhere, for a frame that has only normals: no model takes those alone.
ImageView neutral_albedo(Size size);

}  // namespace usp
