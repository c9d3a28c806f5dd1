// `unspeckle denoise` on the files that users bring. The right result is the library's for the pixels that are meant.
#include <gmock/gmock.h>

#include <cmath>
#include <unspeckle/unspeckle.hpp>

#include "base/error.h"
#include "cli/shell.h"
#include "tools/synthetic.h"

namespace usp::workflow {
namespace {

using fixtures::ExrPart;
using fixtures::Outcome;
using fixtures::pfm_bytes;
using fixtures::Png;
using fixtures::read_bytes;
using fixtures::write_bytes;
using fixtures::write_exr;
using testing::AllOf;
using testing::FloatNear;
using testing::HasSubstr;
using testing::Not;
using testing::Pointwise;
using Values = std::vector<float>;

constexpr Size kSize{24, 20};
constexpr size_t kPixels = size_t{24} * 20;
// For inputs that went through a curve, which the command evaluates in floats and these tests in doubles.
constexpr float kRounding = 1e-4F;

template <class Function>
Values mapped(Values values, Function function) {
  for (float& value : values) value = static_cast<float>(function(value));
  return values;
}

double to_srgb(double v) { return v <= 0.0031308 ? 12.92 * v : 1.055 * std::pow(v, 1 / 2.4) - 0.055; }
double from_srgb(double v) { return v <= 0.04045 ? v / 12.92 : std::pow((v + 0.055) / 1.055, 2.4); }
double to_unit(double v) { return v / 2 + 0.5; }
double from_unit(double v) { return 2 * v - 1; }

Values values_of(const files::Picture& picture) { return {picture.values().begin(), picture.values().end()}; }

Values channel(const Values& values, size_t first, size_t count, size_t stride) {
  Values some;
  for (size_t i = 0; i < values.size(); ++i) {
    if (i % stride >= first && i % stride < first + count) some.push_back(values[i]);
  }
  return some;
}

Values with_alpha(const Values& rgb, const Values& alpha) {
  Values rgba;
  for (size_t i = 0; i < alpha.size(); ++i)
    rgba.insert(rgba.end(), {rgb[3 * i], rgb[3 * i + 1], rgb[3 * i + 2], alpha[i]});
  return rgba;
}

unspeckle::Options fast(unspeckle_kind kind = UNSPECKLE_KIND_HDR) {
  unspeckle::Options options;
  options.kind = kind;
  options.quality = UNSPECKLE_QUALITY_FAST;
  return options;
}

Values denoised(const unspeckle::Options& options, Values color, const Values& albedo = {}, const Values& normal = {},
                float input_scale = 0) {
  const auto image = [](const Values& values) {
    return unspeckle::Image(values.data(), kSize.width, kSize.height, values.size() / kPixels);
  };
  unspeckle::Frame frame;
  frame.color = frame.output = image(color);
  if (!albedo.empty()) frame.albedo = image(albedo);
  if (!normal.empty()) frame.normal = image(normal);
  frame.input_scale = input_scale;
  unspeckle::Denoiser(options).denoise(frame);
  return color;
}

class Denoise : public testing::Test {
 protected:
  Denoise() {
    const tools::SyntheticRender render = tools::make_synthetic_render(kSize);
    color_ = values_of(render.noisy);
    albedo_ = values_of(render.albedo);
    normal_ = values_of(render.normal);
    save("render.exr", cycles("V"));
  }

  [[nodiscard]] ExrPart cycles(const std::string& view) const {
    return ExrPart(kSize)
        .add(view + ".Combined.", "RGBA", with_alpha(color_, alpha_))
        .add(view + ".Denoising Albedo.", "RGB", albedo_)
        .add(view + ".Denoising Normal.", "XYZ", normal_);
  }

  void save(const std::string& name, const ExrPart& part) const { write_exr(shell_ / name, {part}); }
  void save_pfm(const std::string& name, const Values& values) const {
    write_bytes(shell_ / name, pfm_bytes(kSize, static_cast<int>(values.size() / kPixels), values));
  }
  // Returns the values as the file holds them.
  Values save_png(const std::string& name, const Values& values, int depth = 8) const {
    Png png{kSize, static_cast<int>(values.size() / kPixels), depth};
    for (const float v : values)
      png.samples.push_back(static_cast<int>(std::lround(std::clamp(v, 0.0F, 1.0F) * ((1 << depth) - 1))));
    write_png(shell_ / name, png);
    return load_png(name);
  }

  [[nodiscard]] Values load(const std::string& name, const std::string& prefix = "",
                            const std::string& suffixes = "RGB") const {
    return fixtures::read_exr(shell_ / name)[0].interleaved(prefix, suffixes);
  }
  [[nodiscard]] Values load_png(const std::string& name) const {
    const Png png = fixtures::read_png(shell_ / name);
    return mapped({png.samples.begin(), png.samples.end()}, [&](float v) { return v / ((1 << png.depth) - 1); });
  }

  // Both return what it said.
  std::string denoise(const std::string& arguments) const {
    const Outcome outcome = shell_.run("denoise --quality fast " + arguments);
    EXPECT_EQ(outcome.code, 0) << outcome.err;
    return outcome.err;
  }
  [[nodiscard]] std::string refusal(const std::string& arguments) const {
    const Outcome outcome = shell_.run("denoise -o refused.exr " + arguments);
    EXPECT_EQ(outcome.code, 1) << outcome.err;
    EXPECT_FALSE(std::filesystem::exists(shell_ / "refused.exr"));
    return outcome.err;
  }

  fixtures::Shell shell_;
  Values color_, albedo_, normal_, alpha_ = fixtures::noise(kPixels, 1);
};

TEST_F(Denoise, WithNoOptionsALayeredExrIsDenoisedAtHighQualityWithItsGuides) {
  const Outcome outcome = shell_.run("denoise render.exr -o out.exr");
  ASSERT_EQ(outcome.code, 0) << outcome.err;
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("colour: 'V.Combined'"), HasSubstr("albedo: 'V.Denoising Albedo'"),
                    HasSubstr("normal: 'V.Denoising Normal'"), Not(HasSubstr("warning")), Not(HasSubstr("\r"))));
  EXPECT_EQ(load("out.exr", "V.Combined."), denoised({}, color_, albedo_, normal_));
  EXPECT_NE(load("out.exr", "V.Combined.", "A"), alpha_);
  EXPECT_EQ(load("out.exr", "V.Denoising Albedo."), albedo_);
}

TEST_F(Denoise, OptionsReachTheLibrary) {
  const auto result = [&](const std::string& options) {
    denoise("render.exr -o out.exr " + options);
    return load("out.exr", "V.Combined.");
  };
  unspeckle::Options clean = fast(), prefilter = fast();
  clean.guides = UNSPECKLE_GUIDES_CLEAN;
  prefilter.guides = UNSPECKLE_GUIDES_PREFILTER;
  EXPECT_EQ(result("--no-guides"), denoised(fast(), color_));
  EXPECT_EQ(result("--normal none"), denoised(fast(), color_, albedo_));
  EXPECT_EQ(result("--clean-guides"), denoised(clean, color_, albedo_, normal_));
  EXPECT_EQ(result("--prefilter --clean-guides"), denoised(prefilter, color_, albedo_, normal_));
  unspeckle::Options exact = fast(UNSPECKLE_KIND_LIGHTMAP), ours = fast();
  exact.network = UNSPECKLE_NETWORK_OIDN;
  ours.network = UNSPECKLE_NETWORK_UNSPECKLE;
  EXPECT_EQ(result("--lightmap --network OIDN"), denoised(exact, color_));
  EXPECT_EQ(result("--no-guides --network unspeckle"), denoised(ours, color_));
  EXPECT_EQ(result("--kind LDR"), denoised(fast(UNSPECKLE_KIND_LDR), color_, albedo_, normal_));
  EXPECT_EQ(result("--input-scale 2.5 --threads 3 --device cpu --precision fp32"),
            denoised(fast(), color_, albedo_, normal_, 2.5F));
  EXPECT_THAT(result("--max-memory 0"), Pointwise(FloatNear(kRounding), denoised(fast(), color_, albedo_, normal_)));
}

TEST_F(Denoise, CombinedIsMadeFromTheNoisyImageWhichStays) {
  const Values noisy = mapped(color_, [](float v) { return v * v; });
  save("in.exr", cycles("V").add("V.Noisy Image.", "RGB", noisy));
  EXPECT_THAT(denoise("in.exr -o out.exr"), HasSubstr("colour: 'V.Noisy Image'"));
  EXPECT_EQ(load("out.exr", "V.Combined."), denoised(fast(), noisy, albedo_, normal_));
  EXPECT_EQ(load("out.exr", "V.Noisy Image."), noisy);
}

TEST_F(Denoise, AViewLayerIsPickedWithItsOwnGuides) {
  const Values other_albedo = fixtures::noise(3 * kPixels, 2);
  save("in.exr", cycles("A").add("B b.Combined.", "RGB", color_).add("B b.Denoising Albedo.", "RGB", other_albedo));
  EXPECT_THAT(refusal("in.exr"), AllOf(HasSubstr("'A.Combined', 'B b.Combined'"), HasSubstr("--layer")));
  denoise("in.exr -o out.exr --layer 'b B'");
  EXPECT_EQ(load("out.exr", "B b.Combined."), denoised(fast(), color_, other_albedo));
  EXPECT_EQ(load("out.exr", "A.Combined."), color_);
}

TEST_F(Denoise, GuidesComeFromAnyMixOfFilesAndLayers) {
  const Values expected = denoised(fast(), color_, albedo_, normal_);
  save("rgba.exr", ExrPart(kSize, {-5, -7}).add("", "RGBA", with_alpha(color_, alpha_)).add("tint.", "RGB", albedo_));
  save("passes.exr", ExrPart(kSize).add("a.", "RGB", albedo_).add("b.", "XYZ", normal_));
  save("plain.exr", ExrPart(kSize).add("", "RGB", normal_));
  save_pfm("albedo.pfm", albedo_);
  for (const std::string guides : {"--albedo albedo.pfm --normal plain.exr", "--albedo render.exr --normal render.exr",
                                   "--albedo tint --normal passes.exr:b"}) {
    denoise("rgba.exr -o out.exr " + guides);
    EXPECT_EQ(load("out.exr"), expected) << guides;
  }
  EXPECT_THAT(refusal("rgba.exr --albedo passes.exr"), AllOf(HasSubstr("'a', 'b'"), HasSubstr("--albedo FILE:LAYER")));
}

TEST_F(Denoise, AGreyAlbedoIsReadAsThreeEqualChannels) {
  Values grey = channel(albedo_, 0, 1, 3), three;
  for (const float value : grey) three.insert(three.end(), 3, value);
  save_pfm("grey.pfm", grey);
  denoise("render.exr -o out.exr --albedo grey.pfm");
  EXPECT_EQ(load("out.exr", "V.Combined."), denoised(fast(), color_, three, normal_));
}

TEST_F(Denoise, LuminanceStaysOneChannel) {
  const Values grey = channel(color_, 1, 1, 3);
  save("in.exr", ExrPart(kSize).add("", "Y", grey));
  EXPECT_THAT(denoise("in.exr -o out.exr"), HasSubstr("no albedo or normal"));
  EXPECT_EQ(load("out.exr", "", "Y"), denoised(fast(), grey));
}

TEST_F(Denoise, ForOidnNormalsWithoutAlbedoGetAGreyOneAndItSaysSo) {
  EXPECT_THAT(denoise("render.exr -o out.exr --albedo none --network oidn"), HasSubstr("0.5"));
  unspeckle::Options exact = fast();
  exact.network = UNSPECKLE_NETWORK_OIDN;
  EXPECT_EQ(load("out.exr", "V.Combined."), denoised(exact, color_, Values(3 * kPixels, 0.5F), normal_));
}

TEST_F(Denoise, FloatMapsGiveThePixelsOfTheExr) {
  const Values values = fixtures::noise(3 * kPixels, 3), expected = denoised(fast(), values);
  for (const bool half : {false, true}) {
    write_bytes(shell_ / "a é.PFM", pfm_bytes(kSize, 3, values, half, /*big_endian=*/!half));
    denoise("'a é.PFM' -o '画 b.PFM'");
    EXPECT_EQ(read_bytes(shell_ / "画 b.PFM"), pfm_bytes(kSize, 3, expected));
  }
  denoise("render.exr -o out.phm");
  EXPECT_EQ(read_bytes(shell_ / "out.phm"), pfm_bytes(kSize, 3, denoised(fast(), color_, albedo_, normal_), true));
}

TEST_F(Denoise, PngsAreDisplayEncodedAndKeepAlphaAndDepth) {
  for (const int depth : {8, 16}) {
    const Values rgba = save_png("c.png", with_alpha(mapped(color_, to_srgb), alpha_), depth);
    const Values albedo = mapped(save_png("a.png", mapped(albedo_, to_srgb), depth), from_srgb);
    const Values normal = mapped(save_png("n.png", mapped(normal_, to_unit), depth), from_unit);
    EXPECT_THAT(denoise("c.png --albedo a.png --normal n.png -o out.png --keep-alpha"),
                AllOf(HasSubstr("taken as sRGB"), HasSubstr("taken as encoded (2v - 1)"), Not(HasSubstr("warning"))));
    const Values expected = denoised(fast(UNSPECKLE_KIND_SRGB), channel(rgba, 0, 3, 4), albedo, normal);
    EXPECT_EQ(fixtures::read_png(shell_ / "out.png").depth, depth);
    EXPECT_EQ(channel(load_png("out.png"), 3, 1, 4), channel(rgba, 3, 1, 4));
    EXPECT_THAT(channel(load_png("out.png"), 0, 3, 4),
                Pointwise(FloatNear(0.5F / ((1 << depth) - 1) + kRounding), expected));
  }
}

TEST_F(Denoise, StraightColourDoesNotDarkenWhereAlphaIsNoisy) {
  const Values hits = mapped(alpha_, [](float v) { return v > 0.5F ? 1 : 0; });
  Values rgba;
  for (const float hit : hits) rgba.insert(rgba.end(), {0.8F * hit, 0.8F * hit, 0.8F * hit, hit});
  save_png("c.png", rgba);
  denoise("c.png -o out.png");
  double light = 0, coverage = 0;
  const Values result = load_png("out.png");
  for (size_t i = 0; i < result.size(); i += 4) {
    light += from_srgb(result[i]) * result[i + 3];
    coverage += result[i + 3];
  }
  EXPECT_NE(channel(result, 3, 1, 4), hits);
  EXPECT_NEAR(light / coverage, from_srgb(0.8), 0.06);  // unless it is premultiplied, it loses half
}

TEST_F(Denoise, OptionsSayThatPngsAreLinear) {
  const Values color = save_png("c.png", color_), albedo = save_png("a.png", albedo_);
  denoise("c.png --kind ldr --albedo a.png --albedo-encoding linear -o out.exr");
  EXPECT_EQ(load("out.exr"), denoised(fast(UNSPECKLE_KIND_LDR), color, albedo));
}

TEST_F(Denoise, JpegIsDisplayEncoded) {
  fixtures::write_jpeg(shell_ / "in.JPG", kSize, 3, std::vector<unsigned char>(3 * kPixels, 51));
  denoise("in.JPG -o out.exr");
  const Values expected = denoised(fast(UNSPECKLE_KIND_SRGB), Values(3 * kPixels, 0.2F));
  EXPECT_THAT(load("out.exr"), Pointwise(FloatNear(kRounding), mapped(expected, from_srgb)));
}

TEST_F(Denoise, AnExrFromAPngIsLinearAndPremultiplied) {
  const Values rgba = save_png("c.png", with_alpha(color_, alpha_)), alpha = channel(rgba, 3, 1, 4);
  denoise("c.png -o out.exr --keep-alpha");
  Values expected = mapped(denoised(fast(UNSPECKLE_KIND_SRGB), channel(rgba, 0, 3, 4)), from_srgb);
  for (size_t i = 0; i < expected.size(); ++i) expected[i] *= alpha[i / 3];
  EXPECT_THAT(load("out.exr", "", "RGBA"), Pointwise(FloatNear(kRounding), with_alpha(expected, alpha)));
}

TEST_F(Denoise, PixelsOfAPngThatStayInvisibleKeepTheirColour) {
  Values alpha = alpha_;
  for (size_t i = 0; i < alpha.size(); ++i) alpha[i] = alpha[i] * alpha.size() < 2.0F * i - alpha.size() ? 1 : 0;
  const Values given = save_png("c.png", with_alpha(mapped(color_, to_srgb), alpha));
  denoise("c.png -o out.png");
  const Values result = load_png("out.png");
  EXPECT_EQ(result[3], 0);
  for (size_t i = 0; i < result.size(); ++i) {
    if (alpha[i / 4] > 0 || result[i | 3] > 0) continue;
    ASSERT_EQ(result[i], given[i]) << i;
  }
}

TEST_F(Denoise, APngFromHdrIsAPreviewWithStraightAlpha) {
  EXPECT_THAT(denoise("render.exr -o out.png --keep-alpha --input-scale 3 --preview-exposure -1"),
              HasSubstr("is a preview"));
  Values expected = denoised(fast(), color_, albedo_, normal_, 3);
  for (size_t i = 0; i < expected.size(); ++i) expected[i] /= alpha_[i / 3] > 0.5F / 255 ? alpha_[i / 3] : 1;
  expected = mapped(expected, [](double v) { return to_srgb(std::min(v / 2, 1.0)); });
  EXPECT_THAT(load_png("out.png"), Pointwise(FloatNear(0.5F / 255 + kRounding), with_alpha(expected, alpha_)));
}

TEST_F(Denoise, GuidesAndDirectionsAreDenoisedAloneWithTheirSigns) {
  denoise("render.exr -o out.exr --layer 'Denoising Normal'");
  EXPECT_EQ(load("out.exr", "V.Denoising Normal.", "XYZ"), denoised(fast(UNSPECKLE_KIND_NORMAL), normal_));
  denoise("render.exr -o out.exr --layer 'Denoising Albedo'");
  EXPECT_EQ(load("out.exr", "V.Denoising Albedo."), denoised(fast(UNSPECKLE_KIND_ALBEDO), albedo_));

  const Values albedo = save_png("a.png", albedo_), encoded = save_png("n.png", mapped(normal_, to_unit));
  const auto within_a_level = FloatNear(0.5F / 255 + kRounding);
  denoise("a.png -o out.png --kind albedo");
  EXPECT_THAT(load_png("out.png"), Pointwise(within_a_level, denoised(fast(UNSPECKLE_KIND_SRGB_ALBEDO), albedo)));
  denoise("n.png -o out.png --kind directional-lightmap");
  const Values directions = denoised(fast(UNSPECKLE_KIND_DIRECTIONAL_LIGHTMAP), mapped(encoded, from_unit));
  EXPECT_THAT(load_png("out.png"), Pointwise(within_a_level, mapped(directions, to_unit)));
}

TEST_F(Denoise, GuidesThatCannotBeRightGetAWarningWithTheMend) {
  save_pfm("unit.pfm", mapped(normal_, to_unit));
  EXPECT_THAT(denoise("render.exr -o out.exr --normal unit.pfm"),
              AllOf(HasSubstr("warning: the normals have no negative value"), HasSubstr("--normal-encoding encoded")));
  EXPECT_THAT(denoise("render.exr -o out.exr --normal unit.pfm --normal-encoding encoded"), Not(HasSubstr("warning")));
  EXPECT_THAT(load("out.exr", "V.Combined."),
              Pointwise(FloatNear(kRounding), denoised(fast(), color_, albedo_, normal_)));

  const Values clamped = save_png("clamped.png", normal_);
  EXPECT_THAT(denoise("render.exr -o out.exr --normal clamped.png"),
              AllOf(HasSubstr("probably clamped"), HasSubstr("--normal-encoding signed")));
  EXPECT_THAT(denoise("render.exr -o out.exr --normal clamped.png --normal-encoding signed"),
              Not(HasSubstr("warning")));
  EXPECT_EQ(load("out.exr", "V.Combined."), denoised(fast(), color_, albedo_, clamped));

  save_pfm("black.pfm", Values(3 * kPixels));
  EXPECT_THAT(
      denoise("render.exr -o out.exr --albedo black.pfm --quiet"),
      AllOf(testing::StartsWith("unspeckle: warning: the albedo image is all black"), HasSubstr("--no-guides")));
}

TEST_F(Denoise, GuidesThatDoNotFitAreErrors) {
  write_bytes(shell_ / "small.pfm", pfm_bytes({4, 3}, 3, Values(36)));
  EXPECT_THAT(refusal("render.exr --albedo small.pfm"), AllOf(HasSubstr("is 4x3"), HasSubstr("is 24x20")));
  EXPECT_THAT(refusal("render.exr --normal Nrm"), AllOf(HasSubstr("'V.Denoising Normal'"), HasSubstr("--normal")));
  EXPECT_THAT(refusal("render.exr --normal absent.png"), HasSubstr("'absent.png': No such file"));
  write_exr(shell_ / "parts.exr", {ExrPart(kSize).add("", "RGB", color_).named("C"),
                                   ExrPart(kSize, {1, 0}).add("", "RGB", albedo_).named("albedo")});
  EXPECT_THAT(refusal("parts.exr"), HasSubstr("starts at 1,0, but the image starts at 0,0"));
}

TEST_F(Denoise, OwnWeightsAndADescriptionAreUsed) {
  const std::string weights = " --weights '" UNSPECKLE_WEIGHTS_FOLDER "/rt_hdr_alb_nrm.tza'";
  std::string description = read_bytes(UNSPECKLE_SOURCE_DIR "/tests/cli/unet.v1.json");
  write_bytes(shell_ / "net.json", description);
  unspeckle::Options exact;
  exact.network = UNSPECKLE_NETWORK_OIDN;
  for (const std::string& options : {weights, weights + " --model net.json"}) {
    denoise("render.exr -o out.exr" + options);
    EXPECT_EQ(load("out.exr", "V.Combined.", "RGBA"), with_alpha(denoised(exact, color_, albedo_, normal_), alpha_));
  }
  write_bytes(shell_ / "net.json", description.replace(description.find("enc_conv3.bias"), 3, "any"));
  EXPECT_THAT(refusal("render.exr --model net.json" + weights), HasSubstr("'any_conv3.bias'"));
}

TEST_F(Denoise, WeightsOfOurFamilyAreUsedAsOursAre) {
  ASSERT_EQ(shell_.run("denoise render.exr -o expected.exr").code, 0);
  const std::string weights = " --weights '" UNSPECKLE_SOURCE_DIR "/networks/default.tza'";
  for (const std::string& options : {weights, weights + " --model '" UNSPECKLE_SOURCE_DIR "/networks/default.json'"}) {
    denoise("render.exr -o out.exr" + options);
    EXPECT_EQ(load("out.exr", "V.Combined.", "RGBA"), load("expected.exr", "V.Combined.", "RGBA"));
  }
}

TEST_F(Denoise, WhatStandsInPlaceOfWeightsIsNamed) {
  write_bytes(shell_ / "w.tza", "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n");
  EXPECT_THAT(refusal("render.exr --weights w.tza"), AllOf(HasSubstr("w.tza"), HasSubstr("Git LFS pointer")));
  write_bytes(shell_ / "w.tza", "<!DOCTYPE html>\n<html><body>404</body></html>");
  EXPECT_THAT(refusal("render.exr --weights w.tza"), HasSubstr("HTML"));
  std::filesystem::resize_file(shell_ / "w.tza", (size_t{256} << 20) + 1);
  EXPECT_THAT(refusal("render.exr --weights w.tza"), HasSubstr("the limit is 256 MiB"));
}

TEST_F(Denoise, InPlaceEqualsOutOfPlace) {
  denoise("render.exr -o out.exr");
  denoise("render.exr -o render.exr");
  EXPECT_TRUE(read_bytes(shell_ / "render.exr") == read_bytes(shell_ / "out.exr"));
}

TEST_F(Denoise, AFullDiskLosesNothing) {
  for (const std::string name : {"render.exr", "earlier.png", "earlier.pfm"}) {
    if (name != "render.exr") write_bytes(shell_ / name, "earlier");
    const std::string before = read_bytes(shell_ / name);
    const std::set<std::string> names = shell_.folder().names();
    const Outcome outcome = shell_.run("denoise render.exr -q --quality fast -o " + name, "ulimit -f 1");
    EXPECT_EQ(outcome.code, 1);
    EXPECT_THAT(outcome.err, HasSubstr(join("cannot write '", name, "': File too large")));
    EXPECT_TRUE(read_bytes(shell_ / name) == before);
    EXPECT_EQ(shell_.folder().names(), names);
  }
}

}  // namespace
}  // namespace usp::workflow
