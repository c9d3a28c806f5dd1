#include "workflow/sums.h"

#include <cmath>

#include "files/pass_names.h"

namespace usp::workflow {
namespace {

// Shares of the colour's light. Lossy compression errs both ways, so a lack counts only if it outweighs the excess.
constexpr double kMostExcess = 0.02, kLeastLack = 0.001, kLeastLackOfProducts = 0.01;

// A small overlap, such as a lamp that is in a light group and in the emission, is lost in the totals. Over a block,
// the errors of compression cancel and an overlap does not.
bool overlaps_somewhere(const files::Picture& color, const files::Picture& remainder, double light) {
  constexpr int kSide = 16;
  constexpr double kMostBlockExcess = 0.1;
  const auto [width, height] = color.size();
  const double mean_of_a_block = light / width / height * kSide * kSide;
  for (int top = 0; top < height; top += kSide) {
    std::vector<double> margins(divide_up(width, kSide), kMostBlockExcess * mean_of_a_block / 10);
    for (int y = top; y < std::min(top + kSide, height); ++y) {
      const std::span<const float> whole = color.row(y), left = remainder.row(y);
      for (size_t i = 0; i < left.size(); ++i) {
        if (std::isfinite(whole[i]))
          margins[i / color.channels() / kSide] += left[i] + kMostBlockExcess * std::abs(whole[i]);
      }
    }
    if (std::ranges::min(margins) < 0) return true;
  }
  return false;
}

// `left` is what remains of the colour.
Fit judge(const files::Picture& color, const files::Picture& left, double least_lack) {
  double light = 0, lack = 0, excess = 0;
  for (size_t i = 0; const float value : left.values()) {
    if (const float whole = color.values()[i++]; std::isfinite(whole)) light += std::abs(whole);
    (value > 0 ? lack : excess) += std::abs(value);
  }
  if (excess > kMostExcess * light || overlaps_somewhere(color, left, light)) return Fit::kOverlaps;
  return lack <= 2 * excess + least_lack * light ? Fit::kComplete : Fit::kLacksLight;
}

Sum try_sum(const files::Pixels& color, std::span<const Addend> passes) {
  Sum sum;
  files::Picture rest = files::copy_of(color.color);
  const std::span<float> left = rest.values();
  for (const Addend& pass : passes) {
    sum.passes.push_back(pass.index);
    std::ranges::transform(left, pass.noisy->values(), left.begin(), std::minus());
  }
  std::ranges::replace_if(
      left, [](float value) { return !std::isfinite(value); }, 0.0F);
  const double least_lack = std::ranges::any_of(passes, &Addend::is_product) ? kLeastLackOfProducts : kLeastLack;
  sum.fit = judge(color.color, rest, least_lack);
  if (sum.fit == Fit::kLacksLight) return {std::move(sum.passes), sum.fit, std::move(rest)};
  if (sum.fit != Fit::kOverlaps || !color.alpha) return sum;

  files::Picture background(color.color.size(), color.color.channels());
  for (size_t i = 0; float& value : background.values()) {
    value = color.alpha->values()[i / background.channels()] < 1 ? std::max(-left[i], 0.0F) : 0;
    left[i++] += value;
  }
  sum.fit = judge(color.color, rest, least_lack);
  if (sum.fit != Fit::kComplete) return sum;
  return {std::move(sum.passes), Fit::kHoldsBackground, std::move(background)};
}

}  // namespace

std::vector<Sum> find_sums(const files::Pixels& color, std::span<const Addend> passes) {
  std::vector<Addend> all, groups, others, foreground;
  for (const Addend& pass : passes) {
    if (pass.noisy->channels() != color.color.channels()) continue;
    all.push_back(pass);
    const bool is_group = files::is_light_group(*pass.layer);
    (is_group ? groups : others).push_back(pass);
    if (!is_group && !files::is_background(*pass.layer)) foreground.push_back(pass);
  }
  std::vector<Sum> sums;
  if (!groups.empty() && !others.empty()) {
    if (sums.emplace_back(try_sum(color, all)).fit == Fit::kComplete) return sums;
    if (sums[0].fit == Fit::kLacksLight && sums[0].rest) return sums;
    sums.clear();
  }
  if (!groups.empty()) sums.push_back(try_sum(color, groups));
  if (others.empty()) return sums;
  // A compositor leaves the background's pass out of the sum if the colour does not hold it.
  const Sum& sum = sums.emplace_back(try_sum(color, others));
  if (sum.fit == Fit::kHoldsBackground && !foreground.empty() && foreground.size() < others.size())
    sums.back() = try_sum(color, foreground);
  return sums;
}

}  // namespace usp::workflow
