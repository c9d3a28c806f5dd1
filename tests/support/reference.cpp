#include "support/reference.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "support/grid.h"

namespace usp::test {
namespace {

bool is_hdr(Kind kind) { return kind == Kind::kHdr || kind == Kind::kLightmap; }
bool is_signed(Kind kind) { return kind == Kind::kNormal || kind == Kind::kDirectionalLightmap; }
bool is_linear_ldr(Kind kind) { return kind == Kind::kLdr || kind == Kind::kAlbedo; }

double pu(double y) {
  if (y <= 1.5794576e-6) return 1412.83765 * y;
  if (y <= 3.22087631e-2) return 1.64593172 * std::pow(y, 0.431384981) - 2.94139609e-3;
  return 0.192653254 * std::log(y + 6.26026094e-3) + 0.998620152;
}

double inverse_pu(double x) {
  if (x <= 2.23151711e-3) return x / 1412.83765;
  if (x <= 0.370974749) return std::pow((x + 2.94139609e-3) / 1.64593172, 1 / 0.431384981);
  return std::exp((x - 0.998620152) / 0.192653254) - 6.26026094e-3;
}

double encode(Kind kind, double y) {
  if (kind == Kind::kHdr) return pu(y) / pu(kWhite);
  if (kind == Kind::kLightmap) return std::log1p(y) / std::log1p(kWhite);
  if (is_linear_ldr(kind)) return y <= 0.0031308 ? 12.92 * y : 1.055 * std::pow(y, 1 / 2.4) - 0.055;
  return is_signed(kind) ? y / 2 + 0.5 : y;
}

double decode(Kind kind, double x) {
  if (kind == Kind::kHdr) return inverse_pu(x * pu(kWhite));
  if (kind == Kind::kLightmap) return std::expm1(x * std::log1p(kWhite));
  if (is_linear_ldr(kind)) return x <= 0.04045 ? x / 12.92 : std::pow((x + 0.055) / 1.055, 2.4);
  return is_signed(kind) ? 2 * x - 1 : x;
}

}  // namespace

double reference_exposure(const Image& color) {
  const int across = (color.size.width + 15) / 16, down = (color.size.height + 15) / 16;
  double log_sum = 0, lit = 0;
  for (int bin = 0; bin < across * down; ++bin) {
    const int i = bin % across, j = bin / across;
    double sum = 0, count = 0;
    for (int y = j * color.size.height / down; y < (j + 1) * color.size.height / down; ++y) {
      for (int x = i * color.size.width / across; x < (i + 1) * color.size.width / across; ++x, ++count) {
        const auto channel = [&](int c) { return clean(sanitised(color, x, y, c), 0, FLT_MAX); };
        sum += 0.212671 * channel(0) + 0.715160 * channel(1) + 0.072169 * channel(2);
      }
    }
    if (sum / count <= 1e-8) continue;
    log_sum += std::log2(sum / count);
    ++lit;
  }
  return lit > 0 ? 0.18 / std::exp2(log_sum / lit) : 1;
}

Image reference_denoise(const Model& model, const Scene& scene, std::optional<double> exposure) {
  if (model.family() == Family::kPyramid) return reference_filter(model, scene, exposure)[0];
  const Kind kind = scene.kind;
  const Size size = scene.color.size;
  const double scale = exposure.value_or(is_hdr(kind) ? reference_exposure(scene.color) : 1);
  const double highest = is_hdr(kind) ? FLT_MAX : 1;
  const int grid = std::max(16, 1 << std::ranges::max(model.values(), {}, &Value::level).level);

  const auto feature = [&](int x, int y, int c) {
    if (x >= size.width || y >= size.height) return 0.0;
    if (c >= 6) return clean(rgb(*scene.normal, x, y, c - 6), -1, 1) / 2 + 0.5;
    if (c >= 3) return scene.albedo ? clean(rgb(*scene.albedo, x, y, c - 3), 0, 1) : 0.5;
    const double value = is_hdr(kind) ? sanitised(scene.color, x, y, c) : rgb(scene.color, x, y, c);
    return encode(kind, clean(value * scale, is_signed(kind) ? -1 : 0, highest));
  };
  const Grid out = evaluate(model, generate(round_up(size.width, grid), round_up(size.height, grid),
                                            model.input_channels(), feature))[model.graph().output];

  Image result(size, scene.color.channels);
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; ++x) {
      const auto channel = [&](int c) { return decode(kind, clean(out.at(x, y, c), 0, FLT_MAX)); };
      for (int c = 0; c < result.channels; ++c) {
        const double value = result.channels == 1 ? (channel(0) + channel(1) + channel(2)) / 3 : channel(c);
        result.at(x, y, c) = static_cast<float>(std::min(std::min(value, highest) / scale, double{FLT_MAX}));
      }
    }
  }
  return result;
}

}  // namespace usp::test
