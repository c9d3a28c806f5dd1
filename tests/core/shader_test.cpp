// What can be known of the GPU path without a GPU.
#include <gmock/gmock.h>

#include "backend/glsl/draw_recorder.h"
#include "backend/wgsl/dispatcher.h"
#include "backend/wgsl/operation_dispatcher.h"
#include "model/topologies.h"
#include "plan/pacer.h"
#include "plan/schedule.h"
#include "support/networks.h"

namespace usp::test {
namespace {

// Holds each command to WebGPU's default limits.
struct LimitCheck final : shader::CommandSink {
  explicit LimitCheck(const std::vector<uint64_t>& sizes) : buffers(sizes) {}

  void add(const shader::Command& command) override {
    if (const auto* transfer = std::get_if<shader::Transfer>(&command)) {
      EXPECT_LE(uint64_t{transfer->row_bytes} * transfer->rect.y.size(), buffers[transfer->buffer]);
      return;
    }
    const auto& dispatch = std::get<shader::Dispatch>(command);
    for (const int groups : dispatch.groups) EXPECT_TRUE(groups >= 1 && groups <= 65535) << groups;
    int storage_buffers = 0;
    for (const shader::Binding& binding : std::span(dispatch.bindings).first(dispatch.binding_count)) {
      const bool whole = binding.kind == shader::Binding::Kind::kWorking && binding.bytes == 0;
      EXPECT_LE(whole ? buffers[binding.index] : binding.bytes, shader::Capabilities().largest_binding);
      EXPECT_EQ(binding.offset % shader::kBindingAlignment, 0U);
      storage_buffers += static_cast<int>(binding.kind < shader::Binding::Kind::kImageTexture);
    }
    EXPECT_LE(storage_buffers, 8);
    ++dispatches;
  }

  const std::vector<uint64_t>& buffers;
  int dispatches = 0;
};

// Every image of it is the same one.
Frame frame_in_place(const ImageView& image, std::span<FrameLayer> layers) {
  std::ranges::fill(layers, FrameLayer{LayerKind::kLight, image, image});
  return {Kind::kHdr, image, image, image, image, layers.empty() ? std::nullopt : std::optional(image), layers};
}

void check_default_limits(const Model& model, int layer_count) {
  std::vector<FrameLayer> layers(layer_count);
  const Program program = lower(model);
  const shader::ShaderProgram shaders(program, {}, false);
  std::byte handle{};
  for (const Size size : {Size{1, 1}, Size{7680, 4320}, Size{65536, 100}, Size{1, 65536}}) {
    for (const MemoryKind memory : {MemoryKind::kHost, MemoryKind::kWebGpuBuffer, MemoryKind::kWebGpuTexture}) {
      for (const uint64_t limit : {uint64_t{0}, UINT64_MAX}) {
        ImageView image = ImageView::packed(&handle, size);
        image.memory = memory;
        const Frame frame = frame_in_place(image, layers);
        const Plan plan =
            make_plan(program, shaders.traits(),
                      {size, size.rect(), limit, frame.aliasing(), shader::staging_needs(frame), layer_count});
        shader::Dispatcher dispatcher(shaders, plan);
        EXPECT_LE(std::ranges::max(dispatcher.buffers()), shader::Capabilities().largest_buffer);

        LimitCheck check(dispatcher.buffers());
        dispatcher.begin(frame, std::nullopt);
        dispatcher.reduce_image(check);
        for (Schedule schedule(program, plan); !schedule.done() && !::testing::Test::HasFailure();) {
          for (const Task& task : schedule.next_band(plan.band_rows)) dispatcher.emit(task, check);
        }
        EXPECT_GT(check.dispatches, 18);
      }
    }
  }
}

TEST(Shaders, KeepToTheDefaultLimitsAtAnySize) {
  Random random(1);
  check_default_limits(with_random_weights(unet_graph(), 9, 64, 64, random).model(), 0);
  check_default_limits(random_pyramid(random, 48, 48).model(), 2);
}

TEST(Shaders, HaveWorkgroupsOfAtMost128) {
  std::vector<std::string> shaders = shader::OperationDispatcher::shaders();
  for (const TestNetwork& network : {tiny_unet(), tiny_pyramid()}) {
    const Model model = network.model();
    const Program program = lower(model);
    std::ranges::copy(shader::ShaderProgram(program, {}, false).shaders, std::back_inserter(shaders));
  }
  EXPECT_THAT(
      shaders,
      ::testing::Each(::testing::ContainsRegex("@workgroup_size\\((128|64, 2|WIDTH, SHARES)\\)|const THREADS = 128;")));
}

// WebGL refuses a draw that samples its own target.
TEST(Draws, OfAPyramidStayInsideTheLeastContext) {
  Random random(1);
  const Model model = random_pyramid(random, 48, 112).model();
  const Program program = lower(model);
  const shader::FragmentProgram shaders(program, {}, false);
  std::byte handle{};
  ImageView image = ImageView::packed(&handle, {2048, 300});
  image.memory = MemoryKind::kWebGpuTexture;
  std::vector<FrameLayer> layers(2);
  const Frame frame = frame_in_place(image, layers);
  for (const uint64_t limit : {uint64_t{0}, UINT64_MAX}) {
    const Plan plan =
        shader::make_drawable_plan(shaders, {image.size, image.size.rect(), limit, Aliasing::kInPlace, {}, 2});
    shader::DrawRecorder recorder(shaders, plan);
    const std::vector<shader::TextureShape> textures = recorder.textures();
    shader::Draws draws;
    recorder.begin(frame, 1.0F, {});
    for (Schedule schedule(program, plan); !schedule.done();) {
      for (const Task& task : schedule.next_band(plan.band_rows)) recorder.emit(task, draws);
    }
    ASSERT_GT(draws.size(), program.steps.size());
    for (const shader::Draw& draw : draws) {
      const shader::TextureShape target = draw.target < shader::kFirstOwnTexture
                                              ? shader::TextureShape{image.size}
                                              : textures[draw.target - shader::kFirstOwnTexture];
      ASSERT_EQ(draw.viewport,
                (Rect{draw.viewport.x.within(target.size.rect().x), draw.viewport.y.within(target.size.rect().y)}));
      ASSERT_LE(target.layers, shaders.limits.render_targets);
      ASSERT_LE(std::max(target.size.width, target.size.height), shaders.limits.largest_texture);
      ASSERT_EQ(std::count(draw.textures.begin(), draw.textures.begin() + draw.texture_count, draw.target), 0);
      ASSERT_LT(std::ranges::max(draw.pages), shaders.page_count());
    }
  }
  for (int page = 0; page < shaders.page_count(); ++page)
    EXPECT_LE(shaders.page(page).size() * sizeof(float), size_t{16384});
}

TEST(Shaders, HoldNoTextOfTheUsers) {
  Random random(1);
  const Graph graph{.id = "EVIL",
                    .input = "EVIL}",
                    .output = "EVIL${I}",
                    .nodes = {{Op::kConv2d, "EVIL${I}", {"EVIL}"}, "EVIL.w", "EVIL.b"}}};
  const Model model = with_random_weights(graph, 3, 3, 3, random).model();
  const Program program = lower(model);
  EXPECT_THAT(shader::ShaderProgram(program, {}, true).shaders,
              ::testing::Each(::testing::Not(::testing::ContainsRegex("EVIL|[$]|@unroll"))));
}

TEST(Shaders, UseMatricesUnlessAStepBothUpsamplesAndPools) {
  const auto uses_matrices = [](const Graph& graph) {
    Random random(1);
    const Model model = with_random_weights(graph, 3, 4, 4, random).model();
    const Program program = lower(model);
    const shader::Capabilities device{.half = true, .matrices = true, .smallest_subgroup = 32, .largest_subgroup = 32};
    return shader::ShaderProgram(program, device, true).matrices;
  };
  EXPECT_TRUE(uses_matrices(unet_graph()));
  EXPECT_TRUE(uses_matrices(large_unet_graph()));
  EXPECT_FALSE(uses_matrices({.id = "both",
                              .input = "in",
                              .output = "c",
                              .nodes = {{Op::kConv2d, "a", {"in"}, "a.w", "a.b"},
                                        {Op::kMaxPool2d, "a_pooled", {"a"}},
                                        {Op::kUpsample2d, "a_up", {"a_pooled"}},
                                        {Op::kConv2d, "b", {"a_up"}, "b.w", "b.b"},
                                        {Op::kMaxPool2d, "b_pooled", {"b"}},
                                        {Op::kUpsample2d, "b_up", {"b_pooled"}},
                                        {Op::kConv2d, "c", {"b_up"}, "c.w", "c.b"}}}));
}

TEST(Pacer, SettlesOnTheTargetAndBacksOffAtOnce) {
  constexpr double kWorkPerRow = 2.4e8;
  Pacer pacer({.target_seconds = 0.016, .fewest_rows = 16, .most_rows = 2000});
  const auto slice_at = [&](double seconds_per_row) {
    const int rows = pacer.rows(kWorkPerRow);
    pacer.record(static_cast<uint64_t>(rows * kWorkPerRow), rows * seconds_per_row);
    return pacer.rows(kWorkPerRow);
  };
  const int first = pacer.rows(kWorkPerRow);
  EXPECT_LE(slice_at(2e-5), 4 * first + 4);
  slice_at(2e-5);
  EXPECT_NEAR(slice_at(2e-5), 800, 1);
  EXPECT_NEAR(slice_at(2e-4), 80, 1);
  EXPECT_EQ(slice_at(1), 16);
  for (int i = 0; i < 12; ++i) slice_at(1e-9);
  EXPECT_EQ(pacer.rows(kWorkPerRow), 2000);
}

}  // namespace
}  // namespace usp::test
