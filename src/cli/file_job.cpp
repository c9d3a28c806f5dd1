#include "cli/file_job.h"

#include "model/catalog.h"

namespace usp::cli {
namespace {

using files::Alpha;
using files::FileFormat;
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

// Between files of one family the values stay encoded as they were. Across, they take the other's convention.
void convert(Pixels& pixels, const Sources& sources, FileFormat format, float exposure) {
  const Encoding stored = sources.image.encoding;
  const Encoding held = stored == Encoding::kSrgb ? stored : Encoding::kPlain;
  const bool from_integers = files::is_integer(sources.target->storage);
  const bool is_color = sources.image.role == files::Role::kColor;
  if (from_integers == (format == FileFormat::kPng)) {
    if (held != stored) encode(pixels.color, stored);
  } else if (from_integers) {
    decode(pixels.color, held);
    if (is_color) premultiply(pixels);
  } else if (held == Encoding::kPlain) {
    if (is_color) unpremultiply(pixels);
    encode_for_display(pixels.color, sources.kind, exposure);
  }
}

std::string quoted_list(const std::vector<std::string>& names) {
  std::string text;
  for (const std::string& name : names) text += (text.empty() ? "" : ", ") + quote(name);
  return text;
}

}  // namespace

FileJob::FileJob(const files::Path& input, files::Path output, std::optional<int> number, const DenoiseOptions& options,
                 int threads)
    : options_(options),
      number_(number.value_or(0)),
      output_format_(files::output_format(output)),
      input_(files::ImageFile::open(input, threads)),
      report_{input, std::move(output)} {
  const Selection selection = number ? options.selection.for_frame(*number) : options.selection;
  Batches chosen = choose_batches(input_, options, selection, threads);
  batches_ = std::move(chosen.batches);
  report_.size = batches_[0].images[0].target->size();
  for (const Batch& batch : batches_) announce(batch);
  check_choices(chosen);
}

void FileJob::make_denoisers(Denoisers& denoisers) const {
  for (const Batch& batch : batches_) denoisers.suiting(batch);
}

void FileJob::read() {
  read_pictures();
  for (size_t i = 0; i < batches_.size(); ++i) prepare(batches_[i], pictures_[i]);
  if (options_.keep_sum) find_all_sums();
}

void FileJob::add_to_window(Denoisers& denoisers, const Progress& progress) {
  run(denoisers, &unspeckle::Denoiser::add_frame, progress);
}

void FileJob::denoise(Denoisers& denoisers, const Progress& progress) {
  run(denoisers, &unspeckle::Denoiser::denoise, progress);
}

void FileJob::write() { rewrites_exr() ? write_layers() : write_picture(); }

bool FileJob::rewrites_exr() const {
  return output_format_ == FileFormat::kExr && input_->format() == FileFormat::kExr;
}

// From the layer's corner.
Rect FileJob::region_in(const Layer& layer) const {
  const Rect window = layer.window, region = options_.region.value_or(window);
  return Rect{region.x.within(window.x), region.y.within(window.y)}.shifted({-window.x.begin, -window.y.begin});
}

void FileJob::announce(const Batch& batch) {
  const Sources& first = batch.images[0];
  std::vector<Pick> picks = describe(first);
  for (size_t i = 1; i < batch.images.size(); ++i)
    picks.insert(picks.begin() + static_cast<ptrdiff_t>(i), describe(batch.images[i])[0]);
  for (Pick& pick : describe(batch.motion)) picks.push_back(std::move(pick));
  for (const Pick& pick : picks) messages_.push_back({report_.picks.emplace_back(pick).text()});

  if (first.image.layer != first.target) {
    note(join(quote(first.target->name), " was denoised before, so it is made anew from ",
              quote(first.image.layer->name)));
  }
  if (options_.fireflies && !coding_for(first.kind).hdr) {
    warn(join(quote(first.target->name), " is not HDR, so --fireflies does nothing to it"));
  }
  if (first.albedo || first.normal) return;
  if (options_.guides != UNSPECKLE_GUIDES_NOISY) {
    warn(kGuideOptionsAreIdle);
  } else if (takes_guides(first.kind) && options_.selection.albedo != kNoGuide) {
    note("no albedo or normal was found; --albedo and --normal keep much more detail");
  }
}

void FileJob::check_choices(const Batches& chosen) {
  size_t images = 0;
  bool has_alpha = false;
  for (const Batch& batch : batches_) {
    images += batch.images.size();
    for (const std::optional<Source>& guide : {batch.images[0].albedo, batch.images[0].normal, batch.motion.to_previous,
                                               batch.motion.to_next, batch.motion.depth}) {
      std::error_code ignored;
      const auto is = [&](const files::Path& path) {
        return std::filesystem::equivalent(guide->file->path(), path, ignored);
      };
      if (guide && is(report_.output) && !is(input_->path())) {
        throw UsageError(join(files::quote_path(report_.output), " holds the ", files::role_name(guide->role),
                              "; write to another name"));
      }
    }
    for (const Sources& sources : batch.images) has_alpha |= !sources.image.layer->alpha.empty();
    const Layer& layer = *batch.images[0].target;
    if (options_.region && region_in(layer).empty()) {
      files::refuse("the region lies outside {} in {}, which is {}x{} and starts at {},{}", quote(layer.name),
                    files::quote_path(input_->path()), layer.size().width, layer.size().height, layer.window.x.begin,
                    layer.window.y.begin);
    }
  }
  if (images > 1 && !rewrites_exr()) {
    files::refuse("{} layers were picked, but {} can hold only one; write an EXR", images,
                  files::quote_path(report_.output));
  }
  if (options_.keep_noisy && !rewrites_exr())
    throw UsageError("--keep-noisy adds a layer, so it needs an EXR in and out");
  if (options_.denoise_alpha && !has_alpha) warn("there is no alpha, so --denoise-alpha does nothing");
  if (!chosen.unknown_layers.empty()) {
    note(join("left alone, since the names do not say that they hold light: ", quoted_list(chosen.unknown_layers),
              "; --layer adds them"));
  }
}

void FileJob::read_pictures() {
  // An EXR that is rewritten keeps its own alpha, and float maps have none.
  const bool writes_alpha =
      output_format_ == FileFormat::kPng || (output_format_ == FileFormat::kExr && !rewrites_exr());
  const Alpha alpha = writes_alpha || options_.denoise_alpha || options_.keep_noisy ? Alpha::kRead : Alpha::kSkip;
  Reader reader;
  pictures_.resize(batches_.size());
  for (size_t i = 0; i < batches_.size(); ++i) {
    const Batch& batch = batches_[i];
    Pictures& pictures = pictures_[i];
    for (const Sources& sources : batch.images) {
      reader.want(*input_, *sources.image.layer, alpha,
                  [&](Pixels pixels) { pictures.images.push_back(std::move(pixels)); });
    }
    reader.want(batch.images[0].albedo, pictures.albedo);
    reader.want(batch.images[0].normal, pictures.normal);
    reader.want(batch.motion.to_previous, pictures.to_previous);
    reader.want(batch.motion.to_next, pictures.to_next);
    reader.want(batch.motion.depth, pictures.depth);
  }
  reader.read();
}

void FileJob::prepare(const Batch& batch, Pictures& pictures) {
  const auto warn_of = [&](const std::optional<std::string>& suspicion) {
    if (suspicion) warn(*suspicion);
  };
  for (size_t i = 0; i < batch.images.size(); ++i)
    warn_of(interpret(batch.images[i].image, false, pictures.images[i].color));
  if (pictures.albedo) warn_of(interpret(*batch.images[0].albedo, true, *pictures.albedo));
  if (pictures.normal) warn_of(interpret(*batch.images[0].normal, true, *pictures.normal));
  // The first frame of a shot may well have no motion to the one before.
  const auto& [back, ahead] = std::tie(batch.motion.to_previous, batch.motion.to_next);
  if (back && ahead && find_suspicion(*back, *pictures.to_previous)) warn_of(find_suspicion(*ahead, *pictures.to_next));
  if (pictures.to_previous) scale_vectors(*pictures.to_previous, options_.motion_scale, 1);
  if (pictures.to_next) scale_vectors(*pictures.to_next, options_.motion_scale, batch.motion.next_is_reversed ? -1 : 1);
}

void FileJob::find_all_sums() {
  bool found = false;
  for (size_t i = 0; i < batches_.size(); ++i) {
    const std::vector<Sources>& images = batches_[i].images;
    const Layer& color = *images[0].target;
    if (files::find_color_beside(input_->layers(), color) != &color) continue;
    std::vector<Addend> passes;
    for (size_t pass = 1; pass < images.size(); ++pass)
      passes.push_back({images[pass].target, &pictures_[i].images[pass].color});
    pictures_[i].sums = find_sums(pictures_[i].images[0].color, passes);
    if (pictures_[i].sums.empty() && !passes.empty()) {
      files::refuse(
          "--keep-sum cannot be met: in {} the passes hold more light than {}, so they overlap or, like Cycles' "
          "DiffDir, have to be multiplied by a colour first; pick passes that add up with --layer",
          files::quote_path(input_->path()), quote(color.name));
    }
    for (const Sum& sum : pictures_[i].sums) {
      std::vector<std::string> names;
      for (const size_t pass : sum.passes) names.push_back(passes[pass].layer->name);
      if (sum.remainder) {
        warn(join("part of the light of ", quote(color.name), " is in none of ", quoted_list(names),
                  ", so they add up to their share of it only"));
      } else {
        note(join(quoted_list(names), " add up to ", quote(color.name)));
      }
      found = true;
    }
  }
  if (!found) {
    files::refuse(
        "--keep-sum found no passes with the colour's own guides in {}; pick them with --layer or --all-layers",
        files::quote_path(input_->path()));
  }
}

unspeckle::Frame FileJob::frame_of(size_t batch, const Denoisers& denoisers, const Progress& progress) const {
  const Pictures& pictures = pictures_[batch];
  const auto borrow_any = [](const std::optional<Picture>& picture) {
    return picture ? std::optional(borrow(*picture)) : std::nullopt;
  };
  unspeckle::Frame frame;
  const auto add_pass = [&](const Picture& picture) -> unspeckle::Pass& {
    return frame.passes.emplace_back(unspeckle::Pass{borrow(picture), borrow(picture)});
  };

  frame.color = frame.output = borrow(pictures.images[0].color);
  for (size_t i = 1; i < pictures.images.size(); ++i) add_pass(pictures.images[i].color);
  for (const Pixels& pixels : pictures.images) {
    if (options_.denoise_alpha && pixels.alpha) add_pass(*pixels.alpha).is_alpha = true;
  }
  // A remainder comes last, since the frames around this one may have none.
  for (uint32_t number = 1; const Sum& sum : pictures.sums) {
    for (const size_t pass : sum.passes) frame.passes[pass].sum = number;
    if (sum.remainder) add_pass(*sum.remainder).sum = number;
    ++number;
  }
  frame.albedo = borrow_any(pictures.albedo);
  frame.normal = borrow_any(pictures.normal);
  frame.to_previous = borrow_any(pictures.to_previous);
  frame.to_next = borrow_any(pictures.to_next);
  frame.depth = borrow_any(pictures.depth);

  const Rect region = region_in(*batches_[batch].images[0].target);
  frame.region = {static_cast<uint32_t>(region.x.begin), static_cast<uint32_t>(region.y.begin),
                  static_cast<uint32_t>(region.x.size()), static_cast<uint32_t>(region.y.size())};
  frame.number = denoisers.place_of(number_);
  frame.input_scale = options_.input_scale;
  frame.progress = [&progress, batch, count = batches_.size()](double fraction) {
    return progress((static_cast<double>(batch) + fraction) / static_cast<double>(count));
  };
  return frame;
}

void FileJob::run(Denoisers& denoisers, void (unspeckle::Denoiser::*call)(const unspeckle::Frame&),
                  const Progress& progress) {
  double seconds = report_.run.seconds;
  for (size_t i = 0; i < batches_.size(); ++i) {
    unspeckle::Denoiser& denoiser = denoisers.suiting(batches_[i]);
    (denoiser.*call)(frame_of(i, denoisers, progress));
    const unspeckle::Report report = denoiser.report();
    if (*report.note != '\0') note(report.note);
    if (i == 0) report_.run = latest_run(denoiser);
    seconds += report.seconds;
    // The rest is not needed again, and writing takes memory of its own.
    pictures_[i] = {std::move(pictures_[i].images), std::move(pictures_[i].sums)};
  }
  report_.run.seconds = seconds;
  report_.device = describe(denoisers.device());
}

void FileJob::write_layers() {
  std::vector<files::Replacement> replacements;
  for (size_t batch = 0; batch < batches_.size(); ++batch) {
    for (size_t i = 0; i < batches_[batch].images.size(); ++i) {
      const Sources& sources = batches_[batch].images[i];
      const Layer& target = *sources.target;
      Pixels& pixels = pictures_[batch].images[i];
      convert(pixels, sources, output_format_, 1);
      const Layer written = options_.keep_noisy ? files::denoised_twin(target) : target;
      const Rect changed = options_.keep_noisy ? target.size().rect() : region_in(target);
      replacements.push_back({target.part, written.channels, target.channels, &pixels.color, changed});
      if (pixels.alpha && !target.alpha.empty() && (options_.denoise_alpha || options_.keep_noisy)) {
        replacements.push_back({target.part, {written.alpha}, {target.alpha}, &*pixels.alpha, changed});
      }
      report_.output_layers.push_back(written.name);
      if (input_->is_lossy(target)) {
        note("the input's compression is lossy, so ZIP takes its place: nothing is degraded a second time");
      }
    }
  }
  input_->write_replacing(replacements, report_.output);
}

void FileJob::write_picture() {
  const Sources& sources = batches_[0].images[0];
  Pixels& pixels = pictures_[0].images[0];
  convert(pixels, sources, output_format_, report_.run.input_scale);
  if (output_format_ == FileFormat::kPng && coding_for(sources.kind).hdr &&
      !files::is_integer(sources.target->storage)) {
    note("the PNG is tone-mapped for viewing; an EXR would keep the light levels");
  }
  if (output_format_ == input_->format()) {
    input_->write_replacing(*sources.target, pixels, report_.output);
    report_.output_layers.push_back(sources.target->name);
    return;
  }
  if (pixels.color.channels() == 2) pixels.color = files::to_rgb(std::move(pixels.color));
  files::write_image(report_.output, pixels, sources.target->storage);
}

void FileJob::note(std::string text) {
  if (std::find(report_.notes.begin(), report_.notes.end(), text) != report_.notes.end()) return;
  messages_.push_back({report_.notes.emplace_back(std::move(text)), MessageKind::kNote});
}

void FileJob::warn(std::string text) {
  if (std::find(report_.warnings.begin(), report_.warnings.end(), text) != report_.warnings.end()) return;
  messages_.push_back({report_.warnings.emplace_back(std::move(text)), MessageKind::kWarning});
}

void tell(Observer& observer, const Message& message) {
  if (message.kind == MessageKind::kWarning) return observer.warn(message.text);
  observer.note(message.kind == MessageKind::kNote ? "note: " + message.text : message.text);
}

}  // namespace usp::cli
