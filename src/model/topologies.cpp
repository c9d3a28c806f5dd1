#include "model/topologies.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "image/pyramid.h"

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

  // Those of one stage of our U-Net, of which there is at least one.
  void convs(const std::string& stage, int count) {
    for (int i = 0; i < std::max(count, 1); ++i) conv(join(stage, i));
  }
  void rise(int level, const std::string& skip) {
    add({Op::kUpsample2d, join("up", level), {graph_.output}});
    add({Op::kConcat, join("join", level), {skip, graph_.output}});
  }
  // The chain goes on from what the head reads. Heads come from the coarsest level up.
  void head(int level) {
    const std::string id = join("head", level);
    graph_.nodes.push_back({Op::kConv2d, id, {graph_.output}, id + ".weight", id + ".bias", false});
    graph_.logits.insert(graph_.logits.begin(), id);
  }
  [[nodiscard]] const std::string& latest() const { return graph_.output; }
  Graph finish_with_heads() {
    graph_.output.clear();
    return std::move(graph_);
  }

  // The bottom and the rising half of the U, which OIDN's topologies share.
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

Graph pyramid_graph(const std::function<int(const std::string& stage)>& count) {
  constexpr int kLast = kPyramidLevels - 1;
  Chain chain("pyramid");
  std::array<std::string, kPyramidLevels> skips;
  for (int level = 1; level <= kLast; ++level) {
    if (level > 1) chain.pool(level - 1);
    chain.convs(join("encoder", level, "_"), count(join("encoder", level, "_")));
    skips[level] = chain.latest();
  }
  for (int level = kLast - 1; level >= 1; --level) {
    chain.head(level + 1);
    chain.rise(level, skips[level]);
    chain.convs(join("decoder", level, "_"), count(join("decoder", level, "_")));
  }
  chain.head(1);
  chain.head(0);
  return chain.finish_with_heads();
}

Graph detect_topology(const TensorArchive& weights) {
  const auto matches = [&](const Graph& graph) {
    return std::ranges::count_if(graph.nodes, [&](const Node& node) { return weights.find(node.weight) != nullptr; });
  };
  const auto stored_convs = [&](const std::string& stage) {
    int count = 0;
    while (weights.find(join(stage, count, ".weight")) != nullptr) ++count;
    return count;
  };
  std::array graphs{unet_graph(), large_unet_graph(), pyramid_graph(stored_convs)};
  Graph& best = *std::ranges::max_element(graphs, {}, matches);
  if (matches(best) == 0) {
    fail(Fault::kBadModel, "the weights' tensor names match no known topology; they need a description");
  }
  return std::move(best);
}

}  // namespace usp
