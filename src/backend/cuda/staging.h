// Carries parts of host images to or from the GPU, as packed RGB floats. There are two sets of buffers and a stream
// for the copies, so that the host packs one part, the bus carries the one before, and the kernels work, all at once.
#pragma once

#include <optional>

#include "backend/cuda/gpu.h"

namespace usp::cuda {

// Its callers have entered the context.
class Staging {
 public:
  // Twice on the GPU, and twice in pinned memory.
  static constexpr int kPixelBytes = 4 * 3 * sizeof(float);

  Staging(const Gpu& gpu, uint64_t bytes);
  ~Staging();

  // Each returns where a kernel finds `rect`, and has `kernels` wait until it may be used. Once the kernel has been
  // started, uploaded() or download() must follow.
  Pixels upload(const ImageView& image, bool is_signed, Rect rect, CUstream kernels);
  void uploaded(CUstream kernels);
  Pixels receive(const ImageView& image, bool is_signed, Rect rect);
  void download(CUstream kernels);

  // Writes what is still on its way to its image, or forgets it.
  void finish();
  void forget_downloads();

 private:
  struct Buffers {
    Memory device, pinned;
    Owned<CUevent> copied, used;
    ImageView image;
    Rect rect;
    bool is_signed = false, downloading = false;
  };

  Buffers& take_next(const ImageView& image, bool is_signed, Rect rect);
  void collect(Buffers& buffers);
  void share_runs(const Buffers& buffers, const auto& work) const;
  [[nodiscard]] static Pixels pixels_of(const Buffers& buffers);

  const Gpu& gpu_;
  std::array<Buffers, 2> buffers_;
  size_t current_ = 0;
  Owned<CUstream> copies_;
};

}  // namespace usp::cuda
