#include "backend/cuda/operator.h"

#include "backend/cuda/images.h"
#include "backend/cuda/measuring.h"
#include "backend/cuda/staging.h"
#include "image/exposure.h"

namespace usp::cuda {
namespace {

constexpr int kSlabPixels = 1 << 18;
static_assert(kSlabPixels >= kMaxImageSide, "a slab holds whole rows");

// A scratch image has three channels in memory, however many its view shows.
Pixels all_channels(const ImageView& scratch) {
  Pixels pixels = pixels_of(scratch);
  pixels.channels = 3;
  return pixels;
}

class CudaOperator final : public Operator {
 public:
  explicit CudaOperator(const Gpu& gpu)
      : gpu_(gpu),
        staging_(gpu, uint64_t{kSlabPixels} * Staging::kPixelBytes),
        summary_(allocate_summary(gpu.context())),
        own_stream_(gpu.context().create_stream(CU_STREAM_DEFAULT)),
        frame_done_(gpu.context().create_event()) {}
  ~CudaOperator() override {
    const ContextScope scope = gpu_.context().enter();
    driver().cuEventSynchronize(frame_done_.get());
  }

  void run(const Operation& operation, void* cuda_stream) override {
    const ContextScope scope = gpu_.context().enter();
    CUstream stream = stream_for(cuda_stream);
    if (operation.kind == OperationKind::kLoad) {
      load(operation, stream);
    } else if (operation.kind == OperationKind::kStore) {
      store(operation, stream);
    } else {
      operate(operation, stream);
    }
    // Without the caller's stream each executor has its own, and only the host can order those after this.
    if (cuda_stream == nullptr) wait(nullptr);
  }

  Measurement measure(const ImageView& image, bool statistics, void* cuda_stream) override {
    const ContextScope scope = gpu_.context().enter();
    const Size bins{exposure_bin_count(image.size.width), exposure_bin_count(image.size.height)};
    const ReduceImageParams params{
        .color = pixels_of(image), .bins = bins.rect(), .summary = address_of(summary_), .statistics = statistics};
    start(reduce_launch(gpu_, params), stream_for(cuda_stream), false);
    Summary summary;
    check(driver().cuMemcpyAsync(address_of(&summary), address_of(summary_), sizeof summary, stream_for(cuda_stream)),
          "read an exposure");
    wait(cuda_stream);
    Measurement measurement{summary.exposure};
    if (statistics) measurement.statistics = statistics_of(summary.total, image.size.width);
    return measurement;
  }

  void wait(void* cuda_stream) override {
    const ContextScope scope = gpu_.context().enter();
    check(driver().cuStreamSynchronize(stream_for(cuda_stream)), "operate on an image");
  }

  void finish(void* cuda_stream) override {
    if (cuda_stream == nullptr) return wait(nullptr);
    const ContextScope scope = gpu_.context().enter();
    check(driver().cuEventRecord(frame_done_.get(), stream_for(cuda_stream)), "record an event");
  }

  // An event that was never recorded counts as done.
  void follow_last_frame(void* cuda_stream) override {
    const ContextScope scope = gpu_.context().enter();
    check(cuda_stream == nullptr ? driver().cuEventSynchronize(frame_done_.get())
                                 : driver().cuStreamWaitEvent(stream_for(cuda_stream), frame_done_.get(), 0),
          "order a frame after the last");
  }

 private:
  [[nodiscard]] CUstream stream_for(void* cuda_stream) const {
    return cuda_stream != nullptr ? static_cast<CUstream>(cuda_stream) : own_stream_.get();
  }

  static void for_each_slab(Rect rect, const auto& visit) {
    const int rows = std::max(kSlabPixels / rect.x.size(), 1);
    for (int y = rect.y.begin; y < rect.y.end; y += rows) visit(Rect{rect.x, Range{y, y + rows}.within(rect.y)});
  }

  void load(const Operation& operation, CUstream stream) {
    const ImageView& from = *operation.sources[0];
    const auto copy = [&](const Pixels& source, Rect rect) {
      start(copy_launch(gpu_, {source, all_channels(operation.target), rect, {}, operation.is_signed}), stream, false);
    };
    if (from.memory != MemoryKind::kHost) return copy(pixels_of(from), operation.rect);
    for_each_slab(operation.rect, [&](Rect slab) {
      copy(staging_.upload(from, operation.is_signed, slab, stream), slab);
      staging_.uploaded(stream);
    });
  }

  void store(const Operation& operation, CUstream stream) {
    const auto copy = [&](const Pixels& target, Rect rect) {
      start(copy_launch(gpu_, {all_channels(*operation.sources[0]), target, rect, {}, operation.is_signed}), stream,
            false);
    };
    if (operation.target.memory != MemoryKind::kHost) return copy(pixels_of(operation.target), operation.rect);
    staging_.forget_downloads();
    for_each_slab(operation.rect, [&](Rect slab) {
      copy(staging_.receive(operation.target, operation.is_signed, slab), slab);
      staging_.download(stream);
    });
    staging_.finish();
  }

  void operate(const Operation& operation, CUstream stream) const {
    OperationParams params{.kind = operation.kind,
                           .target = all_channels(operation.target),
                           .rect = operation.rect,
                           .amount = operation.amount,
                           .wrap = operation.wrap,
                           .margin = operation.margin,
                           .overlap = operation.overlap};
    std::ranges::transform(operation.sources, params.sources.begin(), [](const std::optional<ImageView>& source) {
      return source ? all_channels(*source) : Pixels{};
    });
    start(launch_for_each_pixel(gpu_.kernels().operate, operation.rect.size(), params), stream, false);
  }

  const Gpu& gpu_;
  Staging staging_;
  Memory summary_;
  Owned<CUstream> own_stream_;  // follows the default stream
  Owned<CUevent> frame_done_;
};

}  // namespace

std::unique_ptr<Operator> create_operator(const Gpu& gpu) { return std::make_unique<CudaOperator>(gpu); }

}  // namespace usp::cuda
