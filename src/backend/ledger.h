// Counts what a device holds.
#pragma once

#include <algorithm>
#include <cstdint>
#include <mutex>

namespace usp {

struct ResourceCounts {
  uint64_t created = 0, destroyed = 0, peak_live = 0;
  uint64_t bytes = 0, peak_bytes = 0, bytes_ever = 0;

  [[nodiscard]] uint64_t live() const { return created - destroyed; }
};

// Objects call add() once they exist and remove() as they go, from their owners' constructors and deleters.
class Ledger {
 public:
  void add(uint64_t bytes) {
    const std::lock_guard lock(mutex_);
    ++counts_.created;
    counts_.bytes += bytes;
    counts_.bytes_ever += bytes;
    counts_.peak_live = std::max(counts_.peak_live, counts_.live());
    counts_.peak_bytes = std::max(counts_.peak_bytes, counts_.bytes);
  }

  void remove(uint64_t bytes) {
    const std::lock_guard lock(mutex_);
    ++counts_.destroyed;
    counts_.bytes -= bytes;
  }

  [[nodiscard]] ResourceCounts counts() const {
    const std::lock_guard lock(mutex_);
    return counts_;
  }

 private:
  mutable std::mutex mutex_;
  ResourceCounts counts_;
};

}  // namespace usp
