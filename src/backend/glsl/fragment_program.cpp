#include "backend/glsl/fragment_program.h"

#include "backend/codegen/pyramid.h"
#include "backend/codegen/taps.h"
#include "base/error.h"

namespace usp::shader {
namespace {

constexpr int kTilePixels = 4;
constexpr int kLargestPage = 65536;  // bytes; all that a constant cache can address

// A head's page is the smallest uniform block, so that its shaders serve every network and context.
constexpr int kHeadMatrices = 256, kHeadPageFloats = kHeadMatrices * kQuad * kQuad;
constexpr int kWidestHead = (kHeadMatrices / 4 - 1) * kQuad;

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
  const bool pools = step.pooled && !step.unpooled;
  return fragment_shader({"tensor", "step"}, with(placeholders, {{"SOURCES", sources},
                                                                 {"PART_CALLS", calls},
                                                                 {"SUMS", kTilePixels * cut.planes},
                                                                 {"TARGETS", (pools ? 1 : kTilePixels) * cut.planes},
                                                                 {"RELU", step.relu},
                                                                 {"POOLED", pools},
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

std::vector<float> step_page(const Program& program, const Step& step, const FragmentStep& cut, int page) {
  const int group_channels = cut.planes * kQuad;
  std::vector<float> packed(cut.page_floats());
  for (int output = 0; output < step.output_channels; ++output) {
    const FragmentStep::Place* places = &cut.places[output / group_channels * cut.parts.size()];
    for (size_t part = 0; part < cut.parts.size(); ++part) {
      if (places[part].page != page) continue;
      const Source& source = step.sources[cut.parts[part].source];
      const Range quads = cut.parts[part].quads;
      const int channels = std::min(quads.end * kQuad, program.tensors[source.tensor].channels);
      for (int c = quads.begin * kQuad; c < channels; ++c) {
        Taps taps = read_taps(step, output, kernel_input(program, source, c));
        if (source.upsampled) taps = with_middle_sums(taps);
        const size_t kernel = places[part].first_kernel + c / kQuad - quads.begin;
        for (size_t tap = 0; tap < taps.size(); ++tap) {
          packed[kernel * cut.kernel_floats() + (tap * kQuad + c % kQuad) * group_channels + output % group_channels] =
              taps[tap];
        }
      }
    }
  }
  return packed;
}

// Each has four quads of logits. Pooling needs only the first.
std::vector<float> head_page(const Program& program, int page) {
  const int level = page >= pool_page(0) ? page - pool_page(0) : std::max(page - blend_page(0), 0);
  std::vector<int> logits = page >= pool_page(0) ? pooling_logits(level)
                            : level > 0          ? blending_logits()
                                                 : full_size_logits();
  if (page < kFilterPages) logits.erase(logits.begin(), logits.begin() + ptrdiff_t{4} * kQuad * page);
  logits.resize(size_t{4} * kQuad);
  return pack_head(program.heads[level], logits, kWidestHead / kQuad);
}

// Of a stage that runs a head from so many pages. `before` has the samplers that must come first.
std::string head_shader(std::initializer_list<std::string_view> before, int pages,
                        std::initializer_list<std::string_view> files, const Placeholders& placeholders) {
  std::string shader =
      image_fragment_shader(before, placeholders) + glsl({"tensor", "pyramid", "pyramid_level"}, placeholders);
  for (int i = 0; i < pages; ++i) shader += glsl({"head_page"}, {{"I", i}, {"HEAD_MATRICES", kHeadMatrices}});
  return shader + glsl(files, placeholders);
}

}  // namespace

FragmentProgram::FragmentProgram(const Program& lowered, const ContextLimits& context, bool half_tensors)
    : program(lowered), limits(context), half(half_tensors) {
  for (const Step& step : program.steps) {
    const int first_page = steps.empty() ? 0 : first_head_page();
    steps.push_back(cut_step(program, step, limits));
    steps.back().first_page = first_page;
  }
  for (const Head& head : program.heads) {
    if (head.input_channels > kWidestHead)
      fail(Fault::kUnsupported, "a head has ", head.input_channels, " input channels, and WebGL2 takes at most ",
           kWidestHead);
  }
}

// A texture has one shape, so tensors share none.
Traits FragmentProgram::traits() const {
  return {.channel_block = kQuad * std::ranges::max(steps, {}, &FragmentStep::planes).planes,
          .element_bytes = half ? 2 : 4,
          .row_quantum = 2,
          .first_unshared_level = 0,
          .logit_bytes = 0};
}

std::vector<std::string> FragmentProgram::fragment_shaders() const {
  const bool is_pyramid = program.family() == Family::kPyramid;
  const Placeholders placeholders =
      with(pyramid_placeholders(glsl_literal), {{"HALF", half}, {"IMAGES", program.tensors[0].channels / 3}});
  std::vector<std::string> shaders = image_fragment_shaders();
  shaders.push_back(image_fragment_shader({"census"}, {{"CENSUS_SIDE", kCensusSide}}));
  shaders.push_back(is_pyramid ? image_fragment_shader({"tensor", "pyramid", "pyramid_encode"}, placeholders)
                               : image_fragment_shader({"tensor", "encode"}, placeholders));
  for (const bool words : {false, true}) {
    const Placeholders own = with(placeholders, {{"WORDS", words}});
    shaders.push_back(is_pyramid ? head_shader({"write_pixels"}, kFilterPages, {"pyramid_taps", "pyramid_filter"}, own)
                                 : image_fragment_shader({"write_pixels", "tensor", "decode"}, own));
  }
  for (const bool words : {false, true})
    shaders.push_back(image_fragment_shader({"write_pixels", "release"}, {{"WORDS", words}}));
  for (size_t i = 0; i < steps.size(); ++i) shaders.push_back(step_shader(program.steps[i], steps[i], placeholders));
  if (!is_pyramid) return shaders;
  shaders.push_back(fragment_shader({"tensor", "max_pool"}, with(placeholders, {{"MOST_PLANES", kMostPlanes}})));
  shaders.push_back(image_fragment_shader({"tensor", "pyramid", "pyramid_plane"}, placeholders));
  shaders.push_back(head_shader({}, 1, {"pyramid_pool"}, placeholders));
  shaders.push_back(head_shader({}, 1, {"pyramid_taps", "pyramid_blend"}, placeholders));
  return shaders;
}

std::vector<float> FragmentProgram::page(int index) const {
  if (index >= first_head_page()) return head_page(program, index - first_head_page());
  size_t step = 0;
  while (index >= steps[step].first_page + steps[step].pages()) ++step;
  return step_page(program, program.steps[step], steps[step], index - steps[step].first_page);
}

uint64_t FragmentProgram::weight_bytes() const {
  uint64_t bytes = sizeof(float) * kHeadPageFloats * (page_count() - first_head_page());
  for (const FragmentStep& step : steps) bytes += step.pages() * step.page_floats() * sizeof(float);
  return bytes;
}

}  // namespace usp::shader
