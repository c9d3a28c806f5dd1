// The one exception of the core. Errors are for the user's mistakes; ours are asserts.
#pragma once

#include <concepts>
#include <stdexcept>
#include <string>
#include <string_view>

namespace usp {

enum class Fault { kInvalidArgument, kBadModel, kOutOfMemory, kUnsupported, kCancelled, kDevice };

class Error : public std::runtime_error {
 public:
  Error(Fault fault, const std::string& message) : std::runtime_error(message), fault_(fault) {}
  [[nodiscard]] Fault fault() const noexcept { return fault_; }

 private:
  Fault fault_;
};

inline void append(std::string& text, std::string_view part) { text += part; }
void append(std::string& text, std::integral auto number) { text += std::to_string(number); }

// Joins strings and integers. A formatting library would outweigh the whole core as WebAssembly.
template <class... Parts>
std::string join(const Parts&... parts) {
  std::string text;
  (append(text, parts), ...);
  return text;
}

template <class... Parts>
[[noreturn]] void fail(Fault fault, const Parts&... parts) {
  throw Error(fault, join(parts...));
}

// A name from a file, made fit for a message: in quotes, cut short, and without control characters.
inline std::string quote(std::string_view name) {
  constexpr size_t kLongest = 100;
  std::string text = "'";
  for (const char c : name.substr(0, kLongest)) text += static_cast<unsigned char>(c) < ' ' || c == '\x7f' ? '?' : c;
  return text + (name.size() > kLongest ? "...'" : "'");
}

}  // namespace usp
