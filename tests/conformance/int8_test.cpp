// Calibrations, and the kernels that multiply bytes.
#include <fstream>

#include "calibration/shipped_calibrations.h"
#include "conformance/conformance.h"
#include "support/errors.h"

namespace usp::test {
namespace {

using namespace std::string_literals;

// Never to be made again: every release must read it.
std::string version_1_file() {
  std::ifstream file(UNSPECKLE_CONFORMANCE_DIR "/calibration.v1.txt", std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  return text.replace(text.find(from), from.size(), to);
}

std::vector<float> flattened(const Calibration& calibration) {
  std::vector<float> values;
  for (const auto& ranges : calibration) {
    for (const auto& [largest, mean] : ranges) values.insert(values.end(), {largest, mean});
  }
  return values;
}

Node conv(const std::string& id, const std::string& input, bool relu = true) {
  return {Op::kConv2d, id, {input}, id + ".w", id + ".b", relu};
}

std::string calibrate(Settings settings, const Scene& scene) {
  settings.calibrator = std::make_shared<Calibrator>();
  Denoiser denoiser(open_device("cpu"), settings);
  denoise_with(denoiser, scene);
  return settings.calibrator->text();
}

class CalibrationFile : public ::testing::Test {
 protected:
  [[nodiscard]] Calibration read(const std::string& text) const { return read_calibration(text, program_, "small"); }

  const Model model_{open_device("cpu")->trained_weights("rt_hdr_alb_nrm_small")};
  const Program program_ = lower(model_);
  const std::string text_ = version_1_file();
};

TEST_F(CalibrationFile, OfVersion1IsRead) {
  const Calibration calibration = read(text_);
  ASSERT_EQ(calibration.size(), 16U);
  EXPECT_EQ(calibration[0][0].largest, 1.25F);
  EXPECT_EQ(calibration[0][0].mean, 0.0209F);
  EXPECT_EQ(calibration[15][2].mean, 0.214F);
}

TEST_F(CalibrationFile, ReadsAlikeHoweverItWasSaved) {
  std::string windows = "\xEF\xBB\xBF", little_endian = "\xFF\xFE", big_endian = "\xFE\xFF";
  for (const char c : text_) {
    windows += c == '\n' ? " \r\n" : std::string(1, c);
    little_endian += {c, '\0'};
    big_endian += {'\0', c};
  }
  little_endian += "#\0\x0D\x01x\0"s;  // a comment with a Czech letter, one of whose bytes is that of a line's end
  big_endian += "\0#\x01\x0D\0x"s;
  for (const std::string& saved :
       {windows, little_endian, big_endian, little_endian.substr(2), text_.substr(0, text_.size() - 1),
        "# caf\xC3\xA9\n\n" + replaced(text_, "largest ", "largest# note\n\t")}) {
    EXPECT_EQ(flattened(read(saved)), flattened(read(text_)));
  }
}

TEST_F(CalibrationFile, NamesWhatIsWrong) {
  const auto reading = [&](const std::string& text) { return [this, text] { (void)read(text); }; };
  EXPECT_THAT(reading(""), fails_with("line 1", "'unspeckle-calibration'"));
  EXPECT_THAT(reading("<!DOCTYPE html>"), fails_with("'<!DOCTYPE'"));
  EXPECT_THAT(reading(replaced(text_, " 1\n", " 3\n")), fails_with("'3'", "version"));
  EXPECT_THAT(reading(replaced(text_, "weights ", "weights 1")), fails_with("other weights", "'small'"));
  for (const std::string number :
       {"0,5", "-1", "nan", "1e3", ".", "1.2.3", "1000000000000000000000000000000000000000"}) {
    EXPECT_THAT(reading(replaced(text_, "largest 1.25", "largest " + number)), fails_with("line 4", number));
  }
  EXPECT_THAT(reading(replaced(text_, "largest ", "largest 9 ")), fails_with("line 4", "'mean'"));
  EXPECT_THAT(reading(replaced(text_, "mean 0.0209", "mean 99")), fails_with("line 5", "within the largest"));
  EXPECT_THAT(reading(text_ + text_), fails_with("needs nothing"));
  for (size_t size = 0; size + 1 < text_.size(); size += size + 99 < text_.size() ? 97 : 1) {
    EXPECT_THROW((void)read(text_.substr(0, size)), Error) << size;
  }
}

TEST_F(CalibrationFile, IsRefusedOrFiniteAfterAnyDamage) {
  Random random(1);
  for (int round = 0; round < 200; ++round) {
    std::string damaged = text_;
    damaged[random.between(0, static_cast<int>(text_.size()) - 1)] = static_cast<char>(random.between(0, 255));
    try {
      for (const float value : flattened(read(damaged))) ASSERT_TRUE(value >= 0 && std::isfinite(value));
    } catch (const Error& error) {
      EXPECT_EQ(error.fault(), Fault::kBadModel);
    }
  }
}

TEST(Calibration, IsShippedForOurNetworksAndEachOfOidnsForHdrWithBothGuides) {
  const auto device = open_device("cpu");
  for (const Quality quality : {Quality::kHigh, Quality::kBalanced, Quality::kFast}) {
    for (const bool clean : {false, true}) {
      const std::string name = trained_model_name(Kind::kHdr, GuideSet::kAlbedoAndNormal, clean, quality);
      const Model model(device->trained_weights(name));
      EXPECT_GE(read_calibration(shipped_calibration(name), lower(model), name).size(), 16U);
    }
  }
  for (const char* name : {"fast", "default"}) {
    const Model model(device->trained_weights(name));
    EXPECT_NO_THROW(read_calibration(shipped_calibration(name), lower(model), name)) << "run calibration/make.py";
  }
  EXPECT_THAT([] { shipped_calibration("rt_ldr"); }, fails_with("'rt_ldr' has none", "unspeckle calibrate"));
}

TEST(Calibration, NamesItsFamily) {
  EXPECT_EQ(calibrated_family(version_1_file()), Family::kDirect);
  EXPECT_EQ(calibrated_family(calibrate(custom_settings(tiny_unet()), make_scene({16, 16}))), Family::kDirect);
  EXPECT_THAT([] { calibrated_family("unspeckle-calibration 2 family other"); }, fails_with("'other'", "'pyramid'"));

  const Model model = tiny_pyramid().model();
  const std::string text = calibrate(custom_settings(tiny_pyramid()), make_scene({32, 32}));
  EXPECT_EQ(calibrated_family(text), Family::kPyramid);
  EXPECT_EQ(read_calibration(text, lower(model), "").size(), 14U);
}

TEST(Calibration, IsOfOurNetworkWhereThatRunsAlone) {
  for (const int guides : {0, 1, 2}) {
    const bool alone =
        choose_models(NetworkChoice::kAuto, Kind::kHdr, GuideSet(guides), false, Quality::kFast).oidn.empty();
    const std::string text =
        calibrate({.choice = NetworkChoice::kAuto, .quality = Quality::kFast}, make_scene({16, 16}, guides));
    EXPECT_EQ(calibrated_family(text), alone ? Family::kPyramid : Family::kDirect) << guides;
  }
}

TEST(Calibration, IsTiedToEveryWeightAndToTheGraph) {
  const auto fingerprint_of = [](const TestNetwork& network) { return fingerprint(lower(network.model())); };
  TestNetwork retrained = tiny_unet(), rewired = tiny_unet();
  retrained.tensors.back().values.back() += 0.01F;
  rewired.node("enc_conv2").relu = false;
  EXPECT_NE(fingerprint_of(retrained), fingerprint_of(tiny_unet()));
  EXPECT_NE(fingerprint_of(rewired), fingerprint_of(tiny_unet()));
}

// The first step only passes the image on, and the coding of sRGB changes nothing.
TEST(Calibration, HoldsEachChannelsLargestAndMeanValue) {
  Random random(1);
  const Graph graph{.input = "in",
                    .output = "out",
                    .nodes = {conv("a\nend", "in"),
                              {Op::kMaxPool2d, "pooled", {"a\nend"}},
                              {Op::kUpsample2d, "up", {"pooled"}},
                              conv("out", "up")}};
  TestNetwork network = with_random_weights(graph, 3, 3, 3, random);
  std::ranges::fill(network.tensor("a\nend.b").values, 0);
  std::vector<float>& weights = network.tensor("a\nend.w").values;
  for (size_t i = 0; i < weights.size(); ++i) weights[i] = i % 36 == 4 ? 1 : 0;
  Scene scene{Kind::kSrgb, Image({16, 320}, 3, 0.25F)};
  scene.color.at(15, 319, 0) = 0.9F;
  for (int y = 0; y < 160; ++y) {
    for (int x = 0; x < 16; x += 2) scene.color.at(x, y, 2) = 0.75F;
  }

  Settings settings = custom_settings(network);
  settings.tallest_band = 16;
  const Calibration found = read_calibration(calibrate(settings, scene), lower(network.model()), "");
  EXPECT_THAT(flattened({found[0]}), ::testing::ElementsAre(0.9F, 0.251F, 0.25F, 0.25F, 0.75F, 0.5F));
}

class SlowInt8 : public Conformance {
 protected:
  [[nodiscard]] static Settings calibrated(const TestNetwork& network, const Scene& scene) {
    Settings settings = custom_settings(network);
    settings.calibration = calibrate(settings, scene);
    return settings;
  }
};

// Steps that read floats, bytes or both, plain or upsampled, and that write floats or bytes, pooled or not.
TestNetwork every_kind_of_step() {
  Random random(2);
  const Graph graph{.input = "in",
                    .output = "out",
                    .nodes = {conv("a", "in"),
                              {Op::kMaxPool2d, "a2", {"a"}},
                              conv("signed", "a2", false),
                              {Op::kUpsample2d, "a_up", {"a2"}},
                              {Op::kUpsample2d, "signed_up", {"signed"}},
                              conv("b", "a_up"),
                              {Op::kConcat, "all", {"in", "a_up", "signed_up", "b"}},
                              conv("c", "all"),
                              {Op::kMaxPool2d, "c2", {"c"}},
                              {Op::kUpsample2d, "c_up", {"c2"}},
                              {Op::kConcat, "skip", {"c_up", "in"}},
                              conv("d", "skip"),
                              conv("e", "d"),
                              conv("out", "e")}};
  return with_random_weights(graph, 3, 5, 11, random);
}

TEST_P(SlowInt8, EveryKindOfStepIsCloseAndTheSameInAnyBands) {
  const TestNetwork network = every_kind_of_step();
  const Scene scene = make_scene({75, 67}, 0);
  Settings settings = calibrated(network, scene);
  Denoiser whole = make_denoiser(settings);
  const Image result = denoise_with(whole, scene);
  expect_close(result, reference_denoise(network.model(), scene));
  EXPECT_EQ(whole.report().precision, Precision::kInt8);

  settings.memory_limit = 0;
  EXPECT_EQ(denoise(settings, scene).values, result.values);

  // Far outside what was calibrated, values clip, and no byte wraps around into a NaN.
  EXPECT_TRUE(all_finite(denoise_with(whole, scene, 1e30F)));
  const Scene pixel = make_scene({1, 1}, 0);
  expect_close(denoise_with(whole, pixel), reference_denoise(network.model(), pixel));
}

// Its skip connections are second results in bytes, and its coarser heads read bytes.
TEST_P(SlowInt8, APyramidIsCloseAndTheSameInAnyBands) {
  const TestNetwork network = tiny_pyramid();
  const Scene scene = make_scene({75, 67});
  Settings settings = calibrated(network, scene);
  Denoiser whole = make_denoiser(settings);
  const Image result = denoise_with(whole, scene);
  expect_close(result, reference_denoise(network.model(), scene));
  settings.memory_limit = 0;
  EXPECT_EQ(denoise(settings, scene).values, result.values);
}

TEST_P(SlowInt8, SaysWhatItLacks) {
  const Settings own = custom_settings(tiny_unet());
  EXPECT_THAT([&] { (void)make_denoiser(own); }, fails_with("'unet' has none"));
  EXPECT_THAT([&] { (void)denoise({}, make_scene({4, 4}, 1)); }, fails_with("'rt_hdr_alb' has none"));
  EXPECT_THAT(
      [&] {
        (void)denoise({.calibration = version_1_file()}, make_scene({4, 4}));
      },
      fails_with("other weights", "'rt_hdr_alb_nrm'"));
  EXPECT_THAT([&] { Denoiser(device_, {.calibration = version_1_file()}); }, fails_with("only for the precision int8"));
  EXPECT_THAT([&] { Denoiser(device_, {.calibrator = std::make_shared<Calibrator>()}); }, fails_with("device cpu"));
  EXPECT_NE(device_->backend().resolve(Precision::kAuto), Precision::kInt8);
}

INSTANTIATE_TEST_SUITE_P(, SlowInt8, ::testing::Values(Target{"WebGpu", "webgpu", Precision::kInt8, "int8"}), label_of);

}  // namespace
}  // namespace usp::test
