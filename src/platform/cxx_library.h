// A process can have only one shared C++ library, and the first that is loaded stays.
#pragma once

#include <span>

#include "platform/path.h"

namespace usp {

// If `library` comes with a newer one than this process has, as conda's do, starts the command again on that one and
// does not return. `arguments` are those of main().
void restart_for_cxx_library_beside(const Path& library, std::span<const char* const> arguments);

}  // namespace usp
