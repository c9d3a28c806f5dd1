#include "workflow/file_job.h"

#include "image/frame.h"
#include "workflow/batch_results.h"
#include "workflow/recording.h"

namespace usp::workflow {

using files::Layer;
using files::Picture;

FileJob::FileJob(const ShotFrame& frame, const DenoiseOptions& options, int threads)
    : options_(options),
      number_(frame.number),
      threads_(threads),
      input_(files::ImageFile::open(frame.input, threads)),
      report_{frame.input, frame.output} {
  if (!input_->record().empty() && !options.denoise_again) {
    files::refuse("{} was denoised before, and a second time would only blur it; --denoise-again allows that",
                  files::quote_path(frame.input));
  }
  const bool can_add_layers = files::format_of_extension(frame.output) == files::FileFormat::kExr;
  Batches chosen = choose_batches(input_, options, options.selection.for_frame(number_), can_add_layers, threads);
  batches_ = std::move(chosen.batches);
  report_.size = batches_[0].images[0].target->size();
  for (const Batch& batch : batches_) announce(batch);
  check_choices(chosen);
  output_.emplace(report_.output, batches_, options);
}

void FileJob::make_denoisers(Denoisers& denoisers) const {
  for (const Batch& batch : batches_) denoisers.suiting(batch);
}

void FileJob::read() { pictures_ = read_pictures(batches_, options_, output_->alpha(), messages_); }

void FileJob::add_to_window(Denoisers& denoisers, const Progress& progress) {
  run(denoisers, &unspeckle::Denoiser::add_frame, progress);
}

void FileJob::denoise(Denoisers& denoisers, const Progress& progress) {
  run(denoisers, &unspeckle::Denoiser::denoise, progress);
  for (size_t i = 0; i < batches_.size(); ++i) finish_pictures(batches_[i], options_, threads_, pictures_[i]);
}

void FileJob::speak_of_sanitising() {
  for (const SanitisedValues& values : report_.sanitised) messages_.add(values.message());
}

void FileJob::write(const Record& record, const FrameInputs& inputs) {
  inputs.blaming_changes([&] {
    report_.output_layers = output_->write(
        pictures_, {.record = record.text(), .before_commit = [&] { inputs.check_unchanged(); }}, messages_);
  });
  report_.notes = messages_.notes();
  report_.warnings = messages_.warnings();
}

std::vector<int> FileJob::neighbours() const {
  std::vector<int> numbers;
  for (int other = number_ - static_cast<int>(frames_before_); other <= number_ + static_cast<int>(frames_after_);
       ++other) {
    if (other != number_) numbers.push_back(other);
  }
  return numbers;
}

void FileJob::announce(const Batch& batch) {
  const Sources& first = batch.images[0];
  std::vector<Pick> picks = describe(first);
  for (size_t i = 1; i < batch.images.size(); ++i)
    picks.insert(picks.begin() + static_cast<ptrdiff_t>(i), describe(batch.images[i])[0]);
  if (!batch.images[0].is_written) picks.erase(picks.begin());
  for (Pick& pick : describe(batch.motion)) picks.push_back(std::move(pick));
  for (const Pick& pick : picks) messages_.add({report_.picks.emplace_back(pick).text()});

  if (first.image.layer != first.target) {
    messages_.note(join(quote(first.target->name), " was denoised before, so it is made anew from ",
                        quote(first.image.layer->name)));
  }
  if (options_.fireflies && !coding_for(first.kind).hdr) {
    messages_.warn(join(quote(first.target->name), " is not HDR, so --fireflies does nothing to it"));
  }
  if (first.albedo || first.normal) return;
  if (options_.guides_are_clean()) {
    messages_.warn(kGuideOptionsAreIdle);
  } else if (takes_guides(first.kind) && options_.selection.albedo != kNoGuide) {
    messages_.note("no albedo or normal was found; --albedo and --normal keep much more detail");
  }
}

void FileJob::check_choices(const Batches& chosen) {
  bool has_alpha = false;
  for (const Batch& batch : batches_) {
    for (const Sources& sources : batch.images) has_alpha |= !sources.image.layer->alpha.empty();
    const Layer& layer = *batch.images[0].target;
    if (options_.region && options_.region_in(layer).empty()) {
      files::refuse("the region lies outside {} in {}, which is {}x{} and starts at {},{}", quote(layer.name),
                    files::quote_path(input_->path()), layer.size().width, layer.size().height, layer.window.x.begin,
                    layer.window.y.begin);
    }
  }
  if (options_.denoise_alpha && !has_alpha) messages_.warn("there is no alpha, so --denoise-alpha does nothing");
  if (!chosen.idle_exclusions.empty())
    messages_.warn(
        join("no layer fits ", quoted_list(chosen.idle_exclusions), ", so --exclude leaves out nothing by that name"));
  if (!chosen.unknown_layers.empty()) {
    messages_.note(join("left alone, since the names do not say that they hold light: ",
                        quoted_list(chosen.unknown_layers), "; --layer adds them"));
  }
}

std::vector<FileJob::NamedPass> FileJob::passes_of(size_t batch) const {
  const std::vector<BatchImage>& images = batches_[batch].images;
  const BatchPictures& pictures = pictures_[batch];
  std::vector<NamedPass> passes;
  const auto add = [&](const Picture& picture, std::optional<SanitisedValues> name) -> unspeckle::Pass& {
    return passes.emplace_back(NamedPass{{borrow(picture), borrow(picture)}, std::move(name)}).pass;
  };
  for (size_t i = 1; i < images.size(); ++i) {
    const BatchPicture& picture = pictures.images[i];
    if (picture.weights == Weights::kNone) continue;
    unspeckle::Pass& pass = add(picture.pixels.color, SanitisedValues{"pass", images[i].image.layer->name});
    pass.is_alpha = images[i].nature == Nature::kFactor;
    pass.own_weights = !pass.is_alpha && picture.weights == Weights::kOwn;
  }
  // These come last, since the frames around this one may have none. The rest of a sum has the colour's faults.
  for (size_t i = 0; i < images.size() && pictures.denoises_alpha; ++i) {
    if (const std::optional<Picture>& alpha = pictures.images[i].pixels.alpha)
      add(*alpha, SanitisedValues{"alpha", images[i].image.layer->alpha}).is_alpha = true;
  }
  for (uint32_t number = 1; const Sum& sum : pictures.sums) {
    if (sum.rest) add(*sum.rest, {}).own_weights = true;
    if (batches_[batch].has_pass_rules()) continue;
    // Without our rules the library shares the colour out, and every image but the first is a pass.
    for (const size_t image : sum.passes) passes[image - 1].pass.sum = number;
    if (sum.rest) passes.back().pass.sum = number;
    ++number;
  }
  return passes;
}

unspeckle::Frame FileJob::frame_of(size_t batch, const Denoisers& denoisers, const Progress& progress) const {
  const BatchPictures& pictures = pictures_[batch];
  const auto borrow_any = [](const std::optional<Picture>& picture) {
    return picture ? std::optional(borrow(*picture)) : std::nullopt;
  };
  unspeckle::Frame frame;
  frame.color = frame.output = borrow(pictures.images[0].pixels.color);
  for (const NamedPass& named : passes_of(batch)) frame.passes.push_back(named.pass);
  frame.coverage = borrow_any(pictures.has_transparent_film ? pictures.images[0].pixels.alpha : pictures.charts);
  frame.albedo = borrow_any(pictures.albedo);
  frame.normal = borrow_any(pictures.normal);
  frame.to_previous = borrow_any(pictures.to_previous);
  frame.to_next = borrow_any(pictures.to_next);
  frame.depth = borrow_any(pictures.depth);

  // The light that a pass gets back comes from far around.
  const Layer& layer = *batches_[batch].images[0].target;
  const Rect region = batches_[batch].has_pass_rules() ? layer.size().rect() : options_.region_in(layer);
  frame.region = {static_cast<uint32_t>(region.x.begin), static_cast<uint32_t>(region.y.begin),
                  static_cast<uint32_t>(region.x.size()), static_cast<uint32_t>(region.y.size())};
  frame.number = denoisers.place_of(number_);
  frame.input_scale = options_.input_scale;
  frame.progress = [&progress, batch, count = batches_.size()](double fraction) {
    return progress((static_cast<double>(batch) + fraction) / static_cast<double>(count));
  };
  return frame;
}

void FileJob::add_sanitised(size_t batch, const unspeckle::Denoiser& denoiser) {
  const std::vector<BatchImage>& images = batches_[batch].images;
  const MotionSources& motion = batches_[batch].motion;
  const std::vector<NamedPass> passes = passes_of(batch);
  const auto image_of = [&](const unspeckle::Finding& found) -> std::optional<SanitisedValues> {
    const auto of = [](const char* role, const std::optional<Source>& source) {
      return source ? std::optional(SanitisedValues{role, source->layer->name}) : std::nullopt;
    };
    switch (found.input) {
      case UNSPECKLE_INPUT_COLOR: return of("image", images[0].image);
      case UNSPECKLE_INPUT_ALBEDO: return of("albedo", images[0].albedo);
      case UNSPECKLE_INPUT_NORMAL: return of("normal", images[0].normal);
      case UNSPECKLE_INPUT_MOTION: return of("motion", motion.to_previous ? motion.to_previous : motion.to_next);
      default: return found.pass < passes.size() ? passes[found.pass].name : std::nullopt;
    }
  };
  // The doubts about guides have been raised on reading, where the options that mend them are known.
  for (const unspeckle::Finding& found : denoiser.findings()) {
    const std::optional<SanitisedValues> image = image_of(found);
    if (found.kind != UNSPECKLE_FINDING_MENDED_VALUES || !image) continue;
    const SanitisedValues values{image->role, image->layer, found.nan_values, found.infinite_values,
                                 found.clamped_values};
    if (std::ranges::count(report_.sanitised, values) == 0) report_.sanitised.push_back(values);  // guides are shared
  }
}

void FileJob::run(Denoisers& denoisers, void (unspeckle::Denoiser::*call)(const unspeckle::Frame&),
                  const Progress& progress) {
  double seconds = report_.run.seconds;
  for (size_t i = 0; i < batches_.size(); ++i) {
    unspeckle::Denoiser& denoiser = denoisers.suiting(batches_[i]);
    (denoiser.*call)(frame_of(i, denoisers, progress));
    const unspeckle::Report report = denoiser.report();
    if (*report.note != '\0') messages_.note(report.note);
    if (i == 0) report_.run = latest_run(denoiser);
    seconds += report.seconds;
    frames_before_ = std::max(frames_before_, report.frames_before);
    frames_after_ = std::max(frames_after_, report.frames_after);
    add_sanitised(i, denoiser);
    const bool has_mattes =
        std::ranges::any_of(passes_of(i), [](const NamedPass& named) { return named.pass.is_alpha; });
    if (call == &unspeckle::Denoiser::add_frame || !options_.temporal)
      trained_models_.merge(trained_models_for(batches_[i], options_, report.model, has_mattes));
    BatchPictures& pictures = pictures_[i];  // these are not needed again
    for (auto* guide : {&pictures.albedo, &pictures.normal, &pictures.to_previous, &pictures.to_next, &pictures.depth})
      guide->reset();
  }
  report_.run.seconds = seconds;
  report_.device = describe(denoisers.device());
}

}  // namespace usp::workflow
