// The vector kernels around our own networks: packing their input, and the filter. They are compiled once for each
// instruction set, and chosen as the convolutions are.
#pragma once

#include <span>

#include "backend/cpu/heads.h"
#include "backend/cpu/planes.h"
#include "image/census.h"
#include "image/frame.h"

namespace usp::cpu {

// What the kernels need of a frame.
struct PyramidRun {
  const Frame* frame = nullptr;
  Coding coding;
  float exposure = 1;
  const PackedHeads* heads = nullptr;
  std::byte* const* slots = nullptr;
  std::span<const int> planes;  // those of the filtered images and the albedo, in rising order

  [[nodiscard]] int planes_in_use() const { return planes.back() + 1; }  // from the first on
};

// Each does a part of one row of its task. `x` begins on a multiple of kSpan.
struct PyramidKernels {
  // In 2x2 blocks, of which there are at most kMaxRun / 2.
  void (*pack)(const PyramidRun& run, const EncodeTask& task, Range x, int y, FrameCensus& census);
  // In pixels of the level, from 1.
  void (*pool)(const PyramidRun& run, const PoolTask& task, int level, Range x, int y, float* scratch);
  // In 2x2 blocks.
  void (*blend)(const PyramidRun& run, const BlendTask& task, Range x, int y);
  // In 2x2 blocks. There is a destination for each filtered image.
  void (*filter)(const PyramidRun& run, const FilterTask& task, std::span<const ImageView> destinations, Range x, int y,
                 float* scratch);
};

// For a span of a head's inputs.
constexpr size_t head_scratch_floats(const PackedHead& head) {
  return size_t{1} * round_up(head.inputs, kWidestVector) * kSpan;
}

PyramidKernels best_pyramid_kernels();

}  // namespace usp::cpu
