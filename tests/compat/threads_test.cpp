// Several threads on one device, and on several. It is built with ThreadSanitizer.
#include <thread>

#include "compat/client.h"

namespace usp::oidn {
namespace {

constexpr int kThreads = 4;

// The sanitizer does not see into the pool here, and would take its helpers' every step for a race.
Handle<Device> device_without_helpers() { return committed_device(DeviceType::kCpu, 1); }

void on_threads(const std::function<void(int)>& work) {
  std::array<std::jthread, kThreads> threads;
  for (int i = 0; i < kThreads; ++i) threads[i] = std::jthread(work, i);
}

void denoise_some_frames(const Handle<Device>& device, int thread) {
  const test::Scene scene = test::make_scene({16 + thread, 16}, thread % 2, Kind::kHdr, thread);
  const test::Image expected = expected_result(scene);
  test::Image output(scene.color.size, 3);
  const Handle<Filter> filter = make_filter(device, scene, output);
  int reports = 0;
  oidnSetFilterProgressMonitorFunction(
      filter.get(), [](void* count, double) { return ++*static_cast<int*>(count) > 0; }, &reports);
  for (int frame = 0; frame < 4; ++frame) {
    const Handle<Buffer> buffer = owned(oidnNewBuffer(device.get(), bytes_of(output)));
    oidnSetFilterImage(filter.get(), "output", buffer.get(), PixelFormat::kFloat3, output.size.width,
                       output.size.height, 0, 0, 0);
    oidnCommitFilter(filter.get());
    frame % 2 == 0 ? oidnExecuteFilterAsync(filter.get()) : oidnExecuteFilter(filter.get());
    oidnReadBufferAsync(buffer.get(), 0, bytes_of(output), output.values.data());
    oidnSyncDevice(device.get());
    EXPECT_TRUE(no_error(device));
    EXPECT_TRUE(output.values == expected.values);
    oidnGetFilterInt(filter.get(), "unheardOf");
    EXPECT_EQ(error_of(device), Status::kInvalidArgument);
  }
  EXPECT_GT(reports, 4);
}

TEST(OidnThreads, ShareOneDevice) {
  const Handle<Device> device = device_without_helpers();
  std::atomic<int> errors = 0;
  on_threads([&](int thread) {
    const auto count = [](void* total, Status, const char*) { ++*static_cast<std::atomic<int>*>(total); };
    oidnSetDeviceErrorFunction(device.get(), count, &errors);
    denoise_some_frames(device, thread);
  });
  EXPECT_EQ(errors, 4 * kThreads);
}

TEST(OidnThreads, HaveADeviceEach) {
  on_threads([](int thread) {
    EXPECT_EQ(oidnNewDeviceByID(-1), nullptr);
    EXPECT_EQ(oidnGetDeviceError(nullptr, nullptr), Status::kInvalidArgument);
    denoise_some_frames(device_without_helpers(), thread);
  });
}

TEST(OidnThreads, ShareOneFilterAndWhicheverIsLastDestroysAll) {
  const test::Scene scene = test::make_scene({16, 16}, 0);
  const test::Image output(scene.color.size, 3);
  Filter* const filter = make_filter(device_without_helpers(), scene, output).release();
  for (int i = 1; i < kThreads; ++i) oidnRetainFilter(filter);
  on_threads([&](int /*thread*/) {
    oidnCommitFilter(filter);
    oidnExecuteFilterAsync(filter);
    oidnReleaseFilter(filter);
  });
  EXPECT_TRUE(output.values == expected_result(scene).values);
}

}  // namespace
}  // namespace usp::oidn
