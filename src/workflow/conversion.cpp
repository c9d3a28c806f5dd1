#include "workflow/conversion.h"

#include <cmath>

namespace usp::workflow {
namespace {

// The two ends of a conversion.
struct Route {
  Route(const Sources& sources, files::FileFormat format)
      : file(*sources.image.file),
        space(file.color_space(*sources.image.layer)),
        from_integers(files::is_integer(sources.target->storage)),
        to_integers(files::is_integer(files::storage_in(format, sources.target->storage))),
        is_signed(coding_for(sources.kind).is_signed),
        is_encoded(sources.image.encoding == ValueEncoding::kSrgb) {}

  const files::ImageFile& file;
  files::ColorSpace space;
  bool from_integers, to_integers, is_signed, is_encoded;
};

// Floats to floats and integers to integers keep their values, wherever the new file can say what they mean.
bool keeps_values(const Route& route, files::FileFormat format) {
  const files::ColorSpace& space = route.space;
  if (route.from_integers != route.to_integers) return false;
  if (route.from_integers) return !space.profile.empty() || (space.gamma == 0 && !space.has_other_primaries());
  // TIFF's chromaticities cannot be negative, as the blue of ACES2065-1 is.
  return space.profile.empty() && (format != files::FileFormat::kTiff || std::ranges::min(space.primaries) >= 0);
}

}  // namespace

bool is_preview(const Sources& sources, files::FileFormat format) {
  const Route route(sources, format);
  return !route.from_integers && route.to_integers && !route.is_signed;
}

void check_conversion(const Sources& sources, files::FileFormat format) {
  const Route route(sources, format);
  if (format == route.file.format()) return;
  if (!route.space.unconvertible.empty() && !route.is_signed) {
    files::refuse("{} is in {}, which only another {} can keep", files::quote_path(route.file.path()),
                  route.space.unconvertible, files::format_name(route.file.format()));
  }
  if (route.is_signed && format == files::FileFormat::kRadiance) {
    files::refuse("a Radiance picture cannot hold the negative values of vectors; write an EXR");
  }
}

files::ColorSpace convert(files::Pixels& pixels, const Sources& sources, files::FileFormat format, float stops) {
  const Route route(sources, format);
  const bool is_copy = format == route.file.format();
  if (route.is_signed) {
    const bool is_same_family = is_copy || route.from_integers == route.to_integers;
    if (is_same_family ? sources.image.encoding == ValueEncoding::kUnit : route.to_integers)
      encode(pixels.color, ValueEncoding::kUnit);
    return {};
  }
  if (is_copy) return {};

  // New files have premultiplied floats and straight integers. Without its alpha, colour stays as it is stored.
  if (!files::holds_alpha(format)) pixels.alpha.reset();
  const bool is_color = sources.image.role == files::Role::kColor;
  // An integer TIFF's values were multiplied by alpha after their curve, so they are divided before it is undone.
  const bool divides = is_color && route.file.is_premultiplied() && (route.to_integers || route.from_integers);
  if (divides) {
    drop_faint_alpha(pixels, files::storage_in(format, sources.target->storage));
    unpremultiply(pixels);
  }

  const bool keeps = keeps_values(route, format);
  if (!keeps) {
    files::naming_file("convert", route.file.path(),
                       [&] { files::to_linear_rec709(pixels.color, route.space, route.is_encoded); });
    if (is_preview(sources, format)) expose(pixels.color, std::exp2(stops));
    if (route.to_integers) encode(pixels.color, ValueEncoding::kSrgb);
  }
  if (is_color && !route.to_integers && !route.file.is_premultiplied()) premultiply(pixels);
  if (divides && !route.to_integers) undo_unpremultiply(pixels);
  return keeps ? route.space : files::ColorSpace();
}

}  // namespace usp::workflow
