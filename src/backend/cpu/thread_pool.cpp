#include "backend/cpu/thread_pool.h"

#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <mutex>
#include <optional>
#include <vector>

#include "backend/host_buffer.h"
#include "base/geometry.h"

namespace usp::cpu {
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

}  // namespace

int available_threads() {
  int64_t cores = tbb::info::default_concurrency();
  int64_t quota = 0, period = 0;  // the file says "max" where there is no quota
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period) cores = std::min(cores, divide_up(quota, period));
  return static_cast<int>(cores);
}

struct ThreadPool::Workers {
  explicit Workers(int threads) : arena(std::min(threads, available_threads())), shares(threads) {}

  tbb::task_arena arena;
  std::vector<Share> shares;
  std::mutex one_caller;
};

ThreadPool::ThreadPool(int threads) : size_(threads), workers_(std::make_unique<Workers>(threads)) {}

ThreadPool::~ThreadPool() = default;

// oneTBB supplies the threads, and never waits for one that the system has not scheduled. The items are dealt out
// here, so that each thread keeps its columns of the image, and their cache lines, from one step to the next.
void ThreadPool::run(int count, const void* work, Call call) {
  if (size_ == 1 || count == 1) {
    for (int item = 0; item < count; ++item) call(work, item, 0);
    return;
  }
  const std::lock_guard lock(workers_->one_caller);
  std::vector<Share>& shares = workers_->shares;
  const auto boundary = [&](int thread) {
    return static_cast<int>(divide_up<int64_t>(int64_t{count} * thread, size_));
  };
  for (int thread = 0; thread < size_; ++thread) shares[thread].assign({boundary(thread), boundary(thread + 1)});

  const auto join_in = [&](int /*invitation*/) {
    const int thread = tbb::this_task_arena::current_thread_index();
    for (int offset = 0; offset < size_; ++offset) {
      while (const auto item = shares[(thread + offset) % size_].take(offset == 0)) call(work, *item, thread);
    }
  };
  workers_->arena.execute([&] { tbb::parallel_for(0, size_, join_in, tbb::simple_partitioner()); });
}

}  // namespace usp::cpu
