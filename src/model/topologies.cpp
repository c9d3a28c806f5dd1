#include "model/topologies.h"

#include <algorithm>
#include <array>

#include "base/error.h"

namespace usp {
namespace {

// Appends nodes, each reading the one before.
class Chain {
 public:
  explicit Chain(std::string id) : graph_{.id = std::move(id), .input = "input", .output = "input"} {}

  void conv(const std::string& id) { add({Op::kConv2d, id, {graph_.output}, id + ".weight", id + ".bias"}); }
  void conv_pair(const std::string& stem) {
    conv(stem + "a");
    conv(stem + "b");
  }
  void pool(int stage) { add({Op::kMaxPool2d, join("pool", stage), {graph_.output}}); }

  // The bottom and the rising half of the U, which the topologies share.
  Graph finish(const std::string& last_conv) {
    conv_pair("enc_conv5");
    for (int stage = 4; stage >= 1; --stage) {
      const std::string skip = stage == 1 ? graph_.input : join("pool", stage - 1);
      add({Op::kUpsample2d, join("up", stage), {graph_.output}});
      add({Op::kConcat, join("concat", stage), {graph_.output, skip}});
      conv_pair(join("dec_conv", stage));
    }
    conv(last_conv);
    return std::move(graph_);
  }

 private:
  void add(Node node) {
    graph_.output = node.id;
    graph_.nodes.push_back(std::move(node));
  }

  Graph graph_;
};

}  // namespace

Graph unet_graph() {
  Chain chain("unet");
  chain.conv("enc_conv0");
  for (int stage = 1; stage <= 4; ++stage) {
    chain.conv(join("enc_conv", stage));
    chain.pool(stage);
  }
  return chain.finish("dec_conv0");
}

Graph large_unet_graph() {
  Chain chain("unet-large");
  for (int stage = 1; stage <= 4; ++stage) {
    chain.conv_pair(join("enc_conv", stage));
    chain.pool(stage);
  }
  return chain.finish("dec_conv1c");
}

Graph detect_topology(const TensorArchive& weights) {
  const auto matches = [&](const Graph& graph) {
    return std::ranges::count_if(graph.nodes, [&](const Node& node) { return weights.find(node.weight) != nullptr; });
  };
  std::array graphs{unet_graph(), large_unet_graph()};
  Graph& best = *std::ranges::max_element(graphs, {}, matches);
  if (matches(best) == 0) {
    fail(Fault::kBadModel, "the weights' tensor names match neither published topology; they need a description");
  }
  return std::move(best);
}

}  // namespace usp
