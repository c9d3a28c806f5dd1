// A network's topology as plain data. Widths are not part of it: they come from the weights.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace usp {

inline constexpr int kGraphSchemaVersion = 1;
inline constexpr size_t kMaxGraphNodes = 256;
inline constexpr size_t kMaxConcatInputs = 6;  // with its weights and result, a step then fits WebGPU's 8 buffers

// The order is that of unspeckle_op.
enum class Op {
  kConv2d,      // 3x3 cross-correlation over zero padding, plus bias; 1x1 if it gives logits
  kMaxPool2d,   // 2x2, stride 2
  kUpsample2d,  // 2x, nearest
  kConcat       // along channels
};

struct Node {
  Op op = Op::kConv2d;
  std::string id;  // also names the result
  std::vector<std::string> inputs;
  std::string weight, bias;  // tensor names, for a convolution
  bool relu = true;
};

// What a network predicts.
enum class Family {
  kDirect,  // the picture, as OIDN's do
  kPyramid  // the weights of the filter in image/pyramid.h, as ours do
};

struct Graph {
  int schema_version = kGraphSchemaVersion;
  std::string id;
  std::string input, output;
  std::vector<Node> nodes;  // in execution order
  bool allow_additional_tensors = false;
  std::vector<std::string> logits;  // in place of `output`: the heads of the pyramid's levels, from full size down

  [[nodiscard]] Family family() const { return logits.empty() ? Family::kDirect : Family::kPyramid; }
};

// Throws if a description is past the limits, so that a caller can refuse it before building it.
void check_node_count(size_t nodes);
void check_input_count(const std::string& id, Op op, size_t inputs);

}  // namespace usp
