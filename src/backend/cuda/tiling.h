// Cuts a step into tiles for a machine: which kernel, what shape, and how shared memory is spent. It needs no GPU.
// No choice changes a bit of the result, since every sum runs over the same chunks and taps in the same order.
#pragma once

#include "backend/cuda/forms.h"

namespace usp::cuda {

// Deep levels have about as many tiles as the GPU has multiprocessors, so a few half-empty ones at the bottom can cost
// a whole further round. Those rows are then a second part, with flatter tiles and blocks of its own.
struct Tiling {
  struct Part {
    int first_row = 0, warps_across = 0;
    Size tile, tiles;
    int blocks = 0;
  };

  int width = 0;  // output channels of a block
  int variants = 0;
  std::vector<Part> parts;
  int resident_bytes = 0, ring_bytes = 0, stages = 0;  // as in ConvolveParams

  [[nodiscard]] int blocks() const { return parts[0].blocks + (parts.size() > 1 ? parts[1].blocks : 0); }
};

// The one that a model of the machine expects to be fastest.
Tiling choose_tiling(const Machine& machine, const StepForm& step, Size pixels);

// All but the tensor.
ConvolveSource source_of_tile(const StepForm& step, const SourceForm& source, Size tile);

}  // namespace usp::cuda
