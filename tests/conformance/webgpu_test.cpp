// What only the WebGPU back end has: a host's device, buffers and textures, limits, slices, and ways to fail.
#include <cstring>

#include "backend/webgpu/images.h"
#include "conformance/conformance.h"
#include "support/errors.h"

namespace usp::test {
namespace {

using webgpu::api;
using webgpu::Counted;

// A host with a device of WebGPU's default limits and no optional features.
class SlowWebGpuHost : public ::testing::Test {
 protected:
  void SetUp() override {
    try {
      if (webgpu::adapters().empty()) GTEST_SKIP() << "WebGPU has no adapter";
    } catch (const Error& error) {
      GTEST_SKIP() << error.what();
    }
    open({});
  }

  void open(std::span<const WGPUFeatureName> features) {
    host_.emplace(webgpu::request_device(webgpu::adapters()[0].handle, features, nullptr), host_ledger_);
    device_ = select_device({.webgpu_device = host_->device()});
    denoiser_.emplace(device_, settings_);
  }

  void TearDown() override {
    denoiser_.reset();
    if (device_) {
      EXPECT_EQ(device_->backend().ledger().counts().live(), 0U);
    }
  }

  Counted<WGPUBuffer> buffer_with(std::span<const std::byte> bytes) {
    auto buffer =
        host_->create_buffer(bytes.size(), WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc | WGPUBufferUsage_CopyDst);
    api().QueueWriteBuffer(host_->queue(), buffer.get(), 0, bytes.data(), bytes.size());
    return buffer;
  }

  std::vector<std::byte> contents(WGPUBuffer buffer) {
    std::vector<std::byte> bytes(api().BufferGetSize(buffer));
    const auto mappable = host_->create_buffer(bytes.size(), WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst);
    host_->submit([&](WGPUCommandEncoder encoder) {
      api().CommandEncoderCopyBufferToBuffer(encoder, buffer, 0, mappable.get(), 0, bytes.size());
    });
    host_->read(mappable.get(), bytes.size(),
                [&](const std::byte* mapped) { std::memcpy(bytes.data(), mapped, bytes.size()); });
    return bytes;
  }

  Counted<WGPUTexture> texture(Size size, WGPUTextureFormat format, WGPUTextureUsage usage) {
    const WGPUTextureDescriptor descriptor{
        .usage = usage,
        .dimension = WGPUTextureDimension_2D,
        .size = {static_cast<uint32_t>(size.width), static_cast<uint32_t>(size.height), 1},
        .format = format,
        .mipLevelCount = 1,
        .sampleCount = 1};
    return host_->count(api().DeviceCreateTexture(host_->device(), &descriptor), api().TextureRelease);
  }

  static ImageView behind(void* handle, MemoryKind memory, ImageView view, const std::byte* start) {
    view.offset = view.data - start;
    view.data = static_cast<std::byte*>(handle);
    view.memory = memory;
    return view;
  }

  void run(const Frame& frame) {
    denoiser_->prepare({frame});
    denoiser_->run({});
  }

  const Settings settings_ = custom_settings(tiny_unet());
  Ledger host_ledger_;
  std::optional<webgpu::Context> host_;
  std::shared_ptr<Device> device_;
  std::optional<Denoiser> denoiser_;
};

// Each of these runs once on host memory, which the conformance suite has judged, and must give the same values
// and leave the same bytes alone.
TEST_F(SlowWebGpuHost, BuffersOfAnyLayoutEqualHostImages) {
  constexpr Size kSize{37, 21};
  const Scene scene = make_scene(kSize);
  for (uint32_t seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE(join("seed ", seed));
    Random random(seed);
    constexpr ptrdiff_t kPart = 16 << 10;
    std::vector<std::byte> memory(4 * kPart, std::byte{0x5A});
    const auto place = [&](int part, const Image& image, bool is_signed) {
      const Format format = random.among({Format::kFloat, Format::kHalf, Format::kUint8});
      const ptrdiff_t element = element_bytes(format), pixel = element * random.between(3, 4);
      const ptrdiff_t row = (pixel * kSize.width + element * random.between(0, 3)) * random.among({1, -1});
      const ImageView view{
          &memory[part * kPart + element * random.between(0, 70) + (row < 0 ? -row * (kSize.height - 1) : 0)],
          kSize,
          3,
          format,
          element,
          pixel,
          row};
      store(image, view, is_signed);
      return view;
    };
    Frame frame{Kind::kHdr, place(0, scene.color, false), place(1, *scene.albedo, false),
                place(2, *scene.normal, true)};
    if (frame.color.format == Format::kHalf)
      std::memcpy(frame.color.pixel(3, 3), "\x00\x7C\x01\x7C\x00\xFC", 6);  // Inf, NaN, -Inf
    frame.output = random.one_in(2) ? frame.color : place(3, scene.color, false);

    const auto buffer = buffer_with(memory);
    Frame on_gpu = frame;
    on_gpu.for_each_image(
        [&](ImageView& view, auto) { view = behind(buffer.get(), MemoryKind::kWebGpuBuffer, view, memory.data()); });
    run(on_gpu);
    std::vector<std::byte> result = contents(buffer.get());
    run(frame);

    // A GPU may divide a byte by 255 differently in the last bit, which can tip the rounding of a half or a byte.
    const Image expected = load(frame.output);
    std::ranges::swap_ranges(memory, result);
    EXPECT_GE(psnr(load(frame.output), expected), frame.output.format == Format::kFloat ? 100 : 70);
    store(expected, frame.output);
    ASSERT_TRUE(memory == result);
  }
}

TEST_F(SlowWebGpuHost, TexturesAreDenoisedInPlaceAndKeepTheirAlpha) {
  constexpr Size kSize{64, 21};  // rows of any of these formats are on the grid that copies need
  constexpr WGPUTextureUsage kUsage =
      WGPUTextureUsage_TextureBinding | WGPUTextureUsage_CopySrc | WGPUTextureUsage_CopyDst;
  const Scene scene = make_scene(kSize, 2, Kind::kSrgb);
  for (const auto& [texture_format, format] : {std::pair(WGPUTextureFormat_RGBA32Float, Format::kFloat),
                                               {WGPUTextureFormat_RGBA16Float, Format::kHalf},
                                               {WGPUTextureFormat_RGBA8Unorm, Format::kUint8},
                                               {WGPUTextureFormat_BGRA8Unorm, Format::kUint8}}) {
    const ptrdiff_t element = element_bytes(format), row = 4 * element * kSize.width;
    const bool bgra = texture_format == WGPUTextureFormat_BGRA8Unorm;
    std::vector<std::byte> memory(row * kSize.height, std::byte{0x3A});
    const ImageView texels{&memory[bgra ? 2 : 0], kSize, 3, format, bgra ? -1 : element, 4 * element, row};
    store(scene.color, texels);

    const auto buffer = buffer_with(memory);
    const auto image = texture(kSize, texture_format, kUsage);
    const WGPUTexelCopyBufferInfo rows{{0, static_cast<uint32_t>(row), kSize.height}, buffer.get()};
    const WGPUTexelCopyTextureInfo whole{.texture = image.get(), .aspect = WGPUTextureAspect_All};
    const WGPUExtent3D extent{kSize.width, kSize.height, 1};
    host_->submit(
        [&](WGPUCommandEncoder encoder) { api().CommandEncoderCopyBufferToTexture(encoder, &rows, &whole, &extent); });

    Frame frame =
        scene.frame(behind(image.get(), MemoryKind::kWebGpuTexture, ImageView::packed(nullptr, kSize), nullptr));
    frame.color = frame.output;
    run(frame);
    frame.color = frame.output = texels;
    run(frame);

    const Image expected = load(texels);
    const std::vector<std::byte> expected_bytes = memory;
    host_->submit(
        [&](WGPUCommandEncoder encoder) { api().CommandEncoderCopyTextureToBuffer(encoder, &whole, &rows, &extent); });
    std::ranges::copy(contents(buffer.get()), memory.begin());
    EXPECT_GE(psnr(load(texels), expected, Kind::kSrgb), format == Format::kFloat ? 100 : 70);
    store(expected, texels);
    EXPECT_TRUE(memory == expected_bytes);
  }
}

// Layers take turns in the staging buffers, so they must not mind what the others are in.
TEST_F(SlowWebGpuHost, APyramidsLayersMayEachLieAnywhere) {
  constexpr Size kSize{64, 37};
  denoiser_.emplace(device_, custom_settings(tiny_pyramid()));
  const Scene scene = make_scene(kSize);
  const auto denoise_in = [&](std::array<MemoryKind, 3> memories) {
    std::vector<Image> images;
    std::vector<Counted<WGPUBuffer>> buffers;
    std::vector<FrameLayer> layers;
    const auto texels = texture(kSize, WGPUTextureFormat_RGBA32Float,
                                WGPUTextureUsage_TextureBinding | WGPUTextureUsage_CopySrc | WGPUTextureUsage_CopyDst);
    const WGPUTexelCopyTextureInfo whole{.texture = texels.get(), .aspect = WGPUTextureAspect_All};
    const WGPUExtent3D extent{kSize.width, kSize.height, 1};
    const auto rows_in = [&](size_t i) {
      return WGPUTexelCopyBufferInfo{{0, 16 * kSize.width, kSize.height}, buffers[i].get()};
    };
    for (size_t i = 0; i < memories.size(); ++i) {
      ImageView view = images.emplace_back(kSize, 4).view();
      view.channels = 3;
      store(make_scene(kSize, 0, Kind::kHdr, 2 + i).color, view);
      buffers.push_back(buffer_with(std::as_bytes(std::span(images[i].values))));
      if (memories[i] == MemoryKind::kWebGpuBuffer) view = behind(buffers[i].get(), memories[i], view, view.data);
      if (memories[i] == MemoryKind::kWebGpuTexture) {
        host_->submit([&, rows = rows_in(i)](WGPUCommandEncoder encoder) {
          api().CommandEncoderCopyBufferToTexture(encoder, &rows, &whole, &extent);
        });
        view = behind(texels.get(), memories[i], view, view.data);
      }
      layers.push_back({LayerKind::kLight, view, view});
    }
    const Image color(kSize, 3);
    Frame frame = scene.frame(color.view());
    frame.layers = layers;
    run(frame);

    std::vector<float> values = color.values;
    for (size_t i = 0; i < memories.size(); ++i) {
      if (memories[i] == MemoryKind::kWebGpuTexture)
        host_->submit([&, rows = rows_in(i)](WGPUCommandEncoder encoder) {
          api().CommandEncoderCopyTextureToBuffer(encoder, &whole, &rows, &extent);
        });
      if (memories[i] != MemoryKind::kHost)
        std::ranges::copy(contents(buffers[i].get()), std::as_writable_bytes(std::span(images[i].values)).begin());
      values.insert(values.end(), images[i].values.begin(), images[i].values.end());
    }
    return values;
  };
  using enum MemoryKind;
  const std::vector<float> expected = denoise_in({kHost, kHost, kHost});
  EXPECT_TRUE(denoise_in({kWebGpuTexture, kHost, kWebGpuBuffer}) == expected);
  EXPECT_TRUE(denoise_in({kWebGpuBuffer, kWebGpuTexture, kHost}) == expected);
}

TEST_F(SlowWebGpuHost, UnusableImagesAreRefusedWithTheCause) {
  const Scene scene = make_scene({8, 8});
  const ImageView packed = ImageView::packed(nullptr, {8, 8});
  const auto into = [&](void* handle, MemoryKind memory, int64_t offset = 0) {
    ImageView output = behind(handle, memory, packed, nullptr);
    output.offset = offset;
    return [this, &scene, output] { run(scene.frame(output)); };
  };
  const auto storage = host_->create_buffer(800, WGPUBufferUsage_Storage),
             uniform = host_->create_buffer(800, WGPUBufferUsage_Uniform);
  EXPECT_THAT(into(storage.get(), MemoryKind::kWebGpuBuffer, 64), fails_with("64 to 832", "800"));
  EXPECT_THAT(into(storage.get(), MemoryKind::kWebGpuBuffer, 2), fails_with("multiples of 4"));
  EXPECT_THAT(into(uniform.get(), MemoryKind::kWebGpuBuffer), fails_with("Storage"));
  constexpr MemoryKind kTexture = MemoryKind::kWebGpuTexture;
  const auto small = texture({8, 7}, WGPUTextureFormat_RGBA8Unorm, WGPUTextureUsage_CopyDst);
  EXPECT_THAT(into(small.get(), kTexture), fails_with("8x8", "8x7"));
  const auto unreadable = texture({8, 8}, WGPUTextureFormat_RGBA8Unorm, WGPUTextureUsage_CopyDst);
  EXPECT_THAT(into(unreadable.get(), kTexture), fails_with("CopySrc"));
  const auto integers = texture({8, 8}, WGPUTextureFormat_RGBA8Uint, WGPUTextureUsage_CopyDst);
  EXPECT_THAT(into(integers.get(), kTexture), fails_with("8unorm"));
  EXPECT_THAT([&] { Denoiser(device_, {.precision = Precision::kFloat16}); }, fails_with("shader-f16"));
}

TEST_F(SlowWebGpuHost, AValidationErrorIsAnErrorAndTheDenoiserGoesOn) {
  // With timestamps, the failed passes must also be left out of those that are waited for.
  constexpr std::array kTimestamps{WGPUFeatureName_TimestampQuery};
  if (api().AdapterHasFeature(webgpu::adapters()[0].handle, kTimestamps[0]) != 0) open(kTimestamps);
  const Scene scene = make_scene({8, 8});
  const Image expected = denoise_with(*denoiser_, scene);
  const WGPUBufferDescriptor invalid{.usage = WGPUBufferUsage_Storage | WGPUBufferUsage_MapRead, .size = 800};
  const auto buffer = host_->count(api().DeviceCreateBuffer(host_->device(), &invalid), api().BufferRelease);
  EXPECT_THAT(
      [&] {
        run(scene.frame(behind(buffer.get(), MemoryKind::kWebGpuBuffer, ImageView::packed(nullptr, {8, 8}), nullptr)));
      },
      fails_with("WebGPU reports"));
  EXPECT_EQ(denoise_with(*denoiser_, scene).values, expected.values);
}

TEST_F(SlowWebGpuHost, ALostDeviceIsAnError) {
  const Scene scene = make_scene({8, 300});
  const Image output(scene.color.size, 3);
  denoiser_->prepare({scene.frame(output.view())});
  const auto lose_halfway = [&](double fraction) {
    if (fraction > 0.5) api().DeviceDestroy(host_->device());
    return true;
  };
  EXPECT_THAT([&] { denoiser_->run(lose_halfway); }, fails_with("lost"));
  EXPECT_THAT([&] { denoise_with(*denoiser_, make_scene({9, 9})); }, fails_with("lost"));
}

TEST_F(SlowWebGpuHost, AFailedAllocationRollsBack) {
  const Scene scene = make_scene({8, 8});
  const uint64_t before = device_->backend().ledger().counts().live();
  // An output that is its input turned over needs a holding image of its own size, which is past the buffer limit.
  static float pixel = 0;
  const ImageView huge = ImageView::packed(&pixel, {8192, 4096});
  ImageView turned = huge.crop({{0, 8192}, {4095, 4096}});
  turned.size = huge.size;
  turned.row_stride = -huge.row_stride;
  EXPECT_THAT([&] { denoiser_->prepare({{Kind::kHdr, huge, huge, huge, turned}}); }, fails_with("the device allows"));
  EXPECT_EQ(device_->backend().ledger().counts().live(), before);
  EXPECT_TRUE(all_finite(denoise_with(*denoiser_, scene)));
}

TEST_F(SlowWebGpuHost, AThousandCyclesOfCreateResizeCancelAndReleaseLeaveNothing) {
  const uint64_t before = device_->backend().ledger().counts().live();
  Random random(1);
  int cancelled = 0;
  for (int cycle = 0; cycle < 1000; ++cycle) {
    Denoiser denoiser(device_, settings_);
    for (int size = 0; size < 2; ++size) {
      const Scene scene = make_scene({random.between(1, 20), random.between(1, 20)});
      denoiser.prepare({scene.frame(scene.color.view())});
      try {
        denoiser.run(
            [stop = cycle % 50 == 0 ? 2 : random.uniform(0, 0.1F)](double fraction) { return fraction < stop; });
      } catch (const Error& error) {
        cancelled += static_cast<int>(error.fault() == Fault::kCancelled);
      }
    }
  }
  EXPECT_EQ(cancelled, 1960);
  EXPECT_EQ(device_->backend().ledger().counts().live(), before);
}

TEST_F(SlowWebGpuHost, SlicesStayWithinTheirBoundsOrAreTurnedOff) {
  const Scene scene = make_scene({16, 300});
  const auto slices_with = [&](std::optional<Pacing> pacing) {
    Settings settings = settings_;
    settings.pacing = pacing;
    Denoiser denoiser(device_, settings);
    EXPECT_EQ(denoise_with(denoiser, scene).values, denoise_with(*denoiser_, scene).values);
    return denoiser.report().slices;
  };
  EXPECT_EQ(slices_with(std::nullopt), 1);
  EXPECT_EQ(slices_with(Pacing{.target_seconds = 1e-12, .fewest_rows = 128}), 4);
  EXPECT_EQ(slices_with(Pacing{.target_seconds = 1e6, .most_rows = 64}), 7);
}

// Rows this far apart make even a small image span more than one binding.
TEST_F(SlowWebGpuHost, ABufferLargerThanABindingIsReachedInPieces) {
  constexpr Size kSize{20, 60};
  constexpr ptrdiff_t kRowStride = 3 << 20;
  Scene scene = make_scene(kSize);
  const auto buffer =
      host_->create_buffer(kRowStride * kSize.height, WGPUBufferUsage_Storage | WGPUBufferUsage_CopyDst);
  for (int y = 0; y < kSize.height; ++y) {
    api().QueueWriteBuffer(host_->queue(), buffer.get(), y * kRowStride, &scene.color.at(0, y, 0),
                           packed_rgb_bytes({kSize.width, 1}));
  }
  ImageView spread = behind(buffer.get(), MemoryKind::kWebGpuBuffer, ImageView::packed(nullptr, kSize), nullptr);
  spread.row_stride = kRowStride;

  // Twice, so that the second run reads what the first wrote in pieces.
  const Image result(kSize, 3);
  for (const ImageView& output : {spread, result.view()}) {
    Frame frame = scene.frame(output);
    frame.color = spread;
    run(frame);
    scene.color = denoise_with(*denoiser_, scene);
  }
  EXPECT_EQ(result.values, scene.color.values);
}

}  // namespace
}  // namespace usp::test
