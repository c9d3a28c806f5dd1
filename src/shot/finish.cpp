#include "shot/finish.h"

namespace usp {

void confine_alpha(Host& host, const Plane<Rgb>& noisy, Wrap wrap, Rect region, const Plane<Rgb>& alpha) {
  constexpr int kRadius = 2;
  host.for_each_row(region.y, [&](int y) {
    for (int x = region.x.begin; x < region.x.end; ++x) {
      Rgb least = splat(1), most = splat(0);
      for (int row = y - kRadius; row <= y + kRadius; ++row) {
        for (int column = x - kRadius; column <= x + kRadius; ++column) {
          const Rgb value = clamped(noisy.at(column, row, wrap), 0, 1);
          least = lesser(least, value);
          most = greater(most, value);
        }
      }
      alpha.row(y)[x] = lesser(greater(alpha.row(y)[x], least), most);
    }
  });
}

void restore_noise(Host& host, const ImageView& noisy, const Coding& coding, float share, Rect region,
                   const Plane<Rgb>& result) {
  host.for_each_row(region.y, [&](int y) {
    for_each_value(noisy, coding, region.x, y, [&, row = result.row(y)](int x, Rgb value) {
      const Rgb mixed = value * share + row[x] * (1 - share);
      row[x] = (mixed >= -FLT_MAX && mixed <= FLT_MAX) ? mixed : row[x];
    });
  });
}

void share_out(Host& host, const Plane<Rgb>& total, std::span<const Plane<Rgb>* const> parts, Rect region) {
  const float even = 1 / static_cast<float>(parts.size());
  host.for_each_row(region.y, [&](int y) {
    for (int x = region.x.begin; x < region.x.end; ++x) {
      // Negative values, which only noise_kept brings back, stay as they are.
      const auto light_of = [&](const Plane<Rgb>* part) { return greater(part->row(y)[x], splat(0)); };
      const auto debt_of = [&](const Plane<Rgb>* part) { return lesser(part->row(y)[x], splat(0)); };
      Rgb light{}, shared = total.row(y)[x];
      for (const Plane<Rgb>* part : parts) {
        light += light_of(part);
        shared -= debt_of(part);
      }
      shared = lesser(shared, splat(FLT_MAX));
      for (const Plane<Rgb>* part : parts) {
        part->row(y)[x] = debt_of(part) + shared * (light > 0 ? light_of(part) / light : splat(even));
      }
    }
  });
}

}  // namespace usp
