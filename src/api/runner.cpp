#include "api/runner.h"

#include <chrono>
#include <utility>

namespace usp::api {

Runner::Runner(const std::shared_ptr<Device>& device, const ShotSettings& settings)
    : kind_(settings.kind), shot_(device, settings), calibrator_(settings.network.calibrator) {}

void Runner::run(const unspeckle_frame* frame, Purpose purpose) {
  const std::shared_ptr<Runner> alive = shared_from_this();
  execute(start(frame, purpose));
}

void Runner::submit(const unspeckle_frame* frame) {
  const FrameArguments arguments = start(frame, Purpose::kWrite);
  try {
    constexpr uintptr_t kCudaStreamPerThread = 2;
    if (reinterpret_cast<uintptr_t>(arguments.request.main.cuda_stream) == kCudaStreamPerThread) {
      fail(Fault::kInvalidArgument,
           "cudaStreamPerThread would be another stream on the thread that runs a submitted frame");
    }
    const std::lock_guard lock(mutex_);
    background_ = std::thread([alive = shared_from_this(), arguments] {
      try {
        alive->execute(arguments);
      } catch (...) {
        alive->background_error_ = std::current_exception();
      }
    });
  } catch (...) {
    stop();
    throw;
  }
}

void Runner::wait() {
  const std::shared_ptr<Runner> alive = shared_from_this();
  std::unique_lock lock(mutex_);
  if (running_on_ == std::this_thread::get_id()) fail(Fault::kInvalidArgument, "a run cannot wait for itself");
  std::thread background = std::move(background_);
  lock.unlock();
  if (!background.joinable()) return;
  background.join();
  if (background_error_) std::rethrow_exception(std::exchange(background_error_, nullptr));
}

void Runner::close() noexcept {
  cancel();
  std::unique_lock lock(mutex_);
  const bool inside_run = running_on_ == std::this_thread::get_id();
  if (!inside_run) stopped_.wait(lock, [&] { return !running_; });
  std::thread background = std::move(background_);
  lock.unlock();
  if (background.joinable()) inside_run ? background.detach() : background.join();
}

const Runner::Result& Runner::result() {
  const std::lock_guard lock(mutex_);
  if (running_ || !seconds_) fail(Fault::kInvalidArgument, "there is no completed run to report on");
  if (result_) return *result_;
  Result result{shot_.report(), *seconds_};
  for (const Finding& finding : shot_.findings()) result.findings.emplace_back(finding, finding.text());
  return result_.emplace(std::move(result));
}

bool Runner::result_is_ready() {
  const std::lock_guard lock(mutex_);
  return !running_ && seconds_ && shot_.report_is_ready();
}

const std::string& Runner::calibration() {
  const std::lock_guard lock(mutex_);
  if (!calibrator_) fail(Fault::kInvalidArgument, "there is no calibration: the option calibrate was not set");
  if (running_) fail(Fault::kInvalidArgument, "the denoiser has a run in flight; wait for it first");
  return calibration_ = calibrator_->text();
}

FrameArguments Runner::start(const unspeckle_frame* frame, Purpose purpose) {
  {
    const std::lock_guard lock(mutex_);
    if (running_ || background_.joinable()) {
      fail(Fault::kInvalidArgument, "the denoiser has a run in flight; wait for it first");
    }
    running_ = true;
    cancelled_ = false;
    seconds_.reset();
    result_.reset();
  }
  try {
    FrameArguments arguments = read_frame(frame, kind_, purpose);
    shot_.prepare(arguments.request);
    return arguments;
  } catch (...) {
    stop();
    throw;
  }
}

void Runner::execute(const FrameArguments& arguments) {
  {
    const std::lock_guard lock(mutex_);
    running_on_ = std::this_thread::get_id();
  }
  try {
    const auto begin = std::chrono::steady_clock::now();
    shot_.run([&](double fraction) {
      const bool tell = arguments.progress != nullptr && (!cancelled_ || fraction == 1);
      if (tell && arguments.progress(arguments.progress_user, fraction) == 0) cancel();
      return !cancelled_;
    });
    shot_.await_promised_output();
    seconds_ = std::chrono::duration<double>(std::chrono::steady_clock::now() - begin).count();
  } catch (...) {
    stop();
    throw;
  }
  stop();
}

void Runner::stop() {
  const std::lock_guard lock(mutex_);
  running_ = false;
  running_on_ = {};
  stopped_.notify_all();
}

}  // namespace usp::api
