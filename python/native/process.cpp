#include "process.h"

#include <ImfThreading.h>
#include <sys/syscall.h>

#include <atomic>
#include <thread>

#include "base/error.h"

namespace usp::python {
namespace {

using namespace std::chrono_literals;

struct Use {
  std::atomic<bool> threads = false, gpu = false;
};
Use own_use, inherited_use;
bool forked_during_run = false;
std::atomic<int> runs = 0;
std::atomic<bool> exiting = false;

// OpenEXR would wait forever for the threads that the child lacks. The next file starts them again.
void before_fork() {
  if (own_use.threads && runs == 0 && !forked_during_run) Imf::setGlobalThreadCount(0);
}

void after_fork_in_child() {
  inherited_use.threads = own_use.threads.load();
  inherited_use.gpu = own_use.gpu.load();
  forked_during_run |= runs.exchange(0) > 0;
}

// A daemon thread that asks for the GIL after this is unwound by force, which aborts a process in mid-run.
void before_exit() {
  exiting = true;
  const nb::gil_scoped_release unlocked;
  // A callback may be waiting for something that will never come.
  for (auto waited = 0ms; runs > 0 && waited < 5s; ++waited) std::this_thread::sleep_for(1ms);
}

[[noreturn]] void end_thread() {
  PyErr_SetNone(PyExc_SystemExit);
  throw nb::python_error();
}

[[noreturn]] void refuse_in_child(const char* when, const char* what) {
  fail(Fault::kUnsupported, "this process was forked ", when, ", so it cannot use ", what,
       "; start it with multiprocessing's 'spawn' or 'forkserver' method");
}

}  // namespace

void watch_process() {
  nb::module_::import_("os").attr("register_at_fork")(
      nb::arg("before") = nb::cpp_function(before_fork),
      nb::arg("after_in_child") = nb::cpp_function(after_fork_in_child));
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(before_exit));
}

workflow::EngineSettings usable_settings(workflow::EngineSettings settings) {
  if (inherited_use.gpu && settings.device != "cpu") refuse_in_child("after its parent had used a GPU", "one");
  if (inherited_use.threads) settings.threads = 1;
  own_use.threads = true;
  settings.on_opening = [](std::string_view device_name) {
    if (!device_name.starts_with("cpu")) own_use.gpu = true;
  };
  return settings;
}

void check_files_usable() {
  if (forked_during_run) refuse_in_child("while another thread was denoising", "image files");
}

UnlockedRun::UnlockedRun(nb::handle callback) : callback_(callback), on_main_thread_(syscall(SYS_gettid) == getpid()) {
  if (exiting && !on_main_thread_) end_thread();
  ++runs;
  thread_state_ = PyEval_SaveThread();
}

UnlockedRun::~UnlockedRun() {
  PyEval_RestoreThread(thread_state_);
  --runs;
}

void UnlockedRun::report(double fraction) {
  // A busy Python thread keeps the GIL for 5 ms, so asking at every step would halve the speed.
  constexpr auto kPollInterval = 100ms;
  const bool must_end = exiting && !on_main_thread_;
  const bool must_poll = on_main_thread_ && Clock::now() - last_poll_ >= kPollInterval;
  if (callback_.is_none() && !must_poll && !must_end) return;

  const nb::gil_scoped_acquire locked;
  if (must_end) end_thread();
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
  if (!callback_.is_none()) callback_(fraction);
  last_poll_ = Clock::now();
}

}  // namespace usp::python
