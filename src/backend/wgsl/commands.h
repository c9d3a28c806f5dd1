// The dispatch list: what a runner has to say to a WebGPU queue, as plain data.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <variant>
#include <vector>

#include "backend/codegen/common.h"
#include "plan/task.h"

namespace usp::shader {

inline constexpr int kBindingAlignment = 256;

struct Binding {
  enum class Kind {
    kWorking,      // `index` is into the buffer plan
    kWeights,      // `index` is as for ShaderProgram::weights()
    kImageBuffer,  // `index` is one of the run's images
    kImageTexture,
    kSpareTexture  // any 2D float texture, where the shader will not look
  };

  Kind kind = Kind::kWorking;
  int index = 0;
  uint64_t offset = 0, bytes = 0;  // of a buffer; no bytes means all of it
};

inline Binding working(int buffer) { return {Binding::Kind::kWorking, buffer}; }

// Binding 0 is a uniform buffer that holds `params`, and `bindings` follow from 1 on.
struct Dispatch {
  static constexpr size_t kMaxParamBytes = 512;
  static constexpr size_t kMaxBindings = 12;

  int shader = 0;
  int stage = 0;  // for the profile
  std::array<int, 3> groups{1, 1, 1};
  std::array<Binding, kMaxBindings> bindings;
  size_t binding_count = 0;
  std::array<std::byte, kMaxParamBytes> params{};
};

template <class Params>
Dispatch make_dispatch(int shader, int stage, const Params& params, std::initializer_list<Binding> bindings) {
  static_assert(sizeof params <= Dispatch::kMaxParamBytes);
  Dispatch dispatch{.shader = shader, .stage = stage, .binding_count = bindings.size()};
  std::ranges::copy(bindings, dispatch.bindings.begin());
  std::memcpy(dispatch.params.data(), &params, sizeof params);
  return dispatch;
}

// With enough workgroups, each of which covers `group`.
inline Dispatch over(Size covered, Size group, Dispatch dispatch) {
  dispatch.groups[0] = divide_up(covered.width, group.width);
  dispatch.groups[1] = divide_up(covered.height, group.height);
  return dispatch;
}

// Moves a rectangle between an image that shaders cannot reach and the start of a working buffer. A host image is
// packed RGB floats there, and a texture is its own texels.
struct Transfer {
  enum class Direction { kToBuffer, kToImage };

  Direction direction = Direction::kToBuffer;
  int image = kColorImage;
  Rect rect;
  int buffer = 0;
  uint32_t row_bytes = 0;
};

using Command = std::variant<Dispatch, Transfer>;

class CommandSink {
 public:
  virtual ~CommandSink() = default;
  virtual void add(const Command& command) = 0;
};

}  // namespace usp::shader
