#include "losing_vulkan.h"

#include <dlfcn.h>
#include <vulkan/vulkan_core.h>

#include <cstdlib>
#include <fstream>
#include <mutex>
#include <set>
#include <string>
#include <string_view>

namespace {

struct State {
  std::mutex mutex;
  int calls = 0, calls_left = -1;
  bool has_lost = false;
  std::set<void*> lost;
};

State& state() {
  static State& only = *[] {
    std::atexit([] {
      if (const char* path = std::getenv("COUNT_CALLS_INTO")) std::ofstream(path) << state().calls;
    });
    const char* calls = std::getenv("LOSE_DEVICE_AFTER");
    return new State{.calls_left = calls != nullptr ? std::stoi(calls) : -1};
  }();
  return only;
}

template <class Function>
Function real(const char* name) {
  static void* const loader = dlopen(REAL_LOADER, RTLD_NOW);
  return reinterpret_cast<Function>(dlsym(loader, name));
}

// A device and its queues begin with the same pointer, by which the loader tells them from another's.
void* key_of(void* handle) { return *static_cast<void**>(handle); }

// A GPU that is lost has stopped, so its memory may be freed at once.
void stop(VkDevice device) { real<PFN_vkDeviceWaitIdle>("vkDeviceWaitIdle")(device); }
void stop(VkQueue queue) { real<PFN_vkQueueWaitIdle>("vkQueueWaitIdle")(queue); }

bool is_lost(auto handle) {
  const std::lock_guard lock(state().mutex);
  if (state().lost.contains(key_of(handle))) return true;
  ++state().calls;
  if (state().calls_left < 0 || state().calls_left-- > 0) return false;
  stop(handle);
  state().lost.insert(key_of(handle));
  return state().has_lost = true;
}

// All of a process's devices are one driver's here, and no two of these functions have one type.
template <class Handle, class... Arguments>
PFN_vkVoidFunction failing_once_lost(VkResult (*function)(Handle, Arguments...)) {
  static const auto forward = function;
  return reinterpret_cast<PFN_vkVoidFunction>(+[](Handle handle, Arguments... arguments) {
    return is_lost(handle) ? VK_ERROR_DEVICE_LOST : forward(handle, arguments...);
  });
}

void destroy_device(VkDevice device, const VkAllocationCallbacks* allocator) {
  const std::lock_guard lock(state().mutex);
  state().lost.erase(key_of(device));
  real<PFN_vkDestroyDevice>("vkDestroyDevice")(device, allocator);
}

PFN_vkVoidFunction find_device_function(VkDevice device, const char* text) {
  const PFN_vkVoidFunction found = real<PFN_vkGetDeviceProcAddr>("vkGetDeviceProcAddr")(device, text);
  if (found == nullptr) return nullptr;
  std::string_view name = text;
  if (name.ends_with("KHR")) name.remove_suffix(3);
#define USP_MAY_FAIL(function) \
  if (name == #function) return failing_once_lost(reinterpret_cast<PFN_##function>(found));
  USP_MAY_FAIL(vkQueueSubmit)
  USP_MAY_FAIL(vkWaitSemaphores)
  USP_MAY_FAIL(vkGetSemaphoreCounterValue)
  USP_MAY_FAIL(vkWaitForFences)
  USP_MAY_FAIL(vkGetFenceStatus)
  return name == "vkDestroyDevice" ? reinterpret_cast<PFN_vkVoidFunction>(destroy_device) : found;
}

}  // namespace

void lose_device_after(int calls) {
  const std::lock_guard lock(state().mutex);
  state().calls_left = calls;
  state().has_lost = false;
}

bool has_lost_device() {
  const std::lock_guard lock(state().mutex);
  return state().has_lost;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char* name) {
  if (std::string_view(name) == "vkGetDeviceProcAddr")
    return reinterpret_cast<PFN_vkVoidFunction>(find_device_function);
  return real<PFN_vkGetInstanceProcAddr>("vkGetInstanceProcAddr")(instance, name);
}
