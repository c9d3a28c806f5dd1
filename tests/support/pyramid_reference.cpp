// Our family's half of the reference. Its constants are written out, so that it checks image/pyramid.h too.
#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>

#include "support/grid.h"
#include "support/reference.h"

namespace usp::test {
namespace {

constexpr double kLargestValue = 1e28;

using Logits = std::array<Grid, 5>;

double weight_of(double logit) { return std::exp(std::clamp(logit, -16.0, 16.0)); }

double or_zero(const Grid& grid, int x, int y, int c) {
  return x < 0 || y < 0 || x >= grid.width || y >= grid.height ? 0 : grid.at(x, y, c);
}

// An image's last channel is 1 where it is present, and all its channels are 0 elsewhere.
Grid normalised(const Grid& sums) {
  return generate(sums.width, sums.height, sums.channels, [&](int x, int y, int c) {
    const double total = sums.at(x, y, sums.channels - 1);
    return total > 0 ? sums.at(x, y, c) / total : 0;
  });
}

double near_sum(const Grid& image, const Grid& logits, int first_logit, int x, int y, int c) {
  double sum = 0;
  for (int tap = 0; tap < 9; ++tap)
    sum += weight_of(logits.at(x, y, first_logit + tap)) * or_zero(image, x + tap % 3 - 1, y + tap / 3 - 1, c);
  return sum;
}

// `isolated` is 1 where a pixel of level 1 takes nothing from level 2.
Grid through_pyramid(const Grid& image, const Logits& logits, const Grid& isolated, size_t level) {
  const Grid& own = logits[level];
  Grid coarse;
  if (level + 1 < logits.size()) {
    const Grid pooled = generate(image.width / 2, image.height / 2, image.channels, [&](int x, int y, int c) {
      double sum = 0;
      for (int j = 2 * y; j < 2 * y + 2; ++j) {
        for (int i = 2 * x; i < 2 * x + 2; ++i) sum += weight_of(own.at(i, j, 13)) * image.at(i, j, c);
      }
      return sum;
    });
    coarse = through_pyramid(normalised(pooled), logits, isolated, level + 1);
  }
  return normalised(generate(image.width, image.height, image.channels, [&](int x, int y, int c) {
    double sum = near_sum(image, own, 0, x, y, c);
    if (level == 1 && isolated.at(x, y, 0) > 0) return sum;
    for (int tap = 0; tap < 4; ++tap) {
      const int i = tap % 2, j = tap / 2;
      const double prior = (x % 2 == i ? 1 : 3) * (y % 2 == j ? 1 : 3) / 4.0;
      sum += weight_of(own.at(x, y, 9 + tap)) * prior * or_zero(coarse, (x + 1) / 2 - 1 + i, (y + 1) / 2 - 1 + j, c);
    }
    return sum;
  }));
}

class ReferenceFilter {
 public:
  ReferenceFilter(const Model& model, const Scene& scene, std::optional<double> exposure)
      : scene_(scene),
        size_(scene.color.size),
        padded_{round_up(size_.width, 16), round_up(size_.height, 16)},
        is_ldr_(scene.kind == Kind::kLdr || scene.kind == Kind::kSrgb),
        exposure_(exposure.value_or(is_ldr_ ? 1 : reference_exposure(scene.color))) {
    std::map<std::string, Grid> values = evaluate(
        model,
        generate(padded_.width / 2, padded_.height / 2, 48, [&](int x, int y, int c) { return feature(x, y, c); }));
    for (size_t level = 0; level < logits_.size(); ++level) logits_[level] = values[model.graph().logits[level]];
    logits_[0] = generate(padded_.width, padded_.height, 24, [&](int x, int y, int c) {
      return logits_[0].at(x / 2, y / 2, 24 * (2 * (y % 2) + x % 2) + c);
    });
    isolated_ =
        generate(padded_.width / 2, padded_.height / 2, 1, [&](int x, int y, int) { return is_isolated(x, y); });
    albedo_ = blends([&](int x, int y, int c) { return albedo(x, y, c); });
  }

  [[nodiscard]] Image apply(const Image& layer, LayerKind kind) const {
    const bool is_light = kind == LayerKind::kLight;
    const Blends own = blends([&](int x, int y, int c) { return linear(layer, is_light, x, y, c); });
    Image result(size_, layer.channels);
    for (int y = 0; y < size_.height; ++y) {
      for (int x = 0; x < size_.width; ++x) {
        const auto light = [&](int c) {
          return own.smooth.at(x, y, c) * albedo_.matte.at(x, y, c) / (albedo_.smooth.at(x, y, c) + 1e-20);
        };
        for (int c = 0; c < result.channels && is_inside(x, y); ++c) {
          const double value = !is_light
                                   ? own.matte.at(x, y, c)
                                   : stored(result.channels == 1 ? (light(0) + light(1) + light(2)) / 3 : light(c));
          result.at(x, y, c) = static_cast<float>(clean(value, -FLT_MAX, FLT_MAX));
        }
      }
    }
    return result;
  }

 private:
  struct Blends {
    Grid smooth, matte;
  };

  [[nodiscard]] bool is_inside(int x, int y) const {
    if (!size_.rect().x.contains(x) || !size_.rect().y.contains(y)) return false;
    return scene_.kind != Kind::kLightmap || !scene_.coverage || scene_.coverage->at(x, y, 0) > 0;
  }

  [[nodiscard]] bool is_present(int x, int y) const {
    const auto is_value = [&](int c) { return rgb(scene_.color, x, y, c) > -INFINITY; };
    return is_inside(x, y) && is_value(0) && is_value(1) && is_value(2);
  }

  // Whether a block has a pixel, and all that are present within two pixels of it have neither colour nor coverage.
  [[nodiscard]] bool is_isolated(int block_x, int block_y) const {
    bool has_pixel = false;
    for (int y = 2 * block_y - 2; y < 2 * block_y + 4 && scene_.coverage; ++y) {
      for (int x = 2 * block_x - 2; x < 2 * block_x + 4; ++x) {
        if (!is_present(x, y)) continue;
        const auto is_lit = [&](int c) { return (is_ldr_ ? rgb : sanitised)(scene_.color, x, y, c) != 0; };
        if (scene_.coverage->at(x, y, 0) != 0 || is_lit(0) || is_lit(1) || is_lit(2)) return false;
        has_pixel |= x / 2 == block_x && y / 2 == block_y;
      }
    }
    return has_pixel;
  }

  [[nodiscard]] double linear(const Image& image, bool is_light, int x, int y, int c) const {
    if (!(rgb(image, x, y, c) > -INFINITY)) return 0;
    if (!is_light || !is_ldr_) return clean(sanitised(image, x, y, c), -kLargestValue, kLargestValue);
    const double v = clean(rgb(image, x, y, c) * exposure_, 0, 1);
    return scene_.kind == Kind::kLdr ? v : v <= 0.04045 ? v / 12.92 : std::pow((v + 0.055) / 1.055, 2.4);
  }

  [[nodiscard]] double stored(double light) const {
    if (!is_ldr_) return light;
    const double v = clean(light, 0, 1);
    return (scene_.kind == Kind::kLdr ? v
            : v <= 0.0031308          ? 12.92 * v
                                      : 1.055 * std::pow(v, 1 / 2.4) - 0.055) /
           exposure_;
  }

  [[nodiscard]] double albedo(int x, int y, int c) const {
    return (scene_.albedo ? clean(rgb(*scene_.albedo, x, y, c), 0, 1) : 0.25) + 0.02;
  }

  [[nodiscard]] double feature(int block_x, int block_y, int channel) const {
    const std::array flags{!scene_.albedo, !scene_.normal, is_ldr_, scene_.kind == Kind::kLightmap};
    if (channel >= 44) return flags[channel - 44] ? 1 : 0;
    const int x = 2 * block_x + channel / 11 % 2, y = 2 * block_y + channel / 22, own = channel % 11;
    if (!is_present(x, y)) return 0;
    const auto curve = [](double v) { return std::copysign(std::log1p(std::abs(v) / 0.01), v) * 0.55 - 1.6; };
    const auto seen = [&](int c) {
      return clean(linear(scene_.color, true, x, y, c) * (is_ldr_ ? 1 : exposure_), -kLargestValue, kLargestValue);
    };
    const auto light = [&](int c) { return seen(c) / albedo(x, y, c); };
    if (own < 3) return curve(seen(own));
    if (own < 6) return 3 * std::sqrt(albedo(x, y, own - 3)) - 1.5;
    if (own < 9) return scene_.normal ? clean(rgb(*scene_.normal, x, y, own - 6), -1, 1) : 0;
    return own == 9 ? curve(0.25 * (light(0) + light(1) + light(2)) / 3) : 1;
  }

  [[nodiscard]] Blends blends(const auto& value_at) const {
    const Grid image = generate(padded_.width, padded_.height, 4, [&](int x, int y, int c) {
      return !is_present(x, y) ? 0 : c == 3 ? 1 : value_at(x, y, c);
    });
    const Grid smooth = through_pyramid(image, logits_, isolated_, 0);
    const Grid sharp = normalised(generate(
        image.width, image.height, 4, [&](int x, int y, int c) { return near_sum(image, logits_[0], 14, x, y, c); }));
    return {smooth, generate(image.width, image.height, 3, [&](int x, int y, int c) {
              const double degree = sharp.at(x, y, 3) / (1 + std::exp(-logits_[0].at(x, y, 23)));
              return smooth.at(x, y, c) + degree * (sharp.at(x, y, c) - smooth.at(x, y, c));
            })};
  }

  const Scene& scene_;
  Size size_, padded_;
  bool is_ldr_;
  double exposure_;
  Logits logits_;
  Grid isolated_;
  Blends albedo_;
};

}  // namespace

std::vector<Image> reference_filter(const Model& model, const Scene& scene, std::optional<double> exposure) {
  const ReferenceFilter filter(model, scene, exposure);
  std::vector<Image> results{filter.apply(scene.color, LayerKind::kLight)};
  for (const auto& [kind, image] : scene.layers) results.push_back(filter.apply(image, kind));
  return results;
}

}  // namespace usp::test
