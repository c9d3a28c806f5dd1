// `unspeckle denoise` on sequences and on files of many layers.
#include <ImfChannelList.h>
#include <gmock/gmock.h>

#include <cmath>

#include "base/error.h"
#include "cli/shots.h"
#include "platform/atomic_file.h"

namespace usp::workflow {
namespace {

namespace fs = std::filesystem;
using fixtures::ExrPart;
using fixtures::Folder;
using fixtures::kFramePixels;
using fixtures::kFrameSize;
using fixtures::noise;
using fixtures::read_bytes;
using fixtures::repeated;
using fixtures::Values;
using fixtures::write_bytes;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Key;
using testing::Not;
using Shot = fixtures::ShotTest;

Values plus(Values a, const Values& b) {
  for (size_t i = 0; i < a.size(); ++i) a[i] += b[i];
  return a;
}

TEST_F(Shot, PatternsAndListsGiveWhatSingleFilesWould) {
  save_frames(3);
  fs::create_directory(shell_ / "single");
  for (const char* name : {"in.0001.exr", "in.0003.exr"}) denoise(join(name, " -o single/", name));
  EXPECT_THAT(denoise("'in.####.exr' -o 'new/folder/in.%04d.exr' --frames 1-3x2"),
              AllOf(HasSubstr("(1 of 2"), HasSubstr("wrote 2 of 2 frames")));
  denoise("in.0003.exr in.0001.exr -o listed/");
  EXPECT_EQ(files_in("new/folder"), files_in("single"));
  EXPECT_EQ(files_in("listed"), files_in("single"));

  // One that is rendered on twos has no gaps, and a name with a real # is no pattern.
  fs::rename(shell_ / "in.0002.exr", shell_ / "in.0005.exr");
  EXPECT_THAT(denoise("'in.####.exr' -o twos/ --temporal"),
              AllOf(HasSubstr("nothing to blend"), HasSubstr("steps of 2"), Not(HasSubstr("without"))));
  save("take#1.exr", frame(1));
  denoise("'take#1.exr' -o 'clean#1.exr'");
  EXPECT_EQ(read_bytes(shell_ / "clean#1.exr"), files_in("single")["in.0001.exr"]);
}

TEST_F(Shot, AListIsNumberedByTheDigitsThatVary) {
  for (const char* name : {"sh.1001_v2.exr", "sh.1002_v2.exr", "cam7.0100.exr", "cam8.0100.exr"}) save(name, frame(1));
  denoise("sh.1001_v2.exr -o 'out/one.####.exr'");
  denoise("sh.*.exr -o 'out/both.####.exr'");
  denoise("cam*.exr -o 'out/cam.##.exr'");
  EXPECT_THAT(files_in("out"), ElementsAre(Key("both.1001.exr"), Key("both.1002.exr"), Key("cam.07.exr"),
                                           Key("cam.08.exr"), Key("one.1001.exr")));
}

TEST_F(Shot, NamesThatWouldLoseWorkAreRefused) {
  save_frames(2);
  const Folder before = files_in(".");
  EXPECT_THAT(denoise("'in.####.exr' -o out.exr", 2), HasSubstr("several frames would be written to 'out.exr'"));
  EXPECT_THAT(denoise("'in.####.exr' -o ./ --temporal", 2), HasSubstr("is also an input"));
  EXPECT_THAT(denoise("in.0001.exr -o out.exr --temporal", 2), HasSubstr("give a pattern"));
  EXPECT_THAT(denoise("'in.####.exr' -o out/ --frames 9-1", 2), HasSubstr("--frames must be"));
  EXPECT_THAT(denoise("'in.#.exr' -o out/", 1), HasSubstr("one # for each digit"));
  EXPECT_THAT(denoise("'no.####.exr' -o out/", 1), HasSubstr("no file has such a name"));
  EXPECT_THAT(denoise(". -o out/", 1), HasSubstr("is a folder"));
  EXPECT_THAT(denoise("in.0001.exr -o in.0002.exr --albedo in.0002.exr", 2), HasSubstr("holds the albedo"));
  fs::create_symlink("in.0001.exr", shell_ / "link.0001.exr");
  EXPECT_THAT(denoise("'link.####.exr' -o 'in.####.exr' --temporal", 2), HasSubstr("is also an input"));
  fs::remove(shell_ / "link.0001.exr");
  EXPECT_EQ(files_in("."), before);
}

TEST_F(Shot, AnySplitGivesTheSameFiles) {
  save_frames(8);
  denoise("'in.####.exr' -o whole/ --temporal");
  denoise("'in.####.exr' -o halves/ --temporal --frames 5-8 --threads 1");
  denoise("in.*.exr -o halves/ --temporal --frames 1-4");
  EXPECT_EQ(files_in("halves"), files_in("whole"));
  denoise("'in.####.exr' -o far/ --temporal --frames 1,8");
  EXPECT_EQ(files_in("far")["in.0008.exr"], files_in("whole")["in.0008.exr"]);
  denoise("'in.####.exr' -o plain.exr --frames 8");
  EXPECT_NE(read_bytes(shell_ / "plain.exr"), files_in("whole")["in.0008.exr"]);
}

TEST_F(Shot, MissingAndDamagedFramesFailAlone) {
  save_frames(7);
  fs::remove(shell_ / "in.0003.exr");
  fs::resize_file(shell_ / "in.0004.exr", fs::file_size(shell_ / "in.0004.exr") - 40);
  EXPECT_THAT(denoise("'in.####.exr' -o out/ --temporal --json", 1),
              AllOf(HasSubstr("frame 3: cannot read 'in.0003.exr'"), HasSubstr("frame 4: cannot read"),
                    HasSubstr("frames 1-2,5-6 were blended without 3-4"),
                    HasSubstr("\"error\": \"2 of 7 frames failed: 3-4\"")));
  EXPECT_THAT(files_in("out"), ElementsAre(Key("in.0001.exr"), Key("in.0002.exr"), Key("in.0005.exr"),
                                           Key("in.0006.exr"), Key("in.0007.exr")));
  EXPECT_THAT(denoise("'in.####.exr' -o parts/ --temporal --frames 1-2,5-7"),
              HasSubstr("frame 4 cannot serve as a neighbour"));
  EXPECT_EQ(files_in("parts"), files_in("out"));
}

TEST_F(Shot, OnlyHiddenFilesThatNobodyIsWritingAreCleared) {
  save_frames(1);
  fs::create_directory(shell_ / "out");
  const AtomicFile in_progress(shell_ / "out/in.0001.exr");
  const std::string live = files_in("out").begin()->first;
  write_bytes(shell_ / "out" / (live + "2"), "abandoned");
  denoise("'in.####.exr' -o out/");
  EXPECT_THAT(files_in("out"), ElementsAre(Key(live), Key("in.0001.exr")));
}

TEST_F(Shot, CyclesVectorsBringARealFrameNearerToItsConvergedRender) {
  const auto psnr_with = [&](const std::string& options) {
    denoise("'" UNSPECKLE_SOURCE_DIR "/tests/cli/orbit/noisy.####.exr' --frames 4 -o out.exr " + options);
    const std::string said = shell_.run("compare out.exr '" UNSPECKLE_SOURCE_DIR "/tests/cli/orbit/ref.0004.exr'").out;
    return std::stod(said.substr(said.find("PSNR ") + 5));
  };
  const double steadied = psnr_with("--temporal");
  EXPECT_GT(steadied, psnr_with("") + 0.5);
  EXPECT_GT(steadied, psnr_with("--temporal --motion-scale -1,1") + 0.5);
}

TEST_F(Shot, OtherVectorsAreNamedAndScaledAndTheirLackIsExplained) {
  save_frames(3);
  denoise("'in.####.exr' -o cycles.exr --temporal --frames 2");
  for (int number = 1; number <= 3; ++number) {
    save(join("in.000", number, ".exr"),
         view_layer("V", noise(3 * kFramePixels, number)).add("back.", "uv", repeated({0.25F, -0.125F})));
    save(join("ahead_", number, ".exr"), ExrPart(kFrameSize).add("", "RGBA", repeated({-0.25F, 0.125F, 9, 1})));
  }
  EXPECT_THAT(denoise("'in.####.exr' -o out/ --temporal", 1),
              AllOf(HasSubstr("needs motion vectors"), HasSubstr("--motion"), HasSubstr("'back'")));
  denoise(
      "'in.####.exr' -o other.exr --temporal --frames 2 --motion back --motion-next 'ahead_#.exr' --motion-scale 2,2");
  EXPECT_EQ(load("other.exr").interleaved("V.Combined.", "RGB"), load("cycles.exr").interleaved("V.Combined.", "RGB"));
}

TEST_F(Shot, WithOidnSeveralLayersEqualTheirOwnRunsAndDataIsLeftAlone) {
  ExrPart part = view_layer("V", noise(3 * kFramePixels, 1));
  part.add("Back, far.Combined.", "RGB", noise(3 * kFramePixels, 2))
      .add("Back, far.Denoising Albedo.", "RGB", noise(3 * kFramePixels, 3));
  for (unsigned seed = 4; const char* pass : {"DiffDir", "DiffInd", "DiffCol", "CryptoObject00", "custom"}) {
    part.add(join("V.", pass, "."), "RGB", noise(3 * kFramePixels, ++seed), Imf::HALF);
  }
  save("in.exr", part);
  const auto changed_by = [&](const std::string& options) {
    denoise("in.exr -o out.exr --network oidn " + options);
    std::map<std::string, fixtures::Plane> changed;
    for (const auto& [name, plane] : load("out.exr").planes) {
      if (name.ends_with('G') && plane != part.planes[name]) changed[name] = plane;
    }
    return changed;
  };
  const auto all = changed_by("--all-layers");
  EXPECT_THAT(all,
              ElementsAre(Key("Back, far.Combined.G"), Key("V.Combined.G"), Key("V.DiffDir.G"), Key("V.DiffInd.G")));
  EXPECT_EQ(changed_by("--layer 'diff*, V' --layer 'Back, far'"), all);
  EXPECT_THAT(all, testing::IsSupersetOf(changed_by("--layer DiffInd")));
  EXPECT_THAT(all, testing::IsSupersetOf(changed_by("--layer 'Back, far'")));
  EXPECT_THAT(denoise("in.exr -o out.exr --all-layers"), HasSubstr("hold light: 'V.custom'"));
  EXPECT_THAT(denoise("in.exr -o out.exr --layer 'Crypto*'", 1), HasSubstr("never takes a data pass"));
  EXPECT_THAT(denoise("in.exr -o out.png --all-layers", 1), HasSubstr("can hold only one"));
}

TEST_F(Shot, KeepSumFindsThePassesThatAddUp) {
  const Values key = noise(3 * kFramePixels, 1), fill = noise(3 * kFramePixels, 2), color = plus(key, fill);
  save("in.exr", view_layer("V", color)
                     .add("V.Combined_key.", "RGB", key)
                     .add("V.Combined_fill.", "RGB", fill)
                     .add("V.DiffDir.", "RGB", plus(color, color)));
  const auto layer = [&](const char* pass) { return load("out.exr").interleaved(join("V.", pass, "."), "RGB"); };
  for (const char* layers : {"--layer 'Combined_*'", "--all-layers", "--all-layers --network oidn"}) {
    EXPECT_THAT(denoise(join("in.exr -o out.exr --keep-sum ", layers)), Not(HasSubstr("warning")));
    EXPECT_NE(layer("Combined"), color);
    EXPECT_THAT(plus(layer("Combined_key"), layer("Combined_fill")),
                testing::Pointwise(testing::FloatNear(1e-5F), layer("Combined")));
  }
  // One group must not be given the other's light.
  const Values among_all = layer("Combined_key");
  EXPECT_THAT(denoise("in.exr -o out.exr --keep-sum --layer Combined_key --network oidn"), HasSubstr("is in none of"));
  EXPECT_THAT(layer("Combined_key"), testing::Pointwise(testing::FloatNear(1e-4F), among_all));
  denoise("in.exr -o out.exr --layer 'Combined_*'");
  const Values among_groups = layer("Combined_key");
  EXPECT_THAT(denoise("in.exr -o out.exr --keep-sum --layer Combined_key"), HasSubstr("is in none of"));
  EXPECT_THAT(layer("Combined_key"), testing::Pointwise(testing::FloatNear(1e-4F), among_groups));
  EXPECT_THAT(denoise("in.exr -o out.exr --keep-sum --layer DiffDir", 1), HasSubstr("hold more light"));
  EXPECT_THAT(denoise("in.exr -o out.exr --keep-sum", 2), HasSubstr("needs --layer"));
}

TEST_F(Shot, KeepSumSeesASmallOverlapAndKeepsNegativeValues) {
  constexpr Size kWide{160, 16};
  constexpr size_t kValues = size_t{3} * 160 * 16;
  Values key = noise(kValues, 1), fill = noise(kValues, 2), emission(kValues);
  key[0] = emission[0] = 120;
  fill[30] = -0.05F;
  save("in.exr", ExrPart(kWide)
                     .add("V.Combined.", "RGB", plus(key, fill))
                     .add("V.Combined_key.", "RGB", key)
                     .add("V.Combined_fill.", "RGB", fill)
                     .add("V.Emit.", "RGB", emission));
  EXPECT_THAT(denoise("in.exr -o out.exr --all-layers --keep-sum --strength 0"), Not(HasSubstr("Emit' add up")));
  EXPECT_THAT(load("out.exr").interleaved("V.Combined_key.", "RGB"),
              testing::Pointwise(testing::FloatNear(1e-4F), key));
  EXPECT_THAT(load("out.exr").interleaved("V.Combined_fill.", "RGB"),
              testing::Pointwise(testing::FloatNear(1e-4F), fill));
}

TEST_F(Shot, LightInNoGroupOfOneFrameDoesNotStopTheBlend) {
  for (int number = 1; number <= 3; ++number) {
    ExrPart part = frame(number);
    Values key = noise(3 * kFramePixels, number);
    for (float& value : key) value *= number == 2 ? 0.9F : 1;
    save(join("in.000", number, ".exr"), part.add("V.Combined_key.", "RGB", key));
  }
  denoise("'in.####.exr' -o sum.exr --frames 2 --temporal --all-layers --keep-sum --network oidn");
  denoise("'in.####.exr' -o color.exr --frames 2 --temporal --network oidn");
  EXPECT_EQ(load("sum.exr").interleaved("V.Combined.", "RGB"), load("color.exr").interleaved("V.Combined.", "RGB"));
  EXPECT_THAT(denoise("'in.####.exr' -o sum.exr --frames 2 --temporal --all-layers --keep-sum --json"),
              testing::ContainsRegex("neighbors[^0-9]*1,[^0-9]*3"));
}

TEST_F(Shot, GuidesThatAreShiftedOrStillAreNoticed) {
  for (const char* name : {"in.1.exr", "in.2.exr"})
    save(name, view_layer("V", noise(3 * kFramePixels, 1)).add("V.Vector.", "XYZW", repeated({0, 0, 0, 0})));
  EXPECT_THAT(denoise("'in.#.exr' -o out/ --temporal"), HasSubstr("vectors are all 0"));
  save("shifted.exr", view_layer("V", noise(3 * kFramePixels, 1), {8, 0}));
  EXPECT_THAT(denoise("in.1.exr -o out.exr --albedo shifted.exr", 1), HasSubstr("starts at 8,0"));
}

TEST_F(Shot, TheResultCanBeANewLayerAPartOrAMix) {
  ExrPart part =
      view_layer("V", noise(3 * kFramePixels, 1), {-4, 10}).add("V.Combined.", "A", noise(kFramePixels, 2), Imf::HALF);
  save("in.exr", part);
  const auto result = [&](const std::string& options, const std::string& layer = "V.Combined.") {
    denoise("in.exr -o out.exr " + options);
    return load("out.exr").interleaved(layer, "RGBA");
  };
  const Values noisy = part.interleaved("V.Combined.", "RGBA"), clean = result("--denoise-alpha");
  EXPECT_NE(load("out.exr").planes["V.Combined.A"], part.planes["V.Combined.A"]);

  EXPECT_EQ(result("--denoise-alpha --keep-noisy", "V.Combined_denoised."), clean);
  EXPECT_EQ(load("out.exr").interleaved("V.Combined.", "RGBA"), noisy);
  EXPECT_EQ(load("out.exr").header.channels()["V.Combined_denoised.A"].type, Imf::HALF);

  EXPECT_EQ(result("--denoise-alpha --strength 0"), noisy);
  EXPECT_NE(result("--denoise-alpha --wrap x"), clean);

  Values expected = noisy;
  for (size_t i = 0; i < expected.size(); ++i) {
    if (Range{0, 7}.contains(static_cast<int>(i / 4 % 16)) && Range{2, 5}.contains(static_cast<int>(i / 4 / 16)))
      expected[i] = clean[i];
  }
  EXPECT_THAT(result("--denoise-alpha --region -6,12,9,3"), testing::Pointwise(testing::FloatNear(1e-5F), expected));
  EXPECT_THAT(result("--denoise-alpha --region 9x3+-6+12"), testing::Pointwise(testing::FloatNear(1e-5F), expected));
  EXPECT_THAT(denoise("in.exr -o out.exr --region 0,0,5,5", 1), HasSubstr("starts at -4,10"));
  EXPECT_THAT(denoise("in.exr -o out.png --keep-noisy", 2), HasSubstr("needs an EXR"));
}

}  // namespace
}  // namespace usp::workflow
