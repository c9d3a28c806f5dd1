#include "backend/cuda/network.h"

#include <cstring>

#include "backend/cuda/executor.h"
#include "backend/cuda/packing.h"

namespace usp::cuda {

CudaNetwork::CudaNetwork(const Gpu& gpu, const Program& program)
    : gpu_(gpu),
      program_(program),
      form_(choose_forms(program, gpu.machine(), kAlbedosAt + 2 * sizeof(float))),
      memory_(gpu.context().allocate(form_.bytes)) {
  std::vector<std::byte> bytes = pack_weights(program, form_);
  std::memcpy(&bytes[kAlbedosAt], usp::neutral_albedo({}).data, sizeof(float));
  std::memcpy(&bytes[kAlbedosAt + sizeof(float)], &kMissingAlbedo, sizeof(float));
  gpu.context().copy(address_of(memory_), address_of(bytes.data()), bytes.size());
}

StagingNeeds CudaNetwork::staging_needs(const Frame& frame) const {
  // Bands of this many pixels keep the GPU full, and leave little to copy before the first and after the last.
  constexpr int kBandPixels = 1 << 18, kReducedColumns = 512;
  StagingNeeds needs{.rereads_images = program_.family() == usp::Family::kPyramid && can_reread(frame)};
  const std::bitset<kImageRoles> staged = staged_roles(frame);
  for (size_t role = 0; role < kImageRoles; ++role) {
    if (!staged[role]) continue;
    needs.pixel_bytes[role] = Staging::kPixelBytes;
    needs.narrowest = std::min(frame.color.size.width, kReducedColumns);
    needs.tallest_band = divide_up(kBandPixels, frame.color.size.width);
  }
  return needs;
}

std::unique_ptr<Executor> CudaNetwork::instantiate(const Plan& plan) const {
  return std::make_unique<CudaExecutor>(*this, plan);
}

}  // namespace usp::cuda
