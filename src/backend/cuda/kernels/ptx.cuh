// Instructions that all the kernel families use and that CUDA C++ has no words for.
#pragma once

#include <cuda_fp16.h>

#include <cstdint>

#include "backend/cuda/kernels/params.h"

namespace usp::cuda {

inline constexpr unsigned kAllLanes = ~0U;

using SharedAddress = uint32_t;

// For a whole warp. The shuffle keeps the compiler from working the address out afresh, slowly, at each use.
__device__ inline SharedAddress shared_address(const void* pointer) {
  return __shfl_sync(kAllLanes, static_cast<SharedAddress>(__cvta_generic_to_shared(pointer)), 0);
}

__device__ inline int lane_index() { return threadIdx.x % kWarpSize; }
// The shuffle tells the compiler that all lanes agree, so that what follows from it stays in uniform registers.
__device__ inline int warp_index() { return __shfl_sync(kAllLanes, threadIdx.x / kWarpSize, 0); }

// Unlike Range::contains, it does not branch.
__device__ inline bool within(int i, Range range) { return (i >= range.begin) & (i < range.end); }

template <class T>
__device__ T reduce_warp(T value, const auto& combine) {
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2)
    value = combine(value, __shfl_xor_sync(kAllLanes, value, distance));
  return value;
}

// Lanes 8i to 8i + 7 give the rows of matrix i.
__device__ inline void load_matrices(uint32_t (&matrices)[4], SharedAddress row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(matrices[0]), "=r"(matrices[1]), "=r"(matrices[2]), "=r"(matrices[3])
               : "r"(row)
               : "memory");
}

// With so few warps, a branch around a store costs more than the store.
__device__ inline void store_if(bool wanted, DeviceAddress address, uint2 value) {
  asm volatile("{ .reg .pred p; setp.ne.b32 p, %0, 0; @p st.global.v2.b32 [%1], {%2, %3}; }" ::"r"(int{wanted}),
               "l"(address), "r"(value.x), "r"(value.y));
}
__device__ inline void store_if(bool wanted, DeviceAddress address, float value) {
  asm volatile("{ .reg .pred p; setp.ne.b32 p, %0, 0; @p st.global.f32 [%1], %2; }" ::"r"(int{wanted}), "l"(address),
               "f"(value));
}

// Copies to shared memory, or writes zeros there if the value is not `wanted`. It has arrived after await_copies().
template <class T>
__device__ void start_copy_if(bool wanted, T& to, const T* from) {
#if __CUDA_ARCH__ >= 800
  const auto shared = static_cast<SharedAddress>(__cvta_generic_to_shared(&to));
  const int bytes = wanted ? sizeof(T) : 0;
  if constexpr (sizeof(T) == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared), "l"(from), "r"(bytes) : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %3, %2;" ::"r"(shared), "l"(from), "r"(bytes), "n"(sizeof(T))
                 : "memory");
  }
#else
  to = wanted ? *from : T{};
#endif
}
__device__ inline void await_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

__device__ inline void prefetch(DeviceAddress address) { asm volatile("prefetch.global.L2 [%0];" ::"l"(address)); }

__device__ inline float quick_inverse(float x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

__device__ inline float quick_inverse_root(float x) {
  asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// Clamps to +-limit.
__device__ inline float clamp_magnitude(float value, float limit) {
#if __CUDA_ARCH__ >= 860
  asm("min.xorsign.abs.f32 %0, %0, %1;" : "+f"(value) : "f"(limit));
  return value;
#else
  return fminf(fmaxf(value, -limit), limit);
#endif
}

// On Hopper a kernel may start while the one before it runs. Until this returns, it may touch nothing but weights.
__device__ inline void await_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

__device__ inline uint32_t bits_of(half2 pair) { return reinterpret_cast<const uint32_t&>(pair); }
__device__ inline uint32_t pair_of(float low, float high) { return bits_of(__floats2half2_rn(low, high)); }

}  // namespace usp::cuda
