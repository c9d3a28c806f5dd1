// A device that Vulkan reports as lost, at each call that can tell of it in turn.
#include <gmock/gmock.h>

#include "api/frames.h"
#include "backend/webgpu/adapters.h"
#include "losing_vulkan.h"
#include "support/networks.h"

namespace usp::test {
namespace {

class SlowLostGpu : public ::testing::Test {
 protected:
  void SetUp() override {
    if (webgpu::adapters().empty()) GTEST_SKIP() << "WebGPU finds no adapter";
  }
  void TearDown() override { lose_device_after(-1); }

  static unspeckle::Device open_own() {
    unspeckle::DeviceOptions options;
    options.name = "webgpu";
    return unspeckle::Device(options);
  }

  static webgpu::Owned<WGPUDevice> open_hosts() {
    return webgpu::request_device(webgpu::adapters()[0].handle, {}, nullptr);
  }
  static unspeckle::Device adopt(const webgpu::Owned<WGPUDevice>& hosts) {
    unspeckle::DeviceOptions options;
    options.webgpu_device = hosts.get();
    return unspeckle::Device(options);
  }

  [[nodiscard]] Image denoise_on(const unspeckle::Device& device) const {
    const char* const input = "in";
    const unspeckle_node node{sizeof node, "out", &input, 1, "w", "b", UNSPECKLE_OP_CONV2D};
    const unspeckle_graph graph{sizeof graph, "blur", input, node.id, &node, 1};
    unspeckle::Options options = options_with(weights_);
    options.graph = &graph;
    unspeckle::Denoiser denoiser(device, options);
    return denoised(denoiser, scene_);
  }

  // Until a whole life, from the first call to the release, needs fewer calls than succeed. `with_device` makes a
  // device for its argument, and releases it.
  void lose_at_every_call(const auto& with_device) const {
    const unspeckle::Device bystander = open_own();
    const Image expected = denoise_on(bystander);
    int errors = 0;
    for (int calls = 0; calls == 0 || has_lost_device(); ++calls) {
      SCOPED_TRACE(calls);
      with_device([&](const unspeckle::Device& device) {
        lose_device_after(calls);
        for (int attempt = 0; attempt < 2 && (attempt == 0 || has_lost_device()); ++attempt) {
          try {
            EXPECT_GE(psnr(denoise_on(device), expected), 60);  // one may be in fp16
            EXPECT_EQ(attempt, 0) << "a lost device has denoised";
          } catch (const unspeckle::Error& error) {
            ++errors;
            EXPECT_EQ(error.status(), UNSPECKLE_ERROR_DEVICE);
            EXPECT_THAT(error.what(), testing::HasSubstr("lost"));
          }
        }
      });
    }
    lose_device_after(-1);
    EXPECT_GE(errors, 4);
    EXPECT_TRUE(denoise_on(bystander).values == expected.values);
  }

  // One layer, since each device compiles its shaders anew.
  const std::vector<std::byte> weights_ = write_tza(
      {{"w", {3, 3, 3, 3}, "oihw", 'f', std::vector(81, 1.0F / 27)}, {"b", {3}, "x", 'f', std::vector(3, 0.0F)}});
  const Scene scene_ = make_scene({16, 16}, 0);
};

TEST_F(SlowLostGpu, OfOurOwnIsAnErrorAndLeavesOtherDevicesWorking) {
  lose_at_every_call([](const auto& use) { use(open_own()); });
}

TEST_F(SlowLostGpu, OfTheHostsIsAnErrorAndLeavesOtherDevicesWorking) {
  lose_at_every_call([](const auto& use) { use(adopt(open_hosts())); });
}

// The guard is for our calls alone.
TEST_F(SlowLostGpu, LeavesAHostsOwnAbortsAsTheyWere) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  static_cast<void>(open_own());
  EXPECT_EXIT(webgpu::api().BufferGetSize(nullptr), testing::KilledBySignal(SIGABRT), "invalid buffer");
}

}  // namespace
}  // namespace usp::test
