// The unspeckle command, from its arguments to its exit code.
#pragma once

#include <span>

namespace usp::cli {

enum ExitCode : int { kSuccess = 0, kBadInput = 1, kBadUsage = 2 };

// `arguments` begins with the program's name. Results go to stdout and messages to stderr. Signals are the caller's.
ExitCode run(std::span<const char* const> arguments);

}  // namespace usp::cli
