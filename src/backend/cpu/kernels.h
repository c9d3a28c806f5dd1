// The vector kernels, compiled once for each instruction set and chosen at run time.
#pragma once

#include <array>

#include "backend/cpu/tensor.h"
#include "backend/cpu/winograd.h"
#include "image/coding.h"

namespace usp::cpu {

// A StepTask with its memory resolved.
struct Convolution {
  const PackedStep* packed = nullptr;
  std::array<Tensor, kMaxSources> sources;  // in the packed order
  Tensor target;
  Tensor unpooled;  // if the step has that result too
  Range rows;
  int first_tile_row = 0;
};

// What a thread convolves at a time: a rectangle of at most kBatchTiles tiles, for some of the output channels.
struct Batch {
  Rect tiles;
  Range panels;
};

struct Kernels {
  const char* instruction_set;
  int lanes;
  // `next` is the batch that the thread will probably take next, to be prefetched; it may be empty.
  void (*convolve)(const Convolution& convolution, const Batch& batch, const Batch& next, float* scratch);
  // Steps 2 to 4 of encoding, and all of decoding (see Coding), in place on RGB triples. They work on whole
  // vectors, so `rgb` is aligned and padded to kWidestVector.
  void (*encode)(const Coding& coding, float exposure, float* rgb, int pixels);
  void (*decode)(const Coding& coding, float exposure, bool to_grey, float* rgb, int pixels);
};

Kernels best_kernels();

}  // namespace usp::cpu
