#include "backend/cuda/measuring.h"

#include <bit>

namespace usp::cuda {
namespace {

Statistics::Extreme extreme_of(unsigned long long key, int width, float sign, Statistics::Extreme otherwise) {
  if (key == 0) return otherwise;
  const auto rank = static_cast<uint32_t>(key >> 32), pixel = ~static_cast<uint32_t>(key);
  const auto value = std::bit_cast<float>(rank >> 31 != 0 ? rank & ~(1U << 31) : ~rank);
  return {sign * value + 0.0F, {static_cast<int>(pixel % width), static_cast<int>(pixel / width)}};
}

}  // namespace

Memory allocate_summary(const Context& context) {
  Memory memory = context.allocate(sizeof(Summary));
  const Summary zeros;
  context.copy(address_of(memory), address_of(&zeros), sizeof zeros);
  return memory;
}

Launch reduce_launch(const Gpu& gpu, const ReduceImageParams& params) {
  constexpr int kBins = ReduceImageParams::kBinsPerBlock;
  return {gpu.kernels().reduce_image,
          {divide_up(params.bins.x.size(), kBins), params.bins.y.size()},
          kBins * kWarpSize,
          0,
          params};
}

Statistics statistics_of(const Tally& tally, int width) {
  return {.sum = tally.sum,
          .smallest = extreme_of(tally.smallest, width, -1, Statistics{}.smallest),
          .largest = extreme_of(tally.largest, width, 1, Statistics{}.largest),
          .bad_pixels = static_cast<int64_t>(tally.bad_pixels)};
}

}  // namespace usp::cuda
