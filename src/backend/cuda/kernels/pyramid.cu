// The kernels of the pyramid filter, under the names that Gpu looks for.
#include "backend/cuda/kernels/pyramid_encode.cuh"
#include "backend/cuda/kernels/pyramid_filter.cuh"
#include "backend/cuda/kernels/pyramid_pool.cuh"

namespace usp::cuda {

// BLOCKS is how many a multiprocessor should have registers for.
#define USP_KERNEL(NAME, PARAMS, THREADS, BLOCKS, ...)                                                   \
  extern "C" __global__ __launch_bounds__(THREADS, BLOCKS) void NAME(const __grid_constant__ PARAMS p) { \
    await_previous_kernel();                                                                             \
    __VA_ARGS__(p);                                                                                      \
  }
#define USP_FULL_SIZE_KERNELS(NAME, FULL_SIZE)                                                                  \
  USP_KERNEL(pool_##NAME, PoolParams, kPixelsPerBlock, 5, run_heads<FULL_SIZE>)                                 \
  USP_KERNEL(filter_##NAME##_plain, FilterParams, FilterParams::threads(true), 6, filter_tile<FULL_SIZE, true>) \
  USP_KERNEL(filter_##NAME##_any, FilterParams, FilterParams::threads(false), 4, filter_tile<FULL_SIZE, false>)

USP_KERNEL(encode_blocks, EncodeBlocksParams, kPixelsPerBlock, 5, encode_own_blocks)
USP_KERNEL(keep_layer, KeepLayerParams, kPixelsPerBlock, 8, keep_own_pixel)
USP_KERNEL(pool_coarse, PoolParams, PoolParams::kCoarseThreads, 4, pool_coarse_levels)
USP_KERNEL(blend, BlendParams, BlendParams::kThreads, 6, blend_tile)
USP_FULL_SIZE_KERNELS(kept, KeptValues)
USP_FULL_SIZE_KERNELS(images, CallersImages)

}  // namespace usp::cuda
