// The images that the blend in time works on. They are in host memory, whatever the device.
#pragma once

#include <array>
#include <memory>

#include "backend/host_buffer.h"
#include "backend/operation.h"
#include "backend/rgb.h"
#include "image/coding.h"
#include "image/pixels.h"
#include "platform/thread_pool.h"

namespace usp {

// Where planes get their memory and their threads.
struct Host {
  Host(Ledger& device_ledger, int thread_count) : ledger(device_ledger), threads(thread_count) {}

  // Calls work(y) for each row, on any thread.
  void for_each_row(Range rows, const auto& work) {
    threads.for_each(rows.size(), [&](int item, int /*thread*/) { work(rows.begin + item); });
  }

  Ledger& ledger;
  ThreadPool threads;
  uint64_t bytes = 0;  // in all its planes
  size_t planes_made = 0;
};

template <class T>
class Plane {
 public:
  // Keeps its memory and its values if the size is the same. Otherwise the values are undefined.
  void resize(Host& host, Size size) {
    if (memory_ && size == size_) return;
    memory_.reset();
    // Large buffers all start on a huge page, so one pixel of many planes would fall into one set of the caches.
    constexpr size_t kSkewStep = size_t{67} * kCacheLine, kSkews = 61;
    const size_t bytes = sizeof(T) * size.width * size.height;
    const size_t skew = bytes > kSkewStep * kSkews ? host.planes_made++ % kSkews * kSkewStep : 0;
    memory_ = std::make_unique<Memory>(host, skew + bytes);
    values_ = reinterpret_cast<T*>(memory_->buffer.data() + skew);
    size_ = size;
  }

  [[nodiscard]] Size size() const { return size_; }
  [[nodiscard]] T* row(int y) const { return values_ + static_cast<ptrdiff_t>(y) * size_.width; }
  [[nodiscard]] T& at(int x, int y, Wrap wrap) const {
    return row(fold(y, size_.height, wrap.y))[fold(x, size_.width, wrap.x)];
  }

  // Of a plane of floats or Rgb.
  [[nodiscard]] ImageView view(int channels) const {
    ImageView image = ImageView::packed(values_, size_, sizeof(T) / sizeof(float));
    image.channels = channels;
    return image;
  }

 private:
  struct Memory {
    Memory(Host& owner, uint64_t bytes) : host(owner), buffer(owner.ledger, bytes) { host.bytes += bytes; }
    ~Memory() { host.bytes -= buffer.bytes(); }

    Host& host;
    HostBuffer buffer;
  };

  Size size_;
  T* values_ = nullptr;
  std::unique_ptr<Memory> memory_;
};

// Calls visit(x, value) for some pixels of a row. Of the coding, it applies only the sign of bytes and the sanitising
// of +Inf, so a value may be NaN or out of range.
void for_each_value(const ImageView& image, const Coding& coding, Range columns, int y, const auto& visit) {
  std::array<float, size_t{3} * kMaxRun> rgb;
  for_each_run({columns, {y, y + 1}}, [&](Range run, int /*y*/, size_t /*at*/) {
    read_pixels(image, run, y, coding.is_signed, rgb.data());
    if (coding.hdr) sanitise_infinities(image, run, y, rgb.data());
    const float* value = rgb.data();
    for (int x = run.begin; x < run.end; ++x, value += 3) visit(x, Rgb{value[0], value[1], value[2], 0});
  });
}

// Gives a plane of one or two channels all three, as read_pixels does.
inline void spread_channels(Host& host, const Plane<Rgb>& plane, int channels) {
  host.for_each_row({0, plane.size().height}, [&, image = plane.view(channels)](int y) {
    for_each_value(image, {}, {0, image.size.width}, y, [row = plane.row(y)](int x, Rgb value) { row[x] = value; });
  });
}

}  // namespace usp
