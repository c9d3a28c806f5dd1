#include "oidn/buffer.h"

namespace usp::oidn {

Address advance(const Address& start, size_t offset, size_t bytes) {
  const auto address = reinterpret_cast<uintptr_t>(start.get());
  if (offset > UINTPTR_MAX - address || bytes > UINTPTR_MAX - address - offset) {
    refuse(Status::kInvalidArgument, bytes, " bytes at the offset ", offset, " reach past the end of memory");
  }
  // The sum need not lie in any object, so it is not for pointer arithmetic.
  return {start, reinterpret_cast<std::byte*>(address + offset)};  // NOLINT(performance-no-int-to-ptr)
}

Buffer::Buffer(Device& device, size_t bytes, Storage storage) : DeviceObject(device), size_(bytes), storage_(storage) {
  const bool has_managed = device.physical().has_managed_memory;
  if (storage == Storage::kUndefined) storage_ = has_managed ? Storage::kManaged : Storage::kHost;
  if (storage_ != Storage::kHost && storage_ != Storage::kDevice && !(storage_ == Storage::kManaged && has_managed)) {
    refuse(Status::kInvalidArgument, "the device has no storage mode ", static_cast<int>(storage));
  }
  // An allocator that rounds such a size up wraps around.
  if (bytes > PTRDIFF_MAX / 2) refuse(Status::kOutOfMemory, "out of memory: could not allocate ", bytes, " bytes");
  if (bytes > 0) data_ = runtime().allocate(bytes, storage_);
}

Buffer::Buffer(Device& device, void* shared, size_t bytes)
    : DeviceObject(device),
      size_(bytes),
      storage_(runtime().storage_of(require(shared, "the shared memory"))),
      data_(borrow(shared)) {}

Buffer::Buffer(Device& device, unsigned external_type, int fd, size_t bytes)
    : DeviceObject(device), size_(bytes), storage_(Storage::kDevice) {
  if ((external_type & ~device.physical().external_memory_types) != 0) {
    refuse(Status::kInvalidArgument, "the device cannot import memory of the type ", external_type);
  }
  data_ = runtime().import_memory(external_type, fd, bytes);
}

Address Buffer::at(size_t offset, size_t bytes) const {
  if (offset > size_ || bytes > size_ - offset) {
    refuse(Status::kInvalidArgument, bytes, " bytes at the offset ", offset, " do not fit a buffer of ", size_);
  }
  return advance(data_, offset, bytes);
}

void Buffer::read(size_t offset, size_t bytes, void* to, Timing timing) const {
  copy(borrow(to), at(offset, bytes), bytes, timing);
}

void Buffer::write(size_t offset, size_t bytes, const void* from, Timing timing) const {
  copy(at(offset, bytes), borrow(const_cast<void*>(from)), bytes, timing);
}

void Buffer::copy(const Address& to, const Address& from, size_t bytes, Timing timing) const {
  if (bytes > 0) {
    require(to.get(), "the destination");
    require(from.get(), "the source");
    runtime().copy(to, from, bytes, timing);
  }
  if (timing == Timing::kBlocking) runtime().sync();
}

}  // namespace usp::oidn
