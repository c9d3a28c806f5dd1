// The convolutions of the Hopper family, under the names that Gpu looks for.
#include "backend/cuda/kernels/hopper_chain.cuh"
#include "backend/cuda/kernels/hopper_step.cuh"

namespace usp::cuda {

#define USP_KERNEL(NAME, PARAMS, ...)                                                                      \
  extern "C" __global__ __launch_bounds__(kHopperThreads, 1) void NAME(const __grid_constant__ PARAMS p) { \
    __VA_ARGS__(p);                                                                                        \
  }
#define USP_STEPS(WIDTH)                                                     \
  USP_KERNEL(plain_##WIDTH, ConvolveParams, convolve<WIDTH, Folding::kNone>) \
  USP_KERNEL(folded_##WIDTH, ConvolveParams, convolve<WIDTH, Folding::kTwoPhases>)

USP_KERNEL(plain_8, ConvolveParams, convolve<8, Folding::kNone>)
USP_STEPS(16)
USP_STEPS(32)
USP_STEPS(48)
USP_STEPS(64)

USP_KERNEL(chain_32_32, ChainParams, chain<32, 32>)
USP_KERNEL(chain_32_8, ChainParams, chain<32, 8>)
USP_KERNEL(chain_64_8, ChainParams, chain<64, 8>)

}  // namespace usp::cuda
