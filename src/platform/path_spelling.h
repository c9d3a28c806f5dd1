// Paths as users type them.
#pragma once

#include <vector>

#include "platform/path.h"

namespace usp {

// Windows's shells leave * and ? to the program. This gives the files whose names fit, in order, or else the argument.
std::vector<Path> expand_as_a_shell_would(const Path& argument);

// The same for two paths that the system takes for one by their spelling alone: on Windows, in any case.
Path spelling_for_comparison(const Path& path);

}  // namespace usp
