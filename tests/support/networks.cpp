#include "support/networks.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>

#include "base/error.h"
#include "base/half.h"
#include "image/pyramid.h"
#include "model/topologies.h"

namespace usp::test {

std::vector<std::byte> write_tza(const std::vector<TestTensor>& tensors) {
  std::vector<std::byte> file;
  const auto put_all = [&](const auto& values) {
    for (const std::byte byte : std::as_bytes(std::span(values))) file.push_back(byte);
  };
  const auto put = [&](auto value) { put_all(std::array{value}); };
  put(uint16_t{0x41D7});
  put(uint16_t{2});
  put(uint64_t{0});

  std::vector<uint64_t> offsets;
  for (const TestTensor& tensor : tensors) {
    offsets.push_back(file.size());
    for (const float value : tensor.values) tensor.type == 'h' ? put(float_to_half(value)) : put(value);
  }
  const uint64_t table = file.size();
  std::memcpy(&file[4], &table, sizeof table);
  put(static_cast<uint32_t>(tensors.size()));
  for (size_t i = 0; i < tensors.size(); ++i) {
    put(static_cast<uint16_t>(tensors[i].name.size()));
    put_all(tensors[i].name);
    put(static_cast<uint8_t>(tensors[i].shape.size()));
    put_all(tensors[i].shape);
    put_all(tensors[i].layout);
    put(tensors[i].type);
    put(offsets[i]);
  }
  return file;
}

TestTensor& TestNetwork::tensor(const std::string& name) {
  return *std::ranges::find(tensors, name, &TestTensor::name);
}

Node& TestNetwork::node(const std::string& id) { return *std::ranges::find(graph.nodes, id, &Node::id); }

std::shared_ptr<const TensorArchive> TestNetwork::archive() const {
  return std::make_shared<TensorArchive>(write_tza(tensors));
}

TestNetwork with_random_weights(Graph graph, int input_channels, int narrowest, int widest, Random& random) {
  std::vector<TestTensor> tensors;
  std::map<std::string, uint32_t> channels{{graph.input, input_channels}};
  for (const Node& node : graph.nodes) {
    uint32_t inputs = 0;
    for (const std::string& input : node.inputs) inputs += channels[input];
    const bool last = node.id == graph.output, head = std::ranges::count(graph.logits, node.id) > 0;
    const int logits = head && node.id == graph.logits[0] ? 4 * kFullLogits : kCoarseLogits;
    const uint32_t outputs = channels[node.id] = node.op != Op::kConv2d ? inputs
                                                 : last                 ? 3
                                                 : head                 ? logits
                                                                        : random.between(narrowest, widest);
    if (node.op != Op::kConv2d) continue;

    // The output lands in the middle of the curve, where an error is neither clamped away nor blown up.
    const float spread = (last ? 0.1F : head ? 2 : 0.7F) / std::sqrt(static_cast<float>(inputs));
    const uint32_t side = head ? 1 : 3;
    const char type = random.among({'h', 'f'});
    TestTensor weight{node.weight, {outputs, inputs, side, side}, "oihw", type}, bias{node.bias, {outputs}, "x", type};
    for (uint32_t i = 0; i < outputs * inputs * side * side; ++i)
      weight.values.push_back(random.uniform(-spread, spread));
    for (uint32_t i = 0; i < outputs; ++i) bias.values.push_back(random.uniform(0.2F, 0.4F));
    tensors.insert(tensors.end(), {weight, bias});
  }
  return {std::move(graph), std::move(tensors)};
}

TestNetwork tiny_unet(int input_channels) {
  Random random(input_channels);
  return with_random_weights(unet_graph(), input_channels, 4, 8, random);
}

TestNetwork random_pyramid(Random& random, int narrowest, int widest) {
  const Graph graph = pyramid_graph([&](const std::string& /*stage*/) { return random.between(1, 3); });
  return with_random_weights(graph, kPackedChannels, narrowest, widest, random);
}

TestNetwork tiny_pyramid() {
  Random random(1);
  return with_random_weights(pyramid_graph([](const std::string& /*stage*/) { return 2; }), kPackedChannels, 4, 8,
                             random);
}

TestNetwork random_network(int input_channels, int depth, Random& random) {
  Graph graph{.id = "random", .input = "in", .output = "in"};
  std::vector<std::vector<std::string>> stored(depth + 1);  // by level
  stored[0] = {"in"};
  int level = 0;
  const auto add = [&](Op op, std::vector<std::string> inputs) {
    const std::string id = join("n", graph.nodes.size());
    graph.nodes.push_back({op, id, std::move(inputs), id + ".w", id + ".b", !random.one_in(4)});
    return graph.output = id;
  };
  const auto any_at = [&](int at) { return stored[at][random.between(0, static_cast<int>(stored[at].size()) - 1)]; };
  const auto convolve = [&] {
    std::vector<std::string> inputs{graph.output};
    for (int more = random.between(-1, 2); more > 0; --more) {
      const bool from_below = level < depth && !stored[level + 1].empty() && random.one_in(3);
      const std::string input = from_below ? add(Op::kUpsample2d, {any_at(level + 1)}) : any_at(level);
      inputs.insert(inputs.begin() + random.between(0, 1), input);
    }
    stored[level].push_back(add(Op::kConv2d, {inputs.size() == 1 ? inputs[0] : add(Op::kConcat, inputs)}));
  };
  const auto rise = [&] {
    if (random.one_in(4)) add(Op::kConcat, {graph.output, any_at(level)});
    add(Op::kUpsample2d, {graph.output});
    --level;
  };

  for (int moves = random.between(0, 9); moves > 0; --moves) {
    if (level > 0 && random.one_in(4)) rise();
    convolve();
    if (level < depth && !random.one_in(3)) stored[++level].push_back(add(Op::kMaxPool2d, {graph.output}));
  }
  do {
    if (level > 0) rise();
    convolve();
  } while (level > 0);
  return with_random_weights(std::move(graph), input_channels, 1, random.among({5, 20, 40}), random);
}

}  // namespace usp::test
