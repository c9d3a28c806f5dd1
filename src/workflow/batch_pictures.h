// Reads the pixels of a file's batches, and turns them into what the library takes.
#pragma once

#include "workflow/batches.h"
#include "workflow/messages.h"
#include "workflow/sums.h"

namespace usp::workflow {

// Whose weights an image takes. A black pass needs none.
enum class Weights { kOwn, kShared, kNone };

struct BatchPicture {
  files::Pixels pixels;                // denoised in place
  std::optional<files::Pixels> given;  // as the file has them, where finish_pictures needs that
  Weights weights = Weights::kOwn;
  bool is_premultiplied_for_now = false;  // the file's alpha is straight
};

struct BatchPictures {
  std::vector<BatchPicture> images;
  bool denoises_alpha = false;
  bool has_transparent_film = false;  // the first image's alpha varies
  std::vector<Sum> sums;              // that are to be kept
  std::optional<files::Picture> charts, albedo, normal, to_previous, to_next, depth;
};

// One for each batch. `alpha` is for the images.
std::vector<BatchPictures> read_pictures(std::span<const Batch> batches, const DenoiseOptions& options,
                                         files::Alpha alpha, Messages& messages);

}  // namespace usp::workflow
