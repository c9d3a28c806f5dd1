#include "backend/shader/step_kernels.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/error.h"

namespace usp::shader {
namespace {

int knob(const char* name, int fallback) { return getenv(name) ? atoi(getenv(name)) : fallback; }

using Taps = std::array<float, 9>;

Taps taps_of(const Step& step, int output, int input) {
  Taps taps;
  step.weight->read((size_t{1} * output * step.input_channels + input) * taps.size(), taps);
  return taps;
}

int blocks_of(const Program& program, const Source& source) {
  return divide_up(program.tensors[source.tensor].channels, kQuad);
}

// ---- wgsl/direct.wgsl ----

int direct_group_blocks(const Step& step) { return step.output_channels <= kQuad ? 1 : 2; }

// Of one group's weights, without its biases.
size_t direct_floats(const Step& step) {
  return size_t{9} * round_up(step.input_channels, kQuad) * direct_group_blocks(step) * kQuad;
}

// Winograd would spend more on transforms than it saves, or compute 32 channels to keep 4.
bool suits_direct(const Step& step) {
  constexpr size_t kWorkgroupBytes = 16 << 10;
  return step.sources.size() == 1 && !step.has_upsampled_source() && !step.pooled &&
         (step.input_channels <= knob("DIN", 3) * kQuad || step.output_channels <= kQuad) &&
         direct_floats(step) * sizeof(float) <= kWorkgroupBytes;
}

StepKernel direct_kernel(const Step& step, const Holes& holes) {
  const int blocks = direct_group_blocks(step), groups = divide_up(step.output_channels, blocks * kQuad);
  return {.wgsl = instantiate({"rows", "step", "direct"},
                              with(holes, {{"BLOCKS", blocks}, {"CHANNELS", step.input_channels}})),
          .group_pixels = {32, 16},
          .channel_groups = groups,
          .weight_floats = groups * (direct_floats(step) + size_t{1} * blocks * kQuad)};
}

void pack_direct(const Step& step, std::span<float> packed) {
  const int blocks = direct_group_blocks(step), width = blocks * kQuad;
  for (int first = 0; first < step.output_channels; first += width) {
    const int outputs = std::min(width, step.output_channels - first);
    for (int c = 0; c < step.input_channels; ++c) {
      for (int o = 0; o < outputs; ++o) {
        const Taps taps = taps_of(step, first + o, c);
        for (int tap = 0; tap < 9; ++tap) {
          const int matrix = (c / kQuad * 9 + tap % 3 * 3 + tap / 3) * blocks + o / kQuad;
          packed[(matrix * kQuad + c % kQuad) * kQuad + o % kQuad] = taps[tap];
        }
      }
    }
    step.bias->read(first, packed.subspan(direct_floats(step), outputs));
    packed = packed.subspan(direct_floats(step) + width);
  }
}

// ---- wgsl/winograd.wgsl ----

constexpr int kGroupChannels = 8 * kQuad;
constexpr std::array<uint8_t, 16> kPositionAtSeat{0, 1, 3, 4, 5, 7, 12, 13, 15, 2, 6, 8, 9, 10, 11, 14};

int seats_of(const Source& source) { return source.upsampled ? 9 : 16; }

// Of one group's weights for one source.
size_t source_floats(const Program& program, const Source& source) {
  return size_t{1} * blocks_of(program, source) * kQuad * seats_of(source) * kGroupChannels;
}

StepKernel winograd_kernel(const Program& program, const Step& step, Holes holes) {
  holes = with(holes, {{"TURN", knob("TURN", 1) == 1 ? "group.x + group.y + group.y / 4 + group.z" : "0"}});
  std::string functions, calls;
  size_t group_floats = kGroupChannels;  // the biases
  for (int i = 0; i < static_cast<int>(step.sources.size()); ++i) {
    const Source& source = step.sources[i];
    functions += instantiate({"winograd_source"}, with(holes, {{"I", i},
                                                               {"BINDING", 3 + i},
                                                               {"SOURCE_BLOCKS", blocks_of(program, source)},
                                                               {"UPSAMPLED", source.upsampled},
                                                               {"SEATS", seats_of(source)}}));
    calls += join("next_weight = add_source_", i, "(next_weight, corner, role);\n");
    group_floats += source_floats(program, source);
  }
  std::array<uint32_t, 2> digits{};
  for (int seat = 0; seat < 16; ++seat) digits[seat / 8] |= uint32_t{kPositionAtSeat[seat]} << (seat % 8 * 4);

  const int groups = divide_up(step.output_channels, kGroupChannels);
  return {.wgsl = instantiate({"rows", "step", "winograd"},
                              with(holes, {{"POSITION_AT_SEAT", join(digits[0], ", ", digits[1])},
                                           {"GROUP_QUADS", static_cast<int>(group_floats / kQuad)},
                                           {"SOURCE_FUNCTIONS", functions},
                                           {"SOURCE_CALLS", calls}})),
          .group_pixels = {16, 4},
          .channel_groups = groups,
          .weight_floats = groups * group_floats};
}

float winograd_weight(const Taps& taps, int position) {
  const auto at_point = [](int point, float a, float b, float c) {
    return point == 0 ? a : point == 3 ? c : (a + c + (point == 1 ? b : -b)) / 2;
  };
  const auto row = [&](int y) { return at_point(position % 4, taps[3 * y], taps[3 * y + 1], taps[3 * y + 2]); };
  return at_point(position / 4, row(0), row(1), row(2));
}

void pack_winograd(const Program& program, const Step& step, std::span<float> packed) {
  for (int first = 0; first < step.output_channels; first += kGroupChannels) {
    const int outputs = std::min(kGroupChannels, step.output_channels - first);
    for (const Source& source : step.sources) {
      const int seats = seats_of(source);
      for (int c = 0; c < program.tensors[source.tensor].channels; ++c) {
        for (int o = 0; o < outputs; ++o) {
          const Taps taps = taps_of(step, first + o, source.first_channel + c);
          const int block = o / kQuad, load = (c / kQuad * 2 + block % 2) * kQuad + c % kQuad;
          for (int seat = 0; seat < seats; ++seat) {
            packed[((load * seats + seat) * 4 + block / 2) * kQuad + o % kQuad] =
                winograd_weight(taps, kPositionAtSeat[seat]);
          }
        }
      }
      packed = packed.subspan(source_floats(program, source));
    }
    step.bias->read(first, packed.first(outputs));
    packed = packed.subspan(kGroupChannels);
  }
}

}  // namespace

StepKernel make_step_kernel(const Program& program, const Step& step, const Holes& holes) {
  const Holes all = with(holes, {{"SOURCES", static_cast<int>(step.sources.size())},
                                 {"RESULT_BLOCKS", divide_up(step.output_channels, kQuad)},
                                 {"RELU", step.relu},
                                 {"POOLED", step.pooled}});
  return suits_direct(step) ? direct_kernel(step, all) : winograd_kernel(program, step, all);
}

std::vector<float> pack_weights(const Program& program, const Step& step, const StepKernel& kernel) {
  std::vector<float> packed(kernel.weight_floats);
  suits_direct(step) ? pack_direct(step, packed) : pack_winograd(program, step, packed);
  return packed;
}

}  // namespace usp::shader
