#include "workflow/batch_pictures.h"

#include <functional>

#include "image/frame.h"
#include "image/pyramid.h"
#include "workflow/charts.h"
#include "workflow/repairs.h"
#include "workflow/suspicions.h"

namespace usp::workflow {
namespace {

using files::Alpha;
using files::Layer;
using files::Picture;
using files::Pixels;

// Gathers what is wanted of each file, because an EXR decompresses all of a part's channels to give any.
class Reader {
 public:
  using Take = std::function<void(Pixels)>;

  void want(files::ImageFile& file, const Layer& layer, Alpha alpha, Take take) {
    auto list = std::find_if(lists_.begin(), lists_.end(), [&](const List& other) { return other.file == &file; });
    if (list == lists_.end()) list = lists_.insert(list, {&file});
    list->wanted.push_back({&layer, alpha});
    list->takers.push_back(std::move(take));
  }

  void want(const std::optional<Source>& source, std::optional<Picture>& picture) {
    if (source)
      want(*source->file, *source->layer, Alpha::kSkip, [&](Pixels pixels) { picture = std::move(pixels.color); });
  }

  void read() const {
    for (const List& list : lists_) {
      std::vector<Pixels> pixels = list.file->read(list.wanted);
      for (size_t i = 0; i < pixels.size(); ++i) list.takers[i](std::move(pixels[i]));
    }
  }

 private:
  struct List {
    files::ImageFile* file;
    std::vector<files::WantedLayer> wanted;
    std::vector<Take> takers;
  };
  std::vector<List> lists_;
};

void scale_vectors(Picture& vectors, std::array<float, 2> scale, float sign) {
  const std::span<float> values = vectors.values();
  for (size_t i = 0; i < values.size(); i += 2) {
    values[i] *= sign * scale[0];
    values[i + 1] *= sign * scale[1];
  }
}

void prepare(const Batch& batch, const DenoiseOptions& options, BatchPictures& pictures, Messages& messages) {
  const auto warn_of = [&](const std::optional<std::string>& suspicion) {
    if (suspicion) messages.warn(*suspicion);
  };
  for (size_t i = 0; i < batch.images.size(); ++i)
    warn_of(interpret(batch.images[i].image, false, pictures.images[i].pixels.color));
  if (pictures.albedo) warn_of(interpret(*batch.images[0].albedo, true, *pictures.albedo));
  if (pictures.normal) warn_of(interpret(*batch.images[0].normal, true, *pictures.normal));
  // The first frame of a shot may well have no motion to the one before.
  const auto& [back, ahead] = std::tie(batch.motion.to_previous, batch.motion.to_next);
  if (back && ahead && find_suspicion(*back, *pictures.to_previous)) warn_of(find_suspicion(*ahead, *pictures.to_next));
  if (pictures.to_previous) scale_vectors(*pictures.to_previous, options.motion_scale, 1);
  if (pictures.to_next) scale_vectors(*pictures.to_next, options.motion_scale, batch.motion.next_is_reversed ? -1 : 1);
}

bool varies(const std::optional<Picture>& picture) {
  return picture && std::ranges::adjacent_find(picture->values(), std::not_equal_to()) != picture->values().end();
}

void keep_given(BatchPicture& picture) {
  if (picture.given) return;
  const Pixels& pixels = picture.pixels;
  picture.given = {files::copy_of(pixels.color),
                   pixels.alpha ? std::optional(files::copy_of(*pixels.alpha)) : std::nullopt};
}

void repair_color(const DenoiseOptions& options, BatchPicture& picture) {
  if (std::ranges::none_of(picture.pixels.color.values(), [](float value) { return value < 0; })) return;
  if (options.region) keep_given(picture);
  raise_negative_outliers(picture.pixels.color);
}

// Alpha past 0..1 is no coverage, so finish_pictures gives it back.
void repair_alpha(const BatchImage& image, BatchPicture& picture, Messages& messages) {
  const auto is_coverage = [](float value) { return value >= 0 && value <= 1; };
  if (!picture.pixels.alpha || std::ranges::all_of(picture.pixels.alpha->values(), is_coverage)) return;
  keep_given(picture);
  if (const size_t gaps = fill_gaps(*picture.pixels.alpha)) {
    messages.warn(join("the alpha of ", quote(image.target->name), " is not finite in ", gaps,
                       gaps == 1 ? " pixel" : " pixels", ", and was filled from beside"));
  }
  for (float& value : picture.pixels.alpha->values()) value = std::clamp(value, 0.0F, 1.0F);
}

void prepare_alpha(const Batch& batch, const DenoiseOptions& options, BatchPictures& pictures, Messages& messages) {
  const Sources& first = batch.images[0];
  const bool is_ours = !options.is_exact() && takes_guides(first.kind);
  const auto has_varying_alpha = [](const BatchPicture& picture) { return varies(picture.pixels.alpha); };
  pictures.has_transparent_film = is_ours && has_varying_alpha(pictures.images[0]);
  pictures.denoises_alpha = options.denoise_alpha ||
                            (is_ours && !options.keep_alpha && std::ranges::any_of(pictures.images, has_varying_alpha));
  if (first.kind == Kind::kLightmap && !options.is_exact()) pictures.charts = find_charts(pictures.images[0].pixels);

  for (size_t i = 0; i < batch.images.size(); ++i) {
    BatchPicture& picture = pictures.images[i];
    if (is_ours && pictures.denoises_alpha) repair_alpha(batch.images[i], picture, messages);
    if (pictures.charts) keep_given(picture);
    // The filter mixes pixels, and only premultiplied ones can be mixed.
    if (!pictures.has_transparent_film || !pictures.denoises_alpha || first.image.file->is_premultiplied()) continue;
    keep_given(picture);
    in_linear_light(picture.pixels, first.image.encoding, premultiply);
    picture.is_premultiplied_for_now = true;
  }
}

void prepare_passes(const Batch& batch, const DenoiseOptions& options, BatchPictures& pictures) {
  for (BatchPicture& picture : pictures.images) keep_given(picture);
  for (size_t i = 0; i < batch.images.size(); ++i) {
    Picture& color = pictures.images[i].pixels.color;
    // Blending in time pairs the images of two frames by their places.
    const bool may_be_left = i > 0 && !options.temporal && batch.images[i].nature != Nature::kFactor;
    if (may_be_left && std::ranges::all_of(color.values(), [](float value) { return value == 0; }))
      pictures.images[i].weights = Weights::kNone;
    if (const std::optional<size_t> factor = batch.images[i].factor)
      files::multiply(color, pictures.images[*factor].pixels.color);
  }
}

void tell_of_sum(const Batch& batch, const Sum& sum, Messages& messages) {
  std::vector<std::string> names;
  for (const size_t pass : sum.passes) names.push_back(batch.images[pass].target->name);
  const std::string color = quote(batch.images[0].target->name);
  if (sum.fit == Fit::kLacksLight) {
    messages.warn(join("part of the light of ", color, " is in none of ", quoted_list(names),
                       ", so they add up to their share of it only"));
  } else {
    messages.note(
        join(quoted_list(names), " add up to ", color, sum.fit == Fit::kHoldsBackground ? " and its background" : ""));
  }
}

void find_sums_of(const Batch& batch, const DenoiseOptions& options, BatchPictures& pictures, Messages& messages) {
  const files::ImageFile& input = *batch.images[0].image.file;
  const Layer& color = *batch.images[0].target;
  if (files::find_color_beside(input.layers(), color) != &color) return;
  std::vector<Addend> passes;
  for (size_t i = 1; i < batch.images.size(); ++i) {
    const BatchImage& image = batch.images[i];
    if (image.nature == Nature::kLight || (options.keep_sum && image.nature == Nature::kPicture))
      passes.push_back({i, image.target, &pictures.images[i].pixels.color, image.factor.has_value()});
  }

  std::vector<Sum> sums = find_sums(pictures.images[0].pixels, passes);
  for (Sum& sum : sums) {
    if (sum.fit == Fit::kOverlaps && batch.has_pass_rules()) {
      // They may add up in several ways, and only one set of weights keeps them all.
      for (const size_t pass : sum.passes) {
        Weights& weights = pictures.images[pass].weights;
        if (weights == Weights::kOwn) weights = Weights::kShared;
      }
    }
    // Where light groups add up, the other passes that were picked need not.
    const bool keeps_share = sum.fit == Fit::kLacksLight && sum.rest && options.keep_sum && &sum == sums.data();
    if (sum.fit != Fit::kComplete && !keeps_share && !(sum.fit == Fit::kHoldsBackground && batch.has_pass_rules()))
      continue;
    if (sum.rest && batch.has_pass_rules()) sum.noisy_rest = files::copy_of(*sum.rest);
    tell_of_sum(batch, sum, messages);
    pictures.sums.push_back(std::move(sum));
  }
  if (options.keep_sum && pictures.sums.empty() && !passes.empty()) {
    files::refuse(
        "--keep-sum cannot be met: in {} the passes hold more light than {}, so they overlap or, like Cycles' "
        "DiffDir, have to be multiplied by a colour first; pick passes that add up with --layer",
        files::quote_path(input.path()), quote(color.name));
  }
}

}  // namespace

std::vector<BatchPictures> read_pictures(std::span<const Batch> batches, const DenoiseOptions& options, Alpha alpha,
                                         Messages& messages) {
  Reader reader;
  std::vector<BatchPictures> all(batches.size());
  for (size_t i = 0; i < batches.size(); ++i) {
    const Batch& batch = batches[i];
    BatchPictures& pictures = all[i];
    for (const Sources& sources : batch.images) {
      reader.want(*sources.image.file, *sources.image.layer, alpha,
                  [&](Pixels pixels) { pictures.images.push_back({std::move(pixels)}); });
    }
    reader.want(batch.images[0].albedo, pictures.albedo);
    reader.want(batch.images[0].normal, pictures.normal);
    reader.want(batch.motion.to_previous, pictures.to_previous);
    reader.want(batch.motion.to_next, pictures.to_next);
    reader.want(batch.motion.depth, pictures.depth);
  }
  reader.read();

  for (size_t i = 0; i < batches.size(); ++i) {
    prepare(batches[i], options, all[i], messages);
    if (!options.is_exact() && pyramid_takes(batches[i].images[0].kind) && options.strength > 0) {
      for (BatchPicture& picture : all[i].images) repair_color(options, picture);
    }
    prepare_alpha(batches[i], options, all[i], messages);
    if (batches[i].has_pass_rules()) prepare_passes(batches[i], options, all[i]);
    if (batches[i].has_pass_rules() || options.keep_sum) find_sums_of(batches[i], options, all[i], messages);
  }
  if (options.keep_sum && std::ranges::all_of(all, [](const BatchPictures& one) { return one.sums.empty(); })) {
    files::refuse(
        "--keep-sum found no passes with the colour's own guides in {}; pick them with --layer or --all-layers",
        files::quote_path(batches[0].images[0].image.file->path()));
  }
  return all;
}

}  // namespace usp::workflow
