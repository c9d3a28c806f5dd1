// Counted, aligned and uninitialised host memory.
#pragma once

#include <cstddef>
#include <new>

#include "backend/ledger.h"

namespace usp {

inline constexpr int kCacheLine = 64;

class HostBuffer {
 public:
  HostBuffer(Ledger& ledger, uint64_t bytes);
  HostBuffer(const HostBuffer&) = delete;
  HostBuffer& operator=(const HostBuffer&) = delete;
  ~HostBuffer();

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] float* floats() const { return reinterpret_cast<float*>(data_); }
  [[nodiscard]] uint64_t bytes() const { return bytes_; }

 private:
  Ledger& ledger_;
  uint64_t bytes_;
  std::byte* data_;
};

}  // namespace usp
