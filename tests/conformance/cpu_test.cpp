// What only the CPU back end has: instruction sets, threads and batches.
#include <hwy/targets.h>

#include <set>

#include "backend/cpu/batches.h"
#include "conformance/conformance.h"

namespace usp::test {
namespace {

TEST(Cpu, EveryInstructionSetOfThisMachineMatchesTheReference) {
  Random random(5);
  const std::array networks{tiny_unet(), random_network(9, 3, random), random_network(9, 2, random), tiny_pyramid()};
  const Scene scene = make_scene({107, 45});
  std::set<std::string> seen;
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    const std::shared_ptr<Device> device = open_device("cpu");
    if (!seen.insert(device->backend().info().description).second) continue;
    for (const TestNetwork& network : networks) {
      Denoiser denoiser(device, custom_settings(network));
      EXPECT_GE(psnr(denoise_with(denoiser, scene), reference_denoise(network.model(), scene)),
                tolerance("fp32", "psnr"))
          << hwy::TargetName(target);
    }
  }
  hwy::SetSupportedTargetsForTest(0);
  EXPECT_GE(seen.size(), 2U);
}

TEST(Cpu, APyramidsCensusIsThatOfThePlainCount) {
  Random random(2);
  for (const Kind kind : {Kind::kLdr, Kind::kSrgb}) {
    Scene scene = make_scene({301, 9}, 2, kind);
    for (Image* image : {&scene.color, &*scene.albedo, &*scene.normal}) {
      for (float& value : image->values) value = random.among<float>({value, NAN, INFINITY, -INFINITY, 0, -1, -1, 3});
    }
    Denoiser denoiser(open_device("cpu"), custom_settings(tiny_pyramid()));
    denoise_with(denoiser, scene);
    const Rect all = scene.color.size.rect();
    EXPECT_EQ(denoiser.report().census, (FrameCensus{take_census(scene.color.view(), all, coding_for(kind)),
                                                     take_census(scene.albedo->view(), all, kAlbedoGuideCoding),
                                                     take_census(scene.normal->view(), all, kNormalGuideCoding)}));
  }
}

TEST(Cpu, TheNumberOfThreadsChangesNoBit) {
  if (open_device("cpu")->backend().info().threads == 1) GTEST_SKIP() << "this process may use only one core";
  const Scene scene = make_scene({230, 90});
  for (const char* model : {"rt_hdr_alb_nrm_small", "fast"}) {
    const Settings settings{.weights = open_device("cpu")->trained_weights(model)};
    Denoiser alone(open_device("cpu", 1), settings);
    const Image expected = denoise_with(alone, scene);
    for (const int threads : {2, 3, 0}) {
      Denoiser together(open_device("cpu", threads), settings);
      EXPECT_TRUE(denoise_with(together, scene).values == expected.values) << model << " on " << threads;
    }
  }
}

TEST(Cpu, BatchesCoverEachTileAndPanelOnce) {
  Random random(1);
  for (int round = 0; round < 300; ++round) {
    const Size tiles{random.between(1, 80), random.between(1, 20)};
    const int panels = random.between(1, 8);
    const cpu::Batches batches(tiles, panels, random.between(1, 64));
    Image visits(tiles, panels);
    for (int i = 0; i < batches.count(); ++i) {
      const auto [rect, share] = batches[i];
      const int count = rect.x.size() * rect.y.size();
      ASSERT_TRUE(count >= 1 && count <= cpu::kBatchTiles);
      for (int t = 0; t < count; ++t) {
        for (int p = share.begin; p < share.end; ++p)
          ++visits.at(rect.x.begin + t % rect.x.size(), rect.y.begin + t / rect.x.size(), p);
      }
    }
    ASSERT_THAT(visits.values, ::testing::Each(1.0F));
  }
}

TEST(Cpu, TheBaseModelNeedsUnder160MegabytesAt1920WideAndAnyHeight) {
  const std::shared_ptr<Device> device = open_device("cpu", 16);
  const std::shared_ptr<const LoadedModel> base = device->trained_model("rt_hdr_alb_nrm", Precision::kFloat32);
  const auto bytes_at = [&](Size size) {
    return base->network->fixed_bytes(size) +
           make_plan(base->program, base->network->traits(), {size, size.rect()}).bytes();
  };
  EXPECT_LE(bytes_at({1920, 1080}), 160'000'000U);
  EXPECT_EQ(bytes_at({1920, 10800}), bytes_at({1920, 1080}));
}

}  // namespace
}  // namespace usp::test
