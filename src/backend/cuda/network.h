// A program with its weights on the GPU.
#pragma once

#include "backend/backend.h"
#include "backend/cuda/forms.h"
#include "backend/cuda/gpu.h"

namespace usp::cuda {

class CudaNetwork final : public Network {
 public:
  CudaNetwork(const Gpu& gpu, const Program& program);

  [[nodiscard]] Traits traits() const override { return form_.traits(); }
  [[nodiscard]] StagingNeeds staging_needs(const Frame& frame) const override;
  [[nodiscard]] uint64_t fixed_bytes(Size /*image*/) const override {
    return form_.bytes + sizeof(Summary) + sizeof(CensusShards) + sizeof(Readback);
  }
  [[nodiscard]] std::unique_ptr<Executor> instantiate(const Plan& plan) const override;

  [[nodiscard]] const Gpu& gpu() const { return gpu_; }
  [[nodiscard]] const Program& program() const { return program_; }
  [[nodiscard]] const ProgramForm& form() const { return form_; }

  // Its memory begins with a patch's row of zeros, from where the steps' offsets count too.
  [[nodiscard]] DeviceAddress zeros() const { return address_of(memory_); }
  [[nodiscard]] DeviceAddress neutral_albedo() const { return zeros() + kAlbedosAt; }
  [[nodiscard]] DeviceAddress missing_albedo() const { return neutral_albedo() + sizeof(float); }

 private:
  static constexpr size_t kAlbedosAt = ConvolveParams::kWidestPatchBytes;

  const Gpu& gpu_;
  const Program& program_;
  ProgramForm form_;

  Memory memory_;
};

}  // namespace usp::cuda
