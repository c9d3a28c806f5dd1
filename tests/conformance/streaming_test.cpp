// What only the native engine can be asked: any graph, slices by hand, progress, its own images and profiles.
#include "conformance/conformance.h"

namespace usp::test {
namespace {

using Streaming = Conformance;
INSTANTIATE_TEST_SUITE_P(, Streaming, ::testing::ValuesIn(kTargets), label_of);

Settings tiny(std::optional<uint64_t> memory_limit = std::nullopt, std::optional<int> tallest_band = std::nullopt) {
  Settings settings = custom_settings(tiny_unet());
  settings.memory_limit = memory_limit;
  settings.tallest_band = tallest_band;
  return settings;
}

TEST_P(Streaming, RandomGraphsMatchTheReference) {
  // An emulated GPU takes seconds to compile each graph, so there each precision takes a few of its own.
  const bool emulated = device_->backend().info().device_class == DeviceClass::kSoftwareGpu;
  for (uint32_t seed = emulated ? static_cast<int>(GetParam().precision) : 0; seed < 24; seed += emulated ? 6 : 1) {
    SCOPED_TRACE(join("seed ", seed));
    Random random(seed);
    const int guides = random.between(0, 2);
    const TestNetwork network = random_network(3 + 3 * guides, random.between(0, 4), random);
    const Size size = random.among<Size>(
        {{random.between(1, 130), random.between(1, 40)}, {random.between(1, 30), random.between(1, 200)}});
    const Scene scene = make_scene(size, guides, random.among({Kind::kHdr, Kind::kSrgb}), seed);
    Settings settings = custom_settings(network);
    settings.memory_limit = random.among<uint64_t>({0, 1 << 20, 1 << 30});
    expect_close(denoise(settings, scene), reference_denoise(network.model(), scene), scene.kind);
  }
}

TEST_P(Streaming, RandomPyramidsMatchTheReference) {
  if (!device_->backend().has_pyramid()) GTEST_SKIP() << "this back end does not run our networks";
  const bool emulated = device_->backend().info().device_class == DeviceClass::kSoftwareGpu;
  for (uint32_t seed = 0; seed < (emulated ? 1 : 6); ++seed) {
    SCOPED_TRACE(join("seed ", seed));
    Random random(seed);
    const TestNetwork network = random_pyramid(random, 1, random.among({5, 20, 40}));
    const Scene scene = make_scene({random.between(1, 90), random.between(1, 90)}, random.between(0, 2));
    Settings settings = custom_settings(network);
    settings.memory_limit = random.among<uint64_t>({0, 1 << 30});
    expect_close(denoise(settings, scene), reference_denoise(network.model(), scene), scene.kind, Family::kPyramid);
  }
}

TEST_P(Streaming, SlicesOfChangingHeightChangeNoBit) {
  const Scene scene = make_scene({70, 450});
  Denoiser denoiser = make_denoiser(tiny(std::nullopt, 0));
  const Image whole = denoise_with(denoiser, scene), sliced(scene.color.size, 3, NAN);
  Job& job = *denoiser.prepare({scene.frame(sliced.view())});
  int slices = 0;
  for (Random random(1); !job.done(); ++slices) job.run_slice(random.between(0, 120), {});
  job.finish();
  EXPECT_GT(slices, 5);
  EXPECT_TRUE(sliced.values == whole.values);
}

TEST_P(Streaming, ProgressRisesToExactlyOneAndACancelledDenoiserGoesOn) {
  const Scene scene = make_scene({40, 300});
  Denoiser denoiser = make_denoiser(tiny(0));
  const Image expected = denoise_with(denoiser, scene), output(scene.color.size, 3);
  denoiser.prepare({scene.frame(output.view())});
  EXPECT_THAT([&] { denoiser.run([](double fraction) { return fraction < 0.5; }); },
              ::testing::Throws<Error>(::testing::Property(&Error::fault, Fault::kCancelled)));

  std::vector<double> fractions;
  denoiser.prepare({scene.frame(output.view())});
  denoiser.run([&](double fraction) {
    fractions.push_back(fraction);
    return true;
  });
  EXPECT_GT(fractions.size(), 16U);
  EXPECT_TRUE(std::ranges::is_sorted(fractions));
  EXPECT_EQ(fractions.front(), 0);
  EXPECT_EQ(fractions.back(), 1);
  EXPECT_EQ(std::ranges::count(fractions, 1.0), 1);
  EXPECT_TRUE(output.values == expected.values);
}

TEST_P(Streaming, NothingIsWrittenOnceTheCallbackHasCancelled) {
  const Scene scene = make_scene({40, 400});
  Image output(scene.color.size, 3, -1), when_cancelled;
  Denoiser denoiser = make_denoiser(tiny(0));
  denoiser.prepare({scene.frame(output.view())});
  const auto cancel_late = [&](double fraction) {
    when_cancelled = output;
    return fraction < 0.8;
  };
  EXPECT_THROW(denoiser.run(cancel_late), Error);
  EXPECT_NE(output.at(0, 0, 0), -1);
  EXPECT_TRUE(output.values == when_cancelled.values);
}

TEST_P(Streaming, ImagesInTheDevicesOwnMemoryEqualHostImages) {
  const Scene scene = make_scene({900, 40});
  Frame frame = scene.frame({});
  const auto image = device_->backend().create_image(scene.color.size);
  image->write(frame.color);
  frame.color = frame.output = image->view();
  EXPECT_GT(run(tiny(0), {frame}).columns, 1);
  const Image result(scene.color.size, 3);
  image->read(result.view());
  EXPECT_TRUE(result.values == denoise(tiny(0), scene).values);
}

TEST_P(Streaming, AProfileTimesEveryStep) {
  const Scene scene = make_scene({64, 64});
  const Image output(scene.color.size, 3);
  Settings settings = tiny();
  settings.profile = true;
  const Report report = run(settings, {scene.frame(output.view())});
  ASSERT_EQ(report.layers.size(), 20U);
  EXPECT_EQ(report.layers[2].name, "enc_conv0");
  EXPECT_EQ(report.layers[2].multiply_adds, tiny_unet().tensor("enc_conv0.weight").values.size() * 64 * 64);
  for (const LayerTime& layer : report.layers) EXPECT_TRUE(layer.seconds > 0 || layer.multiply_adds == 0) << layer.name;
  EXPECT_NEAR(report.exposure / reference_exposure(scene.color), 1, 1e-5);
}

}  // namespace
}  // namespace usp::test
