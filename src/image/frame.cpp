#include "image/frame.h"

#include "base/error.h"

namespace usp {

Aliasing Frame::aliasing() const {
  Aliasing worst = Aliasing::kNone;
  for (int image = 0; image < filtered_images(); ++image) {
    const ImageView written = filtered_image(image).output;
    for (const std::optional<ImageView>& read : {std::optional(color), albedo, normal, coverage}) {
      if (read) worst = std::max(worst, usp::aliasing(written, *read));
    }
    for (const FrameLayer& layer : layers) worst = std::max(worst, usp::aliasing(written, layer.input));
  }
  return worst;
}

bool Frame::is_output(const ImageView& view) const {
  return &view == &output ||
         std::ranges::any_of(layers, [&](const FrameLayer& layer) { return &view == &layer.output; });
}

bool takes_guides(Kind kind) {
  return kind == Kind::kHdr || kind == Kind::kLdr || kind == Kind::kSrgb || kind == Kind::kEncoded;
}

void validate(Frame frame) {
  const Size size = frame.color.size;
  frame.for_each_image([&](const ImageView& view, std::string_view name) {
    validate(view, name);
    if (view.size == size) return;
    fail(Fault::kInvalidArgument, name, " is ", view.size.width, "x", view.size.height, ", but the color image is ",
         size.width, "x", size.height);
  });

  if (frame.output.channels != frame.color.channels) {
    fail(Fault::kInvalidArgument, "the output image has ", frame.output.channels, " channels, but the color image has ",
         frame.color.channels);
  }
  for (const FrameLayer& layer : frame.layers) {
    if (layer.output.channels == layer.input.channels) continue;
    fail(Fault::kInvalidArgument, "a layer has ", layer.input.channels, " channels, but its output has ",
         layer.output.channels);
  }
  if (frame.coverage && frame.coverage->channels != 1) {
    fail(Fault::kInvalidArgument, "the coverage image has ", frame.coverage->channels, " channels; it must have 1");
  }
  if ((frame.albedo && frame.albedo->encoding == ValueEncoding::kUnit) ||
      (frame.normal && frame.normal->encoding == ValueEncoding::kSrgb)) {
    fail(Fault::kInvalidArgument, "only an albedo can have the sRGB encoding, and only a normal the unit one");
  }
  if ((frame.albedo || frame.normal) && !takes_guides(frame.kind)) {
    fail(Fault::kInvalidArgument, "lightmaps, albedos and normals are denoised alone; only color takes guides");
  }
}

ImageView neutral_albedo(Size size) {
  static float grey = 0.5F;  // never written; views are not const only because outputs use them too
  return {.data = reinterpret_cast<std::byte*>(&grey), .size = size, .channels = 1};
}

}  // namespace usp
