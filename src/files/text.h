// The little text handling that names and messages need.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "platform/path.h"

namespace usp::files {

using usp::Path;
using usp::quote_path;

// Only ASCII, so that the locale cannot change which layer is picked.
inline std::string lower_case(std::string text) {
  std::transform(text.begin(), text.end(), text.begin(),
                 [](char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; });
  return text;
}

// What is left of a name without its case, spaces and punctuation, which programs change as they pass it on.
inline std::string name_key(std::string_view name) {
  std::string key = lower_case(std::string(name));
  std::erase_if(key, [](char c) { return std::string_view(" _-.()").find(c) != std::string_view::npos; });
  return key;
}

// Throws the error for input that cannot be used.
template <class... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw Error(Fault::kInvalidArgument, fmt::format(format, std::forward<Arguments>(arguments)...));
}

// Runs `work`, and puts the file's name before whatever it throws: "cannot read 'a.exr': it is truncated".
template <class Work>
auto naming_file(std::string_view verb, const Path& path, Work&& work) {
  try {
    return std::forward<Work>(work)();
  } catch (const Error& error) {
    fail(error.fault(), "cannot ", verb, " ", quote_path(path), ": ", error.what());
  } catch (const std::bad_alloc&) {
    fail(Fault::kOutOfMemory, "cannot ", verb, " ", quote_path(path), ": it asks for more memory than there is");
  } catch (const std::exception& error) {
    refuse("cannot {} {}: {}", verb, quote_path(path), error.what());
  }
}

}  // namespace usp::files
