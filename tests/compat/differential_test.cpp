// The same random calls to Intel's library and to ours must get the same answers.
#include <dlfcn.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <sstream>

#include "base/half.h"
#include "compat/random_calls.h"

namespace usp::test {
namespace {

constexpr int kSteps = 250;

// Both have one soname, so neither may be linked. Never closed: their worker threads outlive their devices.
void* load_library(const char* path) {
  void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw std::runtime_error(dlerror());
  return library;
}

// Values that agree to 130 dB still round to neighbouring halves now and then.
void forgive_rounding(Image& ours, const Image& theirs) {
  for (size_t i = 0; i < ours.values.size(); ++i) {
    if (std::abs(float_to_half(ours.values[i]) - float_to_half(theirs.values[i])) == 1)
      ours.values[i] = theirs.values[i];
  }
}

// The first line that differs, after those that led to it.
std::string first_difference(const std::string& ours, const std::string& theirs) {
  std::istringstream our_lines(ours), their_lines(theirs);
  std::string agreed, our_line, their_line;
  while (std::getline(our_lines, our_line) && std::getline(their_lines, their_line) && our_line == their_line) {
    agreed += our_line + "\n";
  }
  return agreed + "ours:    " + our_line + "\nIntel's: " + their_line;
}

// UNSPECKLE_SEEDS=N tries more.
int seed_count() {
  const char* wanted = std::getenv("UNSPECKLE_SEEDS");
  return wanted != nullptr ? std::stoi(wanted) : 6;
}

void hide_gpus() {
  setenv("OIDN_DEVICE_CUDA", "0", 1);
  setenv("UNSPECKLE_DEVICE", "cpu", 1);
}

// This one needs no peer, and so also runs under the sanitizers.
TEST(RandomCalls, GetTheSameAnswersTwice) {
  hide_gpus();
  void* const library = load_library(UNSPECKLE_OIDN_LIBRARY);
  RandomCalls first(library, 100), second(library, 100);
  for (int step = 0; step < kSteps; ++step) {
    const Observation a = first.step(), b = second.step();
    ASSERT_TRUE(a.transcript == b.transcript) << first_difference(a.transcript, b.transcript);
    ASSERT_TRUE(!a.output || a.output->values == b.output->values) << a.transcript;
  }
}

class SlowDifferential : public ::testing::TestWithParam<int> {};

TEST_P(SlowDifferential, RandomCallsGetTheSameAnswers) {
  if (std::string_view(UNSPECKLE_PEER_LIBRARY).empty()) GTEST_SKIP() << "Open Image Denoise is not installed";
  hide_gpus();
  RandomCalls unspeckle(load_library(UNSPECKLE_OIDN_LIBRARY), GetParam());
  RandomCalls intel(load_library(UNSPECKLE_PEER_LIBRARY), GetParam());
  int images = 0;
  int64_t calls = 0;
  double worst = 200;
  for (int step = 0; step < kSteps; ++step) {
    const Observation theirs = intel.step();
    Observation ours = unspeckle.step();
    ASSERT_TRUE(ours.transcript == theirs.transcript) << first_difference(ours.transcript, theirs.transcript);
    calls += std::ranges::count(ours.transcript, '(');
    if (!ours.output) continue;
    if (ours.format == Format::kHalf) forgive_rounding(*ours.output, *theirs.output);
    const double decibels = psnr(*ours.output, *theirs.output, ours.kind);
    ASSERT_GE(decibels, 100) << ours.transcript;
    ASSERT_TRUE(ours.surroundings == theirs.surroundings) << ours.transcript;
    worst = std::min(worst, decibels);
    ++images;
  }
  EXPECT_GE(images, 5);
  std::printf("%ld calls, %d images, the worst at %.1f dB\n", calls, images, worst);
}

INSTANTIATE_TEST_SUITE_P(Seeds, SlowDifferential, ::testing::Range(0, seed_count()));

}  // namespace
}  // namespace usp::test
