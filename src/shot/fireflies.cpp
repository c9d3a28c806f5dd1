#include "shot/fireflies.h"

namespace usp {
namespace {

constexpr int kRadius = 2;
constexpr float kOutlierRatio = 4;
constexpr float kAlbedoStep = 0.2F;

// Calls visit(x, y) for the pixels around one, leaving out those past an edge that does not wrap.
void for_each_around(Point centre, int radius, Size size, Wrap wrap, const auto& visit) {
  for (int y = centre.y - radius; y <= centre.y + radius; ++y) {
    for (int x = centre.x - radius; x <= centre.x + radius; ++x) {
      const bool exists = (wrap.x || size.rect().x.contains(x)) && (wrap.y || size.rect().y.contains(y));
      if (exists && (x != centre.x || y != centre.y)) visit(fold(x, size.width, true), fold(y, size.height, true));
    }
  }
}

// The second, because fireflies do come in pairs.
float second_brightest_around(const Plane<Rgb>& noisy, Point pixel, Wrap wrap) {
  float first = 0, second = 0;
  for_each_around(pixel, kRadius, noisy.size(), wrap, [&](int x, int y) {
    const float value = brightest(noisy.row(y)[x]);
    if (value > second) second = std::min(value, first);
    if (value > first) first = value;
  });
  return second;
}

// A sample that hit an emitter has the emitter's albedo. A firefly has that of the surface around it.
bool is_emitter(const ImageView& albedo, Point pixel, Wrap wrap) {
  const auto value_at = [&](int x, int y) {
    std::array<float, 3> rgb{};
    read_pixels(albedo, {x, x + 1}, y, false, rgb.data());
    return Rgb{rgb[0], rgb[1], rgb[2], 0};
  };
  const Rgb own = value_at(pixel.x, pixel.y);
  int balance = 0;
  for_each_around(pixel, 1, albedo.size, wrap,
                     [&](int x, int y) { balance += brightest(own - value_at(x, y)) > kAlbedoStep ? 1 : -1; });
  return balance > 0;
}

}  // namespace

void tame_fireflies(Host& host, const Plane<Rgb>& noisy, const std::optional<ImageView>& albedo, float exposure,
                    Wrap wrap, const Plane<Rgb>& tamed) {
  // Below this the network copes, and at a few samples a pixel such outliers carry much of the light.
  const float white = 1 / exposure;
  host.for_each_row({0, noisy.size().height}, [&](int y) {
    for (int x = 0; x < noisy.size().width; ++x) {
      const Rgb value = tamed.row(y)[x] = noisy.row(y)[x];
      const float peak = brightest(greater(value, splat(0)));
      if (peak <= white) continue;
      const float around = second_brightest_around(noisy, {x, y}, wrap), limit = kOutlierRatio * around + white;
      if (peak <= limit || (albedo && is_emitter(*albedo, {x, y}, wrap))) continue;
      // The further past the limit, the nearer to its surroundings. At the limit nothing changes, so nothing pops.
      tamed.row(y)[x] = lesser(value, splat(std::max(around, limit * (limit / peak))));
    }
  });
}

}  // namespace usp
