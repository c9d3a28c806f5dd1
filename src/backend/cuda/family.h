// The families of convolution kernels, and what the host must know of a GPU to use one.
#pragma once

#include <span>
#include <utility>

#include "backend/cuda/kernels/params.h"

namespace usp::cuda {

// Each runs on its own GPUs and, but for the first, on all later ones.
enum class Family { kHopper, kMma, kTuring };

struct Machine {
  Family family = Family::kMma;
  int multiprocessors = 1;

  // How many output channels a block can compute, the last step's apart.
  [[nodiscard]] std::span<const int> widths() const {
    static constexpr std::array kWidths{16, 32, 48, kWidestKernel};
    return std::span(kWidths).first(family == Family::kTuring ? 2 : kWidths.size());
  }
  // The widths of the two steps that one kernel can run in a chain.
  [[nodiscard]] std::span<const std::pair<int, int>> chains() const {
    static constexpr std::array<std::pair<int, int>, 3> kChains{
        {{32, 32}, {32, kDecodedColumns}, {64, kDecodedColumns}}};
    return std::span(kChains).first(family == Family::kHopper ? kChains.size() : 0);
  }
  [[nodiscard]] Folding folding() const {
    return family == Family::kHopper ? Folding::kTwoPhases : Folding::kFourPhases;
  }
  [[nodiscard]] int threads() const { return (family == Family::kHopper ? kTileWarps + 4 : kTileWarps) * kWarpSize; }
  [[nodiscard]] int blocks_per_multiprocessor() const { return family == Family::kTuring ? 2 : 1; }
  // For a block. `mma.sync` keeps to what consumer cards have, also where there is more, so that there is one tuning.
  [[nodiscard]] int shared_bytes() const {
    return (family == Family::kHopper ? 227 : family == Family::kMma ? 99 : 32) * 1024 - kStaticSharedBytes;
  }

  static constexpr int kWidestKernel = 64;
};

}  // namespace usp::cuda
