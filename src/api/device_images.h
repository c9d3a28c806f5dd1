// The images that a caller has allocated on a device, known by their handles.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "backend/backend.h"
#include "base/error.h"

namespace usp::api {

class DeviceImages {
 public:
  explicit DeviceImages(Backend& backend) : backend_(backend) {}

  ImageView allocate(Size size) {
    if (size.rect().empty()) fail(Fault::kInvalidArgument, "an empty image cannot be allocated");
    std::unique_ptr<OwnedImage> image = backend_.create_image(size);
    const ImageView view = image->view();
    const std::lock_guard lock(mutex_);
    images_[view.data] = std::move(image);
    return view;
  }

  void copy(const ImageView& from, const ImageView& to) {
    validate(from, "the source");
    validate(to, "the destination");
    const std::lock_guard lock(mutex_);
    const bool writes = images_.contains(to.data) && from.memory == MemoryKind::kHost;
    const auto owned = images_.find(writes ? to.data : from.data);
    const ImageView& host = writes ? from : to;
    if (owned == images_.end() || host.memory != MemoryKind::kHost || host.size != owned->second->view().size) {
      fail(Fault::kInvalidArgument, "a copy needs an image from this device and a host image of the same size");
    }
    writes ? owned->second->write(host) : owned->second->read(host);
  }

  void free(const void* handle) {
    const std::lock_guard lock(mutex_);
    images_.erase(handle);
  }

 private:
  Backend& backend_;
  std::mutex mutex_;
  std::map<const void*, std::unique_ptr<OwnedImage>> images_;
};

}  // namespace usp::api
