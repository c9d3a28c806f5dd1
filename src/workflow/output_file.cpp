#include "workflow/output_file.h"

#include <set>

#include "workflow/conversion.h"

namespace usp::workflow {
namespace {

using files::FileFormat;
using files::Layer;
using files::Pixels;

std::string count_of(size_t count, std::string_view noun) { return join(count, " ", noun, count == 1 ? "" : "s"); }

}  // namespace

OutputFile::OutputFile(files::Path path, std::span<const Batch> batches, const DenoiseOptions& options)
    : path_(std::move(path)),
      format_(files::output_format(path_)),
      batches_(batches),
      input_(*batches[0].images[0].image.file),
      options_(options) {
  size_t images = 0;
  for (const Batch& batch : batches) images += std::ranges::count_if(batch.images, &BatchImage::is_written);
  if (images > 1 && !rewrites_exr())
    files::refuse("{} layers were picked, but {} can hold only one; write an EXR, or pick one with --layer", images,
                  files::quote_path(path_));
  if (options.keep_noisy && !rewrites_exr())
    throw UsageError("--keep-noisy adds a layer, so it needs an EXR in and out");
  check_conversion(batches[0].images[0], format_);
  if (options.compression == nullptr || format_ != FileFormat::kExr) return;
  files::require_exr_codec(options.compression->id);
  for (const Layer* layer : layers_degraded()) {
    if (layer->meaning.role != files::Role::kIds || layer->storage == files::Storage::kUint32) continue;
    files::refuse("{} is lossy, and would ruin the ids of {}; use zip or piz", options.compression->name,
                  quote(layer->name));
  }
}

files::Alpha OutputFile::alpha() const {
  // An EXR that is rewritten keeps its own alpha.
  const bool writes_alpha = files::holds_alpha(format_) && !rewrites_exr();
  // Straight alpha says nothing of the colour that is stored, unless it marks charts.
  const bool guides =
      !options_.is_exact() && (input_.is_premultiplied() || batches_[0].images[0].kind == Kind::kLightmap);
  return writes_alpha || guides || options_.denoise_alpha || options_.keep_noisy ? files::Alpha::kRead
                                                                                 : files::Alpha::kSkip;
}

std::vector<std::string> OutputFile::write(std::span<BatchPictures> pictures, files::WriteOptions how,
                                           Messages& messages) const {
  how.compression = options_.compression;
  if (options_.compression != nullptr && format_ != FileFormat::kExr) {
    messages.warn("the output is no EXR, so --compression does nothing");
  }
  if (options_.preview_exposure != 0 && !is_preview(batches_[0].images[0], format_)) {
    messages.warn("the output is no PNG or JPEG that is made from light in floats, so --preview-exposure does nothing");
  }
  return rewrites_exr() ? write_layers(pictures, how, messages)
                        : write_picture(pictures[0].images[0].pixels, how, messages);
}

bool OutputFile::rewrites_exr() const { return format_ == FileFormat::kExr && input_.format() == FileFormat::kExr; }

std::vector<std::string> OutputFile::write_layers(std::span<BatchPictures> pictures, const files::WriteOptions& how,
                                                  Messages& messages) const {
  std::vector<std::string> names;
  std::vector<files::Replacement> replacements;
  for (size_t batch = 0; batch < batches_.size(); ++batch) {
    for (size_t i = 0; i < batches_[batch].images.size(); ++i) {
      const BatchImage& sources = batches_[batch].images[i];
      if (!sources.is_written) continue;
      const Layer& target = *sources.target;
      Pixels& pixels = pictures[batch].images[i].pixels;
      convert(pixels, sources, format_, 0);
      const Layer written = options_.keep_noisy ? files::denoised_twin(target) : target;
      const Rect changed = options_.keep_noisy ? target.size().rect() : options_.region_in(target);
      replacements.push_back({target.part, written.channels, target.channels, &pixels.color, changed});
      if (pixels.alpha && !target.alpha.empty() && (pictures[batch].denoises_alpha || options_.keep_noisy)) {
        replacements.push_back({target.part, {written.alpha}, {target.alpha}, &*pixels.alpha, changed});
      }
      names.push_back(written.name);
      if (options_.compression == nullptr && input_.is_lossy(target)) {
        messages.note("the input's compression is lossy, so ZIP takes its place: nothing is degraded a second time");
      }
    }
  }
  if (const size_t count = layers_degraded().size(); count > 0) {
    messages.warn(join(options_.compression->name, " is lossy, also for ", count_of(count, "layer"), " not denoised"));
  }
  input_.write_replacing(replacements, path_, how);
  return names;
}

std::vector<std::string> OutputFile::write_picture(Pixels& pixels, files::WriteOptions how, Messages& messages) const {
  const Sources& sources = batches_[0].images[0];
  how.color_space = convert(pixels, sources, format_, options_.preview_exposure);
  if (is_preview(sources, format_) && coding_for(sources.kind).hdr) {
    messages.note(join("the ", files::format_name(format_),
                       " is a preview, in which light above 1 is white; --preview-exposure sets its level"));
  }
  tell_what_is_left_out(messages);
  if (format_ == input_.format()) {
    input_.write_replacing(*sources.target, pixels, path_, how);
    return {sources.target->name};
  }
  if (pixels.color.channels() == 2) pixels.color = files::to_rgb(std::move(pixels.color));
  files::write_image(path_, pixels, sources.target->storage, how);
  return {};
}

// A part has one codec for all its channels.
std::vector<const Layer*> OutputFile::layers_degraded() const {
  if (!rewrites_exr() || options_.compression == nullptr || !options_.compression->is_lossy) return {};
  std::set<const Layer*> targets;
  std::set<int> parts;
  for (const Batch& batch : batches_) {
    for (const BatchImage& sources : batch.images) {
      if (!sources.is_written) continue;
      if (!options_.keep_noisy) targets.insert(sources.target);
      parts.insert(sources.target->part);
    }
  }
  std::vector<const Layer*> others;
  for (const Layer& layer : input_.layers()) {
    if (parts.contains(layer.part) && !targets.contains(&layer)) others.push_back(&layer);
  }
  return others;
}

void OutputFile::tell_what_is_left_out(Messages& messages) const {
  const bool drops_alpha = !batches_[0].images[0].image.layer->alpha.empty() && !files::holds_alpha(format_);
  const size_t other_layers = input_.layers().size() - 1;
  if (!drops_alpha && other_layers == 0) return;
  messages.note(join("the ", files::format_name(format_), " cannot hold the input's ", drops_alpha ? "alpha" : "",
                     drops_alpha && other_layers > 0 ? " and " : "",
                     other_layers > 0 ? count_of(other_layers, "other layer") : "", "; an EXR would keep all"));
}

}  // namespace usp::workflow
