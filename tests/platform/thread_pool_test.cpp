#include "platform/thread_pool.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <random>
#include <thread>
#include <vector>

#ifdef __linux__
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#endif

namespace usp {
namespace {

using namespace std::chrono_literals;

// Plain integers, so that ThreadSanitizer sees if two threads get the same item or the same number.
bool takes_each_item_once(ThreadPool& pool, int count) {
  std::vector<int> taken(count), by_thread(pool.size());
  pool.for_each(count, [&](int item, int thread) {
    ++taken[item];
    ++by_thread[thread];
  });
  return std::ranges::count(taken, 1) == count;
}

// Returns only if every thread takes part.
void on_every_thread(ThreadPool& pool, const auto& work) {
  std::atomic<int> absent = pool.size();
  pool.for_each(pool.size(), [&](int /*item*/, int thread) {
    work(thread);
    for (--absent; absent > 0;) std::this_thread::yield();
  });
}

TEST(ThreadPool, TakesEachItemOnceWhetherHelpersAreAwakeOrAsleep) {
  std::mt19937 random(1);
  for (int threads = 1; threads <= 5; ++threads) {
    ThreadPool pool(threads);
    for (int round = 0; round < 100; ++round) {
      ASSERT_TRUE(takes_each_item_once(pool, static_cast<int>(random() % 40)));
      if (round % 10 == 0) std::this_thread::sleep_for(1us * (random() % 1500));
    }
  }
}

TEST(ThreadPool, WakesEveryHelper) {
  ThreadPool pool(4);
  for (int round = 0; round < 10; ++round) {
    std::vector<int> visits(4);
    on_every_thread(pool, [&](int thread) { ++visits[thread]; });
    ASSERT_EQ(visits, std::vector<int>(4, 1));
    std::this_thread::sleep_for(200us * round);
  }
}

TEST(ThreadPool, ServesSeveralCallers) {
  ThreadPool pool(3);
  std::vector<std::jthread> callers(3);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] {
      for (int round = 0; round < 50; ++round) EXPECT_TRUE(takes_each_item_once(pool, round));
    });
  }
}

#ifdef __linux__
char state_of(pid_t thread) {
  std::string line;
  std::getline(std::ifstream("/proc/self/task/" + std::to_string(thread) + "/stat"), line);
  return line.at(line.rfind(')') + 2);
}

TEST(ThreadPool, IdleHelpersSleepAndEndWithThePool) {
  pid_t helper = 0;
  {
    ThreadPool pool(2);
    on_every_thread(pool, [&](int thread) {
      if (thread == 1) helper = gettid();
    });
    for (int tries = 0; state_of(helper) != 'S' && tries < 10'000; ++tries) std::this_thread::sleep_for(1ms);
    for (int look = 0; look < 20; ++look, std::this_thread::sleep_for(1ms)) ASSERT_EQ(state_of(helper), 'S');
  }
  const std::string task = "/proc/self/task/" + std::to_string(helper);
  for (int tries = 0; std::filesystem::exists(task) && tries < 10'000; ++tries) std::this_thread::sleep_for(1ms);
  EXPECT_FALSE(std::filesystem::exists(task));
}

int cores_of_this_thread() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : -1;
}

TEST(ThreadPool, HelpersOfAPinnedCallerHaveAllCores) {
  const int cores = cores_of_this_thread();
  if (cores < 2) GTEST_SKIP() << "it needs two cores";
  std::jthread([&] {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    ThreadPool pool(2);
    on_every_thread(pool, [&](int thread) { EXPECT_EQ(cores_of_this_thread(), thread == 0 ? 1 : cores); });
  }).join();
}

TEST(ThreadPool, WorksAndEndsInTheChildOfAFork) {
  auto pool = std::make_unique<ThreadPool>(3);
  on_every_thread(*pool, [](int /*thread*/) {});
  std::this_thread::sleep_for(5ms);
  const pid_t child = fork();
  if (child == 0) {
    const bool works = takes_each_item_once(*pool, 100);
    pool.reset();
    _exit(works ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}
#endif

}  // namespace
}  // namespace usp
