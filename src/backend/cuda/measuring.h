// The launches that measure an image, and what their tally says.
#pragma once

#include "backend/cuda/launch.h"
#include "image/statistics.h"

namespace usp::cuda {

// Has a Summary of zeros, as measuring needs at first.
Memory allocate_summary(const Context& context);

Launch reduce_launch(const Gpu& gpu, const ReduceImageParams& params);

Statistics statistics_of(const Tally& tally, int width);

}  // namespace usp::cuda
