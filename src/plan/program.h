// A model lowered to the one kind of step that back ends run:
//   sources, concatenated, each upsampled or not -> conv 3x3 -> + bias -> [ReLU] -> [max-pool]
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/geometry.h"
#include "model/model.h"

namespace usp {

inline constexpr size_t kMaxSources = kMaxConcatInputs;

struct Source {
  int tensor = 0;
  int first_channel = 0;  // where its channels begin among the kernel's inputs
  bool upsampled = false;
};

struct Step {
  std::string name;  // the convolution's id
  std::vector<Source> sources;
  int input_channels = 0, output_channels = 0;
  int level = 0;  // of the convolution; pooling puts the result one deeper
  bool relu = true, pooled = false;
  const StoredTensor *weight = nullptr, *bias = nullptr;  // inside the model's weights

  [[nodiscard]] bool has_upsampled_source() const;
  // Of a direct convolution over `pixels` pixels of the step's own level.
  [[nodiscard]] uint64_t multiply_adds(uint64_t pixels) const { return pixels * 9 * input_channels * output_channels; }
};

struct TensorShape {
  int channels = 0;
  int level = 0;  // its size is the image's divided by 2^level
};

// Tensor 0 is the encoded image, tensor i + 1 is the result of step i, and the last tensor is decoded.
struct Program {
  std::vector<TensorShape> tensors;
  std::vector<Step> steps;

  [[nodiscard]] int depth() const;
  // Images are zero-padded to a multiple of this, and parts of them start on this grid.
  [[nodiscard]] int alignment() const;
  // The input pixels that can affect these output pixels, along either axis, in an endless image.
  [[nodiscard]] Range support(Range output) const;
};

// Fuses by pattern and drops what the output does not need. Throws, naming the node, if something is left over.
Program lower(const Model& model);

}  // namespace usp
