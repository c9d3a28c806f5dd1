// The shader back end, for a runner in JavaScript. src/core.ts has the types.
#include "backend/wgsl/dispatcher.h"
#include "backend/wgsl/matrix_kernel.h"
#include "commands.h"
#include "plan/pacer.h"

namespace usp::web {
namespace {

using js::Value;

// From what calibration.cpp has made for the same model, or from nothing.
Calibration calibration_from(Value steps) {
  Calibration calibration(steps.length());
  for (int i = 0; i < steps.length(); ++i) {
    const std::vector<std::byte> bytes = steps.at(i).bytes();
    calibration[i] = std::vector<ChannelRange>(bytes.size() / sizeof(ChannelRange));
    std::ranges::copy(bytes, std::as_writable_bytes(std::span(calibration[i])).begin());
  }
  return calibration;
}

class ShaderNetwork {
 public:
  ShaderNetwork(Model model, const shader::Capabilities& capabilities, bool half, Value calibration)
      : model_(std::move(model)),
        program_(lower(model_)),
        shaders_(program_, capabilities, half, calibration_from(calibration)) {}

  [[nodiscard]] const shader::ShaderProgram& shaders() const { return shaders_; }

  Value begin(const Pass& pass, uint64_t memory_limit) {
    const Frame frame = frame_for_shaders(pass, model_);
    choose_plan({.image = frame.color.size,
                 .region = frame.color.size.rect(),
                 .memory_limit = memory_limit - std::min(memory_limit, weight_bytes()),
                 .aliasing = frame.aliasing(),
                 .staging = shader::staging_needs(frame)});
    cursor_->restart();
    dispatcher_->begin(frame, pass.exposure, copies_alpha(pass));
    needs_reduction_ = !pass.exposure;

    const Plan& plan = cursor_->plan();
    const auto rows = static_cast<int>(plan.columns.size()) * plan.columns[0].domain.y.size();
    return Value::object({{"buffers", Value::array(dispatcher_->buffers(), [](uint64_t bytes) { return bytes; })},
                          {"bandRows", plan.band_rows},
                          {"work", cursor_->total_work()},
                          {"workPerRow", cursor_->total_work() / rows}});
  }

  Value next_band(int rows) {
    commands_.clear();
    if (std::exchange(needs_reduction_, false)) dispatcher_->reduce_image(commands_);
    for (const Task& task : cursor_->next_band(rows)) dispatcher_->emit(task, commands_);
    return Value::object({{"words", commands_.words()},
                          {"params", commands_.params()},
                          {"workDone", cursor_->work_done()},
                          {"rows", cursor_->finished_rows()},
                          {"done", cursor_->done()}});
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
    cursor_.emplace(program_, make_plan(program_, shaders_.traits(), request));
    dispatcher_.emplace(shaders_, cursor_->plan());
    planned_ = request;
  }

  Model model_;
  Program program_;
  shader::ShaderProgram shaders_;
  PlanRequest planned_;
  std::optional<PlanCursor> cursor_;
  std::optional<shader::Dispatcher> dispatcher_;
  CommandList commands_;
  bool needs_reduction_ = false;
};

}  // namespace

USP_JS_FUNCTION(matrixProbe) { return Value(shader::matrix_probe()); }

USP_JS_FUNCTION(hasUsableMatrices) { return shader::has_usable_matrices(capabilities_from(in.at(0))); }

USP_JS_FUNCTION(shaderNetwork) {
  return Value::make<ShaderNetwork>(in.at(0).as<Model>(), capabilities_from(in.at(1)), in.at(2).truth(), in.at(3));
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
  in.at(0).as<Pacer>().record(static_cast<uint64_t>(in.at(1).number()), in.at(2).number(), in.at(3).number());
  return {};
}

USP_JS_FUNCTION(pacerWorkInFlight) { return in.at(0).as<Pacer>().work_in_flight(in.at(1).number()); }

}  // namespace usp::web
