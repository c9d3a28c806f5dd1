// Environment variables. An empty one counts as unset.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <string>

namespace usp::oidn {

// In lower case.
inline std::optional<std::string> environment_word(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  std::string word = value;
  for (char& c : word) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return word;
}

// What is no number reads as 0.
inline std::optional<int> environment_number(const char* name) {
  const std::optional<std::string> word = environment_word(name);
  if (!word) return std::nullopt;
  return static_cast<int>(std::clamp<long>(std::strtol(word->c_str(), nullptr, 10), INT32_MIN, INT32_MAX));
}

}  // namespace usp::oidn
