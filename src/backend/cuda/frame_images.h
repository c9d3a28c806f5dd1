// Where kernels find a frame's images: where they lie, in a staging buffer, or in a holding image.
#pragma once

#include "backend/cuda/network.h"
#include "backend/cuda/staging.h"

namespace usp::cuda {

// The order of Plan::staging_bytes. Layers take turns with the colour, and their outputs with its.
enum ImageRole : size_t { kColor, kAlbedo, kNormal, kCoverage, kOutput, kImageRoles };

// The roles in which the frame has an image in host memory, other than the one value that stands in for an albedo.
std::bitset<kImageRoles> staged_roles(const Frame& frame);

// Its callers have entered the context.
class FrameImages {
 public:
  FrameImages(const CudaNetwork& network, const Plan& plan);

  void begin(const Frame& frame, CUstream stream);
  // Writes what is still on its way to the host.
  void finish();
  [[nodiscard]] bool is_staged(ImageRole role) const { return staging_[role].has_value(); }
  [[nodiscard]] bool any_staged() const { return std::ranges::any_of(staging_, &std::optional<Staging>::has_value); }

  // Each is for the one launch that comes before the next after_launch(), which has one staged image of a role at most.
  [[nodiscard]] Pixels input(ImageRole role, const std::optional<ImageView>& image, Rect rect);
  [[nodiscard]] Pixels output(int filtered_image, Rect rect);
  void after_launch();

  [[nodiscard]] Pixels holding(int filtered_image) const;

 private:
  const CudaNetwork& network_;
  const Plan& plan_;
  Memory holding_;
  std::array<std::optional<Staging>, kImageRoles> staging_;
  std::bitset<kImageRoles> in_launch_;
  Frame frame_;
  bool is_signed_ = false;
  CUstream stream_ = nullptr;
};

}  // namespace usp::cuda
