// The fixture of the suite that every back end must pass, in each of its precisions.
#pragma once

#include <gmock/gmock.h>

#include <cmath>
#include <cstdlib>

#include "base/error.h"
#include "conformance/tolerances.h"
#include "devices/registry.h"
#include "engine/denoiser.h"
#include "support/networks.h"
#include "support/reference.h"

namespace usp::test {

// A label that begins with "Slow" keeps a target out of the quick subset.
struct Target {
  std::string label, device;
  Precision precision;
  std::string tolerances;  // a row of the table in cases.json
  std::string cuda_kernels;
};

inline const std::vector<Target> kCudaTargets{{"CudaHopper", "cuda", Precision::kFloat16, "cuda-fp16", "hopper"},
                                              {"CudaMma", "cuda", Precision::kFloat16, "cuda-fp16", "mma"},
                                              {"CudaTuring", "cuda", Precision::kFloat16, "cuda-fp16", "turing"}};
inline const std::vector<Target> kTargets{{"Cpu", "cpu", Precision::kFloat32, "fp32"},
                                          {"SlowWebGpu32", "webgpu", Precision::kFloat32, "fp32"},
                                          {"SlowWebGpu16", "webgpu", Precision::kFloat16, "fp16"},
                                          kCudaTargets[0],
                                          kCudaTargets[1],
                                          kCudaTargets[2]};

inline std::shared_ptr<Device> open_device(const std::string& name, int threads = 0) {
  return select_device({name, threads});
}

inline Settings custom_settings(const TestNetwork& network) {
  return {.weights = network.archive(), .graph = network.graph};
}

inline Image denoise_with(Denoiser& denoiser, const Scene& scene, std::optional<float> exposure = std::nullopt) {
  Image output(scene.color.size, scene.color.channels, NAN);
  denoiser.prepare({scene.frame(output.view()), exposure});
  denoiser.run({});
  return output;
}

class OnTarget : public ::testing::Test {
 protected:
  [[nodiscard]] virtual const Target& target() const = 0;

  void SetUp() override {
    setenv("UNSPECKLE_CUDA_KERNELS", target().cuda_kernels.c_str(), 1);
    try {
      device_ = open_device(target().device);
      (void)device_->backend().resolve(target().precision);
    } catch (const Error& error) {
      if (error.fault() != Fault::kUnsupported) throw;
      GTEST_SKIP() << error.what();
    }
  }

  void TearDown() override {
    if (!device_) return;
    const ResourceCounts counts = device_->backend().ledger().counts();
    EXPECT_EQ(counts.live(), 0U);
    EXPECT_EQ(counts.bytes, 0U);
  }

  [[nodiscard]] Denoiser make_denoiser(Settings settings) const {
    settings.precision = target().precision;
    return {device_, std::move(settings)};
  }

  [[nodiscard]] Image denoise(const Settings& settings, const Scene& scene,
                              std::optional<float> exposure = std::nullopt) const {
    Denoiser denoiser = make_denoiser(settings);
    return denoise_with(denoiser, scene, exposure);
  }

  Report run(const Settings& settings, const Request& request) const {
    Denoiser denoiser = make_denoiser(settings);
    denoiser.prepare(request);
    denoiser.run({});
    return denoiser.report();
  }

  void expect_close(const Image& result, const Image& expected, Kind kind = Kind::kHdr,
                    usp::Family family = usp::Family::kDirect) const {
    EXPECT_TRUE(all_finite(result));
    EXPECT_GE(psnr(result, expected, kind),
              tolerance(target().tolerances, family == usp::Family::kDirect ? "psnr" : "pyramidPsnr"));
  }

  std::shared_ptr<Device> device_;
};

class Conformance : public OnTarget, public ::testing::WithParamInterface<Target> {
 protected:
  [[nodiscard]] const Target& target() const override { return GetParam(); }
};

inline std::string label_of(const ::testing::TestParamInfo<Target>& info) { return info.param.label; }

}  // namespace usp::test
