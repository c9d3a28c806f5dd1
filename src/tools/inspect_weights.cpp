#include <sha2.h>

#include <array>

#include "plan/plan.h"
#include "tools/inspect.h"
#include "workflow/custom_model.h"

namespace usp::tools {
namespace {

constexpr Traits kPlainTraits{.tallest_band = 64};

std::string sha256(std::span<const std::byte> bytes) {
  std::array<char, SHA256_DIGEST_STRING_LENGTH> hex{};
  return SHA256Data(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(), hex.data());
}

NetworkSummary summarise(const Model& model, Size size) {
  const Program program = lower(model);
  const Plan plan = make_plan(program, kPlainTraits, {.image = size, .region = size.rect()});
  NetworkSummary network{.topology = model.graph().id,
                         .nodes = model.graph().nodes.size(),
                         .input_channels = model.input_channels(),
                         .receptive_field = model.receptive_field(),
                         .alignment = program.alignment(),
                         .size = size,
                         .band_rows = plan.band_rows,
                         .slots = plan.slots.size(),
                         .working_bytes = plan.bytes()};
  for (const Step& step : program.steps) {
    const TensorPlan& result = plan.tensors[network.steps.size() + 1];
    StepSummary summary{.name = step.name,
                        .input_channels = step.input_channels,
                        .output_channels = step.output_channels,
                        .level = step.level,
                        .relu = step.relu,
                        .pooled = step.pooled,
                        .multiply_adds_per_pixel = static_cast<double>(step.multiply_adds(1)) / (1 << 2 * step.level),
                        .lag = result.lag,
                        .slot = result.slot};
    for (const usp::Source& source : step.sources) {
      const std::string& name =
          source.tensor == 0 ? model.graph().input : program.steps[program.step_of(source.tensor)].name;
      summary.sources.push_back(source.upsampled ? join("up(", name, ")") : name);
    }
    network.multiply_adds_per_pixel += summary.multiply_adds_per_pixel;
    network.steps.push_back(std::move(summary));
  }
  for (const Head& head : program.heads) {
    network.multiply_adds_per_pixel +=
        static_cast<double>(head.input_channels * head.output_channels) / (1 << 2 * program.tensors[head.tensor].level);
  }
  return network;
}

}  // namespace

WeightsReport inspect_weights(const InspectRequest& request) {
  const std::optional<Graph> graph =
      request.model.empty() ? std::optional<Graph>() : workflow::read_description(request.model);
  std::vector<std::byte> bytes = workflow::read_weights(request.file);
  WeightsReport report{.file = request.file, .bytes = bytes.size(), .sha256 = sha256(bytes)};
  const auto archive =
      files::naming_file("read", request.file, [&] { return std::make_shared<const TensorArchive>(std::move(bytes)); });
  for (const StoredTensor& tensor : archive->tensors()) {
    report.tensors.push_back(
        {tensor.name, tensor.shape_text(), tensor.layout, tensor.type == ElementType::kFloat16 ? "fp16" : "fp32"});
    report.parameters += tensor.element_count();
  }
  try {
    report.network = summarise(graph ? Model(archive, *graph) : Model(archive), request.size);
  } catch (const Error& error) {
    report.problem = error.what();
  }
  return report;
}

}  // namespace usp::tools
