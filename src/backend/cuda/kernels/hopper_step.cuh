// One step on Hopper. A block stays on each multiprocessor, as three warpgroups: one copies chunks into a ring, as far
// ahead as there is room, and two multiply. Those two drift apart, so that one keeps the tensor cores busy while the
// other loads fragments or stores its sums.
//
// Shared memory: resident weights, then the ring. Registers: 2 x width for the sums, and 72 for fragments.
//
// Warps that only copy are the warp specialisation of Bauer, Cook and Khailany, "CudaDMA: Optimizing GPU Memory
// Bandwidth via Warp Specialization" (SC 2011). tile.cuh has the convolution's method.
#pragma once

#include "backend/cuda/kernels/bulk.cuh"
#include "backend/cuda/kernels/epilogue.cuh"
#include "backend/cuda/kernels/wgmma.cuh"

namespace usp::cuda {

// The four warps share each patch's rows, since a warp starts its lanes' copies one after another.
template <int kWidth, Folding kFolding>
__device__ void copy_tiles(const ConvolveParams& p, Ring ring, int warp) {
  const Tiler<kWidth, kFolding> tiler(p, 0);
  const int row = warp + kWarpgroupWarps * lane_index();
  const bool leads = warp == kWarpgroupWarps - 1 && lane_index() == 0;
  for (TileCursor tile(p); !tile.done(); tile.next()) {
    DeviceAddress weights = tiler.first_chunk();
    for (int s = 0; s < p.source_count; ++s) {
      const ConvolveSource& source = own_part(p).sources[s];
      const int streamed = tiler.streamed_bytes(source), row_bytes = tiler.patch_row_bytes(source, tile.corner());
      const int chunk_bytes = streamed + source.patch_bytes, copied_bytes = streamed + source.patch_rows * row_bytes;
      const int row_at = streamed + row * source.patch_pitch;
      const bool has_row = row < source.patch_rows;
      PatchRow from = tiler.patch_row(source, tile.corner(), row);
      for (int blocks = source.tensor.blocks; blocks > 0; --blocks) {
        const SharedAddress place = ring.claim(chunk_bytes);
        if (leads) {
          ring.landed().arrive_expecting(copied_bytes);
          if (streamed > 0) copy_bulk(place, weights + tiler.slice_offset(source), streamed, ring.landed());
        }
        if (has_row) copy_bulk(place + row_at, from.from, row_bytes, ring.landed());
        from.next_block();
        weights += tiler.chunk_stride(source);
      }
    }
  }
}

template <int kWidth, Folding kFolding>
__device__ void multiply_tiles(const ConvolveParams& p, Ring ring, SharedAddress resident, const float* bias,
                               int warp) {
  const Tiler<kWidth, kFolding> tiler(p, warp);
  const Finisher<kWidth, tiler.kScale> finisher(p.destination, tiler.first_column());
  for (TileCursor tile(p); !tile.done(); tile.next()) {
    Sums<kWidth> sums;
    start_sums<kWidth>(sums, bias);
    tiler.for_each_chunk([&](auto stencil, const Operands& operands, Chunk chunk) {
      const SharedAddress place = ring.acquire(chunk.bytes);
      multiply_chunk<kWidth>(sums, stencil, operands, chunk.patch(place), chunk.weights(place, resident));
      ring.release();
    });
    finisher.finish(sums, tiler.origin(tile.corner()), p.destination.rect);
  }
}

template <int kWidth, Folding kFolding>
__device__ void convolve(const ConvolveParams& p) {
  extern __shared__ __align__(kCoreMatrixBytes) std::byte memory[];
  __shared__ Ring::Barriers barriers;
  __shared__ Barrier::Storage weights_barrier;
  __shared__ __align__(8) float bias[kWidth];
  const Tiler<kWidth, kFolding> tiler(p, 0);
  const SharedAddress resident = shared_address(memory);
  const Ring ring(barriers, resident + p.resident_bytes, p.ring_bytes);
  const Barrier weights_landed{shared_address(&weights_barrier)};

  if (threadIdx.x < kWidth)
    bias[threadIdx.x] = reinterpret_cast<const float*>(p.bias)[tiler.first_column() + threadIdx.x];
  if (warp_index() == kTileWarps) ring.initialise(kTileWarps);
  if (threadIdx.x == kHopperThreads - 1) {
    weights_landed.initialise(1);
    weights_landed.arrive_expecting(p.resident_bytes);
    tiler.copy_resident_weights(
        [&](int at, DeviceAddress from, int bytes) { copy_bulk(resident + at, from, bytes, weights_landed); });
  }
  __syncthreads();
  await_previous_kernel();
  split_roles(
      [&](int warp) {
        weights_landed.await(0);
        multiply_tiles<kWidth, kFolding>(p, ring, resident, bias, warp);
      },
      [&](int warp) { copy_tiles<kWidth, kFolding>(p, ring, warp); });
}

}  // namespace usp::cuda
