#include "backend/host_buffer.h"

#include <sys/mman.h>

#include "base/error.h"

namespace usp {
namespace {

// A tile touches six rows that lie far apart, and the first frame faults everything in. Huge pages help both.
constexpr size_t kHugePage = size_t{2} << 20;

std::align_val_t alignment_for(uint64_t bytes) { return std::align_val_t{bytes >= kHugePage ? kHugePage : kCacheLine}; }

}  // namespace

HostBuffer::HostBuffer(Ledger& ledger, uint64_t bytes)
    : ledger_(ledger),
      bytes_(bytes),
      data_(static_cast<std::byte*>(operator new(bytes, alignment_for(bytes), std::nothrow))) {
  if (data_ == nullptr) fail(Fault::kOutOfMemory, "out of memory: could not allocate ", bytes, " bytes");
#ifdef __linux__
  if (bytes >= kHugePage) madvise(data_, bytes, MADV_HUGEPAGE);
#endif
  ledger_.add(bytes_);
}

HostBuffer::~HostBuffer() {
  operator delete(data_, alignment_for(bytes_));
  ledger_.remove(bytes_);
}

}  // namespace usp
