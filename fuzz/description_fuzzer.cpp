// Any text is either refused, or is a graph that can be validated, lowered and planned.
#include <algorithm>
#include <array>
#include <map>
#include <memory>

#include "base/error.h"
#include "plan/plan.h"
#include "workflow/description.h"

namespace {

using Shape = std::vector<uint32_t>;

// The tensors that a graph asks for if each convolution has three channels, where it is free to. Weights that fit let
// the fuzzer get past the check of names.
std::map<std::string, Shape> tensors_for(const usp::Graph& graph) {
  constexpr uint32_t kMostChannels = 64;
  std::map<std::string, uint32_t> channels{{graph.input, graph.logits.empty() ? 3 : usp::kPackedChannels}};
  std::map<std::string, Shape> tensors;
  for (const usp::Node& node : graph.nodes) {
    uint32_t inputs = 0;
    for (const std::string& input : node.inputs) inputs = std::min(inputs + channels[input], kMostChannels);
    const auto head = std::ranges::find(graph.logits, node.id);
    const uint32_t side = head == graph.logits.end() ? 3 : 1;
    const uint32_t outputs = side == 3 ? 3 : head == graph.logits.begin() ? 4 * usp::kFullLogits : usp::kCoarseLogits;
    channels[node.id] = node.op == usp::Op::kConv2d ? outputs : inputs;
    if (node.op != usp::Op::kConv2d) continue;
    tensors[node.weight] = {outputs, inputs, side, side};
    tensors[node.bias] = {outputs};
  }
  return tensors;
}

// A TZA file whose fp16 tensors all share one block of zeros.
std::vector<std::byte> archive_of(const std::map<std::string, Shape>& tensors) {
  constexpr uint64_t kZeros = 64, kTable = 16384;
  std::vector<std::byte> file;
  const auto put_all = [&](const auto& values) {
    const auto bytes = std::as_bytes(std::span(values));
    file.insert(file.end(), bytes.begin(), bytes.end());
  };
  const auto put = [&](auto value) { put_all(std::array{value}); };
  put(uint16_t{0x41D7});
  put(uint16_t{2});
  put(kTable);
  file.resize(kTable);
  put(static_cast<uint32_t>(tensors.size()));
  for (const auto& [name, shape] : tensors) {
    put(static_cast<uint16_t>(name.size()));
    put_all(name);
    put(static_cast<uint8_t>(shape.size()));
    put_all(shape);
    put_all(std::string_view(shape.size() == 4 ? "oihw" : "x"));
    put('h');
    put(kZeros);
  }
  return file;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    const usp::Graph graph = usp::workflow::parse_description({reinterpret_cast<const char*>(data), size});
    const usp::Model model(std::make_shared<const usp::TensorArchive>(archive_of(tensors_for(graph))), graph);
    constexpr usp::Size kImage{100, 70};
    usp::make_plan(usp::lower(model), {}, {.image = kImage, .region = kImage.rect()});
  } catch (const usp::Error&) {
    return 0;
  }
  return 0;
}
