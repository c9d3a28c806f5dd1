#include "platform/resource_folder.h"

#include <dlfcn.h>

namespace usp {
namespace {

std::filesystem::path locate_library() noexcept {
  Dl_info library{};
  if (dladdr(reinterpret_cast<const void*>(&locate_library), &library) == 0) return {};
  std::error_code ignored;
  return std::filesystem::canonical(library.dli_fname, ignored);
}

// Found at load time: the loader's path may be relative, and the program may change its directory later.
const std::filesystem::path kLibrary = locate_library();

}  // namespace

std::filesystem::path resource_folder() { return kLibrary.parent_path() / "unspeckle"; }

}  // namespace usp
