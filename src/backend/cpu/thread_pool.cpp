#include "backend/cpu/thread_pool.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <thread>

#include "base/geometry.h"

#ifdef USE_TBB
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>
#else
#include <pthreadpool.h>
#endif

namespace usp::cpu {

int available_threads() {
  cpu_set_t mask;
  int64_t cores =
      sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask) : std::thread::hardware_concurrency();
  int64_t quota = 0, period = 0;  // the file says "max" where there is no quota
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period) cores = std::min(cores, divide_up(quota, period));
  return static_cast<int>(std::max<int64_t>(cores, 1));
}

#ifdef USE_TBB
struct ThreadPool::Workers {
  tbb::task_arena arena;
};
ThreadPool::ThreadPool(int threads) : size_(threads), workers_(new Workers{tbb::task_arena(threads)}) {}
ThreadPool::~ThreadPool() = default;
void ThreadPool::run(int count, const void* work, Call call) {
  workers_->arena.execute([&] {
    tbb::parallel_for(tbb::blocked_range<int>(0, count), [&](const tbb::blocked_range<int>& r) {
      const int thread = tbb::this_task_arena::current_thread_index();
      for (int i = r.begin(); i < r.end(); ++i) call(work, i, thread);
    });
  });
}
#else
struct ThreadPool::Workers {
  std::unique_ptr<pthreadpool, decltype(&pthreadpool_destroy)> pool;
  std::atomic<int> numbered{0};
};

ThreadPool::ThreadPool(int threads)
    : size_(threads), workers_(new Workers{{pthreadpool_create(threads), pthreadpool_destroy}}) {
  if (!workers_->pool) throw std::bad_alloc();
}

ThreadPool::~ThreadPool() = default;

void ThreadPool::run(int count, const void* work, Call call) {
  struct Context {
    const void* work;
    Call call;
    std::thread::id caller;
    std::atomic<int>& numbered;
  } context{work, call, std::this_thread::get_id(), workers_->numbered};

  const auto run_item = [](void* erased, size_t item) {
    const Context& shared = *static_cast<const Context*>(erased);
    // pthreadpool does not number its threads. The caller is 0, and a worker takes a number at its first item.
    thread_local int number = 0;
    if (number == 0 && std::this_thread::get_id() != shared.caller) number = ++shared.numbered;
    shared.call(shared.work, static_cast<int>(item), number);
  };
  pthreadpool_parallelize_1d(workers_->pool.get(), run_item, &context, count, 0);
}
#endif

}  // namespace usp::cpu
