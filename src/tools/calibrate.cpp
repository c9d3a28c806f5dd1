#include "tools/calibrate.h"

#include "options/options.h"
#include "platform/atomic_file.h"
#include "workflow/denoisers.h"
#include "workflow/file_lists.h"
#include "workflow/run_plan.h"
#include "workflow/suspicions.h"

namespace usp::tools {
namespace {

// An HDR render is also seen this much brighter and darker. Values past a calibrated range are clipped, and another
// scene's lamps and shadows may lie further from its average than any sample's do.
constexpr float kExposureMargin = 16;

struct Sample {
  files::Path path;
  workflow::Selection selection;
};

std::vector<Sample> list_samples(const CalibrateRequest& request, workflow::Messages& messages) {
  const workflow::Selection& selection = request.options.selection;
  std::vector<Sample> samples;
  std::vector<files::Path> plain;
  for (const files::Path& input : request.inputs) {
    if (const std::optional<files::FramePattern> pattern = workflow::input_pattern(input)) {
      for (const auto& [number, file] : workflow::find_frames(*pattern, messages))
        samples.push_back({file, selection.for_frame(number)});
    } else {
      plain.push_back(input);
    }
  }
  for (const workflow::ListedSequence& sequence : workflow::sort_into_sequences(plain, request.options)) {
    for (const auto& [number, file] : sequence.files) samples.push_back({file, selection.for_frame(number)});
  }
  return samples;
}

void show(unspeckle::Denoiser& denoiser, const workflow::Sources& sources, const auto& warn) {
  const auto read = [&](const workflow::Source& source) {
    files::Picture picture = source.file->read(*source.layer).color;
    if (const auto suspicion = workflow::interpret(source, &source != &sources.image, picture)) warn(*suspicion);
    return picture;
  };
  const files::Picture color = read(sources.image), result(color.size(), color.channels());
  std::optional<files::Picture> albedo, normal;
  unspeckle::Frame frame;
  frame.color = workflow::borrow(color);
  frame.output = workflow::borrow(result);
  if (sources.albedo) frame.albedo = workflow::borrow(albedo.emplace(read(*sources.albedo)));
  if (sources.normal) frame.normal = workflow::borrow(normal.emplace(read(*sources.normal)));
  denoiser.denoise(frame);
  if (!coding_for(sources.kind).hdr) return;

  const float measured = denoiser.report().input_scale;
  for (const float factor : {kExposureMargin, 1 / kExposureMargin}) {
    frame.input_scale = std::clamp(measured * factor, FLT_MIN, FLT_MAX);
    denoiser.denoise(frame);
  }
}

}  // namespace

CalibrateReport calibrate(const CalibrateRequest& request, workflow::Observer& observer) {
  files::naming_file("write", request.output, [&] { AtomicFile::check(request.output); });
  workflow::Messages of_listing;
  const std::vector<Sample> samples = list_samples(request, of_listing);
  workflow::DenoiseOptions options = request.options;
  workflow::check_replaces_no_input(request.output, std::array{options.weights, options.model});
  for (const Sample& sample : samples) workflow::check_replaces_no_input(request.output, {&sample.path, 1});
  options.engine.device = "cpu";
  options.calibrate = true;
  workflow::Denoisers denoisers(options);

  std::vector<std::string> warnings;
  const auto warn = [&](const std::string& text) {
    if (std::ranges::count(warnings, text) == 0) observer.warn(warnings.emplace_back(text));
  };
  for (const std::string& warning : of_listing.warnings()) warn(warning);
  unspeckle::Denoiser* first = nullptr;
  int done = 0;
  for (const auto& [path, selection] : samples) {
    if (!observer.progress(done++ / static_cast<double>(samples.size()))) {
      fail(Fault::kCancelled, "the calibration was cancelled");
    }
    const int threads = denoisers.file_threads();
    const workflow::Sources sources =
        workflow::choose_sources(files::ImageFile::open(path, threads), selection, threads);
    unspeckle::Denoiser& denoiser = denoisers.suiting({.images = {{sources}}});
    if (first == nullptr) {
      first = &denoiser;
      for (const workflow::Pick& pick : workflow::describe(sources)) observer.note(pick.text());
      if (!sources.albedo && !sources.normal && options.guides_are_clean()) warn(workflow::kGuideOptionsAreIdle);
    }
    files::naming_file("calibrate on", path, [&] {
      if (&denoiser != first) files::refuse("it is {}, unlike the first render", word_for(kKindWords, sources.kind));
      show(denoiser, sources, warn);
    });
  }

  const std::string text = first->calibration();
  files::naming_file("write", request.output, [&] {
    AtomicFile output(request.output);
    output.write(std::as_bytes(std::span(text)));
    output.commit();
  });
  return {request.output, first->report().model, done, warnings};
}

}  // namespace usp::tools
