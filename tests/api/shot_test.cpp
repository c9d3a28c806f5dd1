// Passes, alpha, wrap, regions, fireflies and time, through the public interface.
#include <gmock/gmock.h>

#include "api/frames.h"
#include "support/networks.h"

namespace usp::test {
namespace {

using testing::HasSubstr;
using Edit = std::function<void(unspeckle::Frame&)>;

constexpr double kSame = 100;  // dB

Image mapped(Image image, const auto& value_at) {
  for (int y = 0; y < image.size.height; ++y) {
    for (int x = 0; x < image.size.width; ++x) {
      for (int c = 0; c < image.channels; ++c) image.at(x, y, c) = value_at(x, y, c);
    }
  }
  return image;
}

Image rolled(const Image& image, Point by) {
  return mapped(image, [&](int x, int y, int c) {
    return image.at((x + by.x) % image.size.width, (y + by.y) % image.size.height, c);
  });
}

Scene rolled(const Scene& scene, Point by) {
  return {scene.kind, rolled(scene.color, by), rolled(*scene.albedo, by), rolled(*scene.normal, by)};
}

double mean(const Image& image) {
  double sum = 0;
  for (const float value : image.values) sum += value;
  return sum / static_cast<double>(image.values.size());
}

std::string refusal(const std::function<void()>& work) {
  try {
    work();
  } catch (const unspeckle::Error& error) {
    return error.what();
  }
  return "";
}

// A wall with soft shadows drifts by, and a square crosses in front of it. `light` scales one pixel's light.
struct Take {
  static constexpr Size kSize{48, 32};

  explicit Take(
      int frame_number, const std::function<float(int, int)>& light = [](int, int) { return 1.0F; })
      : number(frame_number) {
    const auto t = static_cast<float>(number);
    const auto on_square = [&](int x, int y) {
      return Range{0, 10}.contains(x - 4 * number) && Range{10, 20}.contains(y);
    };
    const auto wall = [&](int x, int y, float scale) {
      return std::sin((static_cast<float>(x) + 1.5F * t) * scale) *
             std::sin((static_cast<float>(y) - 0.75F * t) * scale);
    };
    const Image blank(kSize, 3);
    scene.albedo = mapped(blank, [&](int x, int y, int c) {
      return on_square(x, y) ? (c == 0 ? 0.9F : 0.1F) : 0.6F + 0.2F * wall(x, y, 0.7F);
    });
    scene.normal = mapped(blank, [&](int x, int y, int c) { return c == (on_square(x, y) ? 1 : 2) ? -1.0F : 0.0F; });
    depth = mapped(depth, [&](int x, int y, int) { return on_square(x, y) ? 1.0F : 5.0F; });
    to_next = mapped(to_next, [&](int x, int y, int c) {
      return on_square(x, y) ? (c == 0 ? 4.0F : 0.0F) : (c == 0 ? -1.5F : 0.75F);
    });
    to_previous = to_next.times(-1);
    clean = mapped(blank, [&](int x, int y, int c) {
      return scene.albedo->at(x, y, c) * light(x, y) * (on_square(x, y) ? 1 : 0.7F + 0.3F * wall(x, y, 0.2F));
    });
    Random random(number + 100);
    float noise = 1;
    scene.color = mapped(blank, [&](int x, int y, int c) {
      return clean.at(x, y, c) * (noise = c == 0 ? random.uniform(0.2F, 1.8F) : noise);
    });
  }

  [[nodiscard]] unspeckle::Frame frame(const Image& output) const {
    unspeckle::Frame made = frame_of(scene, output);
    made.to_previous = borrow(to_previous);
    made.to_next = borrow(to_next);
    made.depth = borrow(depth);
    made.number = number;
    return made;
  }

  int number;
  Scene scene;
  Image clean, to_previous, to_next{kSize, 2}, depth{kSize, 1};
};

std::vector<Take> five_takes() { return {Take(0), Take(1), Take(2), Take(3), Take(4)}; }

unspeckle::Device open_device(const char* name) {
  unspeckle::DeviceOptions options;
  options.name = name;
  return unspeckle::Device(options);
}

class Shots : public testing::Test {
 protected:
  Shots() {
    options_.network = UNSPECKLE_NETWORK_OIDN;
    options_.quality = UNSPECKLE_QUALITY_FAST;
  }

  [[nodiscard]] unspeckle::Denoiser denoiser() const { return unspeckle::Denoiser(device_, options_); }

  // For what holds with any network.
  void use_tiny_network() {
    options_.weights = tiny_.data();
    options_.weights_size = tiny_.size();
  }

  [[nodiscard]] Image run(
      const Scene& scene, const Edit& edit = [](unspeckle::Frame&) {}) const {
    Image output(scene.color.size, scene.color.channels, -1);
    unspeckle::Frame frame = frame_of(scene, output);
    edit(frame);
    denoiser().denoise(frame);
    return output;
  }

  // The third of five.
  [[nodiscard]] Image steadied(
      const std::vector<Take>& takes, const Edit& edit = [](unspeckle::Frame&) {}) const {
    unspeckle::Options options = options_;
    options.temporal = UNSPECKLE_TEMPORAL_WINDOW;
    unspeckle::Denoiser window(device_, options);
    Image output(Take::kSize, 3, -1);
    const auto frame_for = [&](const Take& take) {
      unspeckle::Frame frame = take.frame(output);
      edit(frame);
      return frame;
    };
    for (const Take& take : takes) window.add_frame(frame_for(take));
    EXPECT_THAT(output.values, testing::Each(-1));
    window.denoise(frame_for(takes[2]));
    return output;
  }

  unspeckle::Device device_ = open_device("cpu");
  unspeckle::Options options_;
  std::vector<std::byte> tiny_ = write_tza(tiny_unet().tensors);
};

TEST_F(Shots, EachPassEqualsItsOwnDenoiseAndMayOverwriteAnyInput) {
  use_tiny_network();
  Scene scene = make_scene({24, 18}), other = scene;
  other.color = make_scene({24, 18}, 2, Kind::kHdr, 2).color.times(30).first_channels(1);
  options_.guides = UNSPECKLE_GUIDES_PREFILTER;
  const Image color_alone = run(scene), pass_alone = run(other);
  std::vector<double> fractions;
  static_cast<void>(run(scene, [&](unspeckle::Frame& frame) {
    frame.output = *frame.albedo;
    frame.passes = {{borrow(other.color), borrow(other.color)}};
    frame.progress = [&](double fraction) { return fractions.push_back(fraction), true; };
  }));
  EXPECT_EQ(scene.albedo->values, color_alone.values);
  EXPECT_EQ(other.color.values, pass_alone.values);
  EXPECT_TRUE(std::is_sorted(fractions.begin(), fractions.end()));
  EXPECT_EQ(std::count(fractions.begin(), fractions.end(), 1.0), 1);
}

TEST_F(Shots, OneRunOfOurNetworkServesPassesThatThenAddUp) {
  options_.network = UNSPECKLE_NETWORK_UNSPECKLE;
  const Scene scene = make_scene({24, 18});
  const Image part = mapped(scene.color, [&](int x, int y, int c) { return x < 12 ? scene.color.at(x, y, c) : 0; });
  const Image rest = mapped(part, [&](int x, int y, int c) { return scene.color.at(x, y, c) - part.at(x, y, c); });
  for (const bool with_effects : {false, true}) {
    options_.wrap = with_effects ? UNSPECKLE_WRAP_X : UNSPECKLE_WRAP_NONE;
    options_.noise_kept = with_effects ? 0.3F : 0;
    const Image first = part, second = rest, own = part;
    const Image color = run(scene, [&](unspeckle::Frame& frame) {
      frame.passes = {
          {borrow(first), borrow(first)}, {borrow(own), borrow(own), false, 0, true}, {borrow(second), borrow(second)}};
    });
    EXPECT_EQ(color.values, run(scene).values);
    EXPECT_GT(psnr(mapped(color, [&](int x, int y, int c) { return first.at(x, y, c) + second.at(x, y, c); }), color),
              120);
    EXPECT_EQ(own.values, run({scene.kind, part, scene.albedo, scene.normal}).values);
  }
}

TEST_F(Shots, MorePassesThanOneRunTakesGetTheSameWeights) {
  options_.network = UNSPECKLE_NETWORK_UNSPECKLE;
  const Scene scene = make_scene({16, 16});
  const std::vector<Image> passes(40, scene.color);
  const Image color = run(scene, [&](unspeckle::Frame& frame) {
    for (const Image& pass : passes) frame.passes.push_back({borrow(pass), borrow(pass)});
  });
  for (const Image& pass : passes) EXPECT_GT(psnr(pass, color), 120);
}

TEST_F(Shots, OurNetworkLeavesNoLightWhereAlphaIsEmptyAndTellsOfALayersNans) {
  options_.network = UNSPECKLE_NETWORK_UNSPECKLE;
  Scene scene = make_scene({40, 18});
  const Image noisy = mapped(Image({40, 18}, 1), [](int x, int, int) { return x < 20 ? 1.0F : 0.0F; });
  scene.color = mapped(scene.color, [&](int x, int y, int c) { return scene.color.at(x, y, c) * noisy.at(x, y, 0); });
  Image pass = scene.color;
  pass.at(3, 3, 1) = NAN;
  const Image alpha = noisy, color({40, 18}, 3, -1);
  unspeckle::Frame frame = frame_of(scene, color);
  frame.coverage = borrow(alpha);
  frame.passes = {{borrow(alpha), borrow(alpha), true}, {borrow(pass), borrow(pass)}};
  unspeckle::Denoiser ours = denoiser();
  ours.denoise(frame);
  EXPECT_STREQ(ours.report().model, "fast");
  EXPECT_THAT(alpha.crop({{0, 18}, {0, 18}}).values, testing::Each(1));
  for (const Image& image : {alpha, color, pass}) EXPECT_THAT(image.crop({{22, 40}, {0, 18}}).values, testing::Each(0));
  ASSERT_EQ(ours.findings().size(), 1U);
  EXPECT_EQ(ours.findings()[0].pass, 1U);
  EXPECT_EQ(ours.findings()[0].nan_values, 1U);
}

TEST_F(Shots, BothFamiliesTogetherGiveAGreyImageWhatTheyGiveItInColour) {
  options_.network = UNSPECKLE_NETWORK_AUTO;
  const Image grey = make_scene({24, 18}, 0).color.first_channels(1);
  const Image in_colour = mapped(Image(grey.size, 3), [&](int x, int y, int) { return grey.at(x, y, 0); });
  unspeckle::Denoiser both = denoiser();
  const Image result = denoised(both, {.color = grey});
  EXPECT_STREQ(both.report().model, "fast+rt_hdr_small");
  EXPECT_GT(psnr(result, denoised(both, {.color = in_colour}).first_channels(1)), 50);
}

TEST_F(Shots, PassesOfASumAddUpAtAnyStrength) {
  use_tiny_network();
  const Scene scene = make_scene({24, 18});
  for (const float noise_kept : {0.0F, 0.4F}) {
    options_.noise_kept = noise_kept;
    const Image left = mapped(scene.color, [&](int x, int y, int c) { return x < 12 ? scene.color.at(x, y, c) : 0; });
    const Image right =
        mapped(scene.color, [&](int x, int y, int c) { return scene.color.at(x, y, c) - left.at(x, y, c); });
    const Image color = run(scene, [&](unspeckle::Frame& frame) {
      frame.passes = {{borrow(left), borrow(left), false, 7}, {borrow(right), borrow(right), false, 7}};
    });
    EXPECT_EQ(color.values, run(scene).values);
    for (size_t i = 0; i < color.values.size(); ++i) {
      ASSERT_NEAR(left.values[i] + right.values[i], color.values[i], 1e-6 * color.values[i]);
    }
  }
}

TEST_F(Shots, NoiseIsKeptInProportionButNotItsNans) {
  use_tiny_network();
  Scene scene = make_scene({24, 18});
  scene.color.at(3, 3, 0) = NAN;
  const Image full = run(scene);
  for (const float share : {0.25F, 1.0F}) {
    options_.noise_kept = share;
    const Image expected = mapped(full, [&](int x, int y, int c) {
      const float noisy = scene.color.at(x, y, c);
      return std::isnan(noisy) ? full.at(x, y, c) : share * noisy + (1 - share) * full.at(x, y, c);
    });
    EXPECT_GT(psnr(run(scene), expected), 130);
  }
}

TEST_F(Shots, ARegionHasTheWholeFramesPixelsAndNoOthersAreWritten) {
  use_tiny_network();
  const Scene scene = make_scene({260, 12});
  for (const int effects : {0, 1, 2}) {
    options_.guides = effects == 1 ? UNSPECKLE_GUIDES_PREFILTER : UNSPECKLE_GUIDES_NOISY;
    options_.fireflies = effects >= 1;
    options_.wrap = effects == 2 ? UNSPECKLE_WRAP_X : UNSPECKLE_WRAP_NONE;
    const Rect rect{effects == 2 ? Range{5, 22} : Range{235, 252}, {3, 10}};
    const Image part = run(scene, [&](unspeckle::Frame& frame) {
      frame.region = {static_cast<uint32_t>(rect.x.begin), 3, 17, 7};
    });
    EXPECT_GE(psnr(part.crop(rect), run(scene).crop(rect)), kSame) << effects;
    EXPECT_EQ(std::count(part.values.begin(), part.values.end(), -1), 3 * (260 * 12 - 17 * 7));
  }
}

TEST_F(Shots, ARolledPanoramaOrTextureGivesTheRolledResult) {
  use_tiny_network();
  const Scene scene = make_scene({48, 32});
  EXPECT_LT(psnr(run(rolled(scene, {16, 0})), rolled(run(scene), {16, 0})), 60);
  options_.fireflies = 1;
  options_.wrap = UNSPECKLE_WRAP_X;
  EXPECT_GE(psnr(run(rolled(scene, {16, 0})), rolled(run(scene), {16, 0})), kSame);
  options_.wrap = UNSPECKLE_WRAP_XY;
  EXPECT_GE(psnr(run(rolled(scene, {32, 16})), rolled(run(scene), {32, 16})), kSame);
}

TEST_F(Shots, ARegionOfASteadiedFrameHasTheWholeFramesPixels) {
  use_tiny_network();
  const std::vector<Take> takes = five_takes();
  const Rect rect{{7, 30}, {5, 14}};
  const Image whole = steadied(takes), part = steadied(takes, [](unspeckle::Frame&frame) {
                                         frame.region = {7, 5, 23, 9};
                                       });
  EXPECT_EQ(part.crop(rect).values, whole.crop(rect).values);
  EXPECT_LT(psnr(whole, run(takes[2].scene)), kSame);
}

TEST_F(Shots, TheSeamIsNoWorseThanTheInteriorAtAnyWidth) {
  Random random(1);
  const Scene flat{.color = mapped(Image({45, 32}, 3), [&](int, int, int) { return random.uniform(0, 1); })};
  options_.wrap = UNSPECKLE_WRAP_X;
  const Image result = run(flat);
  std::vector<double> steps(45);
  for (int x = 0; x < 45; ++x) {
    for (int y = 0; y < 32; ++y) steps[x] += std::abs(result.at((x + 1) % 45, y, 1) - result.at(x, y, 1));
  }
  EXPECT_LE(steps.back(), *std::max_element(steps.begin(), steps.end() - 1));
}

TEST_F(Shots, AlphaComesNearerToTheTruthAndStaysSolidWhereItWas) {
  const Scene scene = make_scene({48, 24}, 0);
  const Image truth = mapped(Image({48, 24}, 1),
                             [](int x, int, int) { return std::clamp(static_cast<float>(x - 12) / 24, 0.0F, 1.0F); });
  Random random(1);
  const Image noisy = mapped(truth, [&](int x, int y, int) {
    float covered = 0;
    for (int sample = 0; sample < 4; ++sample) covered += random.uniform(0, 1) < truth.at(x, y, 0) ? 0.25F : 0;
    return covered;
  });
  const Image alpha = noisy;
  static_cast<void>(run(scene, [&](unspeckle::Frame& frame) {
    frame.passes = {{borrow(noisy), borrow(alpha), true}};
  }));
  EXPECT_GT(psnr(alpha, truth, Kind::kLdr), psnr(noisy, truth, Kind::kLdr) + 5);
  EXPECT_THAT(alpha.values, testing::Each(testing::AllOf(testing::Ge(0), testing::Le(1))));
  EXPECT_THAT(alpha.crop({{0, 10}, {0, 24}}).values, testing::Each(0));
  EXPECT_THAT(alpha.crop({{39, 48}, {0, 24}}).values, testing::Each(1));
}

TEST_F(Shots, FirefliesAreTamedAndSmallLightsAreNot) {
  Take take(0);
  Scene& scene = take.scene;
  for (int c = 0; c < 3; ++c) {
    for (const Point pixel : {Point{30, 5}, {31, 5}, {30, 6}, {4, 15}}) scene.color.at(pixel.x, pixel.y, c) = 200;
    scene.albedo->at(4, 15, c) = 200;  // as Cycles writes it for an emitter
  }
  const Image with_lights = run(scene);
  options_.fireflies = 1;
  EXPECT_EQ(run(scene).values, with_lights.values);

  for (const Point pixel : {Point{20, 25}, {21, 25}, {0, 0}, {47, 20}}) scene.color.at(pixel.x, pixel.y, 1) = 5000;
  const double tamed = psnr(run(scene), with_lights);
  options_.fireflies = 0;
  EXPECT_GT(tamed, psnr(run(scene), with_lights) + 15);
}

TEST_F(Shots, NeighboursBringAFrameNearerToTheTruthWithEitherOrBothVectors) {
  const std::vector<Take> takes = five_takes();
  const double alone = psnr(run(takes[2].scene), takes[2].clean);
  EXPECT_GT(psnr(steadied(takes), takes[2].clean), alone + 1);
  for (const auto vectors : {&unspeckle::Frame::to_previous, &unspeckle::Frame::to_next}) {
    EXPECT_GT(psnr(steadied(takes, [&](unspeckle::Frame& frame) { (frame.*vectors).reset(); }), takes[2].clean),
              alone + 1);
  }
}

TEST_F(Shots, ChangesOfLightLeaveNoGhost) {
  const Image alone = run(Take(2).scene);
  const auto followed_by = [&](const std::function<float(int, int)>& light) {
    return steadied({Take(0), Take(1), Take(2), Take(3, light), Take(4, light)});
  };
  EXPECT_NEAR(mean(followed_by([](int, int) { return 0.6F; })) / mean(alone), 1, 0.01);
  EXPECT_NEAR(mean(followed_by([](int, int) { return 1e4F; })) / mean(alone), 1, 0.01);
  const Rect lamp{{34, 44}, {20, 30}};
  const Image spot = followed_by([](int x, int y) {
    return Range{37, 39}.contains(x) && Range{24, 26}.contains(y) ? 500.0F : 1.0F;
  });
  EXPECT_LT(std::ranges::max(spot.crop(lamp).values), 1.1 * std::ranges::max(alone.crop(lamp).values));
}

TEST_F(Shots, VectorsThatLeadNowhereLeaveTheFrameAsItWas) {
  use_tiny_network();
  for (const float bad : {NAN, INFINITY, -1e30F, 1000.0F}) {
    std::vector<Take> takes = five_takes();
    for (Take& take : takes) take.to_previous = take.to_next = Image(Take::kSize, 2, bad);
    EXPECT_GE(psnr(steadied(takes), run(takes[2].scene)), kSame) << bad;
  }
}

TEST_F(Shots, TheCausalFormGainsFromHistoryAndStartsAnewWithoutVectors) {
  const Take last(4);
  const Image alone = run(last.scene), output(Take::kSize, 3);
  options_.temporal = UNSPECKLE_TEMPORAL_CAUSAL;
  unspeckle::Denoiser viewport = denoiser();
  for (const Take& take : five_takes()) {
    unspeckle::Frame frame = take.frame(output);
    frame.to_next.reset();
    viewport.denoise(frame);
  }
  EXPECT_GT(psnr(output, last.clean), psnr(alone, last.clean) + 0.5);

  unspeckle::Frame cut = last.frame(output);
  cut.to_previous = cut.to_next = std::nullopt;
  viewport.denoise(cut);
  EXPECT_GE(psnr(output, alone), kSame);
  EXPECT_THAT(viewport.report().note, HasSubstr("no motion vectors"));
}

TEST_F(Shots, AWindowHoldsFiveFramesAndSmoothsTheExposure) {
  use_tiny_network();
  options_.temporal = UNSPECKLE_TEMPORAL_WINDOW;
  unspeckle::Denoiser window = denoiser();
  const Image output(Take::kSize, 3);
  const auto take = [](int number) {
    return Take(number, [=](int, int) { return number < 4 ? 1.0F : number < 10 ? 1.5F : 48.0F; });
  };
  std::vector<float> exposures;
  std::vector<uint64_t> bytes;
  for (int number = 0; number < 14; ++number) {
    window.add_frame(take(number).frame(output));
    if (number < 2) continue;
    window.denoise(take(number - 2).frame(output));
    exposures.push_back(window.report().input_scale);
    bytes.push_back(device_.resources().bytes);
  }
  EXPECT_EQ(bytes.back(), bytes[2]);
  // The small change comes gradually. The cut does not show before it happens, nor linger.
  for (size_t i = 1; i < exposures.size(); ++i)
    EXPECT_NEAR(exposures[i - 1] / exposures[i], i == 10 ? 32 : 1, i == 10 ? 3 : 0.11);
  EXPECT_NEAR(exposures[0] / exposures[7], 1.5, 0.1);

  EXPECT_THAT(refusal([&] { window.denoise(take(10).frame(output)); }), HasSubstr("frame 10 is not in the window"));
  // A number that does not rise starts a new shot.
  const Take again = take(12);
  window.add_frame(again.frame(output));
  window.denoise(again.frame(output));
  options_.temporal = UNSPECKLE_TEMPORAL_OFF;
  EXPECT_GE(psnr(output, run(again.scene)), kSame);
}

TEST_F(Shots, BadRequestsAndCancellingLeaveTheOutputsUntouched) {
  use_tiny_network();
  const Take take(0);
  const Image output(Take::kSize, 3, -1), small({4, 4}, 3);
  const auto why = [&](const Edit& edit,
                       void (unspeckle::Denoiser::*call)(const unspeckle::Frame&) = &unspeckle::Denoiser::denoise) {
    unspeckle::Frame frame = take.frame(output);
    edit(frame);
    return refusal([&] { (denoiser().*call)(frame); });
  };
  EXPECT_THAT(why([](auto&) {}, &unspeckle::Denoiser::add_frame), HasSubstr("UNSPECKLE_TEMPORAL_WINDOW"));
  EXPECT_THAT(why([&](auto& f) { f.passes = {{borrow(small), f.output}}; }), HasSubstr("pass 0 is 4x4"));
  EXPECT_THAT(why([&](auto& f) { f.passes = {{f.color, f.output, true, 1}}; }), HasSubstr("cannot be part of a sum"));
  EXPECT_THAT(why([&](auto& f) { f.passes = {{*f.depth, f.output}}; }), HasSubstr("1 and 3 channels"));
  EXPECT_THAT(why([](auto& f) { f.region = {40, 0, UINT32_MAX, 1}; }), HasSubstr("outside the image"));
  options_.noise_kept = 0.5F;
  EXPECT_THAT(why([](auto& f) { f.albedo->memory = UNSPECKLE_MEMORY_CUDA; }), HasSubstr("the CPU cannot read"));
  EXPECT_THAT(why([](auto& f) { f.progress = [](double fraction) { return fraction < 0.9; }; }),
              HasSubstr("cancelled"));
  options_.temporal = UNSPECKLE_TEMPORAL_WINDOW;
  EXPECT_THAT(why([](auto&) {}), HasSubstr("add it first"));
  EXPECT_THAT(why([](auto& f) { f.to_previous = f.to_next = std::nullopt; }, &unspeckle::Denoiser::add_frame),
              HasSubstr("needs motion vectors"));
  EXPECT_THAT(why([](auto& f) { f.to_next = f.depth; }, &unspeckle::Denoiser::add_frame),
              HasSubstr("must have x and y"));
  options_.noise_kept = NAN;
  EXPECT_THAT(why([](auto&) {}), HasSubstr("noise_kept must be 0 to 1"));
  EXPECT_THAT(output.values, testing::Each(-1));
}

class SlowShots : public Shots, public testing::WithParamInterface<const char*> {};

// The network is one convolution, because compiling a U-Net's shaders for a software GPU takes seconds.
TEST_P(SlowShots, EverythingAtOnceIsAsOnTheCpuWhereverTheImagesLie) {
  std::optional<unspeckle::Device> gpu;
  const std::string why = refusal([&] { gpu = open_device(GetParam()); });
  if (!gpu) GTEST_SKIP() << why;

  Random random(1);
  TestTensor weight{"weight", {3, 9, 3, 3}, "oihw"};
  for (int i = 0; i < 3 * 9 * 9; ++i) weight.values.push_back(random.uniform(0, 0.015F));
  const std::vector<std::byte> weights = write_tza({weight, {"bias", {3}, "x", 'f', {0, 0, 0}}});
  const char* const input = "image";
  const unspeckle_node node{sizeof node, "blur", &input, 1, "weight", "bias"};
  const unspeckle_graph graph{sizeof graph, "one", input, "blur", &node, 1};
  options_ = options_with(weights);
  options_.graph = &graph;
  options_.wrap = UNSPECKLE_WRAP_XY;
  options_.fireflies = 1;
  options_.noise_kept = 0.1F;

  const auto results = [&](bool on_device) {
    const auto placed = [&](const unspeckle::Image& image) {
      if (!on_device) return image;
      const unspeckle::Image copy = device_.allocate(image.width, image.height);
      device_.copy(image, copy);
      return copy;
    };
    std::vector<Image> images;
    for (const bool steadies : {false, true}) {
      const Image half(Take::kSize, 3), rest(Take::kSize, 3);
      const unspeckle::Image output = placed(borrow(half));
      const Edit edit = [&](unspeckle::Frame& frame) {
        frame.color = placed(frame.color);
        frame.albedo = placed(*frame.albedo);
        frame.passes = {{frame.color, output, false, 1}, {*frame.albedo, borrow(rest), false, 1}};
        frame.region = {3, 2, 40, 25};
      };
      images.push_back((steadies ? steadied(five_takes(), edit) : run(Take(2).scene, edit)).crop({{3, 43}, {2, 27}}));
      if (on_device) device_.copy(output, borrow(half));
      images.push_back(half);
    }
    return images;
  };
  const std::vector<Image> expected = results(false);
  device_ = std::move(*gpu);
  for (const bool on_device : {false, true}) {
    const std::vector<Image> actual = results(on_device);
    // CUDA stores its tensors as halves.
    for (size_t i = 0; i < actual.size(); ++i)
      EXPECT_GE(psnr(actual[i], expected[i]), GetParam() == std::string("cuda") ? 55 : kSame) << on_device << i;
  }
}

INSTANTIATE_TEST_SUITE_P(, SlowShots, testing::Values("webgpu", "cuda"),
                         [](const auto& device) { return std::string(device.param); });

}  // namespace
}  // namespace usp::test
