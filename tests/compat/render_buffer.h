// How Cycles keeps a render: all passes of a pixel side by side, in rows that are longer than the image.
#pragma once

#include <span>

#include "compat/client.h"

namespace usp::oidn {

class RenderBuffer {
 public:
  // Offsets in floats. Each colour pass has an alpha after it.
  static constexpr size_t kNoisy = 0, kDenoised = 4, kAlbedo = 9, kNormal = 12, kPassStride = 17;

  explicit RenderBuffer(const test::Scene& scene)
      : size_(scene.color.size), values_(kPassStride * row_pixels() * size_.height, kOther) {
    for (const size_t pass : {kNoisy, kDenoised}) test::store(scene.color, view(pass));
    test::store(*scene.albedo, view(kAlbedo));
    test::store(*scene.normal, view(kNormal));
  }

  [[nodiscard]] std::span<float> values() { return values_; }
  [[nodiscard]] test::Image read(size_t pass) { return test::load(view(pass)); }

  // `memory` holds a copy of values(), or is that.
  void share(const Handle<Filter>& filter, const char* name, void* memory, size_t pass) const {
    oidnSetSharedFilterImage(filter.get(), name, memory, PixelFormat::kFloat3, size_.width, size_.height,
                             pass * sizeof(float), kPixelBytes, kPixelBytes * row_pixels());
  }

  // The guides have been prefiltered in place, the colour denoised with them, and nothing else touched.
  void expect_denoised(const test::Scene& scene, double least_psnr) {
    const test::Scene clean{Kind::kHdr, scene.color, expected_result({Kind::kAlbedo, *scene.albedo}),
                            expected_result({Kind::kNormal, *scene.normal})};
    EXPECT_GE(test::psnr(read(kAlbedo), *clean.albedo, Kind::kAlbedo), least_psnr);
    EXPECT_GE(test::psnr(read(kNormal), *clean.normal, Kind::kNormal), least_psnr);
    EXPECT_GE(
        test::psnr(read(kDenoised), expected_result({Kind::kHdr, scene.color, read(kAlbedo), read(kNormal)}, true)),
        least_psnr);
    EXPECT_TRUE(read(kNoisy).values == scene.color.values);
    EXPECT_EQ(std::ranges::count(values_, kOther), values_.size() - 4 * scene.color.values.size());
  }

 private:
  static constexpr float kOther = -77;
  static constexpr size_t kPixelBytes = kPassStride * sizeof(float);

  [[nodiscard]] size_t row_pixels() const { return size_.width + 3; }
  [[nodiscard]] ImageView view(size_t pass) {
    ImageView view = ImageView::packed(values_.data() + pass, size_);
    view.pixel_stride = kPixelBytes;
    view.row_stride = static_cast<ptrdiff_t>(kPixelBytes * row_pixels());
    return view;
  }

  Size size_;
  std::vector<float> values_;
};

// Cycles' GPU denoiser: three filters that it keeps from frame to frame, and binds anew for each.
class CyclesGpuDenoiser {
 public:
  explicit CyclesGpuDenoiser(const Handle<Device>& device)
      : device_(device), color_(new_filter()), albedo_(new_filter()), normal_(new_filter()) {
    oidnSetFilterBool(color_.get(), "hdr", true);
    oidnSetFilterBool(color_.get(), "srgb", false);
  }

  void denoise(const RenderBuffer& render, void* memory) {
    for (const char* name : {"color", "output"}) render.share(color_, name, memory, RenderBuffer::kDenoised);
    prefilter(albedo_, "albedo", render, memory, RenderBuffer::kAlbedo);
    prefilter(normal_, "normal", render, memory, RenderBuffer::kNormal);
    oidnSetFilterInt(color_.get(), "cleanAux", 1);
    commit_and_execute(color_, oidnExecuteFilter);
  }

  [[nodiscard]] int retries() const { return retries_; }

 private:
  [[nodiscard]] Handle<Filter> new_filter() const {
    Handle<Filter> filter = owned(oidnNewFilter(device_.get(), "RT"));
    oidnSetFilterInt(filter.get(), "quality", kQualityBalanced);
    return filter;
  }

  void prefilter(const Handle<Filter>& filter, const char* guide, const RenderBuffer& render, void* memory,
                 size_t pass) {
    render.share(color_, guide, memory, pass);
    for (const char* name : {guide, "output"}) render.share(filter, name, memory, pass);
    commit_and_execute(filter, oidnExecuteFilterAsync);
  }

  // Only the first error is collected, so the failed execution must not hide that of the commit.
  void commit_and_execute(const Handle<Filter>& filter, void (*execute)(Filter*)) {
    for (int megabytes = 768;; ++retries_) {
      oidnCommitFilter(filter.get());
      execute(filter.get());
      const Status status = error_of(device_);
      if (status == Status::kNone) return;
      ASSERT_TRUE(status == Status::kOutOfMemory && megabytes > 0) << "status " << static_cast<int>(status);
      oidnSetFilterInt(filter.get(), "maxMemoryMB", megabytes /= 2);
    }
  }

  const Handle<Device>& device_;
  Handle<Filter> color_, albedo_, normal_;
  int retries_ = 0;
};

}  // namespace usp::oidn
