// A graph that has been checked against its weights. Everything downstream may rely on it.
#pragma once

#include <memory>
#include <vector>

#include "model/graph.h"
#include "model/tza.h"

namespace usp {

inline constexpr int kMaxChannels = 2048;
inline constexpr int kMaxLevel = 6;  // how often a network may halve the image

// The graph's input or a node's result.
struct Value {
  int channels = 0;
  int level = 0;  // its size is the image's divided by 2^level
  int receptive_field = 1;
  std::vector<int> inputs;                                // indices of values
  const StoredTensor *weight = nullptr, *bias = nullptr;  // of a convolution
};

class Model {
 public:
  // With one of the published topologies or one of ours, detected from the tensor names.
  explicit Model(const std::shared_ptr<const TensorArchive>& weights);
  Model(std::shared_ptr<const TensorArchive> weights, Graph graph);

  [[nodiscard]] const Graph& graph() const { return graph_; }
  [[nodiscard]] const TensorArchive& weights() const { return *weights_; }

  // Value 0 is the input, and value i + 1 is the result of node i.
  [[nodiscard]] const std::vector<Value>& values() const { return values_; }
  [[nodiscard]] const Node& node_of(int value) const { return graph_.nodes[value - 1]; }
  [[nodiscard]] Family family() const { return graph_.family(); }
  [[nodiscard]] int output() const { return output_; }                      // of Family::kPyramid, its first head
  [[nodiscard]] const std::vector<int>& heads() const { return heads_; }    // the values of Graph::logits
  [[nodiscard]] int input_channels() const { return values_[0].channels; }  // 3, 6 or 9, or kPackedChannels

  // The side, in input pixels, of the field that one output pixel sees, by the usual sum over the longest path.
  [[nodiscard]] int receptive_field() const;

 private:
  std::shared_ptr<const TensorArchive> weights_;
  Graph graph_;
  std::vector<Value> values_;
  int output_ = 0;
  std::vector<int> heads_;
};

}  // namespace usp
