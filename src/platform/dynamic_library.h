// A shared library that is opened at run time. None is ever closed, since drivers leave threads and callbacks behind.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace usp {

class DynamicLibrary {
 public:
  // A bare name is looked for on the loader's path. If there is no library, last_error() says why.
  static std::optional<DynamicLibrary> open(const std::filesystem::path& path);
  // Only if the process has it already.
  static std::optional<DynamicLibrary> already_open(const std::filesystem::path& path);
  // The program itself, and on POSIX all that it is linked with.
  static DynamicLibrary program();

  // Of the calling thread's latest failure.
  static std::string last_error();

  // Null if the library lacks it.
  template <class Function = void>
  [[nodiscard]] Function* find(const char* name) const {
    return reinterpret_cast<Function*>(address_of(name));
  }

 private:
  explicit DynamicLibrary(void* handle) : handle_(handle) {}

  static std::optional<DynamicLibrary> unless_null(void* handle) {
    return handle != nullptr ? std::optional(DynamicLibrary(handle)) : std::nullopt;
  }
  [[nodiscard]] void* address_of(const char* name) const;

  void* handle_;
};

}  // namespace usp
