// The images of one denoise.
#pragma once

#include <optional>
#include <span>

#include "image/coding.h"
#include "image/view.h"

namespace usp {

enum class LayerKind {
  kLight,  // filtered as the colour is, and of its kind: a pass or a light group
  kMatte   // has no texture and stays within its range: alpha or a shadow catcher. Its values are linear
};

// A further image that takes the weights which one of our networks predicts for the colour.
struct FrameLayer {
  LayerKind kind = LayerKind::kLight;
  ImageView input, output;  // of 1 to 3 channels, the same in both
};

struct Frame {
  Kind kind = Kind::kHdr;
  ImageView color;  // the image to denoise, whatever its kind
  std::optional<ImageView> albedo, normal;
  ImageView output;

  // Only our own networks take these two.
  // Alpha, of one channel; it is only read. It marks a lightmap's charts, and any other kind's transparent background.
  std::optional<ImageView> coverage;
  std::span<FrameLayer> layers;  // borrowed, as the pixels are

  // Calls visit(view, name) for each image that the frame has.
  void for_each_image(const auto& visit) {
    visit(color, "the color image");
    if (albedo) visit(*albedo, "the albedo image");
    if (normal) visit(*normal, "the normal image");
    if (coverage) visit(*coverage, "the coverage image");
    visit(output, "the output image");
    for (FrameLayer& layer : layers) {
      visit(layer.input, "a layer");
      visit(layer.output, "a layer's output");
    }
  }
  // Of a view that for_each_image() gave.
  [[nodiscard]] bool is_output(const ImageView& view) const;

  // Image 0 is the colour, and image i + 1 is layer i.
  [[nodiscard]] int filtered_images() const { return 1 + static_cast<int>(layers.size()); }
  [[nodiscard]] FrameLayer filtered_image(int image) const {
    return image == 0 ? FrameLayer{LayerKind::kLight, color, output} : layers[image - 1];
  }

  // The worst that writing any output does to any input.
  [[nodiscard]] Aliasing aliasing() const;
};

[[nodiscard]] bool takes_guides(Kind kind);

// Throws unless each view is valid and they suit each other.
void validate(Frame frame);

// An albedo of 0.5 everywhere, for a frame that has only normals: no model takes those alone.
ImageView neutral_albedo(Size size);

}  // namespace usp
