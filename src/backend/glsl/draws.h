// The draw list: what a runner has to say to a WebGL2 context, as plain data.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "backend/codegen/common.h"
#include "plan/task.h"

namespace usp::shader {

// What a runner tells the core about its context. The defaults are the least that WebGL2 allows.
struct ContextLimits {
  int render_targets = 4;  // of the tensors' format, in one framebuffer
  int largest_texture = 2048;
  int largest_uniform_block = 16384;  // bytes
};

// A 2D array texture of RGBA texels that starts as zeros. A draw into it writes all its layers.
struct TextureShape {
  enum class Texel { kFloat, kHalf, kWord };

  Size size;  // empty if the plan has no use for it
  int layers = 1;
  Texel texel = Texel::kWord;

  [[nodiscard]] uint64_t bytes() const {
    return uint64_t{texel == Texel::kHalf ? 8U : 16U} * layers * size.width * size.height;
  }
};

// Textures are numbered: the run's images, which are 2D textures, and from here on the runner's own.
inline constexpr int kFirstOwnTexture = 4096;

// Tensors follow these.
enum TextureIndex : int {
  kNoTexture = -1,
  kSizesTexture = kFirstOwnTexture,
  kCensusTexture,
  kHoldingTexture,
  kSummaryTexture,  // and the next
  kFirstTensorTexture = kSummaryTexture + 2
};

// One triangle over a viewport. The shader's samplers take `textures` in the order in which it declares them. Its first
// uniform block takes `params`, and the others take `pages` of the program's weights.
struct Draw {
  static constexpr size_t kMaxParamBytes = 512;
  static constexpr size_t kMaxPages = 11;         // WebGL2 promises 12 blocks
  static constexpr size_t kParamAlignment = 256;  // the most that a context may ask of a uniform block's offset

  int shader = 0;
  int stage = 0;  // for the profile
  int target = 0;
  Rect viewport;
  int channel_mask = 0b1111;  // red is the lowest bit
  int texture_count = 0, page_count = 0;
  std::array<int, kMaxSources> textures{};
  std::array<int, kMaxPages> pages{};
  // So aligned that an array of draws, uploaded as it is, is the buffer of their uniforms.
  alignas(kParamAlignment) std::array<std::byte, kMaxParamBytes> params{};
};

using Draws = std::vector<Draw>;

template <class Uniforms>
Draw make_draw(const Draw& bare, const Uniforms& uniforms, std::initializer_list<int> textures) {
  static_assert(sizeof uniforms <= Draw::kMaxParamBytes);
  Draw draw = bare;
  std::memcpy(draw.params.data(), &uniforms, sizeof uniforms);
  for (const int texture : textures) draw.textures[draw.texture_count++] = texture;
  return draw;
}

}  // namespace usp::shader
