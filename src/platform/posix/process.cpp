#include "platform/process.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>

namespace usp {
namespace {

std::atomic<Handler> interruption_handler, ctrl_c_handler;
std::atomic<const char*> interruption_message;

void handle_unless_ignored(int signal, void (*handler)(int)) {
  if (std::signal(signal, handler) == SIG_IGN) std::signal(signal, SIG_IGN);
}

// Dying by the signal, and not exiting, is what tells a shell to leave its loop too.
void end_by(int signal) {
  interruption_handler.load()();
  const char* message = interruption_message;
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, message, std::strlen(message));
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

std::vector<std::string> start_command(int count, char** arguments) {
  std::signal(SIGXFSZ, SIG_IGN);
  return {arguments, arguments + count};
}

void before_interruption(Handler handler, const char* message) {
  interruption_handler = handler;
  interruption_message = message;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) handle_unless_ignored(signal, end_by);
}

void catch_ctrl_c(Handler handler) {
  ctrl_c_handler = handler;
  handle_unless_ignored(SIGINT, [](int /*signal*/) { ctrl_c_handler.load()(); });
}

bool is_terminal(std::FILE* stream) { return isatty(fileno(stream)) != 0; }

}  // namespace usp
