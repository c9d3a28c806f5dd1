// Cuts a step into tiles for a machine: which kernel, what shape, and how shared memory is spent. It needs no GPU.
// No choice changes a bit of the result, since every sum runs over the same chunks and taps in the same order.
#pragma once

#include "backend/cuda/forms.h"

namespace usp::cuda {

struct Tiling {
  int width = 0;  // output channels of a block
  int warps_across = 0;
  Size tile, tiles;
  int variants = 0, blocks = 0;
  int resident_bytes = 0, ring_bytes = 0, stages = 0;  // as in ConvolveParams
};

// The one that a model of the machine expects to be fastest.
Tiling choose_tiling(const Machine& machine, const StepForm& step, Size pixels);

// All but the tensor.
ConvolveSource source_of_tile(const StepForm& step, const SourceForm& source, Size tile);

}  // namespace usp::cuda
