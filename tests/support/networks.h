// Made-up networks, and TZA files to hold them.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "model/model.h"
#include "support/random.h"

namespace usp::test {

struct TestTensor {
  std::string name;
  std::vector<uint32_t> shape;
  std::string layout;
  char type = 'f';
  std::vector<float> values;
};

std::vector<std::byte> write_tza(const std::vector<TestTensor>& tensors);

struct TestNetwork {
  Graph graph;
  std::vector<TestTensor> tensors;

  [[nodiscard]] TestTensor& tensor(const std::string& name);
  [[nodiscard]] Node& node(const std::string& id);
  [[nodiscard]] std::shared_ptr<const TensorArchive> archive() const;
  [[nodiscard]] Model model() const { return {archive(), graph}; }
};

// Random weights for a graph, scaled so that values stay near the range of the input. Each convolution but the output
// and the heads gets a width between the two given.
TestNetwork with_random_weights(Graph graph, int input_channels, int narrowest, int widest, Random& random);

// The published 16-convolution topology, narrow enough to be quick.
TestNetwork tiny_unet(int input_channels = 9);

// Any graph that lowers: uneven widths, several skips, unused nodes, identities, and up to `depth` levels.
TestNetwork random_network(int input_channels, int depth, Random& random);

// A network of our own family, narrow enough to be quick, with one to three convolutions in each stage.
TestNetwork random_pyramid(Random& random, int narrowest = 4, int widest = 8);
// The same, with two in each.
TestNetwork tiny_pyramid();

}  // namespace usp::test
