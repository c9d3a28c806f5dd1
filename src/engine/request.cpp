#include "engine/request.h"

#include <cmath>

#include "base/error.h"

namespace usp {

void validate(const Request& request) {
  validate(request.frame);
  if (request.exposure && !(std::isfinite(*request.exposure) && *request.exposure > 0)) {
    fail(Fault::kInvalidArgument, "the exposure, or input scale, must be finite and above 0");
  }
  const Rect whole = request.frame.color.size.rect(), region = request.wanted();
  if (region != Rect{region.x.within(whole.x), region.y.within(whole.y)}) {
    fail(Fault::kInvalidArgument, "the region reaches outside the image");
  }
}

void check_pass_count(size_t passes) {
  constexpr size_t kMost = 1024;
  if (passes > kMost) fail(Fault::kInvalidArgument, "the frame has ", passes, " passes; the limit is ", kMost);
}

void validate(const Frame& frame, std::span<const Pass> passes) {
  for (size_t i = 0; i < passes.size(); ++i) {
    const Pass& pass = passes[i];
    validate_beside(frame, pass.input, join("the input of pass ", i));
    validate_beside(frame, pass.output, join("the output of pass ", i));
    const int wanted = pass.sum != 0 ? frame.color.channels : pass.input.channels;
    if (pass.input.channels != wanted || pass.output.channels != wanted) {
      fail(Fault::kInvalidArgument, "the input and output of pass ", i, " have ", pass.input.channels, " and ",
           pass.output.channels, " channels, but both must have ", wanted);
    }
    if (pass.sum != 0 && (pass.is_alpha || coding_for(frame.kind).is_signed)) {
      fail(Fault::kInvalidArgument, "pass ", i, " is alpha or signed, so it cannot be part of a sum");
    }
  }
}

void validate_outputs_apart(const Frame& frame, std::span<const Pass> passes) {
  for (size_t i = 0; i < passes.size(); ++i) {
    for (size_t earlier = 0; earlier <= i; ++earlier) {
      if (!share_bytes(earlier == 0 ? frame.output : passes[earlier - 1].output, passes[i].output)) continue;
      fail(Fault::kInvalidArgument, "the output of pass ", i, " shares memory with ",
           earlier == 0 ? "the output image" : join("that of pass ", earlier - 1), ", so one result would be lost");
    }
  }
}

void validate_beside(const Frame& frame, const ImageView& image, std::string_view name) {
  validate(image, name);
  const Size size = frame.color.size;
  if (image.size != size) {
    fail(Fault::kInvalidArgument, name, " is ", image.size.width, "x", image.size.height, ", but the color image is ",
         size.width, "x", size.height);
  }
}

}  // namespace usp
