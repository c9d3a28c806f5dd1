// The CUDA device, as a renderer with its own memory and streams uses it.
#include <bit>
#include <cmath>
#include <future>

#include "backend/cuda/driver.h"
#include "compat/render_buffer.h"

namespace usp::oidn {
namespace {

using cuda::check;
using cuda::driver;

#define USP_TEST_FUNCTIONS(X) X(cuDeviceGetPCIBusId) X(cuLaunchHostFunc) X(cuCtxGetCurrent)
struct MoreFunctions {
  USP_TEST_FUNCTIONS(USP_CUDA_DECLARE)
};

class OidnCuda : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!oidnIsCUDADeviceSupported(0)) GTEST_SKIP() << "there is no CUDA device";
    more_ = {USP_TEST_FUNCTIONS(USP_CUDA_FIND)};
    check(driver().cuDeviceGet(&gpu_, 0), "find the device");
    check(driver().cuDevicePrimaryCtxRetain(&context_, gpu_), "open the device");
    scope_.emplace(context_);
    check(driver().cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING), "make a stream");
  }

  void TearDown() override {
    if (!scope_) return;
    for (const CUdeviceptr allocation : allocations_) driver().cuMemFree(allocation);
    driver().cuStreamDestroy(stream_);
    scope_.reset();
    driver().cuDevicePrimaryCtxRelease(gpu_);
  }

  static Handle<Device> device_on(void* stream) {
    const int ordinal = 0;
    Handle<Device> device = owned(oidnNewCUDADevice(&ordinal, &stream, 1));
    oidnCommitDevice(device.get());
    EXPECT_TRUE(no_error(device));
    return device;
  }

  void* allocate(size_t bytes) {
    check(driver().cuMemAlloc(&allocations_.emplace_back(), bytes), "allocate");
    return std::bit_cast<void*>(allocations_.back());
  }

  static void copy(void* to, const void* from, size_t bytes, CUstream stream) {
    check(driver().cuMemcpyAsync(std::bit_cast<CUdeviceptr>(to), std::bit_cast<CUdeviceptr>(from), bytes, stream),
          "copy");
  }

  MoreFunctions more_{};
  CUdevice gpu_ = 0;
  CUcontext context_ = nullptr;
  CUstream stream_ = nullptr;
  std::optional<cuda::ContextScope> scope_;
  std::vector<CUdeviceptr> allocations_;
};

TEST_F(OidnCuda, IsFoundByItsPciAddressAndUuid) {
  std::array<char, 32> wanted{}, address{};
  check(more_.cuDeviceGetPCIBusId(wanted.data(), wanted.size(), gpu_), "describe the device");
  int matches = 0;
  for (int id = 0; id < oidnGetNumPhysicalDevices(); ++id) {
    if (!oidnGetPhysicalDeviceBool(id, "pciAddressSupported")) continue;
    const auto part = [&](const char* name) { return oidnGetPhysicalDeviceInt(id, name); };
    std::snprintf(address.data(), address.size(), "%04x:%02x:%02x.%x", part("pciDomain"), part("pciBus"),
                  part("pciDevice"), part("pciFunction"));
    if (strcasecmp(address.data(), wanted.data()) != 0) continue;
    ++matches;
    size_t bytes = 0;
    for (Device* device : {oidnNewDeviceByPCIAddress(part("pciDomain"), part("pciBus"), part("pciDevice"), 0),
                           oidnNewDeviceByUUID(oidnGetPhysicalDeviceData(id, "uuid", &bytes))}) {
      EXPECT_EQ(oidnGetDeviceInt(owned(device).get(), "type"), static_cast<int>(DeviceType::kCuda));
    }
    EXPECT_EQ(bytes, kUuidBytes);
  }
  EXPECT_EQ(matches, 1) << wanted.data();
}

TEST_F(OidnCuda, RefusesOtherThanOneDeviceThatExists) {
  const std::array ordinals{1000, 0};
  const std::array<void*, 2> streams{};
  const auto status_of = [](Device* device) {
    return device != nullptr ? Status::kNone : oidnGetDeviceError(nullptr, nullptr);
  };
  EXPECT_EQ(status_of(oidnNewCUDADevice(ordinals.data(), streams.data(), 1)), Status::kUnsupported);
  EXPECT_EQ(status_of(oidnNewCUDADevice(ordinals.data(), streams.data(), 2)), Status::kInvalidArgument);
  EXPECT_EQ(status_of(oidnNewCUDADevice(nullptr, streams.data(), 1)), Status::kInvalidArgument);
  EXPECT_EQ(status_of(oidnNewCUDADevice(&ordinals[1], nullptr, 1)), Status::kInvalidArgument);
}

TEST_F(OidnCuda, TakesEveryMixOfStoragesAndNeedsNoCurrentContext) {
  scope_.reset();
  const test::Scene scene = test::make_scene({70, 45}, 0);
  const test::Image expected = expected_result(scene);
  const size_t bytes = bytes_of(expected);
  const Handle<Device> device = device_on(nullptr);
  std::array<std::vector<std::byte>, 2> pageable{std::vector<std::byte>(bytes), std::vector<std::byte>(bytes)};
  const auto make_buffer = [&](Storage storage, int which) {
    return owned(storage == Storage::kUndefined ? oidnNewSharedBuffer(device.get(), pageable[which].data(), bytes)
                                                : oidnNewBufferWithStorage(device.get(), bytes, storage));
  };
  const Handle<Filter> filter = make_filter(device, scene, expected);
  constexpr std::array kStorages{Storage::kDevice, Storage::kHost, Storage::kManaged, Storage::kUndefined};
  for (const Storage from : kStorages) {
    for (const Storage to : kStorages) {
      SCOPED_TRACE(::testing::Message() << "from " << static_cast<int>(from) << " to " << static_cast<int>(to));
      const Handle<Buffer> color = make_buffer(from, 0), result = make_buffer(to, 1);
      const Handle<Buffer> alias = owned(oidnNewSharedBuffer(device.get(), oidnGetBufferData(color.get()), bytes));
      EXPECT_EQ(oidnGetBufferStorage(alias.get()), from);
      test::Image output(expected.size, 3);
      oidnWriteBuffer(result.get(), 0, bytes, output.values.data());
      oidnSetFilterImage(filter.get(), "color", alias.get(), PixelFormat::kFloat3, 70, 45, 0, 0, 0);
      oidnSetFilterImage(filter.get(), "output", result.get(), PixelFormat::kFloat3, 70, 45, 0, 0, 0);
      oidnCommitFilter(filter.get());
      oidnWriteBufferAsync(color.get(), 0, bytes, scene.color.values.data());
      oidnExecuteFilterAsync(filter.get());
      oidnReadBuffer(result.get(), 0, bytes, output.values.data());
      EXPECT_TRUE(no_error(device));
      EXPECT_GE(test::psnr(output, expected), kLeastGpuPsnr);
    }
  }
  CUcontext current = context_;
  more_.cuCtxGetCurrent(&current);
  EXPECT_EQ(current, nullptr);
  scope_.emplace(context_);
}

TEST_F(OidnCuda, ABufferTooLargeIsOutOfMemory) {
  const Handle<Device> device = device_on(nullptr);
  for (const Storage storage : {Storage::kDevice, Storage::kManaged}) {
    EXPECT_EQ(oidnNewBufferWithStorage(device.get(), size_t{1} << 44, storage), nullptr);
    EXPECT_EQ(error_of(device), Status::kOutOfMemory);
  }
  EXPECT_NE(owned(oidnNewBuffer(device.get(), 64)), nullptr);
}

TEST_F(OidnCuda, QueuesBehindTheCallersWorkWithoutWaitingForIt) {
  const test::Scene scene = test::make_scene({70, 45}, 0);
  test::Image output(scene.color.size, 3);
  const size_t bytes = bytes_of(output);
  void *const rendered = allocate(bytes), *const image = allocate(bytes);
  copy(rendered, scene.color.values.data(), bytes, stream_);
  const Handle<Device> device = device_on(stream_);
  const Handle<Filter> filter = make_filter(device, scene, output);
  for (const char* name : {"color", "output"}) {
    oidnSetSharedFilterImage(filter.get(), name, image, PixelFormat::kFloat3, 70, 45, 0, 0, 0);
  }
  oidnCommitFilter(filter.get());
  oidnExecuteFilter(filter.get());  // the driver loads kernels at their first use, for which it waits

  // The stream is held up until this thread lets go, or for long enough to tell that it never could.
  struct Gate {
    std::promise<void> go;
    bool was_opened = false;
  } gate;
  const auto hold = [](void* user) {
    Gate& shut = *static_cast<Gate*>(user);
    shut.was_opened = shut.go.get_future().wait_for(std::chrono::seconds(5)) == std::future_status::ready;
  };
  check(more_.cuLaunchHostFunc(stream_, hold, &gate), "hold the stream");
  for (int frame = 0; frame < 2; ++frame) {
    copy(image, rendered, bytes, stream_);
    oidnSetFilterFloat(filter.get(), "inputScale", frame == 0 ? 7 : NAN);
    oidnCommitFilter(filter.get());
    oidnExecuteFilterAsync(filter.get());
  }
  copy(rendered, image, bytes, stream_);
  gate.go.set_value();
  copy(output.values.data(), rendered, bytes, stream_);
  check(driver().cuStreamSynchronize(stream_), "finish");
  EXPECT_TRUE(gate.was_opened);
  EXPECT_TRUE(no_error(device));
  EXPECT_GE(test::psnr(output, expected_result(scene)), kLeastGpuPsnr);
}

TEST_F(OidnCuda, ServesCyclesOnItsStreamOrNone) {
  for (CUstream stream : {CUstream{}, stream_}) {
    const Handle<Device> device = device_on(stream);
    CyclesGpuDenoiser denoiser(device);
    uint32_t seed = 0;
    for (const Size size : {Size{200, 113}, Size{200, 113}, Size{31, 150}}) {
      const test::Scene scene = test::make_scene(size, 2, Kind::kHdr, ++seed);
      RenderBuffer render(scene);
      const std::span<float> values = render.values();
      void* const memory = allocate(values.size_bytes());
      copy(memory, values.data(), values.size_bytes(), stream);
      denoiser.denoise(render, memory);
      copy(values.data(), memory, values.size_bytes(), stream);
      check(driver().cuStreamSynchronize(stream), "finish");
      render.expect_denoised(scene, kLeastGpuPsnr);
    }
  }
}

}  // namespace
}  // namespace usp::oidn
