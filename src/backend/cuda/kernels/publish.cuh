// Leaves a frame's exposure, statistics and census in host memory. It is one warp, with a lane for each count.
#pragma once

#include "backend/cuda/kernels/ptx.cuh"

namespace usp::cuda {

extern "C" __global__ __launch_bounds__(kWarpSize) void publish(const __grid_constant__ PublishParams p) {
  auto& shards = reinterpret_cast<CensusShards*>(p.shards)->counts;
  Readback& readback = *reinterpret_cast<Readback*>(p.readback);
  const int lane = lane_index();
  await_previous_kernel();
  uint32_t sum = 0;
#pragma unroll
  for (int i = 0; i < CensusShards::kShards; ++i) sum += shards[i][lane];
#pragma unroll
  for (int i = 0; i < CensusShards::kShards; ++i) shards[i][lane] = 0;
  if (lane < CensusShards::kCounts) reinterpret_cast<uint32_t*>(&readback.census)[lane] = sum;
  if (lane == 0) readback.summary = *reinterpret_cast<const Summary*>(p.summary);
}

}  // namespace usp::cuda
