#include "platform/thread_pool.h"

#include <hwy/cache_control.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "base/geometry.h"
#include "platform/large_memory.h"
#include "platform/threads.h"

namespace usp {
namespace {

// One thread's items. It takes them from the front, and idle threads from the back.
class alignas(kCacheLine) Share {
 public:
  void assign(Range items) { items_.store({items}); }

  std::optional<int> take(bool from_front) {
    Items now = items_.load();
    while (!now.empty()) {
      const Range rest = from_front ? Range{now.begin + 1, now.end} : Range{now.begin, now.end - 1};
      if (items_.compare_exchange_weak(now, {rest})) return from_front ? now.begin : now.end - 1;
    }
    return std::nullopt;
  }

 private:
  struct alignas(uint64_t) Items : Range {};
  std::atomic<Items> items_;
};

// Leaves the core to its other hardware thread at first, and then to other processes.
void spin_while(const auto& condition) {
  for (int spins = 1; condition(); ++spins) spins % 64 != 0 ? hwy::Pause() : std::this_thread::yield();
}

}  // namespace

// A frame is hundreds of short rounds, so helpers stay awake for the next one, and the items are dealt out in order:
// each thread then keeps its columns of the image, and their cache lines, from step to step. A round never waits for a
// helper that the system has not scheduled, unless that one is in the middle of an item.
class ThreadPool::Workers {
 public:
  explicit Workers(int threads) : shares_(threads) { helpers_.reserve(threads - 1); }
  ~Workers() {
    closing_ = true;
    ++round_;
    wake();
    for (std::thread& helper : helpers_) helper.join();
  }

  // In the child of a fork the helpers are gone, and one may have held the lock. The caller then does all the work.
  [[nodiscard]] bool are_inherited() const { return process_ != process_id(); }

  void run(int count, const void* work, Call call) {
    const std::lock_guard lock(one_caller_);
    const auto threads = static_cast<int64_t>(shares_.size());
    work_ = work;
    call_ = call;
    unfinished_ = count;
    const auto boundary = [&](int64_t thread) { return static_cast<int>(divide_up(count * thread, threads)); };
    for (int thread = 0; thread < threads; ++thread) shares_[thread].assign({boundary(thread), boundary(thread + 1)});
    ++round_;
    if (!std::exchange(has_started_, true)) start_helpers();
    if (sleepers_ > 0 && !are_inherited()) wake();
    take_items(0);
    spin_while([&] { return unfinished_ > 0; });
  }

 private:
  void take_items(size_t thread) {
    int taken = 0;
    for (size_t offset = 0; offset < shares_.size(); ++offset) {
      for (; const auto item = shares_[(thread + offset) % shares_.size()].take(offset == 0); ++taken) {
        call_(work_, *item, static_cast<int>(thread));
      }
    }
    unfinished_ -= taken;
  }

  // They inherit the caller's floating-point environment, in which nothing traps.
  void start_helpers() {
    try {
      for (size_t thread = 1; thread < shares_.size(); ++thread)
        helpers_.emplace_back([this, thread] { help(thread); });
    } catch (const std::exception&) {  // the process may have no more threads
      return;                          // and those that it has take the others' items
    }
  }

  void help(size_t thread) {
    using Clock = std::chrono::steady_clock;
    // Longer than what the caller does alone between two rounds of a frame.
    constexpr std::chrono::microseconds kPatience(500);
    unpin_this_thread();
    for (uint32_t round = round_; !closing_; round = round_) {
      take_items(thread);
      spin_while([&] { return round_ == round && unfinished_ > 0; });
      spin_while([&, limit = Clock::now() + kPatience] { return round_ == round && Clock::now() < limit; });
      if (round_ == round) sleep_through(round);
    }
  }

  // Either the caller sees this sleeper, or the sleeper sees the caller's new round.
  void sleep_through(uint32_t round) {
    std::unique_lock lock(sleep_mutex_);
    ++sleepers_;
    new_round_.wait(lock, [&] { return round_ != round; });
  }

  void wake() {
    {
      const std::lock_guard lock(sleep_mutex_);
      sleepers_ = 0;
    }
    new_round_.notify_all();
  }

  int64_t process_ = process_id();
  bool has_started_ = false;
  std::vector<std::thread> helpers_;
  std::mutex sleep_mutex_;
  std::condition_variable new_round_;
  std::mutex one_caller_;
  std::vector<Share> shares_;
  // Read only by a thread that holds an item, so never while the next round sets them.
  const void* work_ = nullptr;
  Call call_ = nullptr;
  alignas(kCacheLine) std::atomic<uint32_t> round_ = 0;
  std::atomic<int> unfinished_ = 0, sleepers_ = 0;
  std::atomic<bool> closing_ = false;
};

ThreadPool::ThreadPool(int threads)
    : size_(threads), workers_(threads > 1 ? std::make_unique<Workers>(threads) : nullptr) {}

ThreadPool::~ThreadPool() {
  if (workers_ && workers_->are_inherited()) static_cast<void>(workers_.release());  // nobody is there to be joined
}

void ThreadPool::run(int count, const void* work, Call call) {
  if (workers_ && count > 1) return workers_->run(count, work, call);
  for (int item = 0; item < count; ++item) call(work, item, 0);
}

}  // namespace usp
