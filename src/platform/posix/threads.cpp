#include "platform/threads.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <thread>

#include "base/geometry.h"
#include "platform/thread_pool.h"

namespace usp {

int64_t process_id() { return getpid(); }

#ifdef __linux__
namespace {

using CoreMask = std::array<cpu_set_t, 8>;  // for 8,192 cores, the most that the kernel can be built for

// The main thread's at the first call, since a host may pin that one too, later. Empty if the kernel does not say.
const CoreMask& process_cores() {
  static const CoreMask mask = [] {
    CoreMask cores{};
    sched_getaffinity(getpid(), sizeof cores, cores.data());
    return cores;
  }();
  return mask;
}

}  // namespace

int available_threads() {
  const CoreMask& mask = process_cores();
  int64_t cores = CPU_COUNT_S(sizeof mask, mask.data());
  int64_t quota = 0, period = 0;  // the file says "max" where there is no quota
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period) cores = std::min(cores, divide_up(quota, period));
  return std::max(static_cast<int>(cores), 1);
}

void unpin_this_thread() {
  const CoreMask& mask = process_cores();
  sched_setaffinity(0, sizeof mask, mask.data());
}
#else
int available_threads() { return std::max(static_cast<int>(std::thread::hardware_concurrency()), 1); }

void unpin_this_thread() {}
#endif

}  // namespace usp
