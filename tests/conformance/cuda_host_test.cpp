// The parts of the CUDA back end that need no GPU: forms, packed weights, tiles, and a machine without a driver.
#include <dlfcn.h>

#include <cstring>

#include "backend/cuda/packing.h"
#include "backend/cuda/tiling.h"
#include "base/half.h"
#include "conformance/conformance.h"
#include "model/topologies.h"
#include "support/errors.h"

namespace usp::test {
namespace {

using cuda::Family;
using cuda::Folding;

constexpr std::array kFamilies{Family::kHopper, Family::kMma, Family::kTuring};

TEST(CudaHost, WithoutADriverItSaysSoAndListsNothing) {
  if (dlopen("libcuda.so.1", RTLD_LAZY) != nullptr) GTEST_SKIP() << "this machine has NVIDIA's driver";
  EXPECT_THAT([] { open_device("cuda"); }, fails_with("NVIDIA's driver", "libcuda.so.1"));
  for (const DeviceInfo& device : list_devices()) EXPECT_FALSE(device.name.starts_with("cuda"));
}

TEST(CudaHost, HopperChainsBothEndsOfTheBaseModelAndRunsItInOneBand) {
  const Model model(open_device("cpu")->trained_weights("rt_hdr_alb_nrm"));
  const Program program = lower(model);
  const cuda::ProgramForm form = cuda::choose_forms(program, {Family::kHopper}, 0);
  EXPECT_EQ(form.on_chip, Traits::TensorSet().set(1).set(15));
  EXPECT_TRUE(cuda::choose_forms(program, {Family::kMma}, 0).on_chip.none());

  constexpr Size kSize{1920, 1080};
  const Plan plan = make_plan(program, form.traits(), {kSize, kSize.rect(), 450'000'000 - form.bytes});
  EXPECT_GT(plan.band_rows, kSize.height);
}

// Finds weights at random as the kernels do.
TEST(CudaHost, PackedWeightsAreTheModelsInTheKernelsOrder) {
  for (uint32_t seed = 0; seed < 30; ++seed) {
    SCOPED_TRACE(join("seed ", seed));
    Random random(seed);
    const Model model =
        (seed < 3 ? with_random_weights(unet_graph(), 9, 20, 32, random) : random_network(6, 2, random)).model();
    const Program program = lower(model);
    const cuda::ProgramForm form = cuda::choose_forms(program, {kFamilies[seed % 3]}, 0);
    const std::vector<std::byte> bytes = cuda::pack_weights(program, form);

    for (int sample = 0; sample < 300; ++sample) {
      const int index = random.between(0, static_cast<int>(program.steps.size()) - 1);
      const Step& step = program.steps[index];
      const cuda::StepForm& packed = form.steps[index];
      const int s = random.between(0, static_cast<int>(step.sources.size()) - 1), taps = packed.sources[s].taps;
      const int output = random.between(0, step.output_channels - 1);
      const int input = random.between(0, program.tensors[step.sources[s].tensor].channels - 1);
      std::array<float, 9> kernel{};
      step.weight->read(9 * (output * step.input_channels + step.sources[s].first_channel + input), kernel);

      const bool folds = packed.folding != Folding::kNone && step.sources[s].upsampled;
      const Point phase{random.between(0, 1), random.between(0, 1)},
          tap{random.between(0, folds ? 1 : 2), random.between(0, folds ? 1 : 2)};
      float expected = 0;
      for (int i = 0; i < 9; ++i) {
        // The pixel under tap i is at phase + i - 1. Halved, it is 0 or 1 past where the small tensor's taps begin.
        const auto meets = [&](int at, int parity) { return folds ? ((parity + at - 1) >> 1) + 1 - parity : at; };
        expected += meets(i % 3, phase.x) == tap.x && meets(i / 3, phase.y) == tap.y ? kernel[i] : 0;
      }

      int column = packed.decodes ? 2 * output + (packed.stacks_rows ? tap.y / 2 * 8 + tap.y % 2 : 0) : 0;
      while (!packed.decodes && cuda::channel_of_column(column) != output) ++column;
      const int parity = phase.y % packed.parities();
      const int tap_index = folds ? (2 * (phase.y - parity) + phase.x) * 4 + 2 * tap.y + tap.x
                                  : tap.x + (packed.stacks_rows ? 0 : 3 * tap.y);
      size_t at = packed.weights + parity * packed.parity_bytes();
      for (int before = 0; before < s; ++before)
        at += packed.sources[before].blocks * cuda::weight_bytes(packed.columns, packed.sources[before].taps);
      at += cuda::weight_bytes(input / 16 * packed.columns + column / 8 * 8, taps);
      uint16_t half = 0;
      std::memcpy(&half, &bytes.at(at + tap_index * 256 + input / 8 % 2 * 128 + column % 8 * 16 + input % 8 * 2), 2);
      ASSERT_EQ(half, float_to_half(expected)) << step.name;
    }
  }
}

TEST(CudaHost, TilesCoverAnyStepWithinSharedMemory) {
  Random random(1);
  for (int round = 0; round < 2000; ++round) {
    const cuda::Machine machine{kFamilies[round % 3], random.among({2, 30, 132})};
    cuda::StepForm step{.folding = random.among({Folding::kNone, machine.folding()}),
                        .columns = 16 * random.among({random.between(1, 8), kMaxChannels / 16})};
    for (int i = random.between(1, kMaxSources); i > 0; --i) {
      const bool upsampled = random.one_in(2), folds = upsampled && step.folding != Folding::kNone;
      step.sources.push_back({random.among({1, 4, 20}), folds ? 4 * phases_of(step.folding) : 9, upsampled});
    }
    const Size size{random.between(1, 4000), random.between(1, 2000)};
    const cuda::Tiling tiling = cuda::choose_tiling(machine, step, size);

    ASSERT_GE(tiling.variants / step.parities() * tiling.width, step.columns);
    ASSERT_LE(tiling.resident_bytes + tiling.ring_bytes, machine.shared_bytes());
    int covered_rows = 0;
    for (const cuda::Tiling::Part& part : tiling.parts) {
      ASSERT_EQ(part.first_row, covered_rows);
      covered_rows += part.tiles.height * part.tile.height;
      ASSERT_GE(part.tiles.width * part.tile.width, size.width);
      ASSERT_GT(part.blocks, 0);
      ASSERT_EQ(part.blocks % tiling.variants, 0);
      for (const cuda::SourceForm& source : step.sources) {
        const cuda::ConvolveSource chunk = cuda::source_of_tile(step, source, part.tile);
        const int streamed = tiling.resident_bytes > 0 ? 0 : cuda::weight_bytes(tiling.width, chunk.taps);
        ASSERT_LE(tiling.stages * (chunk.patch_bytes + streamed), tiling.ring_bytes);
        ASSERT_LE(chunk.patch_pitch, cuda::ConvolveParams::kWidestPatchBytes);
      }
    }
    ASSERT_GE(covered_rows, size.height);
  }
}

// In tiles of any one shape, an eighth of 1920x1088 is 68 or more, and two slices of each are more than 132.
TEST(CudaHost, FlatterTilesForTheLastRowsSaveARound) {
  const cuda::StepForm step{.sources = {{7, 9}}, .columns = 112};
  const cuda::Tiling tiling = cuda::choose_tiling({cuda::Family::kHopper, 132}, step, {240, 136});
  ASSERT_EQ(tiling.parts.size(), 2U);
  EXPECT_LE(tiling.blocks(), 132);
  for (const cuda::Tiling::Part& part : tiling.parts)
    EXPECT_EQ(part.blocks, tiling.variants * part.tiles.width * part.tiles.height);
}

TEST(CudaHost, EachSwizzleSpreadsItsReadersOverAllBanks) {
  for (const auto& [swizzle, step] :
       {std::pair(cuda::Swizzle::kForNeighbours, 1), std::pair(cuda::Swizzle::kForEveryOtherPixel, 2)}) {
    for (int start = 0; start < 32; ++start) {
      unsigned banks = 0;
      for (int row = 0; row < 8; ++row)
        banks |= 1U << cuda::swizzled_offset(start / 2 + step * row, start % 2 * 16, swizzle) / 16 % 8;
      EXPECT_EQ(banks, 0xFFU) << start;
    }
  }
}

}  // namespace
}  // namespace usp::test
