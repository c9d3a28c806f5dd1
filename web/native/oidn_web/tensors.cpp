// oidn-web hands tensors to its caller and takes them back, perhaps changed, so they cross the boundary one by one.
// Here a map of tensors is the array of its entries: [name, { desc: { dims, layout, dataType }, data }].
#include <algorithm>

#include "base/error.h"
#include "model/model.h"
#include "oidn_web/spec.h"

namespace usp::oidn_web {
namespace {

using js::Value;

const char* type_name(ElementType type) { return type == ElementType::kFloat16 ? "Float16" : "Float32"; }

std::shared_ptr<const TensorArchive> archive_of(Value entries) {
  std::vector<std::vector<std::byte>> contents;
  std::vector<StoredTensor> tensors;
  uint64_t total = 0;
  for (int i = 0; i < entries.length(); ++i) {
    const Value desc = entries.at(i).at(1)["desc"], data = entries.at(i).at(1)["data"];
    StoredTensor& tensor = tensors.emplace_back();
    tensor.name = entries.at(i).at(0).text();
    for (int axis = 0; axis < desc["dims"].length(); ++axis) tensor.shape.push_back(desc["dims"].at(axis).integer());
    tensor.layout = desc["layout"].text();
    tensor.layout.resize(tensor.shape.size(), 'x');

    const std::string type = desc["dataType"].text();
    tensor.type = type == "Float16" ? ElementType::kFloat16 : ElementType::kFloat32;
    if (type != type_name(tensor.type)) {
      fail(Fault::kBadModel, "tensor ", quote(tensor.name), " has data type ", quote(type),
           "; it must be 'Float16' or 'Float32'");
    }
    check_weights_size(total += data["byteLength"].integer());
    tensor.bytes = contents.emplace_back(data.bytes());
  }
  return std::make_shared<TensorArchive>(TensorArchive::gather(std::move(tensors)));
}

Model model_of(Value entries, Value spec) { return {archive_of(entries), graph_of(spec)}; }

ElementType common_type(const Model& model) {
  const StoredTensor* first = nullptr;
  for (const auto& value : model.values()) {
    for (const StoredTensor* tensor : {value.weight, value.bias}) {
      if (first == nullptr) first = tensor;
      if (tensor == nullptr || tensor->type == first->type) continue;
      fail(Fault::kBadModel, "tensor ", quote(tensor->name), " is ", type_name(tensor->type), ", but ",
           quote(first->name), " is ", type_name(first->type));
    }
  }
  if (first == nullptr) fail(Fault::kBadModel, "the graph has no convolution");
  return first->type;
}

// Why the names are not those of the graph's tensors; empty if they are.
std::string mismatch(const Graph& graph, const std::vector<std::string>& names) {
  std::vector<std::string> used;
  for (const Node& node : graph.nodes) {
    if (node.op == Op::kConv2d) used.insert(used.end(), {node.weight, node.bias});
  }
  for (const std::string& name : used) {
    if (std::ranges::count(names, name) == 0) return "needs " + quote(name);
  }
  for (const std::string& name : names) {
    if (!graph.allow_additional_tensors && std::ranges::count(used, name) == 0) return "has no use for " + quote(name);
  }
  return "";
}

}  // namespace

// (file) -> [{ name, dims, layout, dataType, data }]
USP_JS_FUNCTION(parseTensors) {
  check_weights_size(in.at(0)["byteLength"].integer());
  const TensorArchive archive(in.at(0).bytes());
  uint64_t total = 0;  // tensors may overlap in the file, and each is copied
  for (const StoredTensor& tensor : archive.tensors()) total += tensor.bytes.size();
  check_weights_size(total);
  return Value::array(archive.tensors(), [](const StoredTensor& tensor) {
    return Value::object({{"name", tensor.name},
                          {"dims", Value::array(tensor.shape, [](uint32_t size) { return size; })},
                          {"layout", tensor.layout == "oihw" ? "oihw" : "x"},
                          {"dataType", type_name(tensor.type)},
                          {"data", Value::copy_of(tensor.bytes)}});
  });
}

// (tensor names, specs) -> the one spec that has those tensors
USP_JS_FUNCTION(detectSpec) {
  std::vector<std::string> names;
  for (int i = 0; i < in.at(0).length(); ++i) names.push_back(in.at(0).at(i).text());
  Value found;
  std::string reasons;
  for (int i = 0; i < in.at(1).length(); ++i) {
    const Graph graph = graph_of(in.at(1).at(i));
    if (const std::string reason = mismatch(graph, names); !reason.empty()) {
      reasons += join("; ", quote(graph.id), " ", reason);
    } else if (found.present()) {
      fail(Fault::kBadModel, "the tensors match both ", quote(found["id"].text()), " and ", quote(graph.id));
    } else {
      found = in.at(1).at(i);
    }
  }
  if (!found.present()) fail(Fault::kBadModel, "the tensors match no model spec", reasons);
  return found;
}

// (entries, spec) -> { tensorDataType, inputChannels, outputChannels, values, convs }
USP_JS_FUNCTION(validateTensors) {
  const Model model = model_of(in.at(0), in.at(1));
  const auto given = [&](const StoredTensor* tensor) {
    return in.at(0).at(static_cast<int>(tensor - model.weights().tensors().data())).at(1);
  };
  const Value values = Value::empty_array(), convs = Value::empty_array();
  for (int i = 0; i < std::ssize(model.values()); ++i) {
    const auto& value = model.values()[i];
    const std::string& name = i == 0 ? model.graph().input : model.node_of(i).id;
    values.push(Value::object({{"name", name}, {"channels", value.channels}}));
    if (value.weight == nullptr) continue;
    convs.push(Value::object({{"id", name},
                              {"weight", given(value.weight)},
                              {"bias", given(value.bias)},
                              {"inputChannels", value.weight->shape[1]},
                              {"outputChannels", value.channels}}));
  }
  return Value::object({{"tensorDataType", type_name(common_type(model))},
                        {"inputChannels", model.input_channels()},
                        {"outputChannels", model.values()[model.output()].channels},
                        {"values", values},
                        {"convs", convs}});
}

// (entries, spec) -> a Model
USP_JS_FUNCTION(modelFromTensors) { return Value::make<Model>(model_of(in.at(0), in.at(1))); }

}  // namespace usp::oidn_web
