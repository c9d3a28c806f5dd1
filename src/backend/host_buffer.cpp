#include "backend/host_buffer.h"

#include "base/error.h"

namespace usp {

HostBuffer::HostBuffer(Ledger& ledger, uint64_t bytes)
    : ledger_(ledger), bytes_(bytes), memory_(allocate_large(bytes)) {
  if (!memory_) fail(Fault::kOutOfMemory, "out of memory: could not allocate ", bytes, " bytes");
  ledger_.add(bytes_);
}

HostBuffer::~HostBuffer() { ledger_.remove(bytes_); }

}  // namespace usp
