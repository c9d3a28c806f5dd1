// Denoises one file into another.
#pragma once

#include "cli/engine.h"
#include "cli/observer.h"
#include "cli/sources.h"

namespace usp::cli {

struct DenoiseRequest {
  files::Path input, output;
  Selection selection;
  EngineSettings engine;
  unspeckle_quality quality = UNSPECKLE_QUALITY_HIGH;
  unspeckle_guides guides = UNSPECKLE_GUIDES_NOISY;
  float input_scale = 0;       // 0: automatic
  files::Path weights, model;  // optional
  bool profile = false;
};

struct DenoiseReport {
  files::Path input, output;
  Size size;
  std::vector<Pick> picks;
  std::string output_layer;  // the layer that was replaced, if the output is a copy of the input
  std::string device;
  Run run;
  std::vector<std::string> notes, warnings;  // as told to the observer, apart from the picks and the summary
};

// Throws on any failure, and then leaves the output as it was.
DenoiseReport denoise_file(const DenoiseRequest& request, Observer& observer);

}  // namespace usp::cli
