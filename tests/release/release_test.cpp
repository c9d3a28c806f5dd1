// Runs what the docs of release 0.1.0 show, and opens what its users stored.
#include <fstream>

#include "cli/shots.h"
#include "support/networks.h"

namespace usp::fixtures {
namespace {

namespace fs = std::filesystem;

constexpr const char* kRelease = UNSPECKLE_TESTS "/release/0.1.0/";

std::vector<std::string> command_lines() {
  constexpr std::string_view kProgram = "unspeckle ";
  std::vector<std::string> lines;
  std::ifstream file(join(kRelease, "commands.txt"));
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(kProgram)) lines.push_back(line.substr(kProgram.size()));
  }
  return lines;
}

class Release : public ShotTest {
 protected:
  Release() {
    fs::create_directory(shell_ / "renders");
    for (const char* name : {"render.exr", "clean.exr", "converged.exr", "renders/a.exr"}) save(name, frame(1));
    for (int number = 101; number <= 120; ++number) save(join("in.0", number, ".exr"), frame(number));
    Values half = noise(3 * kFramePixels, 1);
    for (float& value : half) value /= 2;
    save("in.exr", frame(1).add("V.Combined_key.", "RGB", half).add("V.Combined_fill.", "RGB", half));
    for (const char* name : {"color.0001.png", "albedo.0001.png"})
      write_png(shell_ / name, {.size = kFrameSize, .samples = std::vector(3 * kFramePixels, 200)});
    fs::create_symlink(UNSPECKLE_WEIGHTS_FOLDER "/rt_hdr_alb_nrm_small.tza", shell_ / "mine.tza");
  }

  [[nodiscard]] Values color_of(const std::string& name) const { return load(name).interleaved("V.Combined.", "RGB"); }
};

class ReleaseCommand : public Release, public testing::WithParamInterface<std::string> {};

TEST_P(ReleaseCommand, StillWorks) {
  constexpr std::string_view kArrow = " -> ";
  const std::string& line = GetParam();
  const size_t arrow = line.find(kArrow);
  const Outcome outcome = shell_.run(line.substr(0, arrow));
  ASSERT_EQ(outcome.code, 0) << outcome.err;
  if (arrow == std::string::npos) return;
  const std::string made = read_bytes(shell_ / line.substr(arrow + kArrow.size()));
  EXPECT_FALSE(made.empty());
  EXPECT_NE(made, read_bytes(shell_ / "converged.exr"));  // which is what clean.exr held before
}

INSTANTIATE_TEST_SUITE_P(Docs, ReleaseCommand, testing::ValuesIn(command_lines()));

TEST_F(Release, ItsProgramsRunWithItsHeadersAndWithTodays) {
  std::vector<std::string> pictures;
  for (const char* headers : {"old", "new"}) {
    const auto program = [&](const char* name) {
      return join("'" UNSPECKLE_PROGRAMS "/", name, "_", headers, "_headers'");
    };
    const Outcome outcome =
        shell_.run("--version", join(program("api"), " && ", program("shot"), " && ", program("path_tracer"), " 4 64"));
    ASSERT_EQ(outcome.code, 0) << headers << " headers: " << outcome.err;
    pictures.push_back(read_bytes(shell_ / "denoised.ppm"));
    EXPECT_NE(pictures.back(), read_bytes(shell_ / "noisy.ppm"));
  }
  EXPECT_EQ(pictures[0], pictures[1]);
}

TEST_F(Release, ItsDescriptionOfTheBaseModelGivesThatModelsPicture) {
  denoise("render.exr -o built-in.exr --weights mine.tza");
  denoise("render.exr -o described.exr --weights mine.tza --model '" UNSPECKLE_TESTS "/cli/unet.v1.json'");
  EXPECT_EQ(color_of("described.exr"), color_of("built-in.exr"));
}

TEST_F(Release, TheDescriptionInItsDocsRuns) {
  // Both layers pass each channel on as it is.
  Values kernels(size_t{3} * 3 * 9);
  for (size_t channel = 0; channel < 3; ++channel) kernels[(channel * 3 + channel) * 9 + 4] = 1;
  std::vector<test::TestTensor> tensors;
  for (const std::string layer : {"a", "b"}) {
    tensors.push_back({.name = layer + ".weight", .shape = {3, 3, 3, 3}, .layout = "oihw", .values = kernels});
    tensors.push_back({.name = layer + ".bias", .shape = {3}, .layout = "x", .values = Values(3)});
  }
  const std::vector<std::byte> weights = test::write_tza(tensors);
  write_bytes(shell_ / "two.tza", std::string(reinterpret_cast<const char*>(weights.data()), weights.size()));
  denoise(join("render.exr -o out.exr --no-guides --weights two.tza --model '", kRelease, "two-layers.json'"));
  EXPECT_THAT(color_of("out.exr"), testing::Pointwise(testing::FloatNear(1e-3F), color_of("render.exr")));
}

using SlowRelease = Release;

TEST_F(SlowRelease, ItsCalibrationFileServesInt8) {
  if (shell_.run("devices").out.find("webgpu") == std::string::npos) GTEST_SKIP() << "WebGPU has no adapter";
  fs::copy_file(UNSPECKLE_TESTS "/conformance/calibration.v1.txt", shell_ / "mine.txt");
  fs::copy_file(UNSPECKLE_TESTS "/cli/orbit/noisy.0004.exr", shell_ / "render.exr",
                fs::copy_options::overwrite_existing);
  const Outcome outcome =
      shell_.run("denoise render.exr -o clean.exr --weights mine.tza --precision int8 --calibration mine.txt");
  ASSERT_EQ(outcome.code, 0) << outcome.err;
  denoise("render.exr -o fp32.exr --device cpu --weights mine.tza");
  const std::string said = shell_.run("compare clean.exr fp32.exr").out;
  EXPECT_GE(std::stod(said.substr(said.find("PSNR") + 4)), 35) << said;
}

}  // namespace
}  // namespace usp::fixtures
