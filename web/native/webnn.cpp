// What WebNN needs of the core: the steps to build a graph from, and the commands with which WebGPU fills that graph's
// input and reads its result. src/webnn/module.ts has the types.
#include "base/error.h"
#include "base/half.h"
#include "commands.h"
#include "plan/window_schedule.h"

namespace usp::web {
namespace {

using js::Value;

Size size_from(Value size) { return {size["width"].integer(), size["height"].integer()}; }

Program direct_program(const Model& model) {
  if (model.family() != Family::kDirect) fail(Fault::kUnsupported, "WebNN runs only networks of OIDN's family");
  return lower(model);
}

class WindowedNetwork final : public Commander {
 public:
  WindowedNetwork(Model model, const shader::Capabilities& capabilities, bool half)
      : model_(std::move(model)),
        program_(direct_program(model_)),
        ends_(without_steps(program_)),
        shaders_(ends_, capabilities, half) {}

  static WindowedNetwork& of(Value handle) { return static_cast<WindowedNetwork&>(Commander::of(handle)); }

  [[nodiscard]] std::vector<std::string> sources() const override { return shaders_.shaders; }
  // What the commands bind where a shader will not look.
  [[nodiscard]] Value weights() const override {
    return Value::array(std::array<std::array<std::byte, 16>, 1>{}, [](auto bytes) { return Value::copy_of(bytes); });
  }

  [[nodiscard]] Value program() const {
    const auto source = [](const Source& from) {
      return Value::object({{"tensor", from.tensor}, {"upsampled", from.upsampled}});
    };
    const auto step = [&](const Step& from) {
      return Value::object({{"name", from.name},
                            {"sources", Value::array(from.sources, source)},
                            {"weight", constant(*from.weight)},
                            {"bias", constant(*from.bias)},
                            {"relu", from.relu},
                            {"pooled", from.pooled}});
    };
    return Value::object({{"inputChannels", model_.input_channels()},
                          {"channelBlock", shaders_.traits().channel_block},
                          {"steps", Value::array(program_.steps, step)}});
  }

  [[nodiscard]] Value window_for(Size image, Value limits) const {
    Traits traits = shaders_.traits();
    traits.largest_allocation = static_cast<uint64_t>(
        std::min(static_cast<double>(traits.largest_allocation), limits["largestTensor"].number()));
    const auto [width, height] = choose_window(
        program_, traits, image,
        {.memory = static_cast<uint64_t>(limits["memoryLimit"].number()), .tile = limits["tile"].integer()});
    return Value::object({{"width", width}, {"height", height}});
  }

  // To the runner, each turn is a band.
  Value begin(Value given, uint64_t /*memory_limit*/) override {
    const Run run(given);
    const Size window = size_from(given["window"]);
    const Frame frame = frame_for_shaders(program_, run.request.frame);
    dispatcher_.reset();
    schedule_.emplace(program_, shaders_.traits(), frame.color.size, window, frame.aliasing(),
                      shader::staging_needs(frame));
    dispatcher_.emplace(shaders_, schedule_->plan());
    dispatcher_->begin(frame, run.request.known_exposure(), run.copies_alpha);
    needs_reduction_ = !run.request.known_exposure();
    region_ = run.request.wanted();
    counted_ = run.request.counted.value_or(region_);
    const Value extent = Value::object(
        {{"bandRows", window.height}, {"work", schedule_->window_count()}, {"workPerRow", 1.0 / window.height}});
    return plan_of(extent, dispatcher_->buffers(), dispatcher_->census_buffer(), sizeof(FrameCensus));
  }

  // The windows cover the whole image, whatever the region.
  Value advance(int /*rows*/) override {
    if (std::exchange(needs_reduction_, false)) dispatcher_->reduce_image(commands);
    for (Task task : schedule_->next_turn()) {
      if (auto* encode = std::get_if<EncodeTask>(&task)) encode->counted = overlap(encode->counted, counted_);
      auto* decode = std::get_if<DecodeTask>(&task);
      if (decode != nullptr && !decode->held && !keeps_some(*decode)) continue;
      if (auto* release = std::get_if<ReleaseTask>(&task); release != nullptr && !keeps_some(*release)) continue;
      dispatcher_->emit(task, commands);
    }
    return Value::object({{"workDone", schedule_->finished_windows()},
                          {"rows", schedule_->finished_rows()},
                          {"done", schedule_->done()}});
  }

 private:
  // Cuts a task that writes the output down to the region.
  bool keeps_some(auto& task) const {
    const Rect written = overlap(task.rect.size().rect().shifted(task.destination), region_);
    task.rect = written.shifted({task.rect.x.begin - task.destination.x, task.rect.y.begin - task.destination.y});
    task.destination = {written.x.begin, written.y.begin};
    return !written.empty();
  }

  // In the network's precision, whatever the file's.
  [[nodiscard]] Value constant(const StoredTensor& tensor) const {
    std::vector<float> floats(tensor.element_count());
    tensor.read(0, floats);
    std::vector<uint16_t> halves(shaders_.half ? floats.size() : 0);
    for (size_t i = 0; i < halves.size(); ++i) halves[i] = float_to_half(floats[i]);
    const auto bytes = shaders_.half ? std::as_bytes(std::span(halves)) : std::as_bytes(std::span(floats));
    return Value::object(
        {{"shape", Value::array(tensor.shape, [](uint32_t size) { return size; })}, {"bytes", Value::copy_of(bytes)}});
  }

  Model model_;
  Program program_, ends_;
  shader::ShaderProgram shaders_;
  std::optional<WindowSchedule> schedule_;
  std::optional<shader::Dispatcher> dispatcher_;
  Rect region_, counted_;
  bool needs_reduction_ = false;
};

}  // namespace

USP_JS_FUNCTION(windowedNetwork) {
  return Commander::own(
      std::make_unique<WindowedNetwork>(in.at(0).as<Model>(), capabilities_from(in.at(1)), in.at(2).truth()));
}

USP_JS_FUNCTION(windowedProgram) { return WindowedNetwork::of(in.at(0)).program(); }

USP_JS_FUNCTION(windowFor) { return WindowedNetwork::of(in.at(0)).window_for(size_from(in.at(1)), in.at(2)); }

}  // namespace usp::web
