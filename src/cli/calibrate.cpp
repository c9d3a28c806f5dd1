#include "cli/calibrate.h"

#include "cli/denoisers.h"
#include "cli/names.h"
#include "files/atomic_file.h"
#include "files/sequence.h"

namespace usp::cli {
namespace {

// An HDR render is also seen this much brighter and darker. Values past a calibrated range are clipped, and another
// scene's lamps and shadows may lie further from its average than any sample's do.
constexpr float kExposureMargin = 16;

struct Sample {
  files::Path path;
  Selection selection;
};

std::vector<Sample> list_samples(const CalibrateRequest& request) {
  const Selection& selection = request.options.selection;
  std::vector<Sample> samples;
  for (const files::Path& input : request.inputs) {
    std::error_code ignored;
    const auto pattern = std::filesystem::exists(input, ignored) ? std::nullopt : files::FramePattern::parse(input);
    if (!pattern) {
      const auto numbered = files::split_at_numbers(input);
      samples.push_back({input, numbered.empty() ? selection : selection.for_frame(numbered[0].number)});
      continue;
    }
    for (const int number : pattern->find_frames())
      samples.push_back({pattern->at(number), selection.for_frame(number)});
  }
  return samples;
}

files::Picture read(const Source& source, bool is_guide, Observer& observer) {
  files::Picture picture = source.file->read(*source.layer).color;
  if (const std::optional<std::string> suspicion = find_suspicion(source, picture)) observer.warn(*suspicion);
  // The networks take an sRGB image as it is, but not an sRGB guide.
  if (is_guide || source.encoding == Encoding::kUnit) decode(picture, source.encoding);
  return picture;
}

void show(unspeckle::Denoiser& denoiser, const Sources& sources, Observer& observer) {
  const files::Picture color = read(sources.image, false, observer), result(color.size(), color.channels());
  std::optional<files::Picture> albedo, normal;
  unspeckle::Frame frame;
  frame.color = borrow(color);
  frame.output = borrow(result);
  if (sources.albedo) frame.albedo = borrow(albedo.emplace(read(*sources.albedo, true, observer)));
  if (sources.normal) frame.normal = borrow(normal.emplace(read(*sources.normal, true, observer)));
  denoiser.denoise(frame);
  if (!coding_for(sources.kind).hdr) return;

  const float measured = denoiser.report().input_scale;
  for (const float factor : {kExposureMargin, 1 / kExposureMargin}) {
    frame.input_scale = std::clamp(measured * factor, FLT_MIN, FLT_MAX);
    denoiser.denoise(frame);
  }
}

}  // namespace

CalibrateReport calibrate(const CalibrateRequest& request, Observer& observer) {
  files::naming_file("write", request.output, [&] { files::AtomicFile::check(request.output); });
  const std::vector<Sample> samples = list_samples(request);
  DenoiseOptions options = request.options;
  options.engine.device = "cpu";
  options.calibrate = true;
  Denoisers denoisers(options);

  unspeckle::Denoiser* first = nullptr;
  int done = 0;
  for (const auto& [path, selection] : samples) {
    if (!observer.progress(done++ / static_cast<double>(samples.size()))) {
      fail(Fault::kCancelled, "the calibration was cancelled");
    }
    const int threads = denoisers.file_threads();
    const Sources sources = choose_sources(files::ImageFile::open(path, threads), selection, threads);
    unspeckle::Denoiser& denoiser = denoisers.suiting({.images = {sources}});
    if (first == nullptr) {
      first = &denoiser;
      for (const Pick& pick : describe(sources)) observer.note(pick.text());
    }
    files::naming_file("calibrate on", path, [&] {
      if (&denoiser != first) files::refuse("it is {}, unlike the first render", name_of(kKindNames, sources.kind));
      show(denoiser, sources, observer);
    });
  }

  const std::string text = first->calibration();
  files::naming_file("write", request.output, [&] {
    files::AtomicFile output(request.output);
    output.write(std::as_bytes(std::span(text)));
    output.commit();
  });
  return {request.output, first->report().model, done};
}

}  // namespace usp::cli
