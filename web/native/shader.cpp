// The shader back end, for a runner in JavaScript. src/core.ts has the types.
#include <cstring>

#include "backend/wgsl/dispatcher.h"
#include "backend/wgsl/matrix_kernel.h"
#include "backend/wgsl/operation_dispatcher.h"
#include "commands.h"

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

class CommandExecutor final : public Executor {
 public:
  CommandExecutor(const shader::ShaderProgram& shaders, const Plan& plan, CommandList& commands,
                  const bool& copies_alpha)
      : dispatcher(shaders, plan), commands_(commands), copies_alpha_(copies_alpha) {}

  void begin(const Frame& frame, const RunOptions& options) override {
    dispatcher.begin(frame, options.exposure, copies_alpha_);
  }
  void reduce_image() override { dispatcher.reduce_image(commands_); }
  void run(const Task& task) override { dispatcher.emit(task, commands_); }
  Results finish() override { return {}; }  // the runner fetches them

  shader::Dispatcher dispatcher;

 private:
  CommandList& commands_;
  const bool& copies_alpha_;
};

class ShaderNetwork final : public Commander, private Network {
 public:
  ShaderNetwork(Model model, const shader::Capabilities& capabilities, bool half, Value calibration)
      : model_(std::move(model)),
        program_(lower(model_)),
        shaders_(program_, capabilities, half, calibration_from(calibration)) {}

  [[nodiscard]] std::vector<std::string> sources() const override { return shaders_.shaders; }
  [[nodiscard]] Value weights() const override { return weights_of(shaders_); }

  Value begin(Value given, uint64_t memory_limit) override {
    Run& run = run_.emplace(given);
    run.request.frame = frame_for_shaders(program_, run.request.frame);
    copies_alpha_ = run.copies_alpha;
    job_.prepare(run.request, memory_limit);
    const shader::Dispatcher& dispatcher = static_cast<CommandExecutor&>(job_.executor()).dispatcher;
    return plan_of(extent_of(job_), dispatcher.buffers(), dispatcher.census_buffer(), sizeof(FrameCensus));
  }

  Value advance(int rows) override {
    job_.run_slice(std::min(rows, job_.plan().band_rows), {});
    return position_of(job_);
  }

 private:
  [[nodiscard]] Traits traits() const override { return shaders_.traits(); }
  [[nodiscard]] StagingNeeds staging_needs(const Frame& frame) const override { return shader::staging_needs(frame); }
  [[nodiscard]] uint64_t fixed_bytes(Size /*image*/) const override { return shaders_.weight_bytes; }
  [[nodiscard]] std::unique_ptr<Executor> instantiate(const Plan& plan) const override {
    return std::make_unique<CommandExecutor>(shaders_, plan, sink_, copies_alpha_);
  }

  Model model_;
  Program program_;
  shader::ShaderProgram shaders_;
  CommandList& sink_ = commands;
  std::optional<Run> run_;
  bool copies_alpha_ = false;
  Job job_{program_, *this};
};

class ShaderOperator final : public Commander {
 public:
  explicit ShaderOperator(const shader::Capabilities& capabilities) : dispatcher_(capabilities) {}

  [[nodiscard]] std::vector<std::string> sources() const override { return shader::OperationDispatcher::shaders(); }

  Value begin(Value run, uint64_t /*memory_limit*/) override {
    const ImageView last = *view_from(run["images"].at(Operation::kMaxSources));
    height_ = last.size.height;
    measures_ = run["measures"].truth();
    measures_ ? dispatcher_.begin(last) : dispatcher_.begin(operation_from(run));
    return plan_of(operation_extent(), dispatcher_.buffers(), dispatcher_.summary_buffer(),
                   measures_ ? sizeof(shader::Summary) : 0);
  }

  Value advance(int /*rows*/) override {
    measures_ ? dispatcher_.reduce_image(commands) : dispatcher_.emit(commands);
    return operation_position(height_);
  }

 private:
  shader::OperationDispatcher dispatcher_;
  int height_ = 0;
  bool measures_ = false;
};

}  // namespace

USP_JS_FUNCTION(matrixProbe) { return Value(shader::matrix_probe()); }

USP_JS_FUNCTION(hasUsableMatrices) { return shader::has_usable_matrices(capabilities_from(in.at(0))); }

USP_JS_FUNCTION(shaderNetwork) {
  return Commander::own(
      std::make_unique<ShaderNetwork>(in.at(0).as<Model>(), capabilities_from(in.at(1)), in.at(2).truth(), in.at(3)));
}

USP_JS_FUNCTION(shaderOperator) {
  return Commander::own(std::make_unique<ShaderOperator>(capabilities_from(in.at(0))));
}

USP_JS_FUNCTION(shaderSources) {
  return Value::array(Commander::of(in.at(0)).sources(), [](const std::string& wgsl) { return Value(wgsl); });
}

USP_JS_FUNCTION(shaderWeights) { return Commander::of(in.at(0)).weights(); }

USP_JS_FUNCTION(shaderBegin) {
  return Commander::of(in.at(0)).begin(in.at(1), static_cast<uint64_t>(in.at(2).number()));
}

USP_JS_FUNCTION(shaderNextBand) {
  Commander& commander = Commander::of(in.at(0));
  commander.commands.clear();
  const Value position = commander.advance(in.at(1).integer());
  return Value::object(
      {{"position", position}, {"words", commander.commands.words()}, {"params", commander.commands.params()}});
}

USP_JS_FUNCTION(exposureIn) {
  shader::Summary summary{};
  std::memcpy(&summary, in.at(0).bytes().data(), sizeof summary);
  return summary.exposure();
}

// With a target of one second, so that each call can bring its own.
USP_JS_FUNCTION(pacer) { return Value::make<Pacer>(Pacing{.target_seconds = 1}); }

USP_JS_FUNCTION(pacerRows) { return in.at(0).as<Pacer>().rows(in.at(1).number() / in.at(2).number()); }

USP_JS_FUNCTION(pacerRecord) {
  in.at(0).as<Pacer>().record(static_cast<uint64_t>(in.at(1).number()), in.at(2).number(), in.at(3).number());
  return {};
}

USP_JS_FUNCTION(pacerWorkInFlight) { return in.at(0).as<Pacer>().work_in_flight(in.at(1).number()); }

}  // namespace usp::web
