#include "backend/cuda/fat_binaries.h"

#ifdef _WIN32
#define USP_CONSTANTS(lines) ".section .rdata,\"dr\"\n" lines "\n.text"
#else
#define USP_CONSTANTS(lines) ".pushsection .rodata\n" lines "\n.popsection"
#endif

// The build puts the files' folder on the assembler's include path.
#define USP_EMBED(name)                                                                  \
  asm(USP_CONSTANTS(".balign 16\nusp_" #name "_kernels: .incbin \"" #name ".fatbin\"")); \
  extern "C" __attribute__((visibility("hidden"))) const char usp_##name##_kernels[];

USP_EMBED(hopper)
USP_EMBED(mma)
USP_EMBED(turing)

namespace usp::cuda {

const void* fat_binary(Family family) {
  return family == Family::kHopper ? usp_hopper_kernels : family == Family::kMma ? usp_mma_kernels : usp_turing_kernels;
}

}  // namespace usp::cuda
