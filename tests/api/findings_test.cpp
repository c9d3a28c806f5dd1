// What a run tells of its inputs, through the public interface.
#include <gmock/gmock.h>

#include "api/frames.h"
#include "support/networks.h"

namespace usp::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

constexpr Size kFrameSize{24, 18};

unspeckle::Options quick_options() {
  unspeckle::Options options;
  options.network = UNSPECKLE_NETWORK_OIDN;
  options.quality = UNSPECKLE_QUALITY_FAST;
  return options;
}

std::vector<std::string> finding_texts(const unspeckle::Denoiser& denoiser) {
  std::vector<std::string> texts;
  for (const unspeckle::Finding& finding : denoiser.findings()) texts.emplace_back(finding.text);
  return texts;
}

TEST(Findings, AreOfTheValuesAsGivenWhateverIsDoneToThem) {
  const std::vector<std::function<void(unspeckle::Options&)>> variants{
      [](auto&) {}, [](auto& options) { options.guides = UNSPECKLE_GUIDES_PREFILTER; },
      [](auto& options) { options.wrap = UNSPECKLE_WRAP_X; }, [](auto& options) { options.fireflies = 1; },
      [](auto& options) { options.temporal = UNSPECKLE_TEMPORAL_CAUSAL; }};
  for (const auto& change : variants) {
    Scene scene = make_scene(kFrameSize);
    scene.color.at(0, 0, 0) = scene.color.at(23, 17, 2) = NAN;
    scene.color.at(5, 5, 1) = INFINITY;
    scene.albedo->at(1, 1, 1) = 243;
    scene.normal->at(2, 2, 2) = NAN;
    unspeckle::Options options = quick_options();
    change(options);
    unspeckle::Denoiser denoiser(options);
    denoiser.denoise(frame_of(scene, scene.color));
    EXPECT_TRUE(denoiser.report_is_ready());
    EXPECT_THAT(finding_texts(denoiser),
                ElementsAre("the color image has 2 NaN and 1 infinite values, which were mended",
                            "the albedo image has 1 out-of-range value, which was clamped",
                            "the normal image has 1 NaN value, which was mended"));
  }
}

TEST(Findings, NameThePassAndDoNotOutliveTheirFrame) {
  const Scene scene = make_scene(kFrameSize, 0);
  const Image output(kFrameSize, 3), sound = scene.color;
  Image alpha(kFrameSize, 1, 0.5F);
  alpha.at(3, 3, 0) = -INFINITY;
  alpha.at(4, 4, 0) = 1.5F;
  unspeckle::Frame frame = frame_of(scene, output);
  frame.passes = {{borrow(sound), borrow(sound)}, {borrow(alpha), borrow(alpha), true}};
  unspeckle::Denoiser denoiser(quick_options());
  EXPECT_FALSE(denoiser.report_is_ready());
  denoiser.denoise(frame);
  ASSERT_EQ(denoiser.report().finding_count, 1U);
  const unspeckle::Finding found = denoiser.findings()[0];
  EXPECT_EQ(std::tuple(found.kind, found.input, found.pass),
            std::tuple(UNSPECKLE_FINDING_MENDED_VALUES, UNSPECKLE_INPUT_PASS, 1U));
  EXPECT_EQ(std::tuple(found.nan_values, found.infinite_values, found.clamped_values), std::tuple(0U, 1U, 1U));

  denoised(denoiser, scene);
  EXPECT_THAT(finding_texts(denoiser), IsEmpty());
  unspeckle::Finding none;
  EXPECT_EQ(unspeckle_get_finding(denoiser.get(), 0, &none), UNSPECKLE_ERROR_INVALID_ARGUMENT);
}

TEST(Findings, DoubtWholeGuidesUnlessTheirEncodingIsStated) {
  Scene scene = make_scene(kFrameSize);
  scene.albedo = scene.albedo->times(0);
  for (float& value : scene.normal->values) value = value / 2 + 0.5F;
  const Image output(kFrameSize, 3);
  unspeckle::Frame frame = frame_of(scene, output);
  unspeckle::Denoiser denoiser(quick_options());
  const auto texts_of_run = [&] {
    denoiser.denoise(frame);
    return finding_texts(denoiser);
  };
  EXPECT_THAT(texts_of_run(), ElementsAre(HasSubstr("albedo image is all black"), HasSubstr("no negative value")));
  frame.normal_encoding = UNSPECKLE_ENCODING_UNIT;
  EXPECT_THAT(texts_of_run(), ElementsAre(HasSubstr("all black")));
  frame.region = {0, 0, 8, 8};
  EXPECT_THAT(texts_of_run(), IsEmpty());
  frame.normal_encoding = UNSPECKLE_ENCODING_SRGB;
  EXPECT_THAT(texts_of_run, ThrowsMessage<unspeckle::Error>(HasSubstr("only an albedo")));
}

TEST(Findings, OfAWindowComeWhenAFrameIsAddedAndItsNeighboursWhenItIsWritten) {
  const Scene scene = make_scene(kFrameSize, 0);
  const Image output(kFrameSize, 3), still(kFrameSize, 2);
  unspeckle::Frame frame = frame_of(scene, output);
  frame.to_previous = frame.to_next = borrow(still);
  unspeckle::Options options = quick_options();
  options.temporal = UNSPECKLE_TEMPORAL_WINDOW;
  unspeckle::Denoiser denoiser(options);
  for (frame.number = 1; frame.number <= 4; ++frame.number) denoiser.add_frame(frame);
  EXPECT_THAT(finding_texts(denoiser), ElementsAre(HasSubstr("the motion vectors are all 0")));
  frame.number = 2;
  denoiser.denoise(frame);
  EXPECT_THAT(finding_texts(denoiser), IsEmpty());
  EXPECT_EQ(std::pair(denoiser.report().frames_before, denoiser.report().frames_after), std::pair(1U, 2U));
}

TEST(Outputs, ThatShareMemoryAreRefusedAndLeftUntouched) {
  const Scene scene = make_scene(kFrameSize, 0);
  const Image output(kFrameSize, 3), other(kFrameSize, 3);
  unspeckle::Frame frame = frame_of(scene, output);
  unspeckle::Denoiser denoiser(quick_options());
  const auto run = [&] { denoiser.denoise(frame); };
  frame.passes = {{frame.color, borrow(output)}};
  EXPECT_THAT(run, ThrowsMessage<unspeckle::Error>(HasSubstr("pass 0 shares memory with the output image")));
  frame.passes.assign(2, {frame.color, borrow(other)});
  EXPECT_THAT(run, ThrowsMessage<unspeckle::Error>(HasSubstr("pass 1 shares memory with that of pass 0")));
  EXPECT_THAT(output.values, testing::Each(0));
}

}  // namespace
}  // namespace usp::test
