// Turns a plan's steps into launches.
#pragma once

#include <map>

#include "backend/cuda/launch.h"
#include "backend/cuda/network.h"
#include "backend/cuda/tiling.h"

namespace usp::cuda {

class Convolutions {
 public:
  // Allocates the plan's slots.
  Convolutions(const CudaNetwork& network, const Plan& plan);

  // Where rows of a tensor are. Kernels make up the zero rows above and below it, which are therefore never stored.
  [[nodiscard]] TensorView view(int tensor, const TensorRows& stored, Range rows) const;

  [[nodiscard]] Launch launch(const StepTask& task);
  // The last step stores no tensor: it runs for each rectangle that is to be decoded.
  [[nodiscard]] Launch launch(const StepTask& task, Rect rect, const Decoding& decoding);

 private:
  [[nodiscard]] Launch launch(const StepTask& task, const Destination& destination);
  [[nodiscard]] Launch launch_chain(const StepTask& task, const Destination& destination) const;

  const CudaNetwork& network_;
  const Plan& plan_;
  std::vector<Memory> slots_;
  std::map<std::tuple<int, int, int>, Tiling> tilings_;  // by step and size, which every frame repeats
};

}  // namespace usp::cuda
