// Compiles the pyramid's kernels for each instruction set.
#include "backend/cpu/pyramid_kernels.h"

// Highway includes this file again for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/pyramid_kernels.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/pack-inl.h"
#include "backend/cpu/pyramid-inl.h"

namespace usp::cpu {
namespace HWY_NAMESPACE {

PyramidKernels pyramid_kernels() { return {pack, pool, blend, filter}; }

}  // namespace HWY_NAMESPACE

#if HWY_ONCE
HWY_EXPORT(pyramid_kernels);
PyramidKernels best_pyramid_kernels() { return HWY_DYNAMIC_DISPATCH(pyramid_kernels)(); }
#endif

}  // namespace usp::cpu
