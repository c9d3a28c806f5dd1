// Turns the tasks of the pyramid filter into launches.
#pragma once

#include "backend/cuda/launch.h"
#include "backend/cuda/slots.h"

namespace usp::cuda {

// Whether the filter's kernels can take the frame's pixels from where they are, so that encoding need keep none.
bool can_reread(const Frame& frame);

class Pyramid {
 public:
  Pyramid(const CudaNetwork& network, const Plan& plan, const Slots& slots)
      : network_(network), kernels_(network.gpu().kernels()), plan_(plan), slots_(slots) {}

  // An LDR frame's exposure is never measured.
  void begin(const Frame& frame, float ldr_exposure);

  [[nodiscard]] Launch encode(const EncodeTask& task, const EncodeParams& params, const Pixels& coverage) const;
  // After that, if the plan keeps pixels.
  [[nodiscard]] Launch keep_layer(const EncodeTask& task, int layer, const Pixels& image) const;
  [[nodiscard]] std::array<Launch, 2> pool(const PoolTask& task) const;
  [[nodiscard]] Launch blend(const BlendTask& task) const;
  // For as many filtered images as there are outputs, which is at most kImagesInALaunch.
  [[nodiscard]] Launch filter(const FilterTask& task, int first_image, std::span<const Pixels> outputs) const;

 private:
  [[nodiscard]] HeadParams head(int level, const TensorRows& features, Range rows) const;
  [[nodiscard]] FullSizeValues full_size(const TensorRows& kept, Range rows, Point origin) const;
  [[nodiscard]] bool has_clear_pixels() const { return frame_.coverage && frame_.kind != Kind::kLightmap; }

  const CudaNetwork& network_;
  const Kernels& kernels_;
  const Plan& plan_;
  const Slots& slots_;
  Frame frame_;
  LightCoding light_;
};

}  // namespace usp::cuda
