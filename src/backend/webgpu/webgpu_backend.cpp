#include "backend/webgpu/webgpu_backend.h"

#include <algorithm>

#include "backend/host_image.h"
#include "backend/webgpu/images.h"
#include "backend/webgpu/network.h"
#include "backend/webgpu/operator.h"
#include "base/error.h"

namespace usp::webgpu {
namespace {

class WebGpuBackend final : public Backend {
 public:
  WebGpuBackend(DeviceInfo info, Owned<WGPUDevice> device)
      : info_(std::move(info)), context_(std::move(device), ledger()) {}

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  [[nodiscard]] bool has_pyramid() const override { return true; }
  [[nodiscard]] uint64_t default_memory_limit() const override { return 300'000'000; }

  [[nodiscard]] Precision resolve(Precision wanted) const override {
    const bool has_half = context_.capabilities().half;
    if (wanted == Precision::kFloat16 && !has_half)
      fail(Fault::kUnsupported, "fp16 needs the feature shader-f16, which the device lacks");
    if (wanted != Precision::kAuto) return wanted;
    // Software only emulates half precision.
    return has_half && info_.device_class != DeviceClass::kSoftwareGpu ? Precision::kFloat16 : Precision::kFloat32;
  }

  [[nodiscard]] ImageView adopt(const ImageView& view, bool is_output, std::string_view name) const override {
    return adopt_image(view, is_output, name);
  }

  std::unique_ptr<Network> load(const Program& program, Precision precision, const Calibration& calibration) override {
    return std::make_unique<WebGpuNetwork>(context_, program, precision == Precision::kFloat16, calibration);
  }

  std::unique_ptr<OwnedImage> create_image(Size size) override {
    if (packed_rgb_bytes(size) > context_.capabilities().largest_buffer)
      return std::make_unique<HostImage>(ledger(), size);
    return create_buffer_image(context_, size);
  }

  std::unique_ptr<Operator> create_operator() override {
    return std::make_unique<WebGpuOperator>(context_, context_.capabilities());
  }

 private:
  DeviceInfo info_;
  Context context_;
};

}  // namespace

std::vector<DeviceInfo> describe() {
  std::vector<DeviceInfo> devices;
  try {
    for (const Adapter& adapter : adapters()) devices.push_back(adapter.info);
  } catch (const Error&) {
    devices.clear();  // open() gives the reason to whoever asks for WebGPU by name
  }
  return devices;
}

std::unique_ptr<Backend> open(const std::string& name) {
  if (adapters().empty()) fail(Fault::kUnsupported, "WebGPU finds no adapter; it needs a Vulkan driver");
  const auto adapter =
      std::ranges::find_if(adapters(), [&](const Adapter& a) { return name == "webgpu" || name == a.info.name; });
  if (adapter == adapters().end()) {
    fail(Fault::kUnsupported, "there is no device ", quote(name), "; the last is ", adapters().back().info.name);
  }
  std::vector<WGPUFeatureName> features{WGPUFeatureName_ShaderF16, WGPUFeatureName_TimestampQuery};
  std::erase_if(features,
                [&](WGPUFeatureName feature) { return api().AdapterHasFeature(adapter->handle, feature) == 0; });
  WGPULimits limits{};
  api().AdapterGetLimits(adapter->handle, &limits);
  return std::make_unique<WebGpuBackend>(adapter->info, request_device(adapter->handle, features, &limits));
}

std::unique_ptr<Backend> adopt(void* device) {
  api().DeviceAddRef(static_cast<WGPUDevice>(device));
  Owned<WGPUDevice> reference(static_cast<WGPUDevice>(device), api().DeviceRelease);
  return std::make_unique<WebGpuBackend>(
      DeviceInfo{.name = "webgpu", .description = "the host's device", .device_class = DeviceClass::kOtherGpu},
      std::move(reference));
}

}  // namespace usp::webgpu
