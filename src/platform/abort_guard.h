// Survives a library that answers an error by aborting the process, as wgpu-native does when a GPU is lost.
#pragma once

#include <functional>
#include <optional>
#include <string>

namespace usp {

// Lets run_guarded see the aborts of the library that holds `function`. Call it once. What the library does for its
// other callers stays as it is, and no signal's handler is touched. It has an effect only on Linux.
void watch_for_aborts(const void* function);

// Runs `work` on another thread, and waits for it. If the watched library aborts there, that thread sleeps for good,
// and this returns what the library has printed. `work` must not throw, and should hold no lock.
std::optional<std::string> run_guarded(const std::function<void()>& work);

}  // namespace usp
