// Turns the files in wgsl/shaders/ and glsl/shaders/ into shaders. They are in those languages but for two things:
//   ${NAME}                                       a placeholder, filled with our own text and never a user's
//   @unroll for (var i = 0; i < 3; i++) { ... }   is written out, with `i` a constant in each copy; in GLSL, `int i`
// Arrays only stay in registers when every index is constant, and no shader compiler promises to unroll.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace usp::shader {

struct Placeholder {
  Placeholder(std::string_view key, std::string text) : name(key), value(std::move(text)) {}
  Placeholder(std::string_view key, int number) : name(key), value(std::to_string(number)) {}

  std::string_view name;
  std::string value;
};

using Placeholders = std::vector<Placeholder>;

inline Placeholders with(Placeholders placeholders, std::initializer_list<Placeholder> more) {
  placeholders.insert(placeholders.end(), more);
  return placeholders;
}

struct File {
  std::string_view name, text;
};

// The named files, one after the other, filled and unrolled.
std::string instantiate(std::span<const File> folder, std::initializer_list<std::string_view> files,
                        std::span<const Placeholder> placeholders);

}  // namespace usp::shader
