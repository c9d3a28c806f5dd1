// Counts what a device holds.
#pragma once

#include <algorithm>
#include <cstdint>
#include <mutex>

namespace usp {

struct ResourceCounts {
  uint64_t created = 0, destroyed = 0, peak_live = 0;
  uint64_t bytes = 0, peak_bytes = 0;

  [[nodiscard]] uint64_t live() const { return created - destroyed; }
};

class Ledger {
 public:
  // Counts one object while it lives. Declare it after what it counts, so that a failed allocation is not counted.
  class Entry {
   public:
    Entry(Ledger& ledger, uint64_t bytes) : ledger_(ledger), bytes_(bytes) {
      const std::lock_guard lock(ledger_.mutex_);
      ResourceCounts& counts = ledger_.counts_;
      ++counts.created;
      counts.bytes += bytes_;
      counts.peak_live = std::max(counts.peak_live, counts.live());
      counts.peak_bytes = std::max(counts.peak_bytes, counts.bytes);
    }
    ~Entry() {
      const std::lock_guard lock(ledger_.mutex_);
      ++ledger_.counts_.destroyed;
      ledger_.counts_.bytes -= bytes_;
    }
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;

    [[nodiscard]] uint64_t bytes() const { return bytes_; }

   private:
    Ledger& ledger_;
    uint64_t bytes_;
  };

  [[nodiscard]] ResourceCounts counts() const {
    const std::lock_guard lock(mutex_);
    return counts_;
  }

 private:
  mutable std::mutex mutex_;
  ResourceCounts counts_;
};

}  // namespace usp
