// What a runner tells the core about its device.
#pragma once

#include <cstdint>

namespace usp::shader {

// The defaults are WebGPU's. Shaders never need more than the 128 invocations of its compatibility mode, 16 KiB of
// workgroup memory, 8 storage buffers and 65,535 groups a dimension. Only matrices on subgroups of 64 take 256
// invocations.
struct Capabilities {
  bool half = false;  // shader-f16
  uint64_t largest_binding = uint64_t{128} << 20;
  uint64_t largest_buffer = uint64_t{256} << 20;

  bool matrices = false;  // whether it can make a pipeline of matrix_probe()
  int smallest_subgroup = 0, largest_subgroup = 0;
};

}  // namespace usp::shader
