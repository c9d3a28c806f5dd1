// A warp's multiplication, which every GPU has: 16 pixels x 16 channels times 16 x 8 weights, added to the sums.
//
// Lane 4g + t holds rows g and g + 8 of the pixels, column g of the weights, and columns 2t and 2t + 1 of the sums, as
// NVIDIA's PTX ISA lays them out for `mma.m16n8k16`.
#pragma once

#include "backend/cuda/kernels/ptx.cuh"

namespace usp::cuda {

__device__ inline void mma(float* d, const uint32_t (&a)[4], uint32_t b_low, uint32_t b_high) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b_low), "r"(b_high));
#else
#pragma unroll
  for (int k = 0; k < 2; ++k) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
        : "r"(a[2 * k]), "r"(a[2 * k + 1]), "r"(k == 0 ? b_low : b_high));
  }
#endif
}

}  // namespace usp::cuda
