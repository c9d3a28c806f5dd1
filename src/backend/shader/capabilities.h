// What a runner tells the core about its device.
#pragma once

#include <cstdint>
#include <vector>

namespace usp::shader {

// A subgroup multiplies m x k by k x n.
struct MatrixShape {
  int m = 0, n = 0, k = 0;
};

// The defaults are WebGPU's. Shaders never need more than its default 256 invocations, 16 KiB of workgroup memory,
// 8 storage buffers and 65,535 groups a dimension.
struct Capabilities {
  bool half = false;  // shader-f16
  uint64_t largest_binding = uint64_t{128} << 20;
  uint64_t largest_buffer = uint64_t{256} << 20;

  // With chromium-experimental-subgroup-matrix: the configurations whose inputs are f16 and whose result is f32.
  std::vector<MatrixShape> matrix_shapes;
  int smallest_subgroup = 0, largest_subgroup = 0;
};

}  // namespace usp::shader
