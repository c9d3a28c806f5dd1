#include "oidn/host_runtime.h"

#include <condition_variable>
#include <cstring>
#include <deque>
#include <thread>

#include "backend/host_buffer.h"

namespace usp::oidn {
namespace {

// Does tasks in order, on a thread that the first one starts.
class Queue {
 public:
  // The task must not throw.
  void push(std::function<void()> task) {
    if (!thread_.joinable()) thread_ = std::jthread([this](const std::stop_token& stop) { serve(stop); });
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(task));
    changed_.notify_all();
  }

  void drain() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return tasks_.empty(); });
  }

 private:
  void serve(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [&] { return !tasks_.empty(); })) {
      const std::function<void()>& task = tasks_.front();  // a deque does not move it when others are pushed
      lock.unlock();
      task();
      lock.lock();
      tasks_.pop_front();
      changed_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<std::function<void()>> tasks_;
  std::jthread thread_;
};

class HostRuntime final : public Runtime {
 public:
  using Runtime::Runtime;

  Address allocate(size_t bytes, Storage /*storage*/) override {
    const auto buffer = std::make_shared<HostBuffer>(backend().ledger(), bytes);
    return {buffer, buffer->data()};
  }
  [[nodiscard]] Storage storage_of(const void* /*data*/) const override { return Storage::kHost; }
  [[nodiscard]] MemoryKind memory_kind_of(const void* /*data*/) const override { return MemoryKind::kHost; }

  void copy(const Address& to, const Address& from, size_t bytes, Timing timing) override {
    in_turn(timing, [=] { std::memmove(to.get(), from.get(), bytes); });
  }

  void execute(const Run& run, Timing timing) override {
    in_turn(timing, [this, run] {
      prepare(*run.denoiser, run.request);
      run.denoiser->run(run.progress);
    });
  }

  void wait() noexcept override { queue_.drain(); }

 private:
  // Blocking work stays on the caller's thread, so that a program that never asks for more pays for no other.
  void in_turn(Timing timing, const auto& work) {
    if (timing == Timing::kAsync) return queue_.push([this, work] { this->keeping_errors(work); });
    queue_.drain();
    keeping_errors(work);
  }

  Queue queue_;
};

}  // namespace

std::unique_ptr<Runtime> open_host_runtime(const DeviceSettings& settings) {
  return std::make_unique<HostRuntime>(settings);
}

}  // namespace usp::oidn
