// What `unspeckle denoise` makes of the names that it is given, and what it finds out before any work.
#include <linux/capability.h>
#include <sys/prctl.h>

#include <future>
#include <nlohmann/json.hpp>

#include "cli/shots.h"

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
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Key;
using testing::Not;

class RunPlan : public fixtures::ShotTest {
 protected:
  void save_albedo(const std::string& name, unsigned seed) const {
    save(name, ExrPart(kFrameSize).add("", "RGB", noise(3 * kFramePixels, seed)));
  }

  [[nodiscard]] nlohmann::json report(const std::string& arguments) const {
    return nlohmann::json::parse(shell_.run("denoise --quality fast --json " + arguments).out);
  }

  static int count_of(const std::string& part, const std::string& text) {
    int count = 0;
    for (size_t at = 0; (at = text.find(part, at)) != std::string::npos; ++at) ++count;
    return count;
  }
};

TEST_F(RunPlan, ARenderIsReplacedOnlyByItsOwnNameOrOnRequest) {
  save_frames(2);
  save("left.exr", frame(3));
  save("right.exr", frame(4));
  fs::create_symlink("left.exr", shell_ / "link.exr");
  save("Zoom.exr", frame(5));
  for (const char* name : {"a.pfm", "b.pfm"})
    fixtures::write_bytes(shell_ / name, std::string("Pf\n1 1\n-1\n") + "1234");
  const Folder before = files_in(".");
  for (const char* slip :
       {"-o in.*.exr", "in.*.exr -o .", "'in.####.exr' -o ./", "in.0001.exr -o in.0002.exr", "-o left.exr right.exr",
        "-o left.exr Zoom.exr", "-o *.pfm", "left.exr -o .", "link.exr -o left.exr"}) {
    EXPECT_THAT(denoise(slip, 2), HasSubstr("--overwrite")) << slip;
  }
  EXPECT_EQ(files_in("."), before);

  denoise("'in.####.exr' -o expected/");
  denoise("in.0001.exr -o ./in.0001.exr");
  EXPECT_THAT(denoise("-o in.*.exr", 2), HasSubstr("--overwrite")) << "frame 1 has no other copy";
  denoise("in.*.exr -o . --overwrite");
  for (const auto& [name, bytes] : files_in("expected")) EXPECT_EQ(read_bytes(shell_ / name), bytes) << name;
  fs::create_directory(shell_ / "v2");
  save("v2/left.exr", frame(6));
  EXPECT_THAT(denoise("-o v2/left.exr left.exr", 2), HasSubstr("--overwrite"));
  // An earlier result is no render, wherever its name stands.
  for (int times = 0; times < 2; ++times) denoise("-o clean.exr right.exr");
}

TEST_F(RunPlan, NoOptionLetsAnOutputReplaceWhatAnotherFrameReads) {
  save_frames(2);
  save_albedo("alb.0002.exr", 1);
  const Folder before = files_in(".");
  EXPECT_THAT(denoise("'in.####.exr' -o 'alb.####.exr' --albedo alb.0002.exr --overwrite", 2),
              HasSubstr("'alb.0002.exr' holds the albedo"));
  EXPECT_THAT(denoise("in.0001.exr -o ./alb.0002.exr --albedo 'alb.####.exr'", 2), HasSubstr("holds the albedo"));
  EXPECT_THAT(denoise("'in.####.exr' -o 'in.####.exr' --normal in.0001.exr", 2), HasSubstr("holds the normal"));
  EXPECT_THAT(denoise("'in.####.exr' -o in.0002.exr --frames 1 --overwrite", 2), HasSubstr("input of another frame"));
  EXPECT_EQ(files_in("."), before);
}

TEST_F(RunPlan, EachListedFileGetsTheGuidesOfItsOwnNumber) {
  const std::map<std::string, std::string> numbers{{"shot_v1.0006.exr", "0006"}, {"shot_v2.0007.exr", "0007"},
                                                   {"shot_v3.0007.exr", "0007"}, {"cam1.0006.exr", "0006"},
                                                   {"cam2.0006.exr", "0006"},    {"in.0007.old.exr", "0007"}};
  for (const int number : {1, 2, 6, 7}) save_albedo(join("alb.000", number, ".exr"), number);
  fs::create_directory(shell_ / "single");
  for (const auto& [name, number] : numbers) {
    save(name, frame(1));
    denoise(join(name, " --albedo alb.", number, ".exr -o single/", name));
  }
  denoise("shot* cam* in.* --albedo 'alb.####.exr' -o listed/");
  EXPECT_EQ(files_in("listed"), files_in("single"));
  denoise("cam1.0006.exr --albedo 'alb.####.exr' -o one.exr");
  EXPECT_EQ(read_bytes(shell_ / "one.exr"), files_in("single")["cam1.0006.exr"]);

  save("still.exr", frame(1));
  EXPECT_THAT(denoise("cam1* still.exr --albedo 'alb.####.exr' -o no/", 2),
              HasSubstr("'still.exr' has no frame number"));
  EXPECT_THAT(denoise("cam1* still.exr -o 'no/####.exr'", 2), HasSubstr("'still.exr' has no frame number"));
  EXPECT_THAT(denoise("shot_v2* in.* -o 'no/####.exr'", 2), HasSubstr("'in.0007.old.exr'"));
  EXPECT_FALSE(fs::exists(shell_ / "no"));
  EXPECT_THAT(denoise("cam1* still.exr -o mixed/"), HasSubstr("wrote 2 of 2"));
}

TEST_F(RunPlan, AConstantNumberAfterTheFramesIsNotTakenForIt) {
  for (const int number : {1077, 1078, 1080}) save_albedo(join("alb.", number, ".exr"), number);
  for (const char* name :
       {"b.1077_1080", "b.1078_1080", "sh010.0005", "sh020.0005", "t.1001.1077", "t.1002.1077", "t.1001.1078"}) {
    save(join(name, ".exr"), frame(1));
  }
  for (const std::string options : {"--albedo 'alb.####.exr'", "--temporal"}) {
    denoise("b.* -o listed/ " + options);
    denoise("'b.####_1080.exr' -o pattern/ " + options);
    EXPECT_EQ(files_in("listed"), files_in("pattern")) << options;
    EXPECT_THAT(denoise("sh* -o no/ " + options, 2), HasSubstr("could be frame 10 or frame 5; give a pattern"));
    EXPECT_THAT(denoise("t.*.1077.exr -o no/ " + options, 2), HasSubstr("could be frame 1001 or frame 1077"));
  }
}

TEST_F(RunPlan, AListedFileHasTheNeighboursThatAPatternWouldGiveIt) {
  save_frames(7);
  denoise("'in.####.exr' -o all/ --temporal");
  EXPECT_THAT(denoise("in.000[345].exr -o all/ --temporal --skip-existing"), HasSubstr("wrote 0 of 3"));
  denoise("in.0004.exr -o one/ --temporal");
  EXPECT_EQ(files_in("one"), (Folder{{"in.0004.exr", files_in("all")["in.0004.exr"]}}));
}

TEST_F(RunPlan, AFolderIsNotMadeUnderThePatternsOwnName) {
  save_frames(1);
  for (const char* output : {"'f.####/o.####.exr'", "'f.$F4/'", "'%04d/beauty/o.exr'"})
    EXPECT_THAT(denoise(join("'in.####.exr' -o ", output), 2), HasSubstr("only a file's own name")) << output;
  EXPECT_EQ(files_in(".").size(), 1U);
  denoise("'in.####.exr' -o 'take#1/me@home/'");
}

TEST_F(RunPlan, NoToolWritesOverItsInput) {
  save_frames(1);
  denoise("in.0001.exr -o a.png");
  fs::create_symlink("a.png", shell_ / "link.png");
  fs::create_symlink("in.0001.exr", shell_ / "link.txt");
  fixtures::write_bytes(shell_ / "net.json", "{}");
  const Folder before = files_in(".");
  for (const char* slip : {"compare a.png in.0001.exr --png a.png", "compare in.0001.exr a.png --png link.png",
                           "calibrate in.0001.exr -o link.txt", "calibrate in.0001.exr --model net.json -o net.json"}) {
    EXPECT_THAT(shell_.run(slip).err, HasSubstr("would replace the input")) << slip;
  }
  EXPECT_EQ(files_in("."), before);
}

TEST_F(RunPlan, EachSequenceOfAListIsAShotOfItsOwn) {
  for (int number = 1; number <= 3; ++number) {
    save(join("left.000", number, ".exr"), frame(number));
    save(join("right.000", number + 2, ".exr"), frame(number + 10));
  }
  denoise("'left.####.exr' -o apart/ --temporal");
  denoise("'right.####.exr' -o apart/ --temporal");
  denoise("left.* right.* -o together/ --temporal");
  EXPECT_EQ(files_in("together"), files_in("apart"));
  fixtures::write_bytes(shell_ / "right.0003.exr", "damaged");
  EXPECT_THAT(denoise("left.* right.* -o together/", 1), HasSubstr("1 of 6 frames failed: 3 of 'right.####.exr'"));
}

TEST_F(RunPlan, FramesThatArePaddedOtherwiseAreTakenOrNamed) {
  fs::create_directory(shell_ / "in");
  for (const char* name : {"k.998", "k.999", "k.1000", "m.-0001", "m.0000", "m.0001", "m.2", "m.01"})
    save(join("in/", name, ".exr"), frame(1));
  for (const int number : {998, 999, 1000}) save_albedo(join("alb.", number, ".exr"), number);
  denoise("'in/k.####.exr' --albedo 'alb.####.exr' -o 'out/k.####.exr'");
  EXPECT_THAT(denoise("'in/m.####.exr' -o out/"), HasSubstr("unlike the others: 'in/m.01.exr', 'in/m.2.exr'"));
  EXPECT_THAT(files_in("out"), ElementsAre(Key("k.0998.exr"), Key("k.0999.exr"), Key("k.1000.exr"), Key("m.-0001.exr"),
                                           Key("m.0000.exr"), Key("m.0001.exr")));
  denoise("'in/k.####.exr' -o 'in/k.####.exr'");
  EXPECT_EQ(files_in("in").size(), 8U);
}

TEST_F(RunPlan, OtherProgramsPatternsArePatterns) {
  save_frames(1);
  denoise("'in.$F4.exr' -o 'out/a.@@@.exr'");
  denoise("'in.@@@@.exr' -o 'out/b.<frame>.exr'");
  denoise("'in.<frame>.exr' -o 'out/c.$F.exr'");
  denoise("in.0001.exr -o 'out/d.$F2.exr'");
  denoise("in.0001.exr -o 'out/e@2x.exr'");
  save("wide.000005.exr", frame(1));
  denoise("'wide.<frame>.exr' -o 'out/f.#.exr'");
  EXPECT_THAT(files_in("out"), ElementsAre(Key("a.001.exr"), Key("b.0001.exr"), Key("c.1.exr"), Key("d.01.exr"),
                                           Key("e@2x.exr"), Key("f.5.exr")));
}

TEST_F(RunPlan, AGapOfAnyLengthIsOneLineBeforeTheWork) {
  save_frames(3);
  save("in.999999999.exr", frame(4));
  const std::string said = denoise("'in.####.exr' -o out/ --temporal --json", 1);
  EXPECT_LT(said.find("frames 4-999999998: cannot read 'in.0004.exr'"), said.find("wrote"));
  EXPECT_THAT(said, HasSubstr("999999995 of 999999999 frames failed: 4-999999998"));
  EXPECT_LT(said.size(), 10'000U);
  EXPECT_EQ(files_in("out").size(), 4U);

  const nlohmann::json frames = report("'in.####.exr' -o out/ --frames 1-999999x2")["frames"];
  ASSERT_EQ(frames.size(), 3U);
  EXPECT_EQ(std::tuple(frames[2]["number"], frames[2]["last"], frames[2]["step"]), std::tuple(5, 999999, 2));
}

TEST_F(RunPlan, AFaultOfEveryFrameIsSaidOnceAndFirst) {
  save_frames(4);
  std::string said = denoise("'in.####.exr' -o out/ --layer Nothing", 1);
  EXPECT_THAT(said, HasSubstr("frames 1-4: cannot pick a layer of 'in.0001.exr'"));
  EXPECT_EQ(count_of("Nothing", said), 1);
  // This one shows only once the pixels are read, and has an apostrophe before the file's name.
  said = denoise("'in.####.exr' -o out/ --all-layers --keep-sum", 1);
  EXPECT_EQ(count_of("--keep-sum", said), 1);
  EXPECT_THAT(said, HasSubstr("frames 2-4 failed as frame 1 did"));

  for (const int number : {1, 2}) save_albedo(join("alb.000", number, ".exr"), number);
  said = denoise("'in.####.exr' -o out/ --albedo 'alb.####.exr'", 1);
  EXPECT_LT(said.find("frames 3-4: cannot read 'alb.0003.exr'"), said.find("wrote"));
}

TEST_F(RunPlan, AReadOnlyFolderIsSaidOnceAndNothingIsDenoised) {
  save_frames(4);
  fs::create_directory(shell_ / "out");
  fs::permissions(shell_ / "out", fs::perms::owner_read | fs::perms::owner_exec);
  // Root may write anywhere. A thread can give that up for the programs that it starts.
  const std::string said = std::async(std::launch::async, [&] {
                             prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE, 0, 0, 0);
                             return shell_.run("denoise 'in.####.exr' -o out/").err;
                           }).get();
  if (!files_in("out").empty()) GTEST_SKIP() << "this user cannot be kept from writing";
  EXPECT_EQ(count_of("Permission denied", said), 1) << said;
  EXPECT_THAT(said, AllOf(HasSubstr("frames 1-4: cannot write"), Not(HasSubstr("taken as"))));
}

TEST_F(RunPlan, NeighborsAreThoseThatWereBlendedWith) {
  save_frames(5);
  const auto neighbors = [&] {
    return report("'in.####.exr' -o out/ --temporal --frames 3")["frames"][0]["neighbors"].get<std::vector<int>>();
  };
  EXPECT_THAT(neighbors(), ElementsAre(1, 2, 4, 5));
  fs::remove(shell_ / "in.0002.exr");
  EXPECT_THAT(neighbors(), ElementsAre(4, 5));
  save("in.0004.exr", ExrPart({8, 8}).add("V.Combined.", "RGB", noise(192, 1)).add("V.Vector.", "XYZW", noise(256, 1)));
  EXPECT_THAT(neighbors(), IsEmpty());
}

TEST_F(RunPlan, MendedValuesAreCountedInOneLineForAFileOrAShot) {
  Values color = noise(3 * kFramePixels, 1);
  color[0] = color[7] = NAN;
  color[50] = INFINITY;
  color[90] = -1;
  save_frames(3);
  for (const char* name : {"in.0002.exr", "in.0003.exr"}) {
    save(name, view_layer("V", color).add("V.Vector.", "XYZW", repeated({1, 0, 1, 0})).add("V.DiffDir.", "RGB", color));
  }
  // Our networks carry negative light.
  EXPECT_THAT(denoise("in.0002.exr -o out.exr --quiet"), HasSubstr("has 2 NaN and 1 infinite values"));
  EXPECT_THAT(denoise("in.0002.exr -o out.exr --all-layers --quiet --network oidn"),
              AllOf(HasSubstr("warning: the image 'V.Combined' has 2 NaN, 1 infinite and 1 out-of-range values"),
                    HasSubstr("warning: the pass 'V.DiffDir' has 2 NaN")));
  for (const char* options : {"", " --temporal"}) {
    const nlohmann::json json = report(join("'in.####.exr' -o out/ --network oidn", options));
    EXPECT_THAT(json["warnings"].get<std::vector<std::string>>(),
                ElementsAre(HasSubstr("'V.Combined' of frames 2-3 has 4 NaN, 2 infinite and 2 out-of-range")));
    EXPECT_TRUE(json["frames"][0]["findings"].empty());
    EXPECT_EQ(json["frames"][1]["findings"][0]["nan_values"], 2);
  }
}

TEST_F(RunPlan, KeywordsMayBeInAnyCase) {
  save_frames(1);
  denoise("in.0001.exr -o lower.exr --device cpu --albedo none --normal none");
  denoise("in.0001.exr -o upper.exr --device CPU --albedo None --normal NONE --input-scale Auto");
  EXPECT_EQ(read_bytes(shell_ / "upper.exr"), read_bytes(shell_ / "lower.exr"));
}

}  // namespace
}  // namespace usp::workflow
