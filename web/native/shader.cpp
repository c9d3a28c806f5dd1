// The shader back end, for a runner in JavaScript. src/core.ts has the types.
#include "backend/shader/dispatcher.h"
#include "backend/shader/matrix_kernel.h"
#include "pass.h"
#include "plan/pacer.h"

namespace usp::web {
namespace {

using js::Value;

// Commands as two flat arrays, which src/webgpu/commands.ts reads without making an object of each.
class CommandList final : public shader::CommandSink {
 public:
  void clear() {
    words_.clear();
    params_.clear();
  }
  void add(const shader::Command& command) override {
    std::visit([this](const auto& specific) { this->append(specific); }, command);
  }
  [[nodiscard]] Value words() const { return Value::view_of(std::as_bytes(std::span(words_))); }
  [[nodiscard]] Value params() const { return Value::view_of(std::as_bytes(std::span(params_))); }

 private:
  static constexpr int kToBuffer = -1, kToImage = -2;  // in place of a shader
  using Words = std::array<int, 6 + 4 * shader::Dispatch::kMaxBindings>;

  void append(const shader::Dispatch& dispatch) {
    const auto [x, y, z] = dispatch.groups;
    Words words{dispatch.shader, dispatch.stage, x, y, z, static_cast<int>(dispatch.binding_count)};
    size_t at = 6;
    for (const auto& [kind, index, offset, bytes] : dispatch.bindings) {
      for (const int word : {static_cast<int>(kind), index, static_cast<int>(offset), static_cast<int>(bytes)})
        words[at++] = word;
    }
    words_.push_back(words);
    params_.push_back(dispatch.params);
  }

  void append(const shader::Transfer& transfer) {
    const auto [x, y] = transfer.rect;
    words_.push_back({transfer.direction == shader::Transfer::Direction::kToBuffer ? kToBuffer : kToImage,
                      transfer.image, transfer.buffer, static_cast<int>(transfer.row_bytes), x.begin, y.begin, x.size(),
                      y.size()});
    params_.emplace_back();
  }

  std::vector<Words> words_;
  std::vector<decltype(shader::Dispatch::params)> params_;
};

shader::Capabilities capabilities_from(Value device) {
  return {.half = device["half"].truth(),
          .largest_binding = static_cast<uint64_t>(device["largestBinding"].number()),
          .largest_buffer = static_cast<uint64_t>(device["largestBuffer"].number()),
          .matrices = device["matrices"].truth(),
          .smallest_subgroup = device["smallestSubgroup"].integer(),
          .largest_subgroup = device["largestSubgroup"].integer()};
}

class ShaderNetwork {
 public:
  ShaderNetwork(Model model, const shader::Capabilities& capabilities, bool half)
      : model_(std::move(model)), program_(lower(model_)), shaders_(program_, capabilities, half) {}

  [[nodiscard]] const shader::ShaderProgram& shaders() const { return shaders_; }

  Value begin(Pass pass, uint64_t memory_limit) {
    pass.check_against(model_);
    Frame& frame = pass.frame;
    // Only the neutral albedo is on the host. The runner binds a buffer with its one value.
    if (frame.albedo && frame.albedo->memory == MemoryKind::kHost) frame.albedo->memory = MemoryKind::kWebGpuBuffer;
    if (pass.channels == Channels::kAlpha) {
      frame.color = shader::alpha_of(frame.color);
      frame.output = shader::alpha_of(frame.output);
    }
    choose_plan({.image = frame.color.size,
                 .region = frame.color.size.rect(),
                 .memory_limit = memory_limit - std::min(memory_limit, weight_bytes()),
                 .aliasing = frame.aliasing(),
                 .staging = shader::staging_needs(frame)});
    walk_->restart();
    dispatcher_->begin(frame, pass.exposure,
                       pass.channels == Channels::kRgbAndAlpha && frame.color.data != frame.output.data);
    needs_survey_ = !pass.exposure;

    const Plan& plan = walk_->plan();
    const auto rows = static_cast<int>(plan.columns.size()) * plan.columns[0].domain.y.size();
    return Value::object({{"buffers", Value::array(dispatcher_->buffers(), [](uint64_t bytes) { return bytes; })},
                          {"bandRows", plan.band_rows},
                          {"work", walk_->total_work()},
                          {"workPerRow", walk_->total_work() / rows}});
  }

  Value next_band(int rows) {
    commands_.clear();
    if (std::exchange(needs_survey_, false)) dispatcher_->survey(commands_);
    for (const Task& task : walk_->next_band(rows)) dispatcher_->emit(task, commands_);
    return Value::object({{"words", commands_.words()},
                          {"params", commands_.params()},
                          {"workDone", walk_->work_done()},
                          {"rows", walk_->finished_rows()},
                          {"done", walk_->done()}});
  }

 private:
  [[nodiscard]] uint64_t weight_bytes() const {
    uint64_t bytes = 0;
    for (const shader::StepKernel& step : shaders_.steps) bytes += step.weight_floats * sizeof(float);
    return bytes;
  }

  void choose_plan(const PlanRequest& request) {
    if (dispatcher_ && request == planned_) return;
    dispatcher_.reset();
    walk_.emplace(program_, make_plan(program_, shaders_.traits(), request));
    dispatcher_.emplace(shaders_, walk_->plan());
    planned_ = request;
  }

  Model model_;
  Program program_;
  shader::ShaderProgram shaders_;
  PlanRequest planned_;
  std::optional<Walk> walk_;
  std::optional<shader::Dispatcher> dispatcher_;
  CommandList commands_;
  bool needs_survey_ = false;
};

}  // namespace

USP_JS_FUNCTION(matrixProbe) { return Value(shader::matrix_probe()); }

USP_JS_FUNCTION(hasUsableMatrices) { return shader::has_usable_matrices(capabilities_from(in.at(0))); }

USP_JS_FUNCTION(shaderNetwork) {
  return Value::make<ShaderNetwork>(in.at(0).as<Model>(), capabilities_from(in.at(1)), in.at(2).truth());
}

USP_JS_FUNCTION(shaderSources) {
  return Value::array(in.at(0).as<ShaderNetwork>().shaders().shaders,
                      [](const std::string& wgsl) { return Value(wgsl); });
}

USP_JS_FUNCTION(shaderWeights) {
  const shader::ShaderProgram& shaders = in.at(0).as<ShaderNetwork>().shaders();
  const Value steps = Value::empty_array();
  for (size_t i = 0; i < shaders.steps.size(); ++i) {
    const auto weights = shaders.weights(i);
    steps.push(Value::copy_of(std::as_bytes(std::span(weights))));
  }
  return steps;
}

USP_JS_FUNCTION(shaderBegin) {
  return in.at(0).as<ShaderNetwork>().begin(Pass(in.at(1)), static_cast<uint64_t>(in.at(2).number()));
}

USP_JS_FUNCTION(shaderNextBand) { return in.at(0).as<ShaderNetwork>().next_band(in.at(1).integer()); }

// With a target of one second, so that each call can bring its own.
USP_JS_FUNCTION(pacer) { return Value::make<Pacer>(Pacing{.target_seconds = 1}); }

USP_JS_FUNCTION(pacerRows) { return in.at(0).as<Pacer>().rows(in.at(1).number() / in.at(2).number()); }

USP_JS_FUNCTION(pacerRecord) {
  in.at(0).as<Pacer>().record(static_cast<uint64_t>(in.at(1).number()), in.at(2).number());
  return {};
}

}  // namespace usp::web
