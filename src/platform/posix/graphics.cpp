#include "platform/graphics.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdarg>
#include <cstdlib>
#include <filesystem>

#include "platform/dynamic_library.h"

namespace usp {

bool has_gpu() {
  std::error_code ignored;
  // The last is how Windows shows its GPUs to Linux.
  return std::ranges::any_of(std::array{"/dev/dri", "/dev/nvidiactl", "/dev/dxg"},
                             [&](const char* node) { return std::filesystem::exists(node, ignored); });
}

// The complaint is libwayland's, whose log is the whole process's. So it is replaced only where no host can be a client
// of Wayland. To set a variable instead would race with the host's threads.
void silence_search_for_display() {
  const auto is_absolute = [](const char* variable) {
    const char* path = std::getenv(variable);
    return path != nullptr && *path == '/';
  };
  if (is_absolute("XDG_RUNTIME_DIR") || is_absolute("WAYLAND_DISPLAY") || std::getenv("WAYLAND_SOCKET") != nullptr)
    return;
  using Log = void(const char* format, va_list arguments);
  const auto wayland = DynamicLibrary::open("libwayland-client.so.0");
  if (const auto set_log = wayland ? wayland->find<void(Log*)>("wl_log_set_handler_client") : nullptr)
    set_log([](const char* /*format*/, va_list /*arguments*/) {});
}

int duplicate_descriptor(int descriptor) { return fcntl(descriptor, F_DUPFD_CLOEXEC, 0); }

void close_descriptor(int descriptor) { close(descriptor); }

}  // namespace usp
