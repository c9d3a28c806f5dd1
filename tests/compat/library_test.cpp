// What the comparison with Intel's library cannot show: order, lifetimes, threads' errors, limits and known
// differences.
#include <gmock/gmock.h>
#include <sys/mman.h>

#include <cfenv>
#include <cmath>
#include <future>
#include <thread>

#include "compat/client.h"

namespace usp::oidn {
namespace {

using test::Image;
using ::testing::HasSubstr;

class OidnLibrary : public ::testing::Test {
 protected:
  void run() const {
    oidnCommitFilter(filter_.get());
    oidnExecuteFilter(filter_.get());
  }
  void bind(const char* name, const Handle<Buffer>& buffer) const {
    oidnSetFilterImage(filter_.get(), name, buffer.get(), PixelFormat::kFloat3, kSize.width, kSize.height, 0, 0, 0);
  }
  void monitor(std::function<bool(double)> progress) {
    progress_ = std::move(progress);
    const auto call = [](void* user, double fraction) { return static_cast<OidnLibrary*>(user)->progress_(fraction); };
    oidnSetFilterProgressMonitorFunction(filter_.get(), call, this);
  }
  static void expect_result(const Image& image, const test::Scene& scene) {
    EXPECT_GE(test::psnr(image, expected_result(scene)), least_psnr_of_default_device());
  }

  static constexpr Size kSize{37, 22};
  test::Scene scene_ = test::make_scene(kSize, 0);
  Image output_{kSize, 3};
  std::function<bool(double)> progress_;
  Handle<Device> device_ = committed_device();
  Handle<Filter> filter_ = make_filter(device_, scene_, output_);
};

TEST_F(OidnLibrary, EachThreadCollectsItsOwnFirstError) {
  oidnGetFilterInt(filter_.get(), "first");
  oidnExecuteFilter(filter_.get());
  for (int i = 0; i < 3; ++i) {
    std::thread([&] {
      EXPECT_EQ(error_of(device_), Status::kNone);
      oidnExecuteFilter(filter_.get());  // never collected, and not the next thread's
    }).join();
  }
  EXPECT_EQ(oidnGetDeviceError(nullptr, nullptr), Status::kNone);
  const char* message = nullptr;
  EXPECT_EQ(oidnGetDeviceError(device_.get(), &message), Status::kInvalidArgument);
  oidnExecuteFilter(filter_.get());
  EXPECT_THAT(message, HasSubstr("'first'"));
  EXPECT_EQ(error_of(device_), Status::kInvalidOperation);
  EXPECT_EQ(error_of(device_), Status::kNone);
}

TEST_F(OidnLibrary, TheErrorCallbackMayCallInAndThrow) {
  const auto callback = [](void* device, Status /*status*/, const char* message) {
    EXPECT_EQ(oidnGetDeviceInt(static_cast<Device*>(device), "version"), 20501);
    throw std::domain_error(message);
  };
  oidnSetDeviceErrorFunction(device_.get(), callback, device_.get());
  EXPECT_THROW(oidnExecuteFilter(filter_.get()), std::domain_error);
  run();
  EXPECT_EQ(error_of(device_), Status::kInvalidOperation);
  expect_result(output_, scene_);
}

TEST_F(OidnLibrary, AsynchronousWorkKeepsItsOrderAndWhatItUses) {
  const size_t bytes = bytes_of(output_);
  const std::array scenes{scene_, test::make_scene(kSize, 0, Kind::kHdr, 2), test::make_scene(kSize, 0, Kind::kHdr, 3)};
  std::array outputs{output_, output_, output_};
  for (size_t i = 0; i < scenes.size(); ++i) {
    const auto storage = std::array{Storage::kHost, Storage::kDevice, Storage::kUndefined}[i];
    const Handle<Buffer> buffer = owned(oidnNewBufferWithStorage(device_.get(), bytes, storage));
    oidnWriteBufferAsync(buffer.get(), 0, bytes, scenes[i].color.values.data());
    for (const char* name : {"color", "output"}) bind(name, buffer);
    oidnCommitFilter(filter_.get());
    oidnExecuteFilterAsync(filter_.get());
    oidnReadBufferAsync(buffer.get(), 0, bytes, outputs[i].values.data());
  }
  oidnSyncDevice(device_.get());
  ASSERT_TRUE(no_error(device_));
  for (size_t i = 0; i < scenes.size(); ++i) expect_result(outputs[i], scenes[i]);
}

TEST_F(OidnLibrary, AFilterKeepsItsDeviceAndBuffersAndFinishesWhenReleased) {
  Handle<Buffer> color = owned(oidnNewBuffer(device_.get(), bytes_of(scene_.color)));
  oidnWriteBuffer(color.get(), 0, bytes_of(scene_.color), scene_.color.values.data());
  bind("color", color);
  color.reset();
  device_.reset();
  oidnCommitFilter(filter_.get());
  oidnExecuteFilterAsync(filter_.get());
  oidnUnsetFilterImage(filter_.get(), "color");
  filter_.reset();
  expect_result(output_, scene_);
}

TEST_F(OidnLibrary, NewImagesAreCommittedAndBoundBuffersReleasedWithoutWaiting) {
  if (oidnGetDeviceInt(device_.get(), "type") != static_cast<int>(DeviceType::kCpu)) GTEST_SKIP() << "not on CUDA";
  std::promise<void> go;
  monitor([allowed = go.get_future().share()](double /*fraction*/) { return allowed.wait(), true; });
  oidnCommitFilter(filter_.get());
  oidnExecuteFilterAsync(filter_.get());
  Image second(kSize, 3);
  share_image(filter_, "output", second);
  Handle<Buffer> padded = owned(oidnNewBuffer(device_.get(), 2 * bytes_of(second)));
  const size_t row_bytes = bytes_of(second) / kSize.height;
  for (int y = 0; y < kSize.height; ++y)
    oidnWriteBufferAsync(padded.get(), 2 * y * row_bytes, row_bytes, scene_.color.view().pixel(0, y));
  oidnSetFilterImage(filter_.get(), "color", padded.get(), PixelFormat::kFloat3, kSize.width, kSize.height, 0, 0,
                     2 * row_bytes);
  oidnUnsetFilterData(filter_.get(), "weights");
  oidnCommitFilter(filter_.get());
  oidnExecuteFilterAsync(filter_.get());
  padded.reset();
  go.set_value();
  oidnSyncDevice(device_.get());
  expect_result(output_, scene_);
  EXPECT_TRUE(second.values == output_.values);
}

TEST_F(OidnLibrary, ANanDoesNotTrap) {
  scene_.color.values[40] = NAN;
  feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
  run();
  EXPECT_NE(fedisableexcept(FE_ALL_EXCEPT) & FE_INVALID, 0);
  expect_result(output_, scene_);
}

TEST_F(OidnLibrary, ProgressRisesToOneAndACancelledRunCanBeRepeated) {
  std::vector<double> reports;
  double stop_at = 0.3;
  monitor([&](double fraction) {
    EXPECT_EQ(error_of(device_), Status::kNone);  // the one call that a monitor may make
    reports.push_back(fraction);
    return fraction < stop_at;
  });
  oidnCommitFilter(filter_.get());
  oidnExecuteFilterAsync(filter_.get());
  oidnSyncDevice(device_.get());
  EXPECT_EQ(error_of(device_), Status::kCancelled);
  EXPECT_LT(reports.back(), 1);

  reports.clear();
  stop_at = 2;
  oidnExecuteFilter(filter_.get());
  EXPECT_TRUE(no_error(device_));
  EXPECT_TRUE(std::ranges::is_sorted(reports));
  EXPECT_EQ(reports.back(), 1);
  expect_result(output_, scene_);
}

TEST_F(OidnLibrary, HugeNumbersAreErrorsAndChangeNothing) {
  const Handle<Buffer> buffer = owned(oidnNewBuffer(device_.get(), 64));
  std::array<float, 16> host{};
  constexpr size_t kWraps32 = (size_t{1} << 32) + 1, kHalfOfAll = size_t{1} << 63, kNearlyAll = SIZE_MAX - 3;
  // Width, height, offset, pixel stride and row stride.
  for (const std::array<size_t, 5>& wild :
       std::initializer_list<std::array<size_t, 5>>{{kWraps32, 1},
                                                    {1, kWraps32},
                                                    {65537, 1},
                                                    {65536, 32768},
                                                    {kHalfOfAll, 2},
                                                    {1, 1, kNearlyAll},
                                                    {3, 1, 0, kHalfOfAll},
                                                    {1, 3, 0, 0, kHalfOfAll},
                                                    {2, 1, 0, kNearlyAll},
                                                    {1, 2, 0, 0, kNearlyAll},
                                                    {1, 2, kHalfOfAll, 0, kHalfOfAll}}) {
    const auto [width, height, offset, pixel, row] = wild;
    oidnSetFilterImage(filter_.get(), "color", buffer.get(), PixelFormat::kFloat, width, height, offset, pixel, row);
    EXPECT_EQ(error_of(device_), Status::kInvalidArgument) << ::testing::PrintToString(wild);
    oidnSetSharedFilterImage(filter_.get(), "color", host.data(), PixelFormat::kFloat, width, height, offset, pixel,
                             row);
    EXPECT_EQ(error_of(device_), Status::kInvalidArgument) << ::testing::PrintToString(wild);
  }
  for (const auto& [offset, bytes] :
       {std::pair<size_t, size_t>{kNearlyAll, 8}, {8, kNearlyAll}, {kHalfOfAll, kHalfOfAll}}) {
    oidnReadBuffer(buffer.get(), offset, bytes, host.data());
    EXPECT_EQ(error_of(device_), Status::kInvalidArgument);
    oidnWriteBufferAsync(buffer.get(), offset, bytes, host.data());
    EXPECT_EQ(error_of(device_), Status::kInvalidArgument);
  }
  for (const size_t bytes : {SIZE_MAX, kNearlyAll, kHalfOfAll}) {
    EXPECT_EQ(oidnNewBuffer(device_.get(), bytes), nullptr);
    EXPECT_EQ(error_of(device_), Status::kOutOfMemory);
  }
  run();
  expect_result(output_, scene_);

  // No sum wraps here, but no memory is that large either.
  oidnSetSharedFilterImage(filter_.get(), "color", host.data(), PixelFormat::kFloat3, kSize.width, kSize.height, 0, 0,
                           size_t{1} << 59);
  run();
  EXPECT_EQ(error_of(device_), Status::kInvalidOperation);
}

TEST_F(OidnLibrary, OneChannelOfABufferMayEndWithItsLastValue) {
  const test::Scene grey{.color = scene_.color.first_channels(1)};
  std::vector<float> rgba(4 * grey.color.values.size());
  for (size_t i = 0; i < grey.color.values.size(); ++i) rgba[4 * i + 3] = grey.color.values[i];
  const Handle<Buffer> buffer = owned(oidnNewSharedBuffer(device_.get(), rgba.data(), rgba.size() * sizeof(float)));
  oidnSetFilterImage(filter_.get(), "color", buffer.get(), PixelFormat::kFloat, kSize.width, kSize.height, 12, 16, 0);
  const Image output(kSize, 1);
  share_image(filter_, "output", output);
  run();
  ASSERT_TRUE(no_error(device_));
  expect_result(output, grey);
}

TEST_F(OidnLibrary, AnInputScaleThatIsNoExposureIsAutomatic) {
  for (const float scale : {0.0F, -1.0F, INFINITY}) {
    std::ranges::fill(output_.values, 0);
    oidnSetFilterFloat(filter_.get(), "inputScale", scale);
    run();
    ASSERT_TRUE(no_error(device_));
    EXPECT_EQ(oidnGetFilterFloat(filter_.get(), "inputScale"), scale);
    expect_result(output_, scene_);
  }
}

// The whole would take a quarter of an hour, so the run is cancelled once the first rows are out.
TEST(SlowOidnLibrary, OneChannelMayHaveMorePixelsThanTheNativeLimit) {
  constexpr size_t kWidth = 16400, kHeight = 65536, kBytes = 2 * kWidth * kHeight;
  static_assert(kWidth * kHeight > kMaxImagePixels);
  void* const memory =
      mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  ASSERT_NE(memory, MAP_FAILED);
  constexpr uint16_t kWhite = 0x3C00;
  auto* const halves = static_cast<uint16_t*>(memory);
  halves[8] = kWhite;

  const Handle<Device> device = committed_device(DeviceType::kCpu);
  const Handle<Filter> filter = owned(oidnNewFilter(device.get(), "RT"));
  for (const char* name : {"color", "output"}) {
    oidnSetSharedFilterImage(filter.get(), name, memory, PixelFormat::kHalf, kWidth, kHeight, 0, 0, 0);
  }
  oidnSetFilterInt(filter.get(), "quality", kQualityFast);
  const auto until_written = [](void* value, double /*fraction*/) { return *static_cast<uint16_t*>(value) == kWhite; };
  oidnSetFilterProgressMonitorFunction(filter.get(), until_written, &halves[8]);
  oidnCommitFilter(filter.get());
  EXPECT_TRUE(no_error(device));
  oidnExecuteFilter(filter.get());
  EXPECT_EQ(error_of(device), Status::kCancelled);
  EXPECT_LT(halves[8], kWhite);
  munmap(memory, kBytes);
}

}  // namespace
}  // namespace usp::oidn
