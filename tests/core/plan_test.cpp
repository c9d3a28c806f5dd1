#include "core/plan_simulator.h"
#include "model/topologies.h"
#include "support/errors.h"
#include "support/networks.h"

namespace usp::test {
namespace {

constexpr uint64_t kMiB = 1 << 20;
constexpr Traits kCpuLike{.channel_block = 16,
                          .row_quantum = 4,
                          .column_quantum = 4,
                          .tallest_band = 64,
                          .shortest_run = 32,
                          .longest_wait = 128,
                          .scattered_rows = true};
constexpr Traits kWebGpuLike{.channel_block = 4, .largest_allocation = 128 * kMiB};

struct Lowered {
  explicit Lowered(const TestNetwork& network) : model(network.model()), program(lower(model)) {}
  Model model;
  Program program;
};

// At least as wide as the base model at every level.
TestNetwork wide_unet() {
  Random random(1);
  return with_random_weights(unet_graph(), 9, 64, 64, random);
}

Plan plan_whole(const Program& program, const Traits& traits, Size size, uint64_t limit = UINT64_MAX) {
  return make_plan(program, traits, {.image = size, .region = size.rect(), .memory_limit = limit});
}

auto lowering(std::vector<Node> nodes) {
  Random random(1);
  for (Node& node : nodes) node.weight = node.id + ".w", node.bias = node.id + ".b";
  const TestNetwork network =
      with_random_weights({.input = "in", .output = nodes.back().id, .nodes = nodes}, 3, 3, 3, random);
  return [network] { const Lowered lowered(network); };
}

TEST(Lowering, FusesPoolsAndUpsampledConcats) {
  const Lowered unet(tiny_unet());
  const std::vector<Step>& steps = unet.program.steps;
  ASSERT_EQ(steps.size(), 16U);
  EXPECT_EQ(std::ranges::count_if(steps, &Step::pooled), 4);
  EXPECT_EQ(std::ranges::count_if(steps, &Step::has_upsampled_source), 4);
  EXPECT_EQ(steps[13].name, "dec_conv1a");
  ASSERT_EQ(steps[13].sources.size(), 2U);
  EXPECT_EQ(steps[13].sources[1].tensor, 0);
  EXPECT_EQ(steps[13].sources[1].first_channel, steps[12].output_channels);
  EXPECT_EQ(unet.program.support({160, 176}), (Range{80, 256}));
}

TEST(Lowering, NamesTheNodeThatCannotBeFused) {
  constexpr Op kConv = Op::kConv2d, kPool = Op::kMaxPool2d, kUp = Op::kUpsample2d;
  EXPECT_THAT(lowering({{kPool, "p", {"in"}}, {kUp, "u", {"p"}}, {kConv, "c", {"u"}}}), fails_with("'p'", "pools"));
  EXPECT_THAT(lowering({{kConv, "c", {"in"}}, {kPool, "p", {"c"}}, {kUp, "u", {"p"}}}), fails_with("'u'", "output"));
  EXPECT_THAT(lowering({{kConv, "a", {"in"}},
                        {kPool, "p", {"a"}},
                        {kConv, "b", {"p"}},
                        {kPool, "q", {"b"}},
                        {kUp, "u", {"q"}},
                        {kUp, "v", {"u"}},
                        {kConv, "c", {"v"}}}),
              fails_with("'u'", "upsampled again"));
}

TEST(Lowering, APyramidsSkipsAreSecondResultsAndItsHeadsAreNoSteps) {
  const Lowered pyramid(tiny_pyramid());
  const Program& program = pyramid.program;
  ASSERT_EQ(program.steps.size(), 14U);
  ASSERT_EQ(program.tensors.size(), 18U);
  EXPECT_EQ(program.tensors[0].level, 1);
  EXPECT_TRUE(program.steps[1].pooled);
  EXPECT_EQ(program.steps[1].unpooled, program.steps[12].sources[0].tensor);
  EXPECT_EQ(program.step_of(program.steps[12].sources[0].tensor), 1);
  EXPECT_EQ(program.heads[0].tensor, 14);
  EXPECT_EQ(program.heads[4].tensor, 8);
  EXPECT_EQ(program.support({320, 336}), (Range{196, 460}));
  EXPECT_GE(round_up(pyramid.model.receptive_field() / 2, 16), 320 - 196);
}

TEST(Plan, MemoryFollowsTheWidthOnly) {
  for (const TestNetwork& network : {wide_unet(), tiny_pyramid()}) {
    const Lowered lowered(network);
    EXPECT_EQ(plan_whole(lowered.program, kCpuLike, {1920, 1080}).bytes(),
              plan_whole(lowered.program, kCpuLike, {1920, 10800}).bytes());
  }
}

TEST(Plan, TakesTheTallestBandsThatFit) {
  const Lowered unet(wide_unet());
  const Plan unlimited = plan_whole(unet.program, {.channel_block = 4}, {512, 512});
  EXPECT_GE(unlimited.band_rows, 512 + unlimited.output_lag);
  int previous = 0;
  for (const uint64_t limit : {64 * kMiB, 128 * kMiB, 256 * kMiB}) {
    const Plan plan = plan_whole(unet.program, kWebGpuLike, {1920, 1080}, limit);
    EXPECT_LE(plan.bytes(), limit);
    EXPECT_EQ(plan.columns.size(), 1U);
    EXPECT_GT(plan.band_rows, previous);
    previous = plan.band_rows;
  }
}

TEST(Schedule, ChainsAndASingleBandSaveMemoryAndStillFindTheirRows) {
  const Lowered unet(tiny_unet());
  PlanRequest request{.image = {300, 200}, .region = {{0, 300}, {0, 200}}};
  Traits traits{.scattered_rows = true};
  const uint64_t unchained = make_plan(unet.program, traits, request).bytes();
  traits.on_chip.set(1).set(15);
  const Plan chained = make_plan(unet.program, traits, request);
  EXPECT_LT(chained.bytes(), unchained);
  for (const int rows : {16, 48, 1000}) PlanSimulator(unet.program, chained, request).run([&] { return rows; });

  request.memory_limit = chained.bytes() - 1;
  EXPECT_LT(make_plan(unet.program, traits, request).band_rows, chained.band_rows);
  traits.fixed_bands = true;
  const Plan at_once = make_plan(unet.program, traits, request);
  EXPECT_LE(at_once.bytes(), request.memory_limit);
  EXPECT_EQ(at_once.band_height(16), chained.band_rows);
  PlanSimulator(unet.program, at_once, request).run([] { return 16; });
}

TEST(Plan, SplitsIntoColumnsWhenTheWidthBreaksTheLimit) {
  const Lowered unet(wide_unet());
  const Plan plan = plan_whole(unet.program, kCpuLike, {4000, 500}, 0);
  EXPECT_EQ(plan.columns.size(), 7U);
  EXPECT_EQ(plan.columns[1].domain.x.size(), 768);
  for (const int width : {600, 672}) EXPECT_EQ(plan_whole(unet.program, kCpuLike, {width, 500}, 0).columns.size(), 1U);
}

TEST(Plan, KeepsWithinWebGpuBindingsAtAnySize) {
  const Lowered unet(wide_unet());
  for (const Size size : {Size{7680, 4320}, Size{65536, 16384}}) {
    EXPECT_LE(std::ranges::max(plan_whole(unet.program, kWebGpuLike, size).slots), 128 * kMiB);
  }
  EXPECT_THAT([&] { plan_whole(unet.program, {.largest_allocation = 1000}, {1920, 1080}); }, fails_with("allows 1000"));
}

TEST(Schedule, GivesEveryTaskTheRowsThatItNeedsAndComputesNoneTwice) {
  int with_columns = 0;
  for (uint32_t seed = 0; seed < 480 && !HasFailure(); ++seed) {
    SCOPED_TRACE(join("seed ", seed));
    Random random(seed);
    const bool pyramid = seed >= 300;
    const Lowered lowered(pyramid         ? random_pyramid(random, 1, 4)
                          : seed % 5 == 0 ? tiny_unet()
                                          : random_network(3, random.between(0, 5), random));
    Traits traits = random.among({kCpuLike, kWebGpuLike});
    if (random.one_in(2)) {
      traits.row_quantum = random.among({1, 2, 4, 8});
      traits.shortest_run = random.among({0, 8, 32});
      traits.longest_wait = random.among({0, 64, 256});
      traits.first_unshared_level = random.between(0, 7);
      traits.scattered_rows = random.one_in(2);
    }
    traits.tallest_band = random.among({0, 16, 48, 200});
    if (!pyramid && seed % 10 == 0 && traits.row_quantum == 1) traits.on_chip.set(1).set(15);
    if (pyramid) {
      traits.on_chip[0] = random.one_in(4);
      traits.logit_bytes = random.among({0, 2, 4});
      traits.pyramid_slack = random.among({0, 30});
    }
    traits.fixed_bands = seed % 4 == 0;

    PlanRequest request{
        .image = {random.among({random.between(1, 100), random.between(800, 2500)}), random.between(1, 400)},
        .memory_limit = random.among<uint64_t>({0, 4 * kMiB, UINT64_MAX}),
        .aliasing = Aliasing(random.between(0, 2))};
    const auto part_of = [&](int side) {
      const int begin = random.between(0, side - 1);
      return seed % 3 == 0 ? Range{begin, random.between(begin + 1, side)} : Range{0, side};
    };
    request.region = {part_of(request.image.width), part_of(request.image.height)};
    if (pyramid) {
      request.layers = random.between(0, 2);
      request.staging.rereads_images = random.one_in(2);
    }

    const Plan plan = make_plan(lowered.program, traits, request);
    with_columns += static_cast<int>(plan.columns.size() > 2);
    const bool steady = random.one_in(2);
    PlanSimulator(lowered.program, plan, request).run([&] {
      return steady ? plan.band_rows : random.between(0, plan.band_rows);
    });
  }
  EXPECT_GT(with_columns, 10);
}

}  // namespace
}  // namespace usp::test
