#include "workflow/description.h"

#include <gmock/gmock.h>

#include "base/error.h"
#include "files/fixtures.h"
#include "model/topologies.h"

namespace usp::workflow {
namespace {

using testing::HasSubstr;

std::string version_1() { return fixtures::read_bytes(UNSPECKLE_SOURCE_DIR "/tests/cli/unet.v1.json"); }

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::string refusal(const std::string& text) {
  return fixtures::error_of([&] { parse_description(text); });
}

void expect_the_unet(const std::string& text) {
  const Graph found = parse_description(text), wanted = unet_graph();
  EXPECT_EQ(std::tie(found.input, found.output), std::tie(wanted.input, wanted.output));
  ASSERT_EQ(found.nodes.size(), wanted.nodes.size());
  const auto fields = [](const Node& n) { return std::tie(n.op, n.id, n.inputs, n.weight, n.bias, n.relu); };
  for (size_t i = 0; i < found.nodes.size(); ++i) EXPECT_EQ(fields(found.nodes[i]), fields(wanted.nodes[i]));
}

TEST(Description, Version1IsRead) {
  expect_the_unet(version_1());
  EXPECT_EQ(parse_description(version_1()).id, "described-unet");
  EXPECT_FALSE(parse_description(version_1()).allow_additional_tensors);
  EXPECT_FALSE(parse_description(replaced(version_1(), "relu", "identity")).nodes[0].relu);
  EXPECT_TRUE(parse_description(replaced(version_1(), R"("family": "unet")", R"("allowAdditionalTensors": true)"))
                  .allow_additional_tensors);
}

TEST(Description, Version2IsReadAndIsWhatTheTensorNamesSay) {
  const std::string text = fixtures::read_bytes(UNSPECKLE_SOURCE_DIR "/networks/fast.json");
  const Graph found = parse_description(text), wanted = pyramid_graph([](const std::string&) { return 2; });
  EXPECT_EQ(std::tie(found.id, found.input, found.logits), std::tuple("fast", wanted.input, wanted.logits));
  ASSERT_EQ(found.nodes.size(), wanted.nodes.size());
  const auto fields = [](const Node& n) { return std::tie(n.op, n.id, n.inputs, n.weight, n.bias, n.relu); };
  for (size_t i = 0; i < found.nodes.size(); ++i) EXPECT_EQ(fields(found.nodes[i]), fields(wanted.nodes[i]));

  EXPECT_THAT(refusal(replaced(text, R"("size": 1)", R"("size": 3)")), HasSubstr("field 'size' of node 'head4' is 3"));
  EXPECT_THAT(refusal(replaced(text, R"(["head0", )", "[")), HasSubstr("a list of 5 names"));
  EXPECT_THAT(refusal(replaced(text, "logits", "output")), HasSubstr("no field 'logits'"));
}

TEST(Description, IsTheSameAsEditorsAndScriptsSaveIt) {
  expect_the_unet("\xEF\xBB\xBF" + version_1());
  expect_the_unet(replaced(version_1(), "\n", "\r\n"));
  expect_the_unet(replaced(replaced(version_1(), "relu", "ReLU"), R"("same")", R"("SAME", "comment": "as trained")"));
  expect_the_unet("// mine\n" + version_1());
  expect_the_unet(replaced(replaced(version_1(), ": 2,", ": 2.0,"), ": 1,", ": 1.0,"));
  expect_the_unet(replaced(version_1(), R"(, "padding": "same")", ""));
  expect_the_unet(replaced(version_1(), R"("mode": "nearest")", R"("mode": "nearest", "weight": null)"));
}

TEST(Description, ErrorsNameTheNodeAndTheField) {
  const std::vector<std::array<std::string, 3>> mistakes{
      {R"("schemaVersion": 1)", R"("schemaVersion": 3)",
       "field 'schemaVersion' of the description is 3; it must be 1 or 2"},
      {R"("schemaVersion": 1)", R"("schemaVersion": 2)", R"(field 'family' of the description is "unet")"},
      {R"("output")", R"("result")", "the description has no field 'output'"},
      {R"("id": "pool2", )", "", "node number 5 has no field 'id'"},
      {"maxPool2d", "avgPool2d", R"(field 'op' of node 'pool1' is "avgPool2d"; it must be "conv2d", )"},
      {"relu", "gelu", R"(field 'activation' of node 'enc_conv0' is "gelu")"},
      {R"("stride": 2)", R"("stride": "2")", R"(field 'stride' of node 'pool1' is "2"; it must be 2)"},
      {"nearest", "bilinear", "field 'mode' of node 'up4'"},
      {R"("padding": "same")", R"("dilation": 2)", "node 'enc_conv0' has an unknown field 'dilation'"},
      {R"("padding": "same")", R"("bias": "b")", "field 'bias' twice"},
      {R"(["up3", "pool2"])", R"(["up3"])", "node 'concat3' has 1 inputs"},
      {R"(["up3", "pool2"])", R"(["up3", 2])", "field 'inputs' of node 'concat3' is 2"},
      {R"("enc_conv1.bias")", R"("a\u0000b")", "field 'bias' of node 'enc_conv1'"},
      {"\n  ]", ",\n  ]", "line 37"}};
  for (const auto& [from, to, message] : mistakes)
    EXPECT_THAT(refusal(replaced(version_1(), from, to)), HasSubstr(message));
  EXPECT_THAT(refusal("[]"), HasSubstr("must be an object"));
}

TEST(Description, TruncationAtEveryLengthIsAnError) {
  const std::string whole = version_1();
  for (size_t length = 0; length < 600; ++length) ASSERT_THAT(refusal(whole.substr(0, length)), HasSubstr("not JSON"));
}

TEST(Description, LimitsHold) {
  const auto with_nodes = [](size_t count) {
    std::string nodes = "{}";
    for (size_t i = 1; i < count; ++i) nodes += ",{}";
    return join(R"({"schemaVersion": 1, "input": "a", "output": "b", "nodes": [)", nodes, "]}");
  };
  EXPECT_THAT(refusal(with_nodes(257)), HasSubstr("257 nodes"));
  EXPECT_THAT(refusal(with_nodes(300000)), HasSubstr("at most 256 nodes"));
  EXPECT_THAT(refusal(std::string(500000, '[')), HasSubstr("nested"));
  EXPECT_THAT(refusal(version_1() + std::string(kMaxDescriptionBytes, ' ')), HasSubstr("1 MiB"));
}

}  // namespace
}  // namespace usp::workflow
