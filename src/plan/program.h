// A model lowered to the one kind of step that back ends run:
//   sources, concatenated, each upsampled or not -> conv 3x3 -> + bias -> [ReLU] -> [max-pool]
// A network of ours ends in heads, which are no steps: they run inside the tasks of its filter.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/geometry.h"
#include "image/pyramid.h"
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
  std::optional<int> unpooled;  // a second tensor, for the result before pooling. Only in Family::kPyramid

  [[nodiscard]] bool has_upsampled_source() const;
  // Of a direct convolution over `pixels` pixels of the step's own level.
  [[nodiscard]] uint64_t multiply_adds(uint64_t pixels) const { return pixels * 9 * input_channels * output_channels; }
};

struct TensorShape {
  int channels = 0;
  int level = 0;  // its size is the image's divided by 2^level
};

// A 1x1 convolution with no ReLU, from a step's result to the logits of one level of the pyramid.
struct Head {
  int tensor = 0;
  int input_channels = 0, output_channels = 0;
  const StoredTensor *weight = nullptr, *bias = nullptr;  // [output][input], and [output]
};

// Tensor 0 is the encoded image, and tensor i + 1 is the result of step i.
// In Family::kDirect the last tensor is decoded. In Family::kPyramid tensor 0 is at level 1, no step is at level 0, and
// the unpooled results follow the steps' own.
struct Program {
  std::vector<TensorShape> tensors;
  std::vector<Step> steps;
  // One for each level, or none. The first reads the same tensor as the second, at half size, and gives kFullLogits for
  // each pixel of a 2x2 block, in reading order. The others give kCoarseLogits.
  std::vector<Head> heads;

  [[nodiscard]] Family family() const { return heads.empty() ? Family::kDirect : Family::kPyramid; }
  // The step that writes a tensor other than the first.
  [[nodiscard]] int step_of(int tensor) const;
  [[nodiscard]] int depth() const;
  // Images are zero-padded to a multiple of this, and parts of them start on this grid.
  [[nodiscard]] int alignment() const;
  // The input pixels that can affect these output pixels, along either axis, in an endless image.
  [[nodiscard]] Range support(Range output) const;
};

// Fuses by pattern and drops what the output does not need. Throws, naming the node, if something is left over.
Program lower(const Model& model);

}  // namespace usp
