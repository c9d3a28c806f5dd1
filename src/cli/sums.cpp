#include "cli/sums.h"

#include <cmath>

#include "files/pass_names.h"

namespace usp::cli {
namespace {

// Shares of the colour's light. Lossy compression errs both ways, so a lack counts only if it outweighs the excess.
constexpr double kMostExcess = 0.02, kLeastLack = 0.001;

std::optional<Sum> try_sum(const files::Picture& color, std::span<const Addend> passes, std::vector<size_t> chosen) {
  if (chosen.empty()) return {};
  files::Picture remainder(color.size(), color.channels());
  const std::span<const float> whole = color.values();
  const std::span<float> left = remainder.values();
  std::copy(whole.begin(), whole.end(), left.begin());
  for (const size_t pass : chosen) {
    const std::span<const float> part = passes[pass].noisy->values();
    for (size_t i = 0; i < left.size(); ++i) left[i] -= part[i];
  }

  double light = 0, lack = 0, excess = 0;
  for (size_t i = 0; i < left.size(); ++i) {
    if (!std::isfinite(left[i])) {
      left[i] = 0;
      continue;
    }
    light += std::abs(whole[i]);
    (left[i] > 0 ? lack : excess) += std::abs(left[i]);
  }
  if (excess > kMostExcess * light) return {};
  if (lack <= 2 * excess + kLeastLack * light) return Sum{std::move(chosen)};
  return Sum{std::move(chosen), std::move(remainder)};
}

}  // namespace

std::vector<Sum> find_sums(const files::Picture& color, std::span<const Addend> passes) {
  std::vector<size_t> all, groups, others;
  for (size_t i = 0; i < passes.size(); ++i) {
    if (passes[i].noisy->channels() != color.channels()) continue;
    all.push_back(i);
    (files::is_light_group(*passes[i].layer) ? groups : others).push_back(i);
  }
  std::vector<Sum> sums;
  if (std::optional<Sum> sum = try_sum(color, passes, all)) {
    sums.push_back(std::move(*sum));
  } else if (!groups.empty() && !others.empty()) {
    if ((sum = try_sum(color, passes, groups))) sums.push_back(std::move(*sum));
    if ((sum = try_sum(color, passes, others)) && !sum->remainder) sums.push_back(std::move(*sum));
  }
  return sums;
}

}  // namespace usp::cli
