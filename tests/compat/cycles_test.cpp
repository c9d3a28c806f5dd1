// The calls that Blender's renderer makes, on the default device.
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>

#include "compat/render_buffer.h"

namespace usp::oidn {
namespace {

TEST(Cycles, CpuDenoiserCommitsFirstAndPrefiltersInPlace) {
  const test::Scene scene = test::make_scene({45, 27});
  RenderBuffer render(scene);
  void* const memory = render.values().data();
  const Handle<Device> device = owned(oidnNewDevice(DeviceType::kDefault));
  oidnSetDeviceBool(device.get(), "setAffinity", false);
  oidnCommitDevice(device.get());
  const auto new_filter = [&](const char* name, size_t input, size_t output) {
    Handle<Filter> filter = owned(oidnNewFilter(device.get(), "RT"));
    render.share(filter, name, memory, input);
    render.share(filter, "output", memory, output);
    oidnSetFilterInt(filter.get(), "quality", kQualityBalanced);
    return filter;
  };

  const Handle<Filter> color = new_filter("color", RenderBuffer::kNoisy, RenderBuffer::kDenoised);
  render.share(color, "albedo", memory, RenderBuffer::kAlbedo);
  render.share(color, "normal", memory, RenderBuffer::kNormal);
  oidnSetFilterProgressMonitorFunction(
      color.get(), [](void*, double) { return true; }, nullptr);
  oidnSetFilterBool(color.get(), "hdr", true);
  oidnSetFilterBool(color.get(), "srgb", false);
  oidnSetFilterBool(color.get(), "cleanAux", true);
  oidnCommitFilter(color.get());
  for (const auto& [name, pass] : {std::pair{"albedo", RenderBuffer::kAlbedo}, {"normal", RenderBuffer::kNormal}}) {
    const Handle<Filter> guide = new_filter(name, pass, pass);
    oidnCommitFilter(guide.get());
    oidnExecuteFilter(guide.get());
  }
  oidnExecuteFilter(color.get());
  ASSERT_TRUE(no_error(device));
  render.expect_denoised(scene, least_psnr_of_default_device());
}

TEST(Cycles, GpuDenoiserKeepsItsFiltersWhileTheViewportChanges) {
  const Handle<Device> device = committed_device();
  CyclesGpuDenoiser denoiser(device);
  uint32_t seed = 0;
  for (const Size size : {Size{33, 20}, Size{33, 20}, Size{18, 41}}) {
    const test::Scene scene = test::make_scene(size, 2, Kind::kHdr, ++seed);
    RenderBuffer render(scene);
    denoiser.denoise(render, render.values().data());
    render.expect_denoised(scene, least_psnr_of_default_device());
  }
}

// Lets the process map only so much more, for a while.
class AddressSpaceLimit {
 public:
  explicit AddressSpaceLimit(rlim_t more) {
    rlim_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    getrlimit(RLIMIT_AS, &before_);
    const rlimit limit{pages * getpagesize() + more, before_.rlim_max};
    setrlimit(RLIMIT_AS, &limit);
  }
  ~AddressSpaceLimit() { setrlimit(RLIMIT_AS, &before_); }

 private:
  rlimit before_{};
};

// "Slow" also keeps it from the sanitizers, which cannot live with the limit.
TEST(SlowCycles, HalvesItsMemoryLimitUntilTheFiltersFit) {
  const test::Scene scene = test::make_scene({12000, 32});
  RenderBuffer render(scene);
  const Handle<Device> device = committed_device(DeviceType::kCpu, 1);
  {
    // The thread for asynchronous work starts now, since its stack and heap count as address space.
    const Handle<Buffer> buffer = owned(oidnNewBuffer(device.get(), 1));
    oidnWriteBufferAsync(buffer.get(), 0, 1, "");
  }
  CyclesGpuDenoiser denoiser(device);
  {
    const AddressSpaceLimit limit(80 << 20);
    denoiser.denoise(render, render.values().data());
  }
  EXPECT_GT(denoiser.retries(), 0);
  render.expect_denoised(scene, 100);
}

}  // namespace
}  // namespace usp::oidn
