// Turns a plan's steps into launches.
#pragma once

#include <map>

#include "backend/cuda/launch.h"
#include "backend/cuda/slots.h"
#include "backend/cuda/tiling.h"

namespace usp::cuda {

class Convolutions {
 public:
  Convolutions(const CudaNetwork& network, const Plan& plan, const Slots& slots)
      : network_(network), plan_(plan), slots_(slots) {}

  [[nodiscard]] Launch launch(const StepTask& task);
  // The last step stores no tensor: it runs for each rectangle that is to be decoded.
  [[nodiscard]] Launch launch(const StepTask& task, Rect rect, const Decoding& decoding);

 private:
  [[nodiscard]] Launch launch(const StepTask& task, const Destination& destination);
  [[nodiscard]] Launch launch_chain(const StepTask& task, const Destination& destination) const;

  const CudaNetwork& network_;
  const Plan& plan_;
  const Slots& slots_;
  std::map<std::tuple<int, int, int>, Tiling> tilings_;  // by step and size, which every frame repeats
};

}  // namespace usp::cuda
