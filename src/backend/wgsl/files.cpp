#include "backend/wgsl/files.h"

#include <array>
#include <charconv>
#include <cmath>

#include "base/error.h"

namespace usp::shader {
namespace {

constexpr File kWgslFiles[] = {
#include "wgsl_files.inc"
};

}  // namespace

std::string instantiate(std::initializer_list<std::string_view> files, std::span<const Placeholder> placeholders) {
  return instantiate(kWgslFiles, files, placeholders);
}

std::string float_literal(float value) {
  constexpr int kBits = 24;
  int exponent = 0;
  std::array<char, 8> digits{};
  const auto mantissa = static_cast<int>(std::ldexp(std::frexp(value, &exponent), kBits));
  std::to_chars(digits.data(), digits.data() + digits.size(), mantissa, 16);
  return join("0x", digits.data(), "p", exponent - kBits, "f");
}

}  // namespace usp::shader
