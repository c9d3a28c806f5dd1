#include <unistd.h>

#include <csignal>
#include <string_view>

#include "cli/command.h"
#include "files/atomic_file.h"

namespace {

// Dying by the signal, and not exiting, is what tells a shell to leave its loop too.
void stop(int signal) {
  usp::files::remove_unfinished_outputs();
  constexpr std::string_view kMessage = "\nunspeckle: interrupted\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

int main(int argc, char** argv) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(signal, stop) == SIG_IGN) std::signal(signal, SIG_IGN);  // as nohup asks
  }
  std::signal(SIGXFSZ, SIG_IGN);  // a limit on file size is then an error like a full disk
  return usp::cli::run({argv, static_cast<size_t>(argc)});
}
