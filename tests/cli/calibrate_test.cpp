// `unspeckle calibrate` and `--precision int8`, and the part of the C interface behind them.
#include <gmock/gmock.h>

#include <unspeckle/unspeckle.hpp>

#include "cli/shell.h"

namespace usp::workflow {
namespace {

using fixtures::Outcome;
using fixtures::read_bytes;
using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

constexpr const char* kSetup = "ln -sf '" UNSPECKLE_SOURCE_DIR "'/samples/room*.exr '" UNSPECKLE_SOURCE_DIR
                               "'/tests/cli/orbit/noisy.000[23].exr .; export GALLIVM_PERF=nopt";

class Calibrate : public testing::Test {
 protected:
  [[nodiscard]] Outcome run(const std::string& arguments) const { return shell_.run(arguments, kSetup); }

  void expect_refusal(const std::string& arguments, int code, const std::string& cause) const {
    const Outcome outcome = run(arguments);
    EXPECT_EQ(outcome.code, code) << arguments;
    EXPECT_THAT(outcome.err, HasSubstr(cause)) << arguments;
  }

  [[nodiscard]] double psnr(const std::string& files) const {
    const Outcome outcome = run("compare " + files);
    return std::stod(outcome.out.substr(outcome.out.find("PSNR") + 4));
  }

  fixtures::Shell shell_;
};

TEST_F(Calibrate, TakesFilesOrAPatternOnAnyThreads) {
  const Outcome outcome =
      run("calibrate noisy.0002.exr noisy.0003.exr -o a.txt --quality fast --network unspeckle --json");
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("\"fast\""), HasSubstr("\"renders\": 2"))) << outcome.err;
  ASSERT_EQ(run("calibrate 'noisy.####.exr' -o b.txt --quality fast --network unspeckle --threads 1").code, 0);
  ASSERT_EQ(run("calibrate noisy.0002.exr -o c.txt --quality fast --network unspeckle").code, 0);
  EXPECT_THAT(read_bytes(shell_ / "a.txt"), StartsWith("unspeckle-calibration 2\nfamily pyramid\n"));
  EXPECT_EQ(read_bytes(shell_ / "a.txt"), read_bytes(shell_ / "b.txt"));
  EXPECT_NE(read_bytes(shell_ / "a.txt"), read_bytes(shell_ / "c.txt"));
}

TEST_F(Calibrate, NumbersFilesAndWarnsAsDenoiseDoes) {
  const std::string setup = std::string(kSetup) + "; for n in 2 3; do ln -sf noisy.000$n.exr c_${n}_128spp.exr; done";
  const auto report = [&](const std::string& options) {
    return shell_.run("calibrate c_*.exr -o a.txt --quality fast --json " + options, setup).out;
  };
  EXPECT_THAT(report("--albedo 'noisy.####.exr'"), HasSubstr("\"renders\": 2"));
  EXPECT_THAT(report("--no-guides --prefilter"), HasSubstr("there are no guides"));
}

TEST_F(Calibrate, RefusesMistakesAndLosesNothing) {
  fixtures::write_bytes(shell_ / "old.txt", "old");
  expect_refusal("calibrate -o noisy.0002.exr noisy.0003.exr", 2, "no image or weights");
  expect_refusal("calibrate noisy.0002.exr missing.exr -o old.txt --quality fast", 1, "missing.exr");
  expect_refusal("calibrate noisy.0002.exr room.reference.exr -o old.txt --quality fast --network oidn", 1,
                 "'room.reference.exr': a calibration is of one model");
  expect_refusal("denoise room.exr -o out.exr --calibration old.txt", 2, "--precision int8");
  expect_refusal("denoise room.exr -o out.exr --precision int8 --device cpu", 1, "int8 needs the device webgpu");
  EXPECT_EQ(read_bytes(shell_ / "old.txt"), "old");
}

TEST(CalibrationInterface, NeedsTheOptionAndARun) {
  unspeckle::DeviceOptions cpu;
  cpu.name = "cpu";
  const unspeckle::Device device(cpu);
  unspeckle::Options options;
  const auto fails_with = [](const char* cause) { return testing::ThrowsMessage<unspeckle::Error>(HasSubstr(cause)); };
  const auto ask = [&] { (void)unspeckle::Denoiser(device, options).calibration(); };
  EXPECT_THAT(ask, fails_with("option calibrate"));
  options.calibrate = 1;
  EXPECT_THAT(ask, fails_with("no pixel"));
  options.calibration_size = 1;
  EXPECT_THAT(ask, fails_with("calibration pointer"));
  options.calibration_size = SIZE_MAX;
  EXPECT_THAT(ask, fails_with("32 MiB"));
}

using SlowCalibrate = Calibrate;

// The room is none of the scenes that the shipped calibrations were made from.
TEST_F(SlowCalibrate, TheShippedOneKeepsTheQualityOfFp32) {
  if (run("devices").out.find("webgpu") == std::string::npos) GTEST_SKIP() << "WebGPU has no adapter";
  for (const std::string network : {"unspeckle", "oidn"}) {
    ASSERT_EQ(run("denoise room.exr -o fp32.pfm --quality fast --device cpu --network " + network).code, 0);
    const Outcome outcome =
        run("denoise room.exr -o int8.pfm --quality fast --precision int8 --json --network " + network);
    ASSERT_THAT(outcome.out, HasSubstr("\"precision\": \"int8\"")) << outcome.err;
    EXPECT_GE(psnr("int8.pfm fp32.pfm"), 42);
    EXPECT_GE(psnr("int8.pfm room.reference.exr"), psnr("fp32.pfm room.reference.exr") - 0.25);
  }

  ASSERT_EQ(run("calibrate noisy.0002.exr -o mine.txt --quality fast --no-guides --network oidn").code, 0);
  expect_refusal("denoise room.exr -o out.exr --precision int8 --calibration mine.txt", 1, "other weights");
}

}  // namespace
}  // namespace usp::workflow
