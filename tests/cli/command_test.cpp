// The command as a program: usage, JSON, signals and limits, and the subcommands other than denoise.
#include <gmock/gmock.h>
#include <sys/wait.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "cli/shell.h"
#include "image/psnr.h"
#include "tools/peer.h"
#include "tools/synthetic.h"

namespace usp::workflow {
namespace {

using fixtures::ExrPart;
using fixtures::noise;
using fixtures::Outcome;
using fixtures::pfm_bytes;
using fixtures::read_bytes;
using fixtures::write_bytes;
using fixtures::write_exr;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using Json = nlohmann::json;

class Command : public testing::Test {
 protected:
  Command() { write_bytes(shell_ / "in.pfm", pfm_bytes({16, 16}, 3, noise(768, 1))); }

  // Parsing fails unless all of stdout is one JSON value.
  [[nodiscard]] Json json_of(const std::string& arguments, int code = 0) const {
    const Outcome outcome = shell_.run(arguments + " --json");
    EXPECT_EQ(outcome.code, code) << outcome.err;
    return Json::parse(outcome.out);
  }

  void save_grey(const std::string& name, const std::vector<float>& row) const {
    write_bytes(shell_ / name, pfm_bytes({static_cast<int>(row.size()), 1}, 1, row));
  }

  fixtures::Shell shell_;
};

TEST_F(Command, EveryHelpHasExamples) {
  for (const std::string subcommand : {"", "denoise", "inspect", "compare", "devices", "bench"}) {
    const Outcome outcome = shell_.run(subcommand + " --help");
    EXPECT_EQ(outcome.code, 0);
    EXPECT_THAT(outcome.out, AllOf(HasSubstr("Examples:"), HasSubstr("unspeckle " + subcommand)));
  }
  EXPECT_THAT(shell_.run("--version").out, testing::MatchesRegex("unspeckle [0-9]+\\.[0-9]+\\.[0-9]+\n"));
}

TEST_F(Command, BadUsageIsExitCode2AndNamesTheMistake) {
  const std::string denoise = "denoise in.pfm -o out.pfm ";
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"", "must be denoise, inspect"},
      {"in.pfm", "must be denoise, inspect"},
      {"denoise in.pfm", "--output is required"},
      {"denoise in.pfm -o out.gif", ".exr, .png, .jpg, .tif, .hdr, .pfm or .phm, not 'out.gif'"},
      {denoise + "--fast", "--fast"},
      {denoise + "--quality best", "high|balanced|fast, not 'best'"},
      {denoise + "--threads -1", "--threads must be a whole number"},
      {denoise + "--threads 1025", "--threads must be a whole number"},
      {denoise + "--max-memory 2GB", "megabytes"},
      {denoise + "--input-scale 0", "positive"},
      {denoise + "--input-scale nan", "positive"},
      {denoise + "--input-scale 0,5", "such as 0.5"},
      {denoise + "--albedo ''", "--albedo"},
      {denoise + "--albedo in.pfm --no-guides", "excludes"},
      {denoise + "--motion back", "--motion needs --temporal; see 'unspeckle denoise --help'"},
      {denoise + "--strength 1 --strength 0.5", "--strength can be given only once"},
      {denoise + "--albedo in.pfm --lightmap", "excludes"},
      {denoise + "--albedo in.pfm --kind normal", "takes no guides"},
      {"compare in.pfm in.pfm --png a.exr", ".png"},
      {"bench --size 1920", "WIDTHxHEIGHT"},
      {"bench --size 65536x65536", "2^30"},
      {"bench --models huge", "small,base,large"}};
  for (const auto& [arguments, message] : mistakes) {
    const Outcome outcome = shell_.run(arguments);
    EXPECT_EQ(outcome.code, 2) << arguments;
    EXPECT_THAT(outcome.err, HasSubstr(message));
    EXPECT_EQ(outcome.out, "");
  }
  EXPECT_THAT(shell_.folder().names(), ElementsAre("in.pfm"));
}

TEST_F(Command, ErrorsAreJsonToo) {
  EXPECT_THAT(json_of("denoise absent.exr -o out.exr", 1)["error"], HasSubstr("absent.exr"));
  EXPECT_THAT(json_of("denoise absent.exr -o absent/out.exr", 1)["error"], HasSubstr("no folder 'absent'"));
  EXPECT_THAT(json_of("denoise in.pfm -o out.exr --device abacus", 1)["error"], HasSubstr("abacus"));
  EXPECT_THAT(json_of("denoise in.pfm", 2)["error"], HasSubstr("--output"));
}

TEST_F(Command, DenoiseReportsWhatItDid) {
  const Json report = json_of("denoise in.pfm -o out.exr --quality fast --input-scale 2 --profile");
  EXPECT_EQ(report["model"], "fast+rt_hdr_small");
  EXPECT_EQ(report["input_scale"], 2);
  EXPECT_EQ(report["width"], 16);
  EXPECT_EQ(report["picked"][0]["meaning"], "linear HDR");
  EXPECT_THAT(report["layers"].dump(), HasSubstr("dec_conv0"));
  EXPECT_THAT(shell_.run("denoise in.pfm -o out.exr --quality fast --profile").out, HasSubstr("dec_conv0"));
}

TEST_F(Command, ATerminalGetsAProgressBar) {
  EXPECT_THAT(shell_.run_on_terminal("denoise in.pfm -o out.pfm --quality fast"), HasSubstr("====] 100%"));
  EXPECT_EQ(shell_.run_on_terminal("denoise in.pfm -o out.pfm --quality fast --quiet"), "");
}

TEST_F(Command, OddNamesBreakNeitherJsonNorTheTerminal) {
  const std::string layer = "\033[2J\xC2\x9B\"\n\xFF", path = "\033\xFE.exr";
  write_exr(shell_ / path, {ExrPart({4, 4}).add(layer + ".", "RGB", noise(48, 1))});
  for (const std::string& arguments :
       {join("inspect '", path, "'"), join("denoise '", path, "' -o out.exr --quality fast")}) {
    EXPECT_EQ(json_of(arguments)["picked"][0]["layer"], "\033[2J\u009B\"\n\uFFFD");
    const Outcome outcome = shell_.run(arguments);
    EXPECT_THAT(outcome.out + outcome.err, AllOf(HasSubstr("?[2J?\"?"), Not(HasSubstr("\033"))));
  }
}

TEST_F(Command, ASignalWhileWritingLeavesTheInputWhole) {
  // Little to denoise and much to copy, so that the output stays unfinished for a long time.
  ExrPart part({256, 128});
  part.add("", "RGB", noise(3 * 256 * 128, 1));
  for (int i = 0; i < 8; ++i) part.add(join("pass", i, "."), "RGBA", noise(4 * 256 * 128, i));
  write_exr(shell_ / "in.exr", {part});
  const std::string before = read_bytes(shell_ / "in.exr");

  for (const int signal : {SIGINT, SIGTERM}) {
    // The command advances only between a SIGCONT and a SIGSTOP, so it is caught however busy the machine is.
    const pid_t process = shell_.start("denoise in.exr -o in.exr --quality fast");
    for (int status = 0;; kill(process, SIGCONT), usleep(500)) {
      kill(process, SIGSTOP);
      waitpid(process, &status, WUNTRACED);
      ASSERT_TRUE(WIFSTOPPED(status)) << "it ended before it was seen writing";
      if (shell_.folder().names().size() == 3) break;
    }
    kill(process, signal);
    kill(process, SIGCONT);
    const Outcome outcome = shell_.finish(process);
    EXPECT_EQ(outcome.code, 128 + signal);
    EXPECT_THAT(outcome.err, HasSubstr("interrupted"));
    EXPECT_TRUE(read_bytes(shell_ / "in.exr") == before);
    EXPECT_THAT(shell_.folder().names(), ElementsAre("in.exr", "in.pfm"));
  }
}

TEST_F(Command, HugeHeadersAreRefusedUnderAMemoryCap) {
  const std::string cap = "ulimit -v 1000000";
  if (shell_.run("--version", cap).code != 0) GTEST_SKIP() << "a sanitizer reserves more address space than the cap";
  for (const Size size : {Size{60000, 60000}, Size{30000, 30000}}) {
    for (const std::string& bytes :
         {fixtures::exr_claiming(size), fixtures::png_claiming(size), fixtures::jpeg_claiming(size),
          join("PF\n", size.width, " ", size.height, "\n-1\n")}) {
      write_bytes(shell_ / "huge", bytes);
      const Outcome outcome = shell_.run("denoise huge -o out.exr --threads 2", cap);
      EXPECT_EQ(outcome.code, 1);
      EXPECT_THAT(outcome.err, HasSubstr(size.width == 60000 ? "the limits are" : "truncated"));
    }
  }
}

TEST_F(Command, AResultThatCannotBePrintedIsAFailure) {
  const Outcome outcome = shell_.run("devices >&-");
  EXPECT_EQ(outcome.code, 1);
  EXPECT_THAT(outcome.err, HasSubstr("standard output"));
}

TEST_F(Command, DevicesListsTheCpu) {
  EXPECT_THAT(json_of("devices")["devices"].dump(), HasSubstr(R"("name":"cpu")"));
  EXPECT_THAT(shell_.run("devices").out, HasSubstr("cpu"));
}

TEST_F(Command, InspectFindsBadPixelsWhereTheFileHasThem) {
  const std::vector<float> color{1, NAN, -2, 4, INFINITY, NAN}, albedo{0, 0, 0, 243, 1, 1};
  write_exr(shell_ / "in.exr", {ExrPart({3, 2}, {10, -1}).add("", "Y", color).add("albedo.", "Y", albedo)});
  const Json report = json_of("inspect in.exr");
  EXPECT_EQ(report["layers"][1]["channels"], Json({"albedo.Y"}));
  const Json& picked = report["picked"];
  EXPECT_EQ(picked[0]["range"], Json({-2, 4}));
  EXPECT_EQ(picked[0]["nan"], Json::parse(R"({"count": 2, "first": [[11, -1], [12, 0]]})"));
  EXPECT_EQ(picked[0]["infinite"]["first"], Json::parse("[[11, 0]]"));
  EXPECT_EQ(picked[1]["out_of_range"]["first"], Json::parse("[[10, 0]]"));
  EXPECT_THAT(shell_.run("inspect in.exr").out, HasSubstr("NaN in 2 pixels: (11, -1) (12, 0)"));
}

TEST_F(Command, InspectListsLayersThatItCannotChooseAmong) {
  write_exr(shell_ / "in.exr",
            {ExrPart({1, 1}).add("A.Combined.", "RGB", noise(3, 1)).add("B.Combined.", "RGB", noise(3, 1))});
  const Json report = json_of("inspect in.exr");
  EXPECT_EQ(report["layers"].size(), 2U);
  EXPECT_THAT(report["warnings"][0], HasSubstr("--layer"));
  EXPECT_EQ(json_of("inspect in.exr --layer B")["picked"][0]["layer"], "B.Combined");
  EXPECT_THAT(json_of("inspect in.exr --layer C", 1)["error"], HasSubstr("no layer is 'C'"));
}

TEST_F(Command, InspectShowsWeights) {
  const std::string inspect = "inspect '" UNSPECKLE_WEIGHTS_FOLDER "/rt_hdr_alb_nrm.tza'";
  const Json report = json_of(inspect);
  EXPECT_THAT(read_bytes(UNSPECKLE_SOURCE_DIR "/cmake/weights.txt"), HasSubstr(report["sha256"].get<std::string>()));
  EXPECT_EQ(report["sha256"].get<std::string>().size(), 64U);
  EXPECT_EQ(report["tensors"].size(), 32U);
  EXPECT_EQ(report["receptive_field"], 174);
  EXPECT_EQ(report["multiply_adds_per_pixel"], 125406);
  EXPECT_EQ(report["plan"]["steps"][7]["sources"], Json({"up(enc_conv5b)", "enc_conv3"}));
  EXPECT_THAT(shell_.run(inspect).out, HasSubstr("32x9x3x3"));
  EXPECT_EQ(json_of(inspect + " --model '" UNSPECKLE_SOURCE_DIR "/tests/cli/unet.v1.json'")["topology"],
            "described-unet");

  write_bytes(shell_ / "net.json", R"({"schemaVersion": 1, "input": "in", "output": "c", "nodes": [
      {"op": "conv2d", "id": "c", "input": "in", "weight": "w", "bias": "b", "activation": "relu"}]})");
  const Json misfit = json_of(inspect + " --model net.json", 1);
  EXPECT_THAT(misfit["error"], HasSubstr("'w'"));
  EXPECT_EQ(misfit["tensors"], report["tensors"]);
}

TEST_F(Command, CompareToneMapsHdrAndNothingElse) {
  save_grey("a.pfm", {0.5F, 0.5F});
  save_grey("b.pfm", {0.5F, 0.25F});
  const auto decibels = [](double error) { return -10 * std::log10(error * error / 2); };
  const Json hdr = json_of("compare a.pfm b.pfm --exposure 2");
  EXPECT_NEAR(hdr["psnr"], decibels(std::pow(1 / 2.0, 1 / 2.2) - std::pow(1 / 3.0, 1 / 2.2)), 1e-9);
  EXPECT_EQ(hdr["largest_error"], 0.25);
  EXPECT_EQ(hdr["largest_error_at"], Json({1, 0}));
  EXPECT_NEAR(json_of("compare a.pfm b.pfm")["exposure"], 0.18 / 0.375, 1e-6);
  EXPECT_NEAR(json_of("compare a.pfm b.pfm --kind ldr")["psnr"], decibels(0.25), 1e-9);
  EXPECT_NEAR(json_of("compare a.pfm b.pfm --kind normal")["psnr"], decibels(0.125), 1e-9);

  fixtures::write_png(shell_ / "a.png", {{2, 1}, 1, 8, {0, 0}});
  fixtures::write_png(shell_ / "b.png", {{2, 1}, 1, 8, {0, 51}});
  EXPECT_NEAR(json_of("compare a.png b.png")["psnr"], decibels(0.2), 1e-6);
}

TEST_F(Command, CompareHasBoundsAndChecksSizes) {
  save_grey("nan.pfm", {NAN, 1});
  EXPECT_EQ(json_of("compare in.pfm in.pfm")["psnr"], 200);
  EXPECT_EQ(json_of("compare nan.pfm nan.pfm")["psnr"], 0);
  EXPECT_EQ(json_of("compare in.pfm nan.pfm", 1)["error"], "'in.pfm' is 16x16, but 'nan.pfm' is 2x1");
}

TEST_F(Command, ComparePicksLayersAndDrawsThemSideBySide) {
  write_exr(shell_ / "in.exr", {ExrPart({1, 1}).add("a.", "Y", std::array{0.0F}).add("b.", "Y", std::array{1.0F})});
  save_grey("one.pfm", {1});
  EXPECT_EQ(json_of("compare in.exr one.pfm --layer b")["psnr"], 200);
  const std::string compare = "compare in.exr in.exr --layer a --layer-b b --exposure 1 --png out.png";
  EXPECT_EQ(json_of(compare)["largest_error"], 1);
  EXPECT_THAT(fixtures::read_png(shell_ / "out.png").samples, ElementsAre(0, 0, 0, 188, 188, 188, 255, 255, 255));
  EXPECT_THAT(shell_.run(compare + " --no-difference").out, HasSubstr("PSNR 2.74 dB"));
  EXPECT_THAT(fixtures::read_png(shell_ / "out.png").samples, ElementsAre(0, 0, 0, 188, 188, 188));
}

TEST_F(Command, TheSampleRenderComesCloserToItsReference) {
  const std::string sample = "'" UNSPECKLE_SOURCE_DIR "/samples/room.exr'";
  const std::string reference = " '" UNSPECKLE_SOURCE_DIR "/samples/room.reference.exr'";
  EXPECT_EQ(json_of("denoise -o out.exr --quality fast " + sample)["model"], "fast");
  EXPECT_GT(json_of("compare out.exr" + reference)["psnr"],
            json_of("compare " + sample + reference)["psnr"].get<double>() + 10);
}

TEST_F(Command, BenchChecksAndTimesEachModel) {
  const Json report = json_of("bench --size 32x24 --runs 2");
  std::vector<std::string> models;
  for (const Json& model : report["models"]) {
    models.push_back(model["model"]);
    EXPECT_GT(model["psnr_to_clean"], report["noisy_psnr_to_clean"]);
    EXPECT_GE(model["median_seconds"], model["least_seconds"]);
    EXPECT_GT(model["memory_bytes"], 0);
    EXPECT_GE(model["layers"].size(), 16U);
  }
  EXPECT_THAT(models,
              ElementsAre("rt_hdr_alb_nrm_small", "rt_hdr_alb_nrm", "rt_hdr_calb_cnrm_large", "fast", "default"));
  EXPECT_THAT(shell_.run("bench in.pfm --models small --runs 1").out,
              AllOf(HasSubstr("rt_hdr_small"), HasSubstr("16x16")));
  EXPECT_GT(json_of("bench in.pfm --reference in.pfm --models fast --runs 1")["models"][0]["psnr_to_clean"], 5);
  EXPECT_THAT(json_of("bench --size 16x16 --peer ./in.pfm", 1)["error"], HasSubstr("cannot load the peer"));
  EXPECT_THAT(json_of("bench --size 16x16 --peer libm.so.6", 1)["error"], HasSubstr("no oidnNewDevice"));
}

class SlowPeer : public Command {
 protected:
  void SetUp() override {
    if (std::string_view(UNSPECKLE_PEER_LIBRARY).empty())
      GTEST_SKIP() << "no Open Image Denoise library was configured";
  }
};

TEST_F(SlowPeer, BenchAgreesWithIt) {
  const Json report = json_of("bench --size 48x40 --runs 1 --threads 2 --peer '" UNSPECKLE_PEER_LIBRARY "'");
  ASSERT_EQ(report["models"].size(), 5U);
  for (const Json& model : report["models"]) {
    if (model["model"].get<std::string>().starts_with("rt_")) {
      EXPECT_GE(model["peer"]["psnr"], 100);
    }
    EXPECT_GT(model["peer"]["psnr_to_clean"], report["noisy_psnr_to_clean"]);
    EXPECT_DOUBLE_EQ(model["peer"]["ratio"],
                     model["peer"]["median_seconds"].get<double>() / model["median_seconds"].get<double>());
  }
}

TEST_F(SlowPeer, TakesOtherFiltersAndReportsItsErrors) {
  const tools::Peer peer(UNSPECKLE_PEER_LIBRARY);
  const tools::SyntheticRender render = tools::make_synthetic_render({32, 32});
  write_bytes(shell_ / "in.pfm", pfm_bytes({32, 32}, 3, render.noisy.values()));
  ASSERT_EQ(shell_.run("denoise in.pfm -o out.exr --lightmap --input-scale 2 --network oidn").code, 0);
  std::vector<float> ours = fixtures::read_exr(shell_ / "out.exr")[0].interleaved("", "RGB");
  const files::Picture theirs = peer.denoise({"RTLightmap", {{"color", render.noisy.view()}}, {{"inputScale", 2.0F}}});
  EXPECT_GE(psnr(ImageView::packed(ours.data(), {32, 32}), theirs.view()), 100);
  EXPECT_THAT(fixtures::error_of([&] {
                static_cast<void>(peer.denoise({"Blur", {{"color", render.noisy.view()}}}));
              }),
              HasSubstr("the peer library failed"));
}

}  // namespace
}  // namespace usp::workflow
