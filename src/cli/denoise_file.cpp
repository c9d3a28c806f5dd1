#include "cli/denoise_file.h"

#include "cli/custom_model.h"
#include "model/catalog.h"

namespace usp::cli {
namespace {

using files::FileFormat;
using files::Picture;
using files::Pixels;

// The networks take sRGB as it is, so that is the one encoding that is not undone before them.
unspeckle_kind library_kind(const Sources& sources) {
  const bool is_srgb_albedo = sources.kind == Kind::kAlbedo && sources.image.encoding == Encoding::kSrgb;
  return static_cast<unspeckle_kind>(is_srgb_albedo ? Kind::kSrgbAlbedo : sources.kind);
}

std::string summary_line(const DenoiseReport& report) {
  return fmt::format("wrote {}: {}x{}, {}, exposure {:.4g}, {:.2f} s and {:.0f} MB on {}",
                     files::quote_path(report.output), report.size.width, report.size.height, report.run.model,
                     report.run.input_scale, report.run.seconds,
                     static_cast<double>(report.run.memory_bytes) / kMegabyte, report.device);
}

class FileJob {
 public:
  FileJob(const DenoiseRequest& request, Observer& observer)
      : request_(request),
        observer_(observer),
        output_format_(files::check_output(request.output)),
        sources_(choose_sources(files::ImageFile::open(request.input, request.engine.cpu_threads()), request.selection,
                                request.engine.cpu_threads())),
        report_{request.input, request.output, sources_.target->size(), describe(sources_)} {}

  DenoiseReport run() {
    Pixels result = denoise();
    convert_for_output(result);
    if (output_format_ == input().format()) {
      write_copy_of_input(result);
    } else {
      files::write_image(request_.output, result, sources_.target->storage);
    }
    observer_.note(summary_line(report_));
    return std::move(report_);
  }

 private:
  [[nodiscard]] files::ImageFile& input() const { return *sources_.image.file; }

  void convert_for_output(Pixels& pixels) {
    const Encoding stored = sources_.image.encoding;
    const Encoding held = stored == Encoding::kSrgb ? stored : Encoding::kPlain;
    const bool from_integers = files::is_integer(sources_.target->storage);
    const bool to_integers = output_format_ == FileFormat::kPng;
    const bool is_color = sources_.image.role == files::Role::kColor;

    // Between files of one family the values stay encoded as they were. Across, they take the other's convention.
    if (from_integers == to_integers) {
      if (held != stored) encode(pixels.color, stored);
    } else if (from_integers) {
      decode(pixels.color, held);
      if (is_color) premultiply(pixels);
    } else if (held == Encoding::kPlain) {
      if (is_color) unpremultiply(pixels);
      encode_for_display(pixels.color, sources_.kind, report_.run.input_scale);
      if (coding_for(sources_.kind).hdr) note("the PNG is tone-mapped for viewing; an EXR would keep the light levels");
    }
    if (pixels.color.channels() == 2 && output_format_ != input().format()) {
      pixels.color = files::to_rgb(std::move(pixels.color));
    }
  }

  // In place. The guides and the working memory are freed on return, before writing needs its own.
  Pixels denoise() {
    const unspeckle::Device device = request_.engine.make_device();
    unspeckle::Options options = request_.engine.options();
    options.kind = library_kind(sources_);
    options.quality = request_.quality;
    options.guides = request_.guides;
    options.profile = request_.profile ? 1 : 0;
    unspeckle::Denoiser denoiser = make_denoiser(device, options, request_.weights, request_.model);
    announce_sources();

    // An EXR that is rewritten keeps its own alpha, and float maps have none.
    const bool needs_alpha = output_format_ == FileFormat::kPng ||
                             (output_format_ == FileFormat::kExr && input().format() != FileFormat::kExr);
    Pixels pixels = read(sources_.image, needs_alpha ? files::Alpha::kRead : files::Alpha::kSkip);
    if (sources_.image.encoding == Encoding::kUnit) decode(pixels.color, Encoding::kUnit);
    const std::optional<Picture> albedo = read_guide(sources_.albedo), normal = read_guide(sources_.normal);

    unspeckle::Frame frame;
    frame.color = frame.output = borrow(pixels.color);
    if (albedo) frame.albedo = borrow(*albedo);
    if (normal) frame.normal = borrow(*normal);
    frame.input_scale = request_.input_scale;
    frame.progress = [this](double fraction) { return observer_.progress(fraction); };
    denoiser.denoise(frame);

    if (const std::string assumed = denoiser.report().note; !assumed.empty()) note(assumed);
    report_.device = describe(device);
    report_.run = latest_run(denoiser);
    return pixels;
  }

  void announce_sources() {
    for (const Pick& pick : report_.picks) observer_.note(pick.text());
    if (sources_.image.layer != sources_.target) {
      note(join(quote(sources_.target->name), " was denoised before, so it is made anew from ",
                quote(sources_.image.layer->name)));
    }
    if (sources_.albedo || sources_.normal) return;
    if (request_.guides != UNSPECKLE_GUIDES_NOISY) {
      warn("there are no guides, so --clean-guides and --prefilter do nothing");
    } else if (takes_guides(sources_.kind) && request_.selection.albedo != kNoGuide) {
      note("no albedo or normal was found; --albedo and --normal keep much more detail");
    }
  }

  Pixels read(const Source& source, files::Alpha alpha) {
    Pixels pixels = source.file->read(*source.layer, alpha);
    if (const std::optional<std::string> suspicion = find_suspicion(source, pixels.color)) warn(*suspicion);
    return pixels;
  }

  std::optional<Picture> read_guide(const std::optional<Source>& source) {
    if (!source) return {};
    Picture picture = read(*source, files::Alpha::kSkip).color;
    decode(picture, source->encoding);
    return picture;
  }

  void write_copy_of_input(const Pixels& result) {
    if (input().is_lossy(*sources_.target)) {
      note("the input's compression is lossy, so ZIP takes its place: nothing is degraded a second time");
    }
    input().write_replacing(*sources_.target, result, request_.output);
    report_.output_layer = sources_.target->name;
  }

  void note(std::string message) { observer_.note("note: " + report_.notes.emplace_back(std::move(message))); }
  void warn(std::string message) { observer_.warn(report_.warnings.emplace_back(std::move(message))); }

  const DenoiseRequest& request_;
  Observer& observer_;
  FileFormat output_format_;
  Sources sources_;
  DenoiseReport report_;
};

}  // namespace

DenoiseReport denoise_file(const DenoiseRequest& request, Observer& observer) {
  return FileJob(request, observer).run();
}

}  // namespace usp::cli
