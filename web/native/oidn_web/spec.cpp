#include "oidn_web/spec.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "model/topologies.h"

namespace usp::oidn_web {
namespace {

using js::Value;

constexpr std::array<std::string_view, 4> kOpNames{"conv2d", "maxPool2d", "upsample2d", "concat"};  // by Op

// Each operation comes in one form, so these fields can only repeat it.
void expect(Value node, const char* field, std::string_view only) {
  if (!node[field].present() || node[field].text() == only) return;
  fail(Fault::kBadModel, "node ", quote(node["id"].text()), " has ", field, " ", quote(node[field].text()),
       "; it must be ", quote(only));
}

Node node_of(Value given) {
  Node node{.id = given["id"].present() ? given["id"].text() : ""};
  const ptrdiff_t op = std::ranges::find(kOpNames, given["op"].text()) - kOpNames.begin();
  if (op == std::ssize(kOpNames)) {
    fail(Fault::kBadModel, "node ", quote(node.id), " has op ", quote(given["op"].text()),
         "; it must be conv2d, maxPool2d, upsample2d or concat");
  }
  node.op = static_cast<Op>(op);

  if (node.op == Op::kConcat) {
    const int count = given["inputs"].length();
    check_input_count(node.id, node.op, count);
    for (int i = 0; i < count; ++i) node.inputs.push_back(given["inputs"].at(i).text());
  } else {
    node.inputs.push_back(given["input"].text());
  }
  if (node.op == Op::kConv2d) {
    node.weight = given["weight"].text();
    node.bias = given["bias"].text();
    node.relu = given["activation"].text() == "relu";
    if (!node.relu && given["activation"].text() != "identity") {
      fail(Fault::kBadModel, "node ", quote(node.id), " has activation ", quote(given["activation"].text()),
           "; it must be 'relu' or 'identity'");
    }
  }
  for (const char* field : {"size", "stride", "scale"}) expect(given, field, "2");
  expect(given, "padding", "same");
  expect(given, "mode", "nearest");
  expect(given, "axis", "channels");
  return node;
}

Value describe(const Node& node) {
  const Value::Field op{"op", kOpNames[static_cast<int>(node.op)]}, id{"id", node.id}, input{"input", node.inputs[0]};
  switch (node.op) {
    case Op::kConv2d:
      return Value::object({op,
                            id,
                            input,
                            {"weight", node.weight},
                            {"bias", node.bias},
                            {"activation", node.relu ? "relu" : "identity"},
                            {"padding", "same"}});
    case Op::kMaxPool2d: return Value::object({op, id, input, {"size", 2}, {"stride", 2}, {"padding", "same"}});
    case Op::kUpsample2d: return Value::object({op, id, input, {"scale", 2}, {"mode", "nearest"}});
    case Op::kConcat: break;
  }
  const Value inputs = Value::array(node.inputs, [](const std::string& name) { return name; });
  return Value::object({op, id, {"inputs", inputs}, {"axis", "channels"}});
}

Value describe(const Graph& graph, const std::string& family, int receptive_field) {
  return Value::object({{"schemaVersion", graph.schema_version},
                        {"id", family + "-v1"},
                        {"family", family},
                        {"input", graph.input},
                        {"output", graph.output},
                        {"receptiveField", receptive_field},
                        {"nodes", Value::array(graph.nodes, [](const Node& node) { return describe(node); })}});
}

}  // namespace

Graph graph_of(Value spec) {
  Graph graph{.schema_version = spec["schemaVersion"].integer(),
              .id = spec["id"].text(),
              .input = spec["input"].text(),
              .output = spec["output"].text(),
              .allow_additional_tensors = spec["allowAdditionalTensors"].truth()};
  const int count = spec["nodes"].length();
  check_node_count(count);
  for (int i = 0; i < count; ++i) graph.nodes.push_back(node_of(spec["nodes"].at(i)));
  return graph;
}

// () -> { small, large }
USP_JS_FUNCTION(publishedSpecs) {
  return Value::object({{"small", describe(unet_graph(), "oidn-unet-small", 174)},
                        {"large", describe(large_unet_graph(), "oidn-unet-large", 202)}});
}

}  // namespace usp::oidn_web
