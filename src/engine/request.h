// What a caller asks of the engine, and the checks that every front makes of it.
#pragma once

#include <optional>
#include <span>

#include "image/frame.h"

namespace usp {

// One run of a network.
struct Request {
  Frame frame;
  std::optional<float> exposure;  // empty: measured for HDR kinds, and 1 for the others
  std::optional<Rect> region;     // empty: the whole output
  uint64_t reserved_bytes = 0;    // of the memory limit, that the caller has spent
  void* cuda_stream = nullptr;    // as in unspeckle_frame
  std::optional<Rect> counted;    // the part of the region that goes into the census; empty: all of it

  [[nodiscard]] Rect wanted() const { return region.value_or(frame.color.size.rect()); }
  // Empty if it is to be measured.
  [[nodiscard]] std::optional<float> known_exposure() const {
    return coding_for(frame.kind).hdr ? exposure : exposure.value_or(1);
  }
};

// An image that is denoised beside the colour.
struct Pass {
  ImageView input, output;
  bool is_alpha = false;
  uint32_t sum = 0;          // unless it is 0, passes that share it are made to add up to the colour
  bool own_weights = false;  // with our networks, it takes a run of its own and not the colour's
  bool is_kept = false;      // it is only copied

  [[nodiscard]] bool can_be_layer() const { return !is_kept && (is_alpha || (sum == 0 && !own_weights)); }
};

// Throws unless the images, the exposure and the region suit each other.
void validate(const Request& request);
// Throws if there are too many, so that a caller can refuse them unread.
void check_pass_count(size_t passes);
// Throws unless the passes suit the frame.
void validate(const Frame& frame, std::span<const Pass> passes);
// Throws if one result would take the place of another.
void validate_outputs_apart(const Frame& frame, std::span<const Pass> passes);
// Throws unless the image is valid and as large as the colour.
void validate_beside(const Frame& frame, const ImageView& image, std::string_view name);

}  // namespace usp
