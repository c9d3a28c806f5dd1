// Turns the files in wgsl/ and glsl/ into shaders. They are in those languages but for two things:
//   ${NAME}                                       a hole, filled with text of ours and never with a user's
//   @unroll for (var i = 0; i < 3; i++) { ... }   is written out, with `i` a constant in each copy; in GLSL, `int i`
// Arrays only stay in registers when every index is constant, and no shader compiler promises to unroll.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace usp::shader {

struct Hole {
  Hole(std::string_view hole, std::string text) : name(hole), value(std::move(text)) {}
  Hole(std::string_view hole, int number) : name(hole), value(std::to_string(number)) {}

  std::string_view name;
  std::string value;
};

using Holes = std::vector<Hole>;

inline Holes with(Holes holes, std::initializer_list<Hole> more) {
  holes.insert(holes.end(), more);
  return holes;
}

struct File {
  std::string_view name, text;
};

// The named files, one after the other, filled and unrolled.
std::string instantiate(std::span<const File> folder, std::initializer_list<std::string_view> files,
                        std::span<const Hole> holes);
// Those of wgsl/.
std::string instantiate(std::initializer_list<std::string_view> files, std::span<const Hole> holes);

// Exact, and in a form that WGSL reads as an f32.
std::string float_literal(float value);

}  // namespace usp::shader
