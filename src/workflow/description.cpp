#include "workflow/description.h"

#include <nlohmann/json.hpp>
#include <set>

#include "base/error.h"
#include "files/text.h"
#include "image/pyramid.h"

namespace usp::workflow {
namespace {

using JsonValue = nlohmann::json;

constexpr int kMaxDepth = 8;
constexpr size_t kMaxTokens = 64 * kMaxGraphNodes;

JsonValue parse_json(std::string_view text) {
  size_t tokens = 0;
  std::vector<std::set<std::string>> keys;  // of each object that is open
  const auto watch = [&](int depth, JsonValue::parse_event_t event, const JsonValue& value) {
    if (depth > kMaxDepth) fail(Fault::kBadModel, "it is nested more than ", kMaxDepth, " levels deep");
    if (++tokens > kMaxTokens)
      fail(Fault::kBadModel, "it is too long for a graph of at most ", kMaxGraphNodes, " nodes");
    if (event == JsonValue::parse_event_t::object_start) keys.emplace_back();
    if (event == JsonValue::parse_event_t::object_end) keys.pop_back();
    if (event == JsonValue::parse_event_t::key && !keys.back().insert(value.get<std::string>()).second) {
      fail(Fault::kBadModel, "an object has field ", quote(value.get<std::string>()), " twice");
    }
    return true;
  };
  try {
    return JsonValue::parse(text, watch, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const JsonValue::exception& error) {
    const std::string_view message = error.what();  // "[json.exception.parse_error.101] parse error at line 2, ..."
    fail(Fault::kBadModel, "it is not JSON in UTF-8: ", message.substr(message.find(' ') + 1, 200));
  }
}

std::string shown(const JsonValue& value) {
  if (value.is_structured()) return value.is_array() ? "a list" : "an object";
  return value.dump(-1, ' ', true, JsonValue::error_handler_t::replace).substr(0, 100);
}

// Frameworks spell keywords in their own ways: "ReLU", "SAME".
bool matches(const JsonValue& value, const JsonValue& wanted) {
  if (!value.is_string() || !wanted.is_string()) return value == wanted;
  return files::lower_case(value.get<std::string>()) == files::lower_case(wanted.get<std::string>());
}

// The fields of one object, with errors that name both.
class Fields {
 public:
  Fields(const JsonValue& object, std::string owner) : object_(object), owner_(std::move(owner)) {
    if (!object.is_object()) fail(Fault::kBadModel, owner_, " is ", shown(object), "; it must be an object");
  }

  void rename(std::string owner) { owner_ = std::move(owner); }

  // Null if it is absent, which JSON's null also stands for.
  const JsonValue* find(const std::string& field) {
    known_.insert(field);
    const auto found = object_.find(field);
    return found == object_.end() || found->is_null() ? nullptr : &*found;
  }

  const JsonValue& get(const std::string& field) {
    const JsonValue* value = find(field);
    if (value == nullptr) fail(Fault::kBadModel, owner_, " has no field ", quote(field));
    return *value;
  }

  [[noreturn]] void refuse(const std::string& field, const JsonValue& value, std::string_view wanted) const {
    fail(Fault::kBadModel, "field ", quote(field), " of ", owner_, " is ", shown(value), "; it must be ", wanted);
  }

  // Names go on as C strings, which a NUL would cut short.
  [[nodiscard]] std::string as_name(const std::string& field, const JsonValue& value) const {
    const auto* name = value.get_ptr<const std::string*>();
    if (name == nullptr || name->empty() || name->find('\0') != std::string::npos)
      refuse(field, value, "a name in quotes");
    return *name;
  }
  std::string name(const std::string& field) { return as_name(field, get(field)); }

  const JsonValue& list(const std::string& field) {
    const JsonValue& value = get(field);
    if (!value.is_array()) refuse(field, value, "a list");
    return value;
  }

  // For a field that has only one possible value, and so may be left out.
  void expect(const std::string& field, const JsonValue& only) {
    const JsonValue* value = find(field);
    if (value != nullptr && !matches(*value, only)) refuse(field, *value, shown(only));
  }

  void refuse_others() const {
    for (const auto& item : object_.items()) {
      if (known_.contains(item.key()) || item.value().is_null()) continue;
      fail(Fault::kBadModel, owner_, " has an unknown field ", quote(item.key()), "; a note can go in 'comment'");
    }
  }

 private:
  const JsonValue& object_;
  std::string owner_;
  std::set<std::string> known_;
};

Op parse_op(Fields& fields) {
  const JsonValue& value = fields.get("op");
  for (const auto& [name, op] : {std::pair("conv2d", Op::kConv2d), std::pair("maxPool2d", Op::kMaxPool2d),
                                 std::pair("upsample2d", Op::kUpsample2d), std::pair("concat", Op::kConcat)}) {
    if (matches(value, name)) return op;
  }
  fields.refuse("op", value, R"("conv2d", "maxPool2d", "upsample2d" or "concat")");
}

// `logits` are the graph's, which only version 2 has.
Node parse_node(const JsonValue& object, size_t number, const std::vector<std::string>& logits) {
  Fields fields(object, join("node number ", number));
  Node node{.id = fields.name("id")};
  fields.rename("node " + quote(node.id));
  node.op = parse_op(fields);
  if (node.op != Op::kConcat) node.inputs = {fields.name("input")};
  switch (node.op) {
    case Op::kConv2d: {
      node.weight = fields.name("weight");
      node.bias = fields.name("bias");
      const JsonValue& activation = fields.get("activation");
      node.relu = matches(activation, "relu");
      if (!node.relu && !matches(activation, "identity"))
        fields.refuse("activation", activation, R"("relu" or "identity")");
      if (!logits.empty()) fields.expect("size", std::ranges::count(logits, node.id) > 0 ? 1 : 3);
      fields.expect("padding", "same");
      break;
    }
    case Op::kMaxPool2d:
      fields.expect("size", 2);
      fields.expect("stride", 2);
      fields.expect("padding", "same");
      break;
    case Op::kUpsample2d:
      fields.expect("scale", 2);
      fields.expect("mode", "nearest");
      break;
    case Op::kConcat:
      for (const JsonValue& input : fields.list("inputs")) node.inputs.push_back(fields.as_name("inputs", input));
      fields.expect("axis", "channels");
      break;
  }
  check_input_count(node.id, node.op, node.inputs.size());
  fields.find("comment");
  fields.refuse_others();  // ignoring a "dilation" would run another network than the one described
  return node;
}

std::vector<std::string> parse_logits(Fields& fields) {
  if (const JsonValue& family = fields.get("family"); !matches(family, "pyramid"))
    fields.refuse("family", family, R"("pyramid" in version 2)");
  const JsonValue& names = fields.list("logits");
  if (names.size() != kPyramidLevels) fields.refuse("logits", names, join("a list of ", kPyramidLevels, " names"));
  std::vector<std::string> logits;
  for (const JsonValue& name : names) logits.push_back(fields.as_name("logits", name));
  return logits;
}

}  // namespace

Graph parse_description(std::string_view text) {
  if (text.size() > kMaxDescriptionBytes)
    fail(Fault::kBadModel, "it is larger than the limit of 1 MiB for a description");
  const JsonValue json = parse_json(text);
  Fields fields(json, "the description");
  const JsonValue& version = fields.get("schemaVersion");
  if (version != 1 && version != 2) fields.refuse("schemaVersion", version, "1 or 2");

  Graph graph{.id = fields.find("id") != nullptr ? fields.name("id") : "custom", .input = fields.name("input")};
  if (version == 1) {
    graph.output = fields.name("output");
  } else {
    graph.logits = parse_logits(fields);
  }
  if (const JsonValue* allow = fields.find("allowAdditionalTensors")) {
    if (!allow->is_boolean()) fields.refuse("allowAdditionalTensors", *allow, "true or false");
    graph.allow_additional_tensors = allow->get<bool>();
  }
  const JsonValue& nodes = fields.list("nodes");
  check_node_count(nodes.size());
  for (const JsonValue& node : nodes) graph.nodes.push_back(parse_node(node, graph.nodes.size() + 1, graph.logits));
  return graph;
}

}  // namespace usp::workflow
