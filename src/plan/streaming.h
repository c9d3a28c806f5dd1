// How a program's tensors stream, whatever the image: their periods, lags, carries and lifetimes.
#pragma once

#include <optional>
#include <vector>

#include "plan/plan.h"

namespace usp {

struct Streaming {
  std::vector<TensorPlan> tensors;  // with no rows or slots yet
  // Within a band, the encoding is at time 0 and step i at time i + 1. The pyramid's tasks follow.
  std::vector<Range> lifetimes;
  std::optional<PyramidTensors> pyramid;
  int output_lag = 0;
};

Streaming stream_tensors(const Program& program, const Traits& traits, int layers, bool keeps_pixels);

}  // namespace usp
