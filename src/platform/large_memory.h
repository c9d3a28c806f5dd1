// Uninitialised memory for images and tensors.
#pragma once

#ifdef __linux__
#include <sys/mman.h>
#endif

#include <cstddef>
#include <memory>
#include <new>

namespace usp {

inline constexpr int kCacheLine = 64;

struct FreeAligned {
  std::align_val_t alignment{};
  void operator()(std::byte* memory) const { operator delete(memory, alignment); }
};
using LargeMemory = std::unique_ptr<std::byte, FreeAligned>;

// Null if there is not enough. It starts on a cache line, and no page is touched.
inline LargeMemory allocate_large(size_t bytes) {
  // A tile touches rows that lie far apart, and each new image is faulted in. Huge pages help both.
  constexpr size_t kHugePage = size_t{2} << 20;
  const std::align_val_t alignment{bytes >= kHugePage ? kHugePage : kCacheLine};
  LargeMemory memory(static_cast<std::byte*>(operator new(bytes, alignment, std::nothrow)), {alignment});
#ifdef __linux__
  if (memory && bytes >= kHugePage) madvise(memory.get(), bytes, MADV_HUGEPAGE);
#endif
  return memory;
}

}  // namespace usp
