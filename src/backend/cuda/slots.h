// The memory of a plan's tensors, and where kernels find their rows in it.
#pragma once

#include "backend/cuda/kernels/pyramid_params.h"
#include "backend/cuda/network.h"

namespace usp::cuda {

// Kernels make up the zero rows above and below a tensor, which are therefore never stored.
class Slots {
 public:
  Slots(const CudaNetwork& network, const Plan& plan);

  [[nodiscard]] TensorView view(int tensor, const TensorRows& stored, Range rows) const;
  // Of what the pyramid reads and writes.
  [[nodiscard]] RingView halves(const TensorRows& stored, Range rows) const;
  [[nodiscard]] RingView values(const TensorRows& stored, Range rows) const;

 private:
  [[nodiscard]] RingView ring(const TensorRows& stored, Range rows, int block_channels, int pixel_bytes) const;
  [[nodiscard]] DeviceAddress row_address(const TensorRows& stored, int y) const;

  const ProgramForm& form_;
  std::vector<Memory> slots_;
};

}  // namespace usp::cuda
