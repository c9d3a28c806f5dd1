#include "platform/cxx_library.h"

#ifdef __linux__
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

namespace usp {

void restart_for_cxx_library_beside(const Path& library, std::span<const char* const> arguments) {
  namespace fs = std::filesystem;
  constexpr const char* kName = "libstdc++.so.6";  // a link to a name with the whole version
  constexpr const char* kSignOfRestart = "UNSPECKLE_RESTARTED";
  void* loaded = dlopen(kName, RTLD_LAZY | RTLD_NOLOAD);
  link_map* about = nullptr;
  if (loaded == nullptr || dlinfo(loaded, RTLD_DI_LINKMAP, &about) != 0 || std::getenv(kSignOfRestart) != nullptr)
    return;

  std::error_code ignored;
  const Path ours = fs::canonical(about->l_name, ignored);
  const Path theirs = fs::canonical(fs::canonical(library, ignored).parent_path() / kName, ignored);
  if (strverscmp(theirs.filename().c_str(), ours.filename().c_str()) <= 0) return;

  // By descriptor, which stays open, because LD_PRELOAD would split a path at its spaces.
  const int file = open(theirs.c_str(), O_RDONLY);  // NOLINT(android-cloexec-open)
  const char* others = std::getenv("LD_PRELOAD");
  setenv("LD_PRELOAD", join(others != nullptr ? others : "", " /proc/self/fd/", file).c_str(), 1);
  setenv(kSignOfRestart, "1", 1);
  std::vector<const char*> words(arguments.begin(), arguments.end());
  words.push_back(nullptr);
  // If this fails, so does loading the library, and that says why.
  execv(fs::read_symlink("/proc/self/exe", ignored).c_str(), const_cast<char* const*>(words.data()));
}

}  // namespace usp
#else
void usp::restart_for_cxx_library_beside(const Path& /*library*/, std::span<const char* const> /*arguments*/) {}
#endif
