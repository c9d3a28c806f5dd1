// Runs the built command as a user would: from a shell, in a folder of its own.
#pragma once

#include <sys/types.h>

#include <string>

#include "files/fixtures.h"

namespace usp::fixtures {

struct Outcome {
  int code = 0;  // as a shell reports it: 128 and the number for a signal
  std::string out, err;
};

class Shell {
 public:
  [[nodiscard]] const Scratch& folder() const { return folder_; }
  Path operator/(const Path& name) const { return folder_ / name; }

  // `setup` is shell code to run first, such as a ulimit.
  [[nodiscard]] Outcome run(const std::string& arguments, const std::string& setup = ":") const;

  [[nodiscard]] pid_t start(const std::string& arguments, const std::string& setup = ":") const;
  [[nodiscard]] Outcome finish(pid_t process) const;

  // What it writes to stderr when that is a terminal.
  [[nodiscard]] std::string run_on_terminal(const std::string& arguments) const;

 private:
  Scratch folder_, streams_;
};

}  // namespace usp::fixtures
