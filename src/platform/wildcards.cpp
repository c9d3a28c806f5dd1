#include "platform/wildcards.h"

#include <optional>
#include <utility>

namespace usp {
namespace {

bool take(std::string_view& pattern, char wanted) {
  if (!pattern.starts_with(wanted)) return false;
  pattern.remove_prefix(1);
  return true;
}

unsigned char take_literal(std::string_view& pattern) {
  if (pattern.size() > 1) take(pattern, '\\');
  const char literal = pattern[0];
  pattern.remove_prefix(1);
  return static_cast<unsigned char>(literal);
}

// Whether the set at the front holds `byte`. If there is none, or it is never closed, this takes nothing.
std::optional<bool> take_set(std::string_view& pattern, unsigned char byte) {
  std::string_view rest = pattern;
  if (!take(rest, '[')) return std::nullopt;
  const bool is_negated = take(rest, '!') || take(rest, '^');
  for (bool holds = false; !rest.empty();) {
    const unsigned char first = take_literal(rest);
    const bool is_range = rest.size() > 1 && rest[1] != ']' && take(rest, '-');
    const unsigned char last = is_range ? take_literal(rest) : first;
    holds |= first <= byte && byte <= last;
    if (take(rest, ']')) {
      pattern = rest;
      return holds != is_negated;
    }
  }
  return std::nullopt;
}

// Takes what stands for one byte, and says whether this one fits.
bool take_one(std::string_view& pattern, unsigned char byte) {
  if (pattern.empty()) return false;
  if (take(pattern, '?')) return true;
  if (const std::optional<bool> holds = take_set(pattern, byte)) return *holds;
  return take_literal(pattern) == byte;
}

}  // namespace

// After a mismatch only the latest star takes more: whatever an earlier one could take, it can too.
bool fits_wildcards(std::string_view pattern, std::string_view text) {
  std::optional<std::pair<std::string_view, std::string_view>> after_star;
  while (!text.empty()) {
    if (take(pattern, '*')) {
      after_star = {pattern, text};
    } else if (take_one(pattern, static_cast<unsigned char>(text[0]))) {
      text.remove_prefix(1);
    } else if (after_star) {
      after_star->second.remove_prefix(1);
      pattern = after_star->first;
      text = after_star->second;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*') == std::string_view::npos;
}

}  // namespace usp
