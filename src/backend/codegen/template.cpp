#include "backend/codegen/template.h"

#include <algorithm>
#include <cassert>
#include <charconv>

#include "base/error.h"

namespace usp::shader {
namespace {

// Removes the text up to and including `end` from the front, and returns it without `end`.
std::string_view take_until(std::string_view& text, std::string_view end) {
  const std::string_view taken = text.substr(0, text.find(end));
  text.remove_prefix(std::min(taken.size() + end.size(), text.size()));
  return taken;
}

// The same for the rest of a block whose opening brace is already taken.
std::string_view take_block(std::string_view& text) {
  size_t end = 0;
  for (int depth = 1; depth > 0; ++end)
    depth += static_cast<int>(text[end] == '{') - static_cast<int>(text[end] == '}');
  const std::string_view body = text.substr(0, end - 1);
  text.remove_prefix(end);
  return body;
}

std::string fill(std::string_view text, std::span<const Placeholder> placeholders) {
  std::string filled;
  while (filled += take_until(text, "${"), !text.empty()) {
    const auto placeholder = std::ranges::find(placeholders, take_until(text, "}"), &Placeholder::name);
    assert(placeholder != placeholders.end());
    filled += placeholder->value;
  }
  return filled;
}

std::string unroll(std::string_view text) {
  std::string unrolled;
  while (unrolled += take_until(text, "@unroll for ("), !text.empty()) {
    const std::string_view type = take_until(text, " ") == "int" ? "int " : "";
    const std::string_view counter = take_until(text, " = 0; ");
    take_until(text, " < ");
    const std::string_view bound = take_until(text, "{");
    const std::string body = unroll(take_block(text));
    int count = 0;
    std::from_chars(bound.data(), bound.data() + bound.size(), count);
    assert(count > 0);
    for (int i = 0; i < count; ++i) unrolled += join("{ const ", type, counter, " = ", i, ";", body, "}\n");
  }
  return unrolled;
}

}  // namespace

std::string instantiate(std::span<const File> folder, std::initializer_list<std::string_view> files,
                        std::span<const Placeholder> placeholders) {
  std::string text;
  for (const std::string_view name : files) {
    const auto file = std::ranges::find(folder, name, &File::name);
    assert(file != folder.end());
    text += file->text;
  }
  return unroll(fill(text, placeholders));
}

}  // namespace usp::shader
