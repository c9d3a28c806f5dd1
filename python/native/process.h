// How runs live with the interpreter: its lock, its signals, its forks and its exit. All of this needs the GIL held.
#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <chrono>
#include <memory>

#include "module.h"
#include "workflow/engine.h"

namespace usp::python {

// Registers the handlers for fork and exit.
void watch_process();

// A fork copies no thread but its caller, so the child of a process that has denoised can use neither its helpers nor a
// GPU's driver. These give such a child one thread, and refuse it what would hang.
workflow::EngineSettings usable_settings(workflow::EngineSettings settings);
void check_files_usable();

// Destroying a device waits for its threads, so a child leaves its parent's alone.
template <class T>
struct DeleteUnlessInherited {
  pid_t owner = getpid();
  void operator()(T* object) const {
    if (owner == getpid()) delete object;
  }
};
template <class T>
using ProcessOwned = std::unique_ptr<T, DeleteUnlessInherited<T>>;

// One piece of work without the GIL, from construction to destruction.
class UnlockedRun {
 public:
  // `callback` takes a fraction, or is None.
  explicit UnlockedRun(nb::handle callback);
  ~UnlockedRun();
  UnlockedRun(const UnlockedRun&) = delete;
  UnlockedRun& operator=(const UnlockedRun&) = delete;

  // For the thread that made this, without the GIL. Throws what the callback or a signal's handler raises.
  void report(double fraction);

 private:
  using Clock = std::chrono::steady_clock;

  nb::handle callback_;
  bool on_main_thread_;
  Clock::time_point last_poll_ = Clock::now();
  PyThreadState* thread_state_ = nullptr;
};

}  // namespace usp::python
