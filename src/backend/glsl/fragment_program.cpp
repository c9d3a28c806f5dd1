#include "backend/glsl/fragment_program.h"

#include "backend/codegen/taps.h"
#include "base/error.h"

namespace usp::shader {
namespace {

constexpr int kTilePixels = 4;
constexpr int kLargestPage = 65536;  // bytes; all that a constant cache can address

FragmentStep cut_step(const Program& program, const Step& step, const ContextLimits& limits) {
  const int quads = divide_up(step.output_channels, kQuad);
  FragmentStep cut{.planes = std::min({quads, limits.render_targets / kTilePixels, kMostPlanes})};
  cut.groups = divide_up(quads, cut.planes);
  cut.page_kernels = std::min(limits.largest_uniform_block, kLargestPage) / (cut.kernel_floats() * int{sizeof(float)});

  for (int i = 0; i < static_cast<int>(step.sources.size()); ++i) {
    const Range all{0, divide_up(program.tensors[step.sources[i].tensor].channels, kQuad)};
    for (int first = 0; first < all.end; first += cut.page_kernels)
      cut.parts.push_back({i, Range{first, first + cut.page_kernels}.within(all)});
  }
  if (cut.parts.size() > Draw::kMaxPages) {
    fail(Fault::kUnsupported, quote(step.name), " has ", step.input_channels,
         " input channels, whose weights do not fit this WebGL2 context's uniform blocks");
  }

  FragmentStep::Place next;
  for (int group = 0; group < cut.groups; ++group) {
    for (const FragmentStep::Part& part : cut.parts) {
      if (next.first_kernel + part.quads.size() > cut.page_kernels) next = {next.page + 1, 0};
      cut.places.push_back(next);
      next.first_kernel += part.quads.size();
    }
  }
  return cut;
}

std::string step_shader(const Step& step, const FragmentStep& cut, const Placeholders& common) {
  const Placeholders placeholders = with(common, {{"PLANES", cut.planes}, {"PAGE_KERNELS", cut.page_kernels}});
  std::string sources, calls;
  for (size_t i = 0; i < step.sources.size(); ++i) sources += join("uniform sampler2DArray source_", i, ";\n");
  for (int i = 0; i < static_cast<int>(cut.parts.size()); ++i) {
    const int source = cut.parts[i].source;
    sources += glsl({step.sources[source].upsampled ? "upsampled_part" : "plain_part"},
                    with(placeholders, {{"I", i}, {"SOURCE", source}}));
    calls += join("add_part_", i, "(corner);\n");
  }
  return fragment_shader({"tensor", "step"},
                         with(placeholders, {{"SOURCES", sources},
                                             {"PART_CALLS", calls},
                                             {"SUMS", kTilePixels * cut.planes},
                                             {"TARGETS", (step.pooled ? 1 : kTilePixels) * cut.planes},
                                             {"RELU", step.relu},
                                             {"POOLED", step.pooled},
                                             {"MOST_PLANES", kMostPlanes},
                                             {"MOST_SOURCES", int{kMaxSources}},
                                             {"MOST_PARTS", int{Draw::kMaxPages}}}));
}

// For shaders/upsampled_part.glsl: along each axis, the middle tap becomes the sum of the three.
Taps with_middle_sums(Taps taps) {
  for (size_t y = 0; y < 3; ++y) taps[3 * y + 1] += taps[3 * y] + taps[3 * y + 2];
  for (size_t x = 0; x < 3; ++x) taps[x + 3] += taps[x] + taps[x + 6];
  return taps;
}

}  // namespace

FragmentProgram::FragmentProgram(const Program& lowered, const ContextLimits& context, bool half_tensors)
    : program(lowered), limits(context), half(half_tensors) {
  for (const Step& step : program.steps) steps.push_back(cut_step(program, step, limits));
}

// A texture has one shape, so tensors share none.
Traits FragmentProgram::traits() const {
  return {.channel_block = kQuad * std::ranges::max(steps, {}, &FragmentStep::planes).planes,
          .element_bytes = half ? 2 : 4,
          .row_quantum = 2,
          .first_unshared_level = 0};
}

std::vector<std::string> FragmentProgram::fragment_shaders() const {
  const Placeholders placeholders{{"HALF", half}, {"IMAGES", program.tensors[0].channels / 3}};
  std::vector<std::string> shaders = image_fragment_shaders();
  shaders.push_back(image_fragment_shader({"census"}, {{"CENSUS_SIDE", kCensusSide}}));
  shaders.push_back(image_fragment_shader({"tensor", "encode"}, placeholders));
  for (const bool words : {false, true})
    shaders.push_back(
        image_fragment_shader({"write_pixels", "tensor", "decode"}, with(placeholders, {{"WORDS", words}})));
  for (const bool words : {false, true})
    shaders.push_back(image_fragment_shader({"write_pixels", "release"}, {{"WORDS", words}}));
  for (size_t i = 0; i < steps.size(); ++i) shaders.push_back(step_shader(program.steps[i], steps[i], placeholders));
  return shaders;
}

std::vector<float> FragmentProgram::weights(size_t index) const {
  const Step& step = program.steps[index];
  const FragmentStep& cut = steps[index];
  const int group_channels = cut.planes * kQuad;
  std::vector<float> packed(cut.pages() * cut.page_floats());
  for (int output = 0; output < step.output_channels; ++output) {
    const FragmentStep::Place* place = &cut.places[output / group_channels * cut.parts.size()];
    for (const auto& [source_index, quads] : cut.parts) {
      const Source& source = step.sources[source_index];
      const int channels = std::min(quads.end * kQuad, program.tensors[source.tensor].channels);
      for (int c = quads.begin * kQuad; c < channels; ++c) {
        Taps taps = read_taps(step, output, source.first_channel + c);
        if (source.upsampled) taps = with_middle_sums(taps);
        const size_t kernel = place->page * cut.page_kernels + place->first_kernel + c / kQuad - quads.begin;
        for (size_t tap = 0; tap < taps.size(); ++tap) {
          packed[kernel * cut.kernel_floats() + (tap * kQuad + c % kQuad) * group_channels + output % group_channels] =
              taps[tap];
        }
      }
      ++place;
    }
  }
  return packed;
}

uint64_t FragmentProgram::weight_bytes() const {
  uint64_t bytes = 0;
  for (const FragmentStep& step : steps) bytes += step.pages() * step.page_floats() * sizeof(float);
  return bytes;
}

}  // namespace usp::shader
