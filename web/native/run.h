// What src/run.ts describes: one run of a network, or one operation on images.
#pragma once

#include <vector>

#include "engine/job.h"
#include "js.h"

namespace usp::web {

// Its `data` is the description's `address`: for an image on the GPU, a number that tells it from the others.
std::optional<ImageView> view_from(js::Value image);

// A rectangle is the array of its left, right, top and bottom.
std::optional<Rect> rect_from(js::Value rect);
js::Value to_js(Rect rect);

// As an array of its counts.
js::Value to_js(const FrameCensus& census);

class Run {
 public:
  // Throws unless it is valid.
  explicit Run(js::Value run);
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  Request request;
  bool copies_alpha;  // from the colour to the output

 private:
  std::vector<FrameLayer> layers_;
};

// It reads what would be the colour and the guides, and writes the output.
Operation operation_from(js::Value run);

// How much work a job is, and how far it has come, for src/slicer.ts.
js::Value extent_of(const Job& job);
js::Value position_of(const Job& job);
// The same for an operation, which is one slice.
js::Value operation_extent();
js::Value operation_position(int height);

}  // namespace usp::web
