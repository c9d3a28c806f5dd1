#include "backend/cuda/staging.h"

#include <utility>

#include "image/pixels.h"

namespace usp::cuda {
namespace {

void record(const Owned<CUevent>& event, CUstream stream) {
  check(driver().cuEventRecord(event.get(), stream), "record an event");
}
void follow(CUstream stream, const Owned<CUevent>& event) {
  check(driver().cuStreamWaitEvent(stream, event.get(), 0), "order a copy");
}

}  // namespace

Staging::Staging(const Gpu& gpu, uint64_t bytes)
    : gpu_(gpu), copies_(gpu.context().create_stream(CU_STREAM_NON_BLOCKING)) {
  const Context& context = gpu.context();
  for (Buffers& buffers : buffers_) {
    buffers = {context.allocate(bytes / 4), context.allocate_pinned(bytes / 4), context.create_event(),
               context.create_event()};
  }
}

Staging::~Staging() {
  const ContextScope scope = gpu_.context().enter();
  driver().cuStreamSynchronize(copies_.get());
}

void Staging::forget_downloads() {
  for (Buffers& buffers : buffers_) buffers.downloading = false;
}

// Calls work(x, y, rgb) for runs of pixels.
void Staging::share_runs(const Buffers& buffers, const auto& work) const {
  const Rect rect = buffers.rect;
  gpu_.host_threads().for_each(rect.y.size(), [&](int row, int /*thread*/) {
    float* first = static_cast<float*>(buffers.pinned.get()) + size_t{3} * row * rect.x.size();
    for_each_run({rect.x, Range{0, 1}.shifted(rect.y.begin + row)},
                 [&](Range x, int y, size_t at) { work(x, y, first + at); });
  });
}

Pixels Staging::upload(const ImageView& image, bool is_signed, Rect rect, CUstream kernels) {
  const Buffers& buffers = take_next(image, is_signed, rect);
  share_runs(buffers, [&](Range x, int y, float* rgb) { read_pixels(image, x, y, is_signed, rgb); });
  follow(copies_.get(), buffers.used);
  check(driver().cuMemcpyAsync(address_of(buffers.device), address_of(buffers.pinned), packed_rgb_bytes(rect.size()),
                               copies_.get()),
        "upload pixels");
  record(buffers.copied, copies_.get());
  follow(kernels, buffers.copied);
  return pixels_of(buffers);
}

void Staging::uploaded(CUstream kernels) { record(buffers_[current_].used, kernels); }

Pixels Staging::receive(const ImageView& image, bool is_signed, Rect rect) {
  return pixels_of(take_next(image, is_signed, rect));
}

void Staging::download(CUstream kernels) {
  Buffers& buffers = buffers_[current_];
  record(buffers.used, kernels);
  follow(copies_.get(), buffers.used);
  check(driver().cuMemcpyAsync(address_of(buffers.pinned), address_of(buffers.device),
                               packed_rgb_bytes(buffers.rect.size()), copies_.get()),
        "download pixels");
  record(buffers.copied, copies_.get());
  buffers.downloading = true;
}

void Staging::finish() {
  collect(buffers_[1 - current_]);
  collect(buffers_[current_]);
}

Staging::Buffers& Staging::take_next(const ImageView& image, bool is_signed, Rect rect) {
  Buffers& buffers = buffers_[current_ = 1 - current_];
  collect(buffers);
  buffers.image = image;
  buffers.rect = rect;
  buffers.is_signed = is_signed;
  return buffers;
}

// Returns when the pinned buffer is free.
void Staging::collect(Buffers& buffers) {
  check(driver().cuEventSynchronize(buffers.copied.get()), "copy pixels");
  if (!std::exchange(buffers.downloading, false)) return;
  share_runs(buffers,
             [&](Range x, int y, const float* rgb) { write_pixels(buffers.image, x, y, buffers.is_signed, rgb); });
}

Pixels Staging::pixels_of(const Buffers& buffers) {
  const ImageView part = ImageView::packed(nullptr, buffers.rect.size());
  return {.origin = address_of(buffers.device) - buffers.rect.y.begin * part.row_stride -
                    buffers.rect.x.begin * part.pixel_stride,
          .channel_stride = part.channel_stride,
          .pixel_stride = part.pixel_stride,
          .row_stride = part.row_stride,
          .size = buffers.image.size,
          .channels = buffers.image.channels};
}

}  // namespace usp::cuda
