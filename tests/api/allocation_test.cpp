// Fails each allocation of a denoise in turn.
#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>

#include "api/frames.h"
#include "support/networks.h"

namespace {

std::atomic<int64_t> live_blocks = 0;
thread_local int64_t until_failure = -1;  // negative: never

void* allocate(size_t bytes, std::align_val_t alignment = std::align_val_t{16}) noexcept {
  void* block = nullptr;
  if (until_failure-- == 0 || posix_memalign(&block, std::max<size_t>(static_cast<size_t>(alignment), 16), bytes) != 0)
    return nullptr;
  ++live_blocks;
  return block;
}

void* or_throw(void* block) { return block != nullptr ? block : throw std::bad_alloc(); }

void release(void* block) noexcept {
  live_blocks -= static_cast<int>(block != nullptr);
  std::free(block);
}

}  // namespace

void* operator new(size_t bytes) { return or_throw(allocate(bytes)); }
void* operator new(size_t bytes, std::align_val_t alignment) { return or_throw(allocate(bytes, alignment)); }
void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept { return allocate(bytes); }
void* operator new(size_t bytes, std::align_val_t alignment, const std::nothrow_t& /*tag*/) noexcept {
  return allocate(bytes, alignment);
}
void operator delete(void* block) noexcept { release(block); }
void operator delete(void* block, size_t /*bytes*/) noexcept { release(block); }
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept { release(block); }
void operator delete(void* block, size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept { release(block); }

namespace usp::test {
namespace {

class Allocation : public ::testing::Test {
 protected:
  static unspeckle::Device open_cpu() {
    unspeckle::DeviceOptions options;
    options.name = "cpu";
    options.threads = 1;
    return unspeckle::Device(options);
  }

  const unspeckle::Device device_ = open_cpu();
  const std::vector<std::byte> weights_ = write_tza(tiny_unet(3).tensors);
  const unspeckle::Options options_ = options_with(weights_);
  const Scene scene_ = make_scene({16, 16}, 0);
};

TEST_F(Allocation, AFailureWhileCreatingLeaksNothing) {
  int failures = 0;
  for (unspeckle_denoiser* denoiser = nullptr; denoiser == nullptr; ++failures) {
    const int64_t before = live_blocks;
    until_failure = failures;
    const unspeckle_status status = unspeckle_denoiser_create(device_.get(), &options_, &denoiser);
    until_failure = -1;
    unspeckle_denoiser_release(denoiser);
    ASSERT_EQ(live_blocks, before);
    ASSERT_EQ(status, denoiser != nullptr ? UNSPECKLE_OK : UNSPECKLE_ERROR_OUT_OF_MEMORY);
  }
  EXPECT_GT(failures, 100);
  EXPECT_EQ(device_.resources().live, 0U);
}

TEST_F(Allocation, AFailureWhileDenoisingLosesNothingAndLeavesTheDenoiserUsable) {
  unspeckle::Denoiser fresh(device_, options_);
  const Image expected = denoised(fresh, scene_);
  int failures = 0;
  for (unspeckle_status status = UNSPECKLE_ERROR_OUT_OF_MEMORY; status != UNSPECKLE_OK; ++failures) {
    const int64_t before = live_blocks;
    {
      unspeckle::Denoiser denoiser(device_, options_);
      const Image pixels = scene_.color;
      const unspeckle::Image image = borrow(pixels);
      const unspeckle_frame frame{.struct_size = sizeof frame, .color = &image, .output = &image};
      until_failure = failures;
      status = unspeckle_denoise(denoiser.get(), &frame);
      until_failure = -1;
      if (status != UNSPECKLE_OK) {
        ASSERT_EQ(status, UNSPECKLE_ERROR_OUT_OF_MEMORY);
        ASSERT_TRUE(pixels.values == scene_.color.values);
        ASSERT_EQ(unspeckle_denoise(denoiser.get(), &frame), UNSPECKLE_OK);
      }
      ASSERT_TRUE(pixels.values == expected.values);
    }
    ASSERT_EQ(live_blocks, before);
  }
  EXPECT_GT(failures, 30);
}

}  // namespace
}  // namespace usp::test
