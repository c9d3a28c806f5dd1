#include "backend/cpu/buffer.h"

#include <sys/mman.h>

#include "base/error.h"

namespace usp::cpu {

Buffer::Buffer(Ledger& ledger, uint64_t bytes) : data_(allocate(bytes)), entry_(ledger, bytes) {}

Buffer::Pointer Buffer::allocate(uint64_t bytes) {
  // A tile touches six rows that lie far apart, and the first frame faults everything in. Huge pages help both.
  constexpr size_t kHugePage = size_t{2} << 20;
  const std::align_val_t alignment{bytes >= kHugePage ? kHugePage : kCacheLine};
  Pointer data(static_cast<std::byte*>(operator new(bytes, alignment, std::nothrow)), Free{alignment});
  if (!data) fail(Fault::kOutOfMemory, "out of memory: could not allocate ", bytes, " bytes");
#ifdef MADV_HUGEPAGE
  if (bytes >= kHugePage) madvise(data.get(), bytes, MADV_HUGEPAGE);
#endif
  return data;
}

}  // namespace usp::cpu
