#include "backend/cuda/fat_binaries.h"

// The build puts the files' folder on the assembler's include path.
#define USP_EMBED(name)                                                                                      \
  asm(".pushsection .rodata\n.balign 16\nusp_" #name "_kernels: .incbin \"" #name ".fatbin\"\n.popsection"); \
  extern "C" __attribute__((visibility("hidden"))) const char usp_##name##_kernels[];

USP_EMBED(hopper)
USP_EMBED(mma)
USP_EMBED(turing)

namespace usp::cuda {

const void* fat_binary(Family family) {
  return family == Family::kHopper ? usp_hopper_kernels : family == Family::kMma ? usp_mma_kernels : usp_turing_kernels;
}

}  // namespace usp::cuda
