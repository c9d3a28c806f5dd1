#include "platform/dynamic_library.h"

#include <dlfcn.h>

namespace usp {

std::optional<DynamicLibrary> DynamicLibrary::open(const std::filesystem::path& path) {
  return unless_null(dlopen(path.c_str(), RTLD_NOW));
}

std::optional<DynamicLibrary> DynamicLibrary::already_open(const std::filesystem::path& path) {
  return unless_null(dlopen(path.c_str(), RTLD_NOW | RTLD_NOLOAD));
}

DynamicLibrary DynamicLibrary::program() { return DynamicLibrary(RTLD_DEFAULT); }

std::string DynamicLibrary::last_error() {
  const char* reason = dlerror();
  return reason != nullptr ? reason : "";
}

void* DynamicLibrary::address_of(const char* name) const { return dlsym(handle_, name); }

}  // namespace usp
