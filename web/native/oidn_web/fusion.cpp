// A graph as oidn-web fuses and plans it, for callers that inspect that. It is a report and runs nothing: lower()
// fuses more patterns, takes no options and needs the weights, none of which these results may show.
#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "oidn_web/spec.h"

namespace usp::oidn_web {
namespace {

using js::Value;

// Values are numbered as in a Model: 0 is the input, and i + 1 is the result of node i.
struct FusedNode {
  int value = 0;
  std::vector<int> reads;
  int pooled_conv = 0, upsample = 0;  // what it has taken in, if anything
};

class FusedGraph {
 public:
  FusedGraph(Value spec, Value options) : spec_(spec), graph_(graph_of(spec)), inputs_(1) {
    for (const Node& node : graph_.nodes) {
      std::vector<int> inputs;
      for (const std::string& name : node.inputs) inputs.push_back(earlier_value(name, node));
      inputs_.push_back(std::move(inputs));
      nodes_.push_back({.value = static_cast<int>(nodes_.size()) + 1, .reads = inputs_.back()});
    }
    // Pools go first: a convolution that could join both patterns joins its pool.
    if (options["fuseConvPool"].truth()) fuse_each(&FusedGraph::fuse_pool);
    if (options["fuseUpsampleConcatConv"].truth()) fuse_each(&FusedGraph::fuse_decoder);
  }

  [[nodiscard]] const std::vector<FusedNode>& nodes() const { return nodes_; }
  [[nodiscard]] int value_count() const { return static_cast<int>(inputs_.size()); }
  [[nodiscard]] const Node& node_of(int value) const { return graph_.nodes[value - 1]; }
  [[nodiscard]] const std::vector<int>& inputs_of(int value) const { return inputs_[value]; }

  // The place of the last node that reads this one's result. The output outlives all nodes.
  [[nodiscard]] int last_use(const FusedNode& node) const {
    if (name_of(node.value) == graph_.output) return static_cast<int>(nodes_.size());
    const FusedNode* last = &node;
    for (const FusedNode& reader : nodes_) {
      if (std::ranges::count(reader.reads, node.value) > 0) last = &reader;
    }
    return static_cast<int>(last - nodes_.data());
  }

  [[nodiscard]] Value describe(const FusedNode& node) const {
    const Value::Field id{"id", name_of(node.value)};
    if (node.pooled_conv != 0) {
      return Value::object({{"op", "fusedConvReluMaxPool2d"},
                            id,
                            {"input", name_of(node.reads[0])},
                            {"conv", given(node.pooled_conv)},
                            {"pool", given(node.value)}});
    }
    if (node.upsample == 0) return given(node.value);
    const Value inputs = Value::array(inputs_[inputs_[node.value][0]], [&](int joined) {
      if (joined != node.upsample) return Value::object({{"value", name_of(joined)}});
      return Value::object({{"value", name_of(inputs_[joined][0])}, {"upsample", given(joined)}});
    });
    return Value::object({{"op", "fusedUpsampleConcatConv2d"}, id, {"inputs", inputs}, {"conv", given(node.value)}});
  }

 private:
  [[nodiscard]] const std::string& name_of(int value) const { return value == 0 ? graph_.input : node_of(value).id; }
  [[nodiscard]] Value given(int value) const { return spec_["nodes"].at(value - 1); }
  [[nodiscard]] bool is(int value, Op op) const { return value > 0 && node_of(value).op == op; }

  [[nodiscard]] int earlier_value(const std::string& name, const Node& reader) const {
    for (int value = 0; value < value_count(); ++value) {
      if (name_of(value) == name) return value;
    }
    fail(Fault::kBadModel, "node ", quote(reader.id), " reads ", quote(name), " before it is defined");
  }

  [[nodiscard]] bool is_read_once(int value) const {
    ptrdiff_t reads = name_of(value) == graph_.output ? 1 : 0;
    for (const std::vector<int>& inputs : inputs_) reads += std::ranges::count(inputs, value);
    return reads == 1;
  }

  void fuse_each(void (FusedGraph::*fuse)(FusedNode&)) {
    for (FusedNode& node : nodes_) (this->*fuse)(node);
    std::erase_if(nodes_, [&](const FusedNode& node) { return std::ranges::count(absorbed_, node.value) > 0; });
  }

  void fuse_pool(FusedNode& pool) {
    const int conv = pool.reads[0];
    if (!is(pool.value, Op::kMaxPool2d) || !is(conv, Op::kConv2d)) return;
    if (!node_of(conv).relu || !is_read_once(conv)) return;
    pool.reads = inputs_[conv];
    pool.pooled_conv = conv;
    absorbed_.push_back(conv);
  }

  void fuse_decoder(FusedNode& conv) {
    const int concat = conv.reads[0];
    if (!is(conv.value, Op::kConv2d) || !is(concat, Op::kConcat) || !is_read_once(concat)) return;
    const std::vector<int>& joined = inputs_[concat];
    const auto can_absorb = [&](int value) { return is(value, Op::kUpsample2d) && is_read_once(value); };
    if (joined.size() != 2 || can_absorb(joined[0]) == can_absorb(joined[1])) return;
    const int side = can_absorb(joined[0]) ? 0 : 1, upsample = joined[side];
    conv.reads = joined;
    conv.reads[side] = inputs_[upsample][0];
    conv.upsample = upsample;
    absorbed_.insert(absorbed_.end(), {concat, upsample});
  }

  Value spec_;
  Graph graph_;
  std::vector<std::vector<int>> inputs_;  // of each value, before fusion
  std::vector<FusedNode> nodes_;
  std::vector<int> absorbed_;
};

// In JavaScript's numbers, which a chain of upsamplings cannot overflow.
struct Shape {
  double width, height, channels;
};

std::vector<Shape> shapes_of(const FusedGraph& graph, Shape input, Value conv_channels) {
  std::vector<Shape> shapes{input};
  for (int value = 1; value < graph.value_count(); ++value) {
    const Node& node = graph.node_of(value);
    Shape shape = shapes[graph.inputs_of(value)[0]];
    shape.channels = 0;
    for (const int source : graph.inputs_of(value)) {
      if (shapes[source].width != shape.width || shapes[source].height != shape.height) {
        fail(Fault::kInvalidArgument, "at this input size, node ", quote(node.id), " joins values of different sizes");
      }
      shape.channels += shapes[source].channels;
    }
    if (node.op == Op::kConv2d) shape.channels = conv_channels.at(value - 1).number();
    if (!(shape.channels > 0)) fail(Fault::kBadModel, "node ", quote(node.id), " has no channel count");
    const double scale = node.op == Op::kMaxPool2d ? 0.5 : node.op == Op::kUpsample2d ? 2 : 1;
    shapes.push_back({std::ceil(shape.width * scale), std::ceil(shape.height * scale), shape.channels});
  }
  return shapes;
}

}  // namespace

// (spec, options) -> nodes
USP_JS_FUNCTION(fuseSpec) {
  const FusedGraph graph(in.at(0), in.at(1));
  return Value::array(graph.nodes(), [&](const FusedNode& node) { return graph.describe(node); });
}

// (spec, options, input shape, each convolution's output channels by node) -> [{ node, outputShape, lastUse }]
USP_JS_FUNCTION(planSpec) {
  const FusedGraph graph(in.at(0), in.at(1));
  const Value input = in.at(2);
  for (const char* side : {"width", "height"}) {
    if (input[side].integer() > 0 && input[side].integer() == input[side].number()) continue;
    fail(Fault::kInvalidArgument, "the ", side, " is ", quote(input[side].text()), "; it must be a positive integer");
  }
  const std::vector<Shape> shapes =
      shapes_of(graph, {input["width"].number(), input["height"].number(), input["channels"].number()}, in.at(3));
  return Value::array(graph.nodes(), [&](const FusedNode& node) {
    const auto [width, height, channels] = shapes[node.value];
    const Value shape = Value::object({{"width", width}, {"height", height}, {"channels", channels}});
    return Value::object({{"node", graph.describe(node)}, {"outputShape", shape}, {"lastUse", graph.last_use(node)}});
  });
}

}  // namespace usp::oidn_web
