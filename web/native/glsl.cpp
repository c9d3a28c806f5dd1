// The fragment shaders and their draws, for the WebGL2 runner. src/webgl/planner.ts has the types.
#include "backend/glsl/draw_recorder.h"
#include "pass.h"

namespace usp::web {
namespace {

using js::Value;

class FragmentNetwork {
 public:
  FragmentNetwork(std::vector<std::byte> file, const shader::ContextLimits& limits, bool half)
      : model_(std::make_shared<TensorArchive>(std::move(file))),
        program_(lower(model_)),
        shaders_(program_, limits, half) {}

  [[nodiscard]] const shader::FragmentProgram& shaders() const { return shaders_; }

  Value begin(Pass pass, bool writes_words, uint64_t memory_limit) {
    pass.check_against(model_);
    Frame& frame = pass.frame;
    if (pass.channels == Channels::kAlpha) {
      frame.color = shader::alpha_of(frame.color);
      frame.output = shader::alpha_of(frame.output);
    }
    choose_plan({.image = frame.color.size,
                 .region = frame.color.size.rect(),
                 .memory_limit = memory_limit - std::min(memory_limit, shaders_.weight_bytes()),
                 .aliasing = frame.aliasing()});
    cursor_->restart();
    const bool copies_alpha = pass.channels == Channels::kRgbAndAlpha && frame.color.data != frame.output.data;
    recorder_->begin(frame, pass.exposure, {copies_alpha, writes_words});
    needs_reduction_ = !pass.exposure;
    needs_census_ = true;

    const Plan& plan = cursor_->plan();
    const auto rows = static_cast<int>(plan.columns.size()) * plan.columns[0].domain.y.size();
    const auto describe = [](const shader::TextureShape& shape) {
      return Value::object({{"width", shape.size.width},
                            {"height", shape.size.height},
                            {"layers", shape.layers},
                            {"texel", static_cast<int>(shape.texel)}});
    };
    return Value::object({{"textures", Value::array(recorder_->textures(), describe)},
                          {"bandRows", plan.band_rows},
                          {"work", cursor_->total_work()},
                          {"workPerRow", cursor_->total_work() / rows}});
  }

  Value measure(Value roles) {
    draws_.clear();
    for (int i = 0; i < roles.length(); ++i)
      shader::DrawRecorder::measure(shader::ImageRole(roles.at(i).integer()), draws_);
    return draws();
  }

  Value next_band(int rows) {
    draws_.clear();
    if (std::exchange(needs_reduction_, false)) recorder_->reduce_image(draws_);
    if (std::exchange(needs_census_, false)) recorder_->count(cursor_->plan().image.rect(), draws_);
    for (const Task& task : cursor_->next_band(rows)) recorder_->emit(task, draws_);
    return Value::object({{"draws", draws()},
                          {"workDone", cursor_->work_done()},
                          {"rows", cursor_->finished_rows()},
                          {"done", cursor_->done()}});
  }

  [[nodiscard]] Value census(const std::vector<std::byte>& texels) const {
    return to_js(
        recorder_->census({reinterpret_cast<const uint32_t*>(texels.data()), texels.size() / sizeof(uint32_t)}));
  }

 private:
  // As they are, for src/webgl/draws.ts to read without making an object of each.
  [[nodiscard]] Value draws() const {
    static_assert(sizeof(shader::Draw) == 768);
    return Value::copy_of(std::as_bytes(std::span(draws_)));
  }

  void choose_plan(const PlanRequest& request) {
    if (recorder_ && request == planned_) return;
    recorder_.reset();
    cursor_.emplace(program_, shader::make_drawable_plan(shaders_, request));
    recorder_.emplace(shaders_, cursor_->plan());
    planned_ = request;
  }

  Model model_;
  Program program_;
  shader::FragmentProgram shaders_;
  PlanRequest planned_;
  std::optional<PlanCursor> cursor_;
  std::optional<shader::DrawRecorder> recorder_;
  shader::Draws draws_;
  bool needs_reduction_ = false, needs_census_ = false;
};

}  // namespace

USP_JS_FUNCTION(load) {
  const Value limits = in.at(1);
  return Value::make<FragmentNetwork>(
      in.at(0).bytes(),
      shader::ContextLimits{limits["renderTargets"].integer(), limits["largestTexture"].integer(),
                            limits["largestUniformBlock"].integer()},
      in.at(2).truth());
}

USP_JS_FUNCTION(vertexShader) { return Value(shader::FragmentProgram::vertex_shader()); }

USP_JS_FUNCTION(fragmentShaders) {
  return Value::array(in.at(0).as<FragmentNetwork>().shaders().fragment_shaders(),
                      [](const std::string& glsl) { return Value(glsl); });
}

// By shader, since that is how a draw names its step.
USP_JS_FUNCTION(weightPages) {
  const shader::FragmentProgram& shaders = in.at(0).as<FragmentNetwork>().shaders();
  const int step = in.at(1).integer() - shader::kFirstStepFragments;
  const Value pages = Value::empty_array();
  if (step < 0) return pages;
  for (int page = 0; step < std::ssize(shaders.steps) && page < shaders.steps[step].pages(); ++page) {
    const std::vector<float> weights = shaders.page(shaders.steps[step].first_page + page);
    pages.push(Value::copy_of(std::as_bytes(std::span(weights))));
  }
  return pages;
}

USP_JS_FUNCTION(begin) {
  return in.at(0).as<FragmentNetwork>().begin(Pass(in.at(1)), in.at(2).truth(),
                                              static_cast<uint64_t>(in.at(3).number()));
}

USP_JS_FUNCTION(measure) { return in.at(0).as<FragmentNetwork>().measure(in.at(1)); }

USP_JS_FUNCTION(census) { return in.at(0).as<FragmentNetwork>().census(in.at(1).bytes()); }

USP_JS_FUNCTION(nextBand) { return in.at(0).as<FragmentNetwork>().next_band(in.at(1).integer()); }

}  // namespace usp::web
