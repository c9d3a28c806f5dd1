#include "workflow/charts.h"

#include "workflow/repairs.h"

namespace usp::workflow {
namespace {

using files::Picture;

bool has_both_kinds(const Picture& coverage) {
  const auto inside = std::ranges::count_if(coverage.values(), [](float value) { return value > 0; });
  return inside > 0 && inside < std::ssize(coverage.values());
}

Picture mark_lit_texels(const Picture& color) {
  Picture lit(color.size(), 1);
  const size_t channels = color.channels();
  for (size_t i = 0; float& mark : lit.values()) {
    const std::span<const float> texel = color.values().subspan(channels * i++, channels);
    mark = std::ranges::any_of(texel, [](float value) { return value != 0; }) ? 1 : 0;
  }
  return lit;
}

// Where a sample can be black, texels stand alone among those of the other kind. Charts and gutters do not.
bool is_speckled(const Picture& lit) {
  constexpr double kMostSpecks = 1e-3;  // for each lit texel
  double specks = 0;
  for (int y = 1; y + 1 < lit.size().height; ++y) {
    const std::span<const float> above = lit.row(y - 1), row = lit.row(y), below = lit.row(y + 1);
    for (size_t x = 1; x + 1 < row.size(); ++x) {
      if (above[x] + below[x] + row[x - 1] + row[x + 1] == 4 * (1 - row[x])) ++specks;
    }
  }
  return specks > kMostSpecks * static_cast<double>(std::ranges::count(lit.values(), 1.0F));
}

}  // namespace

std::optional<Picture> find_charts(const files::Pixels& lightmap) {
  if (lightmap.alpha) {
    Picture alpha = files::copy_of(*lightmap.alpha);
    fill_gaps(alpha);
    if (has_both_kinds(alpha)) return alpha;
  }
  Picture lit = mark_lit_texels(lightmap.color);
  if (!has_both_kinds(lit) || is_speckled(lit)) return {};
  return lit;
}

}  // namespace usp::workflow
