#include "backend/cuda/fat_binaries.h"

#ifdef _WIN32
#define USP_CONSTANTS(lines) ".section .rdata,\"dr\"\n" lines "\n.text"
#else
#define USP_CONSTANTS(lines) ".pushsection .rodata\n" lines "\n.popsection"
#endif

// The build puts the files' folder on the assembler's include path.
#define USP_EMBED(name)                                                          \
  asm(USP_CONSTANTS(".balign 16\nusp_" #name ": .incbin \"" #name ".fatbin\"")); \
  extern "C" __attribute__((visibility("hidden"))) const char usp_##name[];
#define USP_EMBED_FAMILY(family) USP_EMBED(family##_convolutions) USP_EMBED(family##_images) USP_EMBED(family##_pyramid)

USP_EMBED_FAMILY(hopper)
USP_EMBED_FAMILY(mma)
USP_EMBED_FAMILY(turing)

namespace usp::cuda {

FatBinaries fat_binaries(Family family) {
  if (family == Family::kHopper) return {usp_hopper_convolutions, usp_hopper_images, usp_hopper_pyramid};
  if (family == Family::kMma) return {usp_mma_convolutions, usp_mma_images, usp_mma_pyramid};
  return {usp_turing_convolutions, usp_turing_images, usp_turing_pyramid};
}

}  // namespace usp::cuda
