// Memory that a device can use: its own, the program's, or a graphics interface's.
#pragma once

#include "oidn/device.h"

namespace usp::oidn {

// Throws if `bytes` at that offset would wrap around the address space.
Address advance(const Address& start, size_t offset, size_t bytes);

class Buffer final : public DeviceObject {
 public:
  // An undefined storage is the device's default.
  Buffer(Device& device, size_t bytes, Storage storage);
  Buffer(Device& device, void* shared, size_t bytes);
  Buffer(Device& device, unsigned external_type, int fd, size_t bytes);

  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] Storage storage() const { return storage_; }
  // Throws unless the buffer holds those bytes.
  [[nodiscard]] Address at(size_t offset, size_t bytes) const;

  void read(size_t offset, size_t bytes, void* to, Timing timing) const;
  void write(size_t offset, size_t bytes, const void* from, Timing timing) const;

 private:
  void copy(const Address& to, const Address& from, size_t bytes, Timing timing) const;

  size_t size_;
  Storage storage_;
  Address data_;
};

}  // namespace usp::oidn
