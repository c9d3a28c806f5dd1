#include "model/model.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.h"
#include "image/pyramid.h"
#include "model/topologies.h"

namespace usp {
namespace {

// Nodes may share a tensor, so the size of the file alone does not bound what a back end has to pack.
constexpr size_t kMaxParameters = kMaxWeightsBytes / 2;

template <class... Parts>
[[noreturn]] void refuse(const Node& node, const Parts&... parts) {
  fail(Fault::kBadModel, "node ", quote(node.id), " ", parts...);
}

// The index of the value of that name among the input and the first `node_count` nodes, or -1.
int find_value(const Graph& graph, size_t node_count, const std::string& name) {
  if (name == graph.input) return 0;
  for (size_t i = 0; i < node_count; ++i) {
    if (graph.nodes[i].id == name) return static_cast<int>(i) + 1;
  }
  return -1;
}

bool is_head(const Graph& graph, const std::string& id) { return std::ranges::count(graph.logits, id) > 0; }

void bind_tensors(const Node& node, uint32_t side, const TensorArchive& weights, Value& value) {
  const auto require = [&](const std::string& name) {
    const StoredTensor* tensor = weights.find(name);
    if (tensor == nullptr) refuse(node, "needs tensor ", quote(name), ", which the weights lack");
    return tensor;
  };
  const StoredTensor& weight = *(value.weight = require(node.weight));
  const StoredTensor& bias = *(value.bias = require(node.bias));

  if (weight.layout != "oihw" || weight.shape[2] != side || weight.shape[3] != side) {
    refuse(node, "has a kernel ", quote(weight.name), " of ", weight.shape_text(), " in layout ", quote(weight.layout),
           "; it must be OxIx", side, "x", side, " in layout 'oihw'");
  }
  if (std::min(weight.shape[0], weight.shape[1]) < 1 || std::max(weight.shape[0], weight.shape[1]) > kMaxChannels) {
    refuse(node, "has a kernel of ", weight.shape_text(), "; channel counts must be 1 to ", kMaxChannels);
  }
  if (bias.layout != "x" || bias.shape[0] != weight.shape[0]) {
    refuse(node, "has a bias ", quote(bias.name), " of ", bias.shape_text(), " in layout ", quote(bias.layout),
           "; it must be ", weight.shape[0], " values in layout 'x'");
  }
}

// Resolves names, and works out all that does not depend on the width of the input.
Value connect(const Graph& graph, const TensorArchive& weights, const std::vector<Value>& earlier) {
  const size_t index = earlier.size() - 1;
  const Node& node = graph.nodes[index];
  if (node.id.empty()) fail(Fault::kBadModel, "node number ", index + 1, " has no id");
  if (find_value(graph, index, node.id) >= 0) refuse(node, "has the id of the input or of an earlier node");
  check_input_count(node.id, node.op, node.inputs.size());

  Value value;
  for (const std::string& name : node.inputs) {
    const int input = find_value(graph, index, name);
    if (input < 0) refuse(node, "reads ", quote(name), ", which is neither the input nor an earlier node");
    if (input > 0 && is_head(graph, name))
      refuse(node, "reads ", quote(name), ", whose logits are for the filter alone");
    if (!value.inputs.empty() && earlier[input].level != value.level) {
      refuse(node, "joins values of different sizes: ", quote(node.inputs[0]), " is at 1/", 1 << value.level, " and ",
             quote(name), " at 1/", 1 << earlier[input].level);
    }
    value.inputs.push_back(input);
    value.level = earlier[input].level;
    value.receptive_field = std::max(value.receptive_field, earlier[input].receptive_field);
  }

  switch (node.op) {
    case Op::kConv2d:
      bind_tensors(node, is_head(graph, node.id) ? 1 : 3, weights, value);
      value.receptive_field += static_cast<int>(value.weight->shape[2] - 1) << value.level;
      break;
    case Op::kMaxPool2d:
      value.receptive_field += 1 << value.level;
      if (++value.level > kMaxLevel) refuse(node, "halves the image more than ", kMaxLevel, " times");
      break;
    case Op::kUpsample2d:
      if (--value.level < earlier[0].level) refuse(node, "is larger than the ", value.level < 0 ? "image" : "input");
      break;
    case Op::kConcat: break;
  }
  return value;
}

// Fills in the widths for an input of `channels`. Returns the first convolution whose kernel disagrees, or 0.
int flow_channels(std::vector<Value>& values, int channels) {
  values[0].channels = channels;
  for (size_t i = 1; i < values.size(); ++i) {
    Value& value = values[i];
    value.channels = 0;
    for (const int input : value.inputs) value.channels += values[input].channels;
    value.channels = std::min(value.channels, kMaxChannels + 1);  // nested concats would overflow
    if (value.weight == nullptr) continue;
    if (value.channels != static_cast<int>(value.weight->shape[1])) return static_cast<int>(i);
    value.channels = static_cast<int>(value.weight->shape[0]);
  }
  return 0;
}

// The input is one, two or three images, or is packed. If none of those fits, the error is that of the one that got
// farthest.
void resolve_channels(const Graph& graph, std::vector<Value>& values) {
  const bool packed = graph.family() == Family::kPyramid;
  int best_channels = 0, farthest = 0;
  for (const int channels : packed ? std::vector{kPackedChannels} : std::vector{3, 6, 9}) {
    const int mismatch = flow_channels(values, channels);
    if (mismatch == 0) return;
    if (mismatch > farthest) {
      farthest = mismatch;
      best_channels = channels;
    }
  }
  flow_channels(values, best_channels);
  const Value& value = values[farthest];
  const Node& node = graph.nodes[farthest - 1];
  refuse(node, "has a kernel for ", value.weight->shape[1], " input channels, but ", quote(node.inputs[0]), " has ",
         value.inputs[0] == 0 && farthest == 1 && !packed ? "3, 6 or 9" : join(value.channels));
}

int find_output(const Graph& graph, const std::vector<Value>& values) {
  const int index = find_value(graph, graph.nodes.size(), graph.output);
  if (index <= 0) fail(Fault::kBadModel, "the graph's output ", quote(graph.output), " is not the id of a node");
  const Value& output = values[index];
  const Node& node = graph.nodes[index - 1];
  if (output.channels != 3) refuse(node, "is the output, and has ", output.channels, " channels, not 3");
  if (output.level != 0) refuse(node, "is the output, but is 1/", 1 << output.level, " of the image's size");
  return index;
}

std::vector<int> find_heads(const Graph& graph, const std::vector<Value>& values) {
  if (graph.logits.size() != kPyramidLevels) {
    fail(Fault::kBadModel, "the graph has logits for ", graph.logits.size(), " levels; the filter has ",
         kPyramidLevels);
  }
  std::vector<int> heads;
  for (int level = 0; level < kPyramidLevels; ++level) {
    const int index = find_value(graph, graph.nodes.size(), graph.logits[level]);
    if (index <= 0)
      fail(Fault::kBadModel, "the graph's logits ", quote(graph.logits[level]), " are not the id of a node");
    const Value& head = values[index];
    const Node& node = graph.nodes[index - 1];
    const std::string role = join("gives the logits of level ", level);
    const int channels = level == 0 ? 4 * kFullLogits : kCoarseLogits, own_level = std::max(level, 1);
    if (node.op != Op::kConv2d || node.relu) refuse(node, role, ", so it must be a convolution with no activation");
    if (head.channels != channels) refuse(node, role, ", and has ", head.channels, " channels, not ", channels);
    if (head.level != own_level)
      refuse(node, role, ", and is 1/", 1 << head.level, " of the image's size, not 1/", 1 << own_level);
    if (level == 1 && head.inputs != values[heads[0]].inputs)
      refuse(node, role, ", so it must read what ", quote(graph.logits[0]), " does");
    heads.push_back(index);
  }
  return heads;
}

void check_finite(const StoredTensor& tensor) {
  std::array<float, 1024> chunk;
  for (size_t first = 0; first < tensor.element_count(); first += chunk.size()) {
    const std::span values(chunk.data(), std::min(chunk.size(), tensor.element_count() - first));
    tensor.read(first, values);
    if (std::ranges::count_if(values, [](float value) { return !std::isfinite(value); }) > 0) {
      fail(Fault::kBadModel, "tensor ", quote(tensor.name), " holds NaN or Inf");
    }
  }
}

void check_tensors(const Graph& graph, const TensorArchive& weights, const std::vector<Value>& values) {
  size_t parameters = 0;
  for (const Value& value : values) parameters += value.weight != nullptr ? value.weight->element_count() : 0;
  if (parameters > kMaxParameters) {
    fail(Fault::kBadModel, "the graph uses ", parameters, " parameters; the limit is ", kMaxParameters);
  }
  for (const StoredTensor& tensor : weights.tensors()) {
    const auto uses = [&](const Value& value) { return value.weight == &tensor || value.bias == &tensor; };
    if (std::ranges::any_of(values, uses)) {
      check_finite(tensor);
    } else if (!graph.allow_additional_tensors) {
      fail(Fault::kBadModel, "no node of graph ", quote(graph.id), " uses tensor ", quote(tensor.name));
    }
  }
}

}  // namespace

Model::Model(const std::shared_ptr<const TensorArchive>& weights) : Model(weights, detect_topology(*weights)) {}

Model::Model(std::shared_ptr<const TensorArchive> weights, Graph graph)
    : weights_(std::move(weights)), graph_(std::move(graph)), values_(1) {
  if (graph_.schema_version != kGraphSchemaVersion) {
    fail(Fault::kBadModel, "the graph has schema version ", graph_.schema_version, "; only ", kGraphSchemaVersion,
         " is known");
  }
  check_node_count(graph_.nodes.size());
  if (family() == Family::kPyramid) values_[0] = {.level = 1, .receptive_field = 2};
  while (values_.size() <= graph_.nodes.size()) values_.push_back(connect(graph_, *weights_, values_));
  resolve_channels(graph_, values_);

  if (family() == Family::kPyramid) heads_ = find_heads(graph_, values_);
  output_ = heads_.empty() ? find_output(graph_, values_) : heads_[0];
  check_tensors(graph_, *weights_, values_);
}

int Model::receptive_field() const {
  constexpr int kFilterReach = 3 * kPyramidCell;  // its own cell, the last level's 3x3, and the taps on the way up
  int field = values_[output_].receptive_field;
  for (const int head : heads_) field = std::max(field, values_[head].receptive_field + 2 * kFilterReach);
  return field;
}

}  // namespace usp
