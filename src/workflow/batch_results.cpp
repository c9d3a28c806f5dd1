#include "workflow/batch_results.h"

#include <deque>

#include "workflow/pass_rules.h"

namespace usp::workflow {
namespace {

using files::Picture;

class Passes {
 public:
  Passes(const Batch& batch, const DenoiseOptions& options, int threads, BatchPictures& pictures)
      : batch_(batch),
        pictures_(pictures),
        kept_(1 - options.strength),
        rules_({.threads = threads,
                .wraps_x = options.wrap == UNSPECKLE_WRAP_X || options.wrap == UNSPECKLE_WRAP_XY,
                .wraps_y = options.wrap == UNSPECKLE_WRAP_Y || options.wrap == UNSPECKLE_WRAP_XY,
                .returns_light = !options.fireflies}) {}

  void finish() {
    std::vector<bool> is_settled(batch_.images.size());
    if (!pictures_.sums.empty() && may_change_color()) rules_.return_light(pass(0));
    // Light groups come last, since products change the colour.
    std::ranges::reverse(pictures_.sums);
    for (Sum& sum : pictures_.sums) {
      settle(sum);
      for (const size_t image : sum.passes) is_settled[image] = true;
    }
    for (size_t i = 0; i < batch_.images.size(); ++i) {
      const BatchImage& image = batch_.images[i];
      const Weights weights = pictures_.images[i].weights;
      if (weights == Weights::kNone) continue;
      if (image.nature == Nature::kMatte) rules_.confine(pass(i));
      if (image.nature == Nature::kLight && weights == Weights::kOwn && !is_settled[i]) rules_.return_light(pass(i));
      products_.clear();
      if (image.factor) rules_.divide({&given(i), &result(i)}, result(*image.factor), kept_);
    }
  }

 private:
  [[nodiscard]] const Picture& given(size_t image) const { return pictures_.images[image].given->color; }
  [[nodiscard]] Picture& result(size_t image) const { return pictures_.images[image].pixels.color; }

  // Passes on the colour's weights add up to it as it is.
  [[nodiscard]] bool may_change_color() const {
    return std::ranges::count(pictures_.images, Weights::kShared, &BatchPicture::weights) == 0;
  }

  // With what the network was given.
  DenoisedPass pass(size_t image) {
    const std::optional<size_t> factor = batch_.images[image].factor;
    if (!factor) return {&given(image), &result(image)};
    Picture& product = products_.emplace_back(files::copy_of(given(image)));
    files::multiply(product, given(*factor));
    return {&product, &result(image)};
  }

  void settle(Sum& sum) {
    std::vector<DenoisedPass> parts;
    for (const size_t image : sum.passes) {
      if (pictures_.images[image].weights == Weights::kNone) continue;
      parts.push_back(pass(image));
      const std::optional<size_t> factor = batch_.images[image].factor;
      if (factor && kept_ < 1) rules_.hold(result(image), result(*factor));
    }
    if (parts.empty()) return;
    if (sum.fit == Fit::kLacksLight) parts.push_back({&*sum.noisy_rest, &*sum.rest});
    if (sum.fit == Fit::kHoldsBackground) {
      rules_.return_light({&*sum.noisy_rest, &*sum.rest});
      std::ranges::transform(sum.rest->values(), result(0).values(), sum.rest->values().begin(), std::plus());
    }
    rules_.settle(sum.fit == Fit::kHoldsBackground ? *sum.rest : result(0), parts);
    for (const size_t image : sum.passes) {
      const std::optional<size_t> factor = batch_.images[image].factor;
      if (factor && may_change_color()) rules_.drop_unheld(pass(0), result(image), result(*factor));
    }
  }

  const Batch& batch_;
  BatchPictures& pictures_;
  float kept_;
  PassRules rules_;
  std::deque<Picture> products_;
};

// Gives back the input of each pixel for which is_left(x, y) holds.
void restore_where(const Picture& given, Picture& result, const auto& is_left) {
  const size_t channels = given.channels();
  for (int y = 0; y < given.size().height; ++y) {
    for (int x = 0; x < given.size().width; ++x) {
      if (is_left(x, y)) std::copy_n(&given.row(y)[x * channels], channels, &result.row(y)[x * channels]);
    }
  }
}

void restore_finite(const Picture& given, Picture& result) {
  std::ranges::transform(given.values(), result.values(), result.values().begin(),
                         [](float before, float after) { return std::isfinite(before) ? before : after; });
}

void restore_hidden_texels(const Picture& coverage, const Picture& given, Picture& result) {
  restore_where(given, result, [&](int x, int y) {
    const std::span<const float> texel = given.row(y).subspan(size_t{1} * x * given.channels(), given.channels());
    return !(coverage.row(y)[x] > 0) && std::ranges::all_of(texel, [](float value) { return std::isfinite(value); });
  });
}

}  // namespace

void finish_pictures(const Batch& batch, const DenoiseOptions& options, int threads, BatchPictures& pictures) {
  if (batch.has_pass_rules()) Passes(batch, options, threads, pictures).finish();
  const Rect region = options.region_in(*batch.images[0].target);
  for (size_t i = 0; i < batch.images.size(); ++i) {
    auto& [pixels, given, weights, is_premultiplied_for_now] = pictures.images[i];
    if (!given) continue;
    if (is_premultiplied_for_now) {
      drop_faint_alpha(pixels, batch.images[i].target->storage);
      in_linear_light(pixels, batch.images[i].image.encoding, unpremultiply);
      restore_hidden_texels(*pixels.alpha, given->color, pixels.color);
    }
    if (pictures.charts) restore_hidden_texels(*pictures.charts, given->color, pixels.color);
    const auto is_left = [&](int x, int y) { return !region.x.contains(x) || !region.y.contains(y); };
    if (options.region) restore_where(given->color, pixels.color, is_left);
    if (options.strength == 0) restore_finite(given->color, pixels.color);
    if (given->alpha) {
      const Picture& given_alpha = *given->alpha;
      restore_where(given_alpha, *pixels.alpha, [&](int x, int y) {
        const float alpha = given_alpha.row(y)[x];
        return is_left(x, y) || (std::isfinite(alpha) && (alpha < 0 || alpha > 1));
      });
    }
    given.reset();
  }
  // Writing takes memory of its own.
  pictures = {.images = std::move(pictures.images), .denoises_alpha = pictures.denoises_alpha};
}

}  // namespace usp::workflow
