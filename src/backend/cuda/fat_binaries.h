// The compiled kernels, which lie in the library as data and are not even paged in without a GPU.
#pragma once

#include "backend/cuda/family.h"

namespace usp::cuda {

struct FatBinaries {
  const void *convolutions, *images, *pyramid;
};

FatBinaries fat_binaries(Family family);

}  // namespace usp::cuda
