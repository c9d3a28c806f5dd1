// How files are to be denoised, apart from which.
#pragma once

#include <array>
#include <optional>

#include "workflow/engine.h"
#include "workflow/sources.h"

namespace usp::workflow {

struct DenoiseOptions {
  // Each is a name, names between commas, or a pattern. None: the colour, unless `all_layers` is set.
  std::vector<std::string> layers;
  std::vector<std::string> excluded;  // named as `layers` are, and left out of whatever those pick
  bool all_layers = false, keep_sum = false, keep_alpha = false, denoise_alpha = false;
  bool keep_noisy = false;  // the results go into new layers
  Selection selection;      // without a layer. In a shot, the file of a guide may be a pattern

  bool denoise_again = false;  // an input may say that it has been denoised

  bool temporal = false;
  // Turns stored vectors into pixels with rows running down. Cycles' y runs up.
  std::array<float, 2> motion_scale{1, -1};

  float strength = 1;
  unspeckle_wrap wrap = UNSPECKLE_WRAP_NONE;
  bool fireflies = false;
  std::optional<Rect> region;  // in the file's own coordinates

  const files::ExrCodec* compression = nullptr;  // of an EXR. Null: the input's, unless that is lossy
  float preview_exposure = 0;                    // in stops, for floats on their way into a PNG or JPEG

  EngineSettings engine;
  unspeckle_network network = UNSPECKLE_NETWORK_AUTO;
  unspeckle_quality quality = UNSPECKLE_QUALITY_HIGH;
  bool clean_guides = false, prefilter = false;
  float input_scale = 0;                    // 0: automatic
  files::Path weights, model, calibration;  // optional
  bool profile = false, calibrate = false;

  // Whether each layer is to be just what OIDN's filter makes of it, with none of our rules for passes and alpha.
  [[nodiscard]] bool is_exact() const { return network == UNSPECKLE_NETWORK_OIDN; }

  // By the time that the colour is denoised.
  [[nodiscard]] bool guides_are_clean() const { return clean_guides || prefilter; }

  // How many frames on each side a frame's result depends on.
  [[nodiscard]] int radius() const { return temporal ? UNSPECKLE_WINDOW_RADIUS : 0; }

  // The part of a layer that is to be denoised, from its corner.
  [[nodiscard]] Rect region_in(const files::Layer& layer) const {
    const Rect window = layer.window, wanted = region.value_or(window);
    return Rect{wanted.x.within(window.x), wanted.y.within(window.y)}.shifted({-window.x.begin, -window.y.begin});
  }

  // Without the kind, which follows from an image, and without the files.
  [[nodiscard]] unspeckle::Options for_library() const {
    unspeckle::Options options = engine.options();
    options.network = network;
    options.quality = quality;
    if (guides_are_clean()) options.guides = prefilter ? UNSPECKLE_GUIDES_PREFILTER : UNSPECKLE_GUIDES_CLEAN;
    options.profile = profile ? 1 : 0;
    options.calibrate = calibrate ? 1 : 0;
    options.temporal = temporal ? UNSPECKLE_TEMPORAL_WINDOW : UNSPECKLE_TEMPORAL_OFF;
    options.wrap = wrap;
    options.fireflies = fireflies ? 1 : 0;
    options.noise_kept = 1 - strength;
    return options;
  }
};

// Calls `visit` with the name of each option of options/options.h that has a field here, and with that field.
void for_each_option(auto& options, const auto& visit) {
  visit("layer", options.layers);
  visit("all-layers", options.all_layers);
  visit("exclude", options.excluded);
  visit("keep-alpha", options.keep_alpha);
  visit("denoise-alpha", options.denoise_alpha);
  visit("keep-sum", options.keep_sum);
  visit("region", options.region);
  visit("albedo", options.selection.albedo);
  visit("normal", options.selection.normal);
  visit("kind", options.selection.kind);
  visit("albedo-encoding", options.selection.albedo_encoding);
  visit("normal-encoding", options.selection.normal_encoding);
  visit("input-scale", options.input_scale);
  visit("denoise-again", options.denoise_again);
  visit("temporal", options.temporal);
  visit("motion", options.selection.motion);
  visit("motion-next", options.selection.motion_next);
  visit("motion-scale", options.motion_scale);
  visit("depth", options.selection.depth);
  visit("strength", options.strength);
  visit("keep-noisy", options.keep_noisy);
  visit("wrap", options.wrap);
  visit("fireflies", options.fireflies);
  visit("compression", options.compression);
  visit("preview-exposure", options.preview_exposure);
  visit("network", options.network);
  visit("quality", options.quality);
  visit("clean-guides", options.clean_guides);
  visit("prefilter", options.prefilter);
  visit("weights", options.weights);
  visit("model", options.model);
  visit("calibration", options.calibration);
  visit("device", options.engine.device);
  visit("precision", options.engine.precision);
  visit("threads", options.engine.threads);
  visit("max-memory", options.engine.max_megabytes);
  visit("profile", options.profile);
}

}  // namespace usp::workflow
