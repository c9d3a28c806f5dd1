#include "cli/shell.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/error.h"

namespace usp::fixtures {

Outcome Shell::run(const std::string& arguments, const std::string& setup) const {
  return finish(start(arguments, setup));
}

pid_t Shell::start(const std::string& arguments, const std::string& setup) const {
  std::string shell = "/bin/sh", flag = "-c";
  std::string script = join("cd '", streams_.folder().native(), "' && exec >out 2>err && cd '",
                            folder_.folder().native(), "' && ", setup, " && exec '" UNSPECKLE_COMMAND "' ", arguments);
  const std::array<char*, 4> words{shell.data(), flag.data(), script.data(), nullptr};

  // Tests that were started in the background ignore SIGINT, and so would the command.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t all;
  sigfillset(&all);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
  pid_t process = 0;
  const int error = posix_spawn(&process, shell.c_str(), nullptr, &attributes, words.data(), environ);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start a shell");
  return process;
}

Outcome Shell::finish(pid_t process) const {
  int status = 0;
  waitpid(process, &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), read_bytes(streams_ / "out"),
          read_bytes(streams_ / "err")};
}

std::string Shell::run_on_terminal(const std::string& arguments) const {
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
  if (terminal < 0 || grantpt(terminal) != 0 || unlockpt(terminal) != 0)
    throw std::runtime_error("there is no terminal");
  const pid_t process = start(join(arguments, " 2>", ptsname(terminal)));
  std::string shown;
  std::array<char, 4096> buffer{};
  for (ssize_t count = 0; (count = read(terminal, buffer.data(), buffer.size())) > 0;)
    shown.append(buffer.data(), count);
  static_cast<void>(finish(process));
  close(terminal);
  return shown;
}

}  // namespace usp::fixtures
