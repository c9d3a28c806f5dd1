#include "cli/console.h"

#include <cstdio>

#include "files/text.h"
#include "platform/file_system.h"
#include "platform/process.h"

namespace usp::cli {
namespace {

// A failure here has nowhere to be reported, and must not stop the work.
void write_message(const std::string& text) { std::fputs(text.c_str(), stderr); }

}  // namespace

std::string printable(std::string_view text) {
  std::string safe;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool ends_c1_control = safe.ends_with('\xC2') && byte >= 0x80 && byte < 0xA0;
    if (ends_c1_control) safe.pop_back();
    safe += byte < ' ' || byte == 0x7F || ends_c1_control ? '?' : c;
  }
  return safe;
}

void Console::print(const std::string& result) {
  erase_bar();
  if (std::fputs(result.c_str(), stdout) == EOF || std::fflush(stdout) != 0) {
    files::refuse("cannot write to standard output: {}", system_reason());
  }
}

void Console::error(const std::string& message) { say("unspeckle: error: ", message); }

void Console::note(const std::string& message) {
  if (!quiet_) say("", message);
}

void Console::warn(const std::string& message) { say("unspeckle: warning: ", message); }

bool Console::progress(double fraction) {
  constexpr int kBarWidth = 40;
  const auto percent = static_cast<int>(100 * fraction);
  if (quiet_ || percent == shown_percent_ || !is_terminal(stderr)) return true;
  shown_percent_ = percent;
  write_message(fmt::format("\r[{:<{}}] {:3}%", std::string(percent * kBarWidth / 100, '='), kBarWidth, percent));
  return true;
}

void Console::say(std::string_view prefix, const std::string& message) {
  erase_bar();
  write_message(join(prefix, printable(message), "\n"));
}

void Console::erase_bar() {
  if (std::exchange(shown_percent_, -1) >= 0) write_message("\r\033[K");
}

}  // namespace usp::cli
