// The entry points of wgpu-native, looked up when WebGPU is first asked for, so that the library works without it.
#pragma once

#include <webgpu.h>
#include <wgpu.h>

#include <string_view>

// clang-format off
#define USP_WEBGPU_FUNCTIONS(X) \
  X(CreateInstance) X(InstanceEnumerateAdapters) X(InstanceRelease) \
  X(AdapterGetInfo) X(AdapterInfoFreeMembers) X(AdapterGetLimits) X(AdapterHasFeature) X(AdapterRequestDevice) \
  X(AdapterRelease) \
  X(DeviceAddRef) X(DeviceDestroy) X(DeviceRelease) X(DeviceGetLimits) X(DeviceHasFeature) X(DeviceGetQueue) X(DevicePoll) \
  X(DevicePushErrorScope) X(DevicePopErrorScope) \
  X(DeviceCreateBuffer) X(BufferGetSize) X(BufferGetUsage) X(BufferGetConstMappedRange) X(BufferMapAsync) \
  X(BufferUnmap) X(BufferRelease) \
  X(DeviceCreateTexture) X(TextureCreateView) X(TextureGetFormat) X(TextureGetUsage) X(TextureGetWidth) \
  X(TextureGetHeight) X(TextureRelease) X(TextureViewRelease) \
  X(DeviceCreateShaderModule) X(ShaderModuleRelease) \
  X(DeviceCreateComputePipeline) X(ComputePipelineGetBindGroupLayout) X(ComputePipelineRelease) \
  X(DeviceCreateBindGroup) X(BindGroupRelease) X(BindGroupLayoutRelease) \
  X(DeviceCreateQuerySet) X(QuerySetRelease) \
  X(DeviceCreateCommandEncoder) X(CommandEncoderBeginComputePass)  \
  X(CommandEncoderCopyBufferToBuffer) X(CommandEncoderCopyBufferToTexture) X(CommandEncoderCopyTextureToBuffer) \
  X(CommandEncoderResolveQuerySet) X(CommandEncoderFinish) X(CommandEncoderRelease) X(CommandBufferRelease) \
  X(ComputePassEncoderSetPipeline) X(ComputePassEncoderSetBindGroup) X(ComputePassEncoderDispatchWorkgroups) \
  X(ComputePassEncoderEnd) X(ComputePassEncoderRelease) \
  X(QueueSubmit) X(QueueWriteBuffer) X(QueueGetTimestampPeriod) X(QueueRelease)
// clang-format on

namespace usp::webgpu {

struct Api {
#define USP_DECLARE(name) decltype(&wgpu##name) name;  // NOLINT(bugprone-macro-parentheses): a declarator
  USP_WEBGPU_FUNCTIONS(USP_DECLARE)
#undef USP_DECLARE
};

// The wgpu-native that the program already has, since a host's handles mean nothing to another copy; else the one in
// $UNSPECKLE_WEBGPU_LIBRARY, beside this library, or on the loader's path. Throws, with the reason, if there is none.
const Api& api();

inline WGPUStringView string_view(std::string_view text) { return {text.data(), text.size()}; }
inline std::string_view text_of(WGPUStringView text) {
  if (text.data == nullptr) return {};
  return text.length == WGPU_STRLEN ? std::string_view(text.data) : std::string_view(text.data, text.length);
}

}  // namespace usp::webgpu
