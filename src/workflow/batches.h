// Decides which layers of a file are denoised, and gathers those that share their guides.
#pragma once

#include "workflow/denoise_options.h"

namespace usp::workflow {

// What decides the rules that an image follows. All are kPicture where none apply.
enum class Nature {
  kPicture,
  kLight,  // a share of the colour
  kMatte,  // AO, a shadow or a shadow catcher
  kFactor  // the colour pass by which some light is stored divided
};

struct BatchImage : Sources {
  Nature nature = Nature::kPicture;
  std::optional<size_t> factor;  // of light: its place in the batch
  bool is_written = true;        // the colour may be there only for the passes to add up to
};

// What the library takes as one frame.
struct Batch {
  std::vector<BatchImage> images;  // the colour first, if it is among them. All have the same kind and guides
  MotionSources motion;

  [[nodiscard]] bool has_pass_rules() const {
    return std::ranges::any_of(images, [](const BatchImage& image) { return image.nature != Nature::kPicture; });
  }
};

struct Batches {
  std::vector<Batch> batches;
  std::vector<std::string> unknown_layers;   // that --all-layers left out, although they might hold light
  std::vector<std::string> idle_exclusions;  // names and patterns of --exclude that fit no layer
};

// Reads headers only. `can_add_layers`: the output holds more layers than were picked.
Batches choose_batches(const std::shared_ptr<files::ImageFile>& file, const DenoiseOptions& options,
                       const Selection& selection, bool can_add_layers, int threads);

}  // namespace usp::workflow
