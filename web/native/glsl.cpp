// The fragment shaders and their draws, for the WebGL2 runner. src/webgl/planner.ts has the types.
#include "backend/codegen/pyramid.h"
#include "backend/glsl/draw_recorder.h"
#include "backend/glsl/operation_recorder.h"
#include "run.h"

namespace usp::web {
namespace {

using js::Value;

// As they are, for src/webgl/draws.ts to read without making an object of each.
Value to_js(const shader::Draws& draws) {
  static_assert(sizeof(shader::Draw) == 768);
  return Value::copy_of(std::as_bytes(std::span(draws)));
}

// Whether the texture of that output is RGBA32UI.
bool takes_words(Value run, int filtered) { return run["words"].at(shader::output_image(filtered)).truth(); }

// What src/webgl/network.ts runs: a network, or the operations on images.
class Drafter {
 public:
  static Drafter& of(Value handle) { return *handle.as<std::unique_ptr<Drafter>>(); }

  virtual ~Drafter() = default;

  [[nodiscard]] virtual std::vector<std::string> sources() const = 0;
  // Empty past the last.
  [[nodiscard]] virtual std::vector<float> page(int /*index*/) const { return {}; }
  virtual Value begin(Value run, uint64_t memory_limit) = 0;
  // Adds the draws of one band of at most this many rows, and returns how far the run will then have come.
  virtual Value advance(int rows) = 0;
  // From the words of the plan's result.
  [[nodiscard]] virtual Value results(std::span<const uint32_t> words) const = 0;

  shader::Draws draws;

 protected:
  // The runner reads a corner of the last layer of texture `result` at the end.
  static Value plan_of(Value extent, std::span<const shader::TextureShape> textures, int result, Size corner) {
    const auto describe = [](const shader::TextureShape& shape) {
      return Value::object({{"width", shape.size.width},
                            {"height", shape.size.height},
                            {"layers", shape.layers},
                            {"texel", static_cast<int>(shape.texel)}});
    };
    return Value::object(
        {{"extent", extent},
         {"firstTexture", shader::kFirstOwnTexture},
         {"textures", Value::array(textures, describe)},
         {"result", Value::object({{"texture", result}, {"width", corner.width}, {"height", corner.height}})}});
  }
};

class DrawExecutor final : public Executor {
 public:
  DrawExecutor(const shader::FragmentProgram& shaders, const Plan& plan, shader::Draws& draws,
               const shader::DrawRecorder::Output& output)
      : recorder(shaders, plan), draws_(draws), output_(output) {}

  void begin(const Frame& frame, const RunOptions& options) override {
    recorder.begin(frame, options.exposure, output_);
  }
  void reduce_image() override { recorder.reduce_image(draws_); }
  void run(const Task& task) override { recorder.emit(task, draws_); }
  Results finish() override { return {}; }  // the runner fetches them

  shader::DrawRecorder recorder;

 private:
  shader::Draws& draws_;
  const shader::DrawRecorder::Output& output_;
};

class FragmentNetwork final : public Drafter, private Network {
 public:
  FragmentNetwork(std::vector<std::byte> file, const shader::ContextLimits& limits, bool half)
      : model_(std::make_shared<TensorArchive>(std::move(file))),
        program_(lower(model_)),
        shaders_(program_, limits, half) {}

  [[nodiscard]] std::vector<std::string> sources() const override { return shaders_.fragment_shaders(); }
  [[nodiscard]] std::vector<float> page(int index) const override {
    return index < shaders_.page_count() ? shaders_.page(index) : std::vector<float>();
  }

  Value begin(Value given, uint64_t memory_limit) override {
    const Run& run = run_.emplace(given);
    output_ = {run.copies_alpha, takes_words(given, 0)};
    for (int i = 1; i < run.request.frame.filtered_images(); ++i) output_.layer_words.push_back(takes_words(given, i));
    job_.prepare(run.request, memory_limit);
    recorder().count(run.request.counted.value_or(run.request.wanted()), draws);
    const std::vector<shader::TextureShape> textures = recorder().textures();
    return plan_of(extent_of(job_), textures, shader::kCensusTexture,
                   textures[shader::kCensusTexture - shader::kFirstOwnTexture].size);
  }

  Value advance(int rows) override {
    job_.run_slice(std::min(rows, job_.plan().band_rows), {});
    return position_of(job_);
  }

  [[nodiscard]] Value results(std::span<const uint32_t> words) const override {
    return Value::object({{"census", web::to_js(recorder().census(words))}});
  }

 private:
  [[nodiscard]] const shader::DrawRecorder& recorder() const {
    return static_cast<DrawExecutor&>(job_.executor()).recorder;
  }

  [[nodiscard]] Traits traits() const override { return shaders_.traits(); }
  [[nodiscard]] uint64_t fixed_bytes(Size /*image*/) const override { return shaders_.weight_bytes(); }
  [[nodiscard]] Plan plan(const Program& /*program*/, const PlanRequest& request,
                          std::optional<int> /*tallest_band*/) const override {
    return shader::make_drawable_plan(shaders_, request);
  }
  [[nodiscard]] std::unique_ptr<Executor> instantiate(const Plan& plan) const override {
    return std::make_unique<DrawExecutor>(shaders_, plan, sink_, output_);
  }

  Model model_;
  Program program_;
  shader::FragmentProgram shaders_;
  shader::Draws& sink_ = draws;
  std::optional<Run> run_;
  shader::DrawRecorder::Output output_;
  Job job_{program_, *this};
};

class FragmentOperator final : public Drafter {
 public:
  [[nodiscard]] std::vector<std::string> sources() const override {
    return shader::OperationRecorder::fragment_shaders();
  }

  Value begin(Value run, uint64_t /*memory_limit*/) override {
    const ImageView last = *view_from(run["images"].at(Operation::kMaxSources));
    height_ = last.size.height;
    const bool measures = run["measures"].truth();
    measures ? recorder_.reduce_image(last, draws)
             : shader::OperationRecorder::emit(operation_from(run), takes_words(run, 0), draws);
    return plan_of(operation_extent(), recorder_.textures(), draws.back().target, measures ? Size{1, 1} : Size{});
  }

  Value advance(int /*rows*/) override { return operation_position(height_); }

  [[nodiscard]] Value results(std::span<const uint32_t> words) const override {
    shader::Summary summary{};
    std::ranges::copy(std::as_bytes(words),
                      std::as_writable_bytes(std::span(&summary, 1)).last(words.size_bytes()).begin());
    return Value::object({{"exposure", summary.exposure()}});
  }

 private:
  shader::OperationRecorder recorder_;
  int height_ = 0;
};

}  // namespace

USP_JS_FUNCTION(load) {
  const Value limits = in.at(1);
  return Value::make<std::unique_ptr<Drafter>>(std::make_unique<FragmentNetwork>(
      in.at(0).bytes(),
      shader::ContextLimits{limits["renderTargets"].integer(), limits["largestTexture"].integer(),
                            limits["largestUniformBlock"].integer()},
      in.at(2).truth()));
}

USP_JS_FUNCTION(loadOperator) { return Value::make<std::unique_ptr<Drafter>>(std::make_unique<FragmentOperator>()); }

USP_JS_FUNCTION(vertexShader) { return Value(shader::vertex_shader()); }

USP_JS_FUNCTION(fragmentShaders) {
  return Value::array(Drafter::of(in.at(0)).sources(), [](const std::string& glsl) { return Value(glsl); });
}

USP_JS_FUNCTION(weightPage) {
  const std::vector<float> page = Drafter::of(in.at(0)).page(in.at(1).integer());
  return page.empty() ? Value() : Value::copy_of(std::as_bytes(std::span(page)));
}

USP_JS_FUNCTION(begin) {
  Drafter& drafter = Drafter::of(in.at(0));
  drafter.draws.clear();
  return drafter.begin(in.at(1), static_cast<uint64_t>(in.at(2).number()));
}

USP_JS_FUNCTION(measure) {
  shader::Draws draws;
  for (int role = 0; role < in.at(0).integer(); ++role) shader::DrawRecorder::measure(shader::ImageRole(role), draws);
  return to_js(draws);
}

USP_JS_FUNCTION(nextBand) {
  Drafter& drafter = Drafter::of(in.at(0));
  const Value position = drafter.advance(in.at(1).integer());
  return Value::object({{"position", position}, {"draws", to_js(std::exchange(drafter.draws, {}))}});
}

USP_JS_FUNCTION(results) {
  const std::vector<std::byte> texels = in.at(1).bytes();
  return Drafter::of(in.at(0)).results(
      {reinterpret_cast<const uint32_t*>(texels.data()), texels.size() / sizeof(uint32_t)});
}

}  // namespace usp::web
