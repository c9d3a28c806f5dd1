#include "oidn/command/pictures.h"

#include <cmath>
#include <cstring>

#include "base/half.h"
#include "image/coding.h"

namespace usp::oidn::command {
namespace {

using files::Picture;

// NaN and the infinities stay what they are, for the filter to mend.
uint16_t to_half(float value) {
  constexpr uint16_t kNan = 0x7E00;
  if (std::isnan(value)) return kNan;
  return float_to_half(value) + (std::isinf(value) ? 1 : 0);  // infinity follows the largest half
}

const files::Layer& pick_layer(std::span<const files::Layer> layers, files::Role role) {
  constexpr std::string_view kRemedy = "the command 'unspeckle denoise'";
  return role == files::Role::kColor ? files::pick_color(layers, kRemedy)
                                     : files::pick_guide_of_file(layers, role, layers.front(), kRemedy);
}

bool is_ppm(const files::Path& path) { return files::lower_case(path.extension().string()) == ".ppm"; }

void write_ppm(const files::Path& path, const Picture& rgb) {
  std::string file = join("P6\n", rgb.size().width, " ", rgb.size().height, "\n255\n");
  for (const float value : rgb.values())
    file += static_cast<char>(static_cast<int>(std::clamp(value, 0.0F, 1.0F) * 255));
  files::naming_file("write", path, [&] {
    AtomicFile output(path);
    output.write(std::as_bytes(std::span(file)));
    output.commit();
  });
}

}  // namespace

Picture PackedImage::picture() const {
  Picture floats(size, channels);
  const std::span<float> values = floats.values();
  if (format == Format::kFloat) {
    std::memcpy(values.data(), bytes.data(), bytes.size());
  } else {
    const auto* halves = reinterpret_cast<const uint16_t*>(bytes.data());
    std::transform(halves, halves + values.size(), values.begin(), half_to_float);
  }
  return floats;
}

PackedImage load_image(const files::Path& path, files::Role role, Use use, Linear linear,
                       std::optional<Format> format) {
  const std::shared_ptr<files::ImageFile> file = files::ImageFile::open(path);
  const files::Layer& layer = *files::naming_file("read", path, [&] { return &pick_layer(file->layers(), role); });
  Picture picture = file->read(use == Use::kGuide ? files::whole_albedo(file->layers(), layer) : layer).color;
  if (linear == Linear::kYes && is_integer(layer.storage)) {
    for (const TransferCurve curve = srgb_curve(); float& value : picture.values()) value = curve.decode(value);
  }
  PackedImage image{picture.size(),
                    picture.channels(),
                    format.value_or(layer.storage == files::Storage::kHalf ? Format::kHalf : Format::kFloat),
                    {},
                    file,
                    &layer};
  image.bytes.resize(picture.values().size() * element_bytes(image.format));
  if (image.format == Format::kFloat) {
    std::memcpy(image.bytes.data(), picture.values().data(), image.bytes.size());
  } else {
    std::ranges::transform(picture.values(), reinterpret_cast<uint16_t*>(image.bytes.data()), to_half);
  }
  return image;
}

bool is_same_file(const files::Path& a, const files::Path& b) {
  std::error_code absent;
  return std::filesystem::equivalent(a, b, absent);
}

void check_output(const files::Path& path) {
  if (is_ppm(path)) return files::naming_file("write", path, [&] { AtomicFile::check(path); });
  files::check_output(path);
}

void save_image(const files::Path& path, const PackedImage& image, Linear linear) {
  files::ImageFile& source = *image.file;
  const std::optional<files::FileFormat> format = files::format_of_extension(path);
  const bool is_copy = format == source.format() && (source.layers().size() > 1 || is_same_file(path, source.path()));
  const files::Storage held = image.format == Format::kHalf ? files::Storage::kHalf : files::Storage::kFloat;
  const files::Storage storage = is_copy  ? image.layer->storage
                                 : format ? files::storage_in(*format, held)
                                          : files::Storage::kUint8;

  files::Pixels pixels{image.picture()};
  if (linear == Linear::kYes && is_integer(storage)) {
    for (const TransferCurve curve = srgb_curve(); float& value : pixels.color.values()) value = curve.encode(value);
  }
  // So that `unspeckle denoise` does not take the file for a render.
  const files::WriteOptions how{.record = R"({"version":1,"program":"oidnDenoise"})"};
  if (is_copy) {
    if (format != files::FileFormat::kExr) pixels.alpha = source.read(*image.layer, files::Alpha::kRead).alpha;
    return source.write_replacing(*image.layer, pixels, path, how);
  }
  if (image.channels == 2 || is_ppm(path)) pixels.color = files::to_rgb(std::move(pixels.color));
  is_ppm(path) ? write_ppm(path, pixels.color) : files::write_image(path, pixels, storage, how);
}

}  // namespace usp::oidn::command
