// Counted, aligned and uninitialised host memory.
#pragma once

#include <cstddef>
#include <memory>
#include <new>

#include "backend/ledger.h"

namespace usp::cpu {

inline constexpr int kCacheLine = 64;

class Buffer {
 public:
  Buffer(Ledger& ledger, uint64_t bytes);

  [[nodiscard]] std::byte* data() const { return data_.get(); }
  [[nodiscard]] float* floats() const { return reinterpret_cast<float*>(data()); }
  [[nodiscard]] uint64_t bytes() const { return entry_.bytes(); }

 private:
  struct Free {
    std::align_val_t alignment;
    void operator()(std::byte* data) const { operator delete(data, alignment); }
  };
  using Pointer = std::unique_ptr<std::byte, Free>;

  static Pointer allocate(uint64_t bytes);

  Pointer data_;
  Ledger::Entry entry_;
};

}  // namespace usp::cpu
