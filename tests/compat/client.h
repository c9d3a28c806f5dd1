// What a program that uses Open Image Denoise has at hand, and the results that it should get.
#pragma once

#include <gtest/gtest.h>

#include <memory>

#include "oidn/interface.h"
#include "support/images.h"

namespace usp::oidn {

template <class Object>
using Handle = std::unique_ptr<Object, void (*)(Object*)>;

inline Handle<Device> owned(Device* device) { return {device, oidnReleaseDevice}; }
inline Handle<Buffer> owned(Buffer* buffer) { return {buffer, oidnReleaseBuffer}; }
inline Handle<Filter> owned(Filter* filter) { return {filter, oidnReleaseFilter}; }
inline Handle<Semaphore> owned(Semaphore* semaphore) { return {semaphore, oidnReleaseSemaphore}; }

inline Status error_of(const Handle<Device>& device) { return oidnGetDeviceError(device.get(), nullptr); }

inline ::testing::AssertionResult no_error(const Handle<Device>& device) {
  const char* message = nullptr;
  if (oidnGetDeviceError(device.get(), &message) == Status::kNone) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << message;
}

// UNSPECKLE_DEVICE says which the default is.
inline Handle<Device> committed_device(DeviceType type = DeviceType::kDefault, int threads = 0) {
  Handle<Device> device = owned(oidnNewDevice(type));
  oidnSetDeviceInt(device.get(), "numThreads", threads);
  oidnCommitDevice(device.get());
  EXPECT_TRUE(no_error(device));
  return device;
}

inline size_t bytes_of(const test::Image& image) { return image.values.size() * sizeof(float); }

inline void share_image(const Handle<Filter>& filter, const char* name, const test::Image& image) {
  oidnSetSharedFilterImage(filter.get(), name, image.view().data, static_cast<PixelFormat>(image.channels),
                           image.size.width, image.size.height, 0, 0, 0);
}

// Not yet committed. The scene is HDR colour, an albedo or normals.
inline Handle<Filter> make_filter(const Handle<Device>& device, const test::Scene& scene, const test::Image& output) {
  Handle<Filter> filter = owned(oidnNewFilter(device.get(), "RT"));
  share_image(filter,
              scene.kind == Kind::kHdr      ? "color"
              : scene.kind == Kind::kAlbedo ? "albedo"
                                            : "normal",
              scene.color);
  if (scene.albedo) share_image(filter, "albedo", *scene.albedo);
  if (scene.normal) share_image(filter, "normal", *scene.normal);
  share_image(filter, "output", output);
  oidnSetFilterBool(filter.get(), "hdr", scene.kind == Kind::kHdr);
  oidnSetFilterInt(filter.get(), "quality", kQualityBalanced);
  return filter;
}

// By the plainest calls on the CPU, which the differential test holds against Intel's library.
inline test::Image expected_result(const test::Scene& scene, bool clean_guides = false) {
  const Handle<Device> device = committed_device(DeviceType::kCpu, 1);
  test::Image output(scene.color.size, scene.color.channels);
  const Handle<Filter> filter = make_filter(device, scene, output);
  oidnSetFilterBool(filter.get(), "cleanAux", clean_guides);
  oidnCommitFilter(filter.get());
  oidnExecuteFilter(filter.get());
  EXPECT_TRUE(no_error(device));
  return output;
}

// A GPU stores its tensors as halves.
inline constexpr double kLeastGpuPsnr = 60;

inline double least_psnr_of_default_device() {
  const char* named = std::getenv("UNSPECKLE_DEVICE");
  return named != nullptr && named == std::string_view("cpu") ? 100 : kLeastGpuPsnr;
}

}  // namespace usp::oidn
