// What only the CUDA back end has: device pointers, the caller's stream, graphs, and a GPU's memory running out.
#include <atomic>
#include <deque>
#include <set>
#include <thread>

#include "backend/cuda/context.h"
#include "conformance/conformance.h"
#include "conformance/strided_image.h"
#include "model/topologies.h"
#include "shot/shot.h"
#include "support/errors.h"

namespace usp::test {
namespace {

using cuda::address_of;
using cuda::check;
using cuda::driver;

// Holds a stream up until it is opened.
class Gate {
 public:
  explicit Gate(CUstream stream) {
    const auto launch = reinterpret_cast<decltype(&cuLaunchHostFunc)>(cuda::find_function("cuLaunchHostFunc"));
    const CUhostFn wait = [](void* is_open) { static_cast<std::atomic<bool>*>(is_open)->wait(false); };
    check(launch(stream, wait, &is_open_), "hold a stream");
  }
  void open() {
    is_open_ = true;
    is_open_.notify_one();
  }

 private:
  std::atomic<bool> is_open_ = false;
};

// A host that has memory and streams of its own on the same GPU.
class Cuda : public Conformance {
 protected:
  void SetUp() override {
    Conformance::SetUp();
    if (device_) host_.emplace(0, host_ledger_);
  }

  // A copy of the bytes on the GPU, and the view moved along with them.
  ImageView upload(std::span<const std::byte> bytes, ImageView view) {
    const cuda::Memory& memory = memories_.emplace_back(host_->allocate(bytes.size()));
    host_->copy(address_of(memory), address_of(bytes.data()), bytes.size());
    view.data = static_cast<std::byte*>(memory.get()) + (view.data - bytes.data());
    view.memory = MemoryKind::kCuda;
    return view;
  }
  ImageView upload(const Image& image) { return upload(std::as_bytes(std::span(image.values)), image.view()); }

  Frame upload(const Scene& scene) {
    Frame frame{.kind = scene.kind, .color = upload(scene.color), .output = upload(Image(scene.color.size, 3, NAN))};
    if (scene.albedo) frame.albedo = upload(*scene.albedo);
    if (scene.normal) frame.normal = upload(*scene.normal);
    return frame;
  }

  [[nodiscard]] Image download(const ImageView& view) const {
    Image image(view.size, 3);
    host_->copy(address_of(image.values.data()), address_of(view.data), packed_rgb_bytes(view.size));
    return image;
  }

  static Image on_cpu(const Settings& settings, const Scene& scene) {
    Denoiser denoiser(open_device("cpu"), settings);
    return denoise_with(denoiser, scene);
  }

  Ledger host_ledger_;
  std::optional<cuda::Context> host_;
  std::vector<cuda::Memory> memories_;
};
INSTANTIATE_TEST_SUITE_P(, Cuda, ::testing::ValuesIn(kCudaTargets), label_of);

const Settings kBase{.quality = Quality::kBalanced};

TEST_P(Cuda, EveryTrainedModelMatchesTheCpuAndItself) {
  std::set<std::string> seen;
  for (int choice = 0; choice < 8 * 3 * 2 * 3; ++choice) {
    const auto kind = static_cast<Kind>(choice % 8);
    const int guides = takes_guides(kind) ? choice / 8 % 3 : 0;
    const Settings settings{.quality = static_cast<Quality>(choice / 48), .clean_guides = choice / 24 % 2 != 0};
    const std::string name = trained_model_name(kind, GuideSet(guides), settings.clean_guides, settings.quality);
    if (!seen.insert(name).second) continue;
    SCOPED_TRACE(name);
    const Scene scene = make_scene({333, 217}, guides, kind);
    const Image result = denoise(settings, scene);
    expect_close(result, on_cpu(settings, scene), kind);
    EXPECT_TRUE(denoise(settings, scene).values == result.values);
  }
  EXPECT_EQ(seen.size(), 23U);
}

TEST_P(Cuda, CustomWidthsMatchTheCpu) {
  for (const auto& [narrowest, widest] : {std::pair(17, 70), std::pair(90, 130), std::pair(200, 300)}) {
    Random random(widest);
    const Settings settings = custom_settings(with_random_weights(unet_graph(), 9, narrowest, widest, random));
    const Scene scene = make_scene({random.between(100, 400), random.between(50, 200)});
    expect_close(denoise(settings, scene), on_cpu(settings, scene));
  }
}

TEST_P(Cuda, AFullFrameKeepsToItsMemoryAndItsBits) {
  const Scene scene = make_scene({1920, 1080});
  const Frame frame = upload(scene);
  Settings settings = kBase;
  settings.memory_limit = 128'000'000;
  run(settings, {frame});
  EXPECT_LE(device_->backend().ledger().counts().peak_bytes, *settings.memory_limit);
  const Image in_bands = download(frame.output);
  expect_close(in_bands, on_cpu(kBase, scene));

  run(kBase, {frame});
  EXPECT_LE(device_->backend().ledger().counts().peak_bytes, 450'000'000U);
  EXPECT_TRUE(download(frame.output).values == in_bands.values);
  EXPECT_TRUE(denoise(kBase, scene).values == in_bands.values);
}

// The suite's own networks are too narrow for the kernels that chain two steps.
TEST_P(Cuda, TheTrainedWidthsStreamInColumnsRegionsAndBands) {
  for (Settings settings : {Settings{.quality = Quality::kFast}, Settings{.clean_guides = true}}) {
    const Scene scene = make_scene({1801, 131});
    const Image whole = denoise(settings, scene);
    expect_close(whole, on_cpu(settings, scene));

    const Rect region{{333, 1502}, {21, 90}};
    Frame frame = upload(scene);
    run(settings, {.frame = frame, .region = region});
    const Image part = download(frame.output);
    EXPECT_TRUE(part.crop(region).values == whole.crop(region).values);
    EXPECT_EQ(std::ranges::count_if(part.values, [](float value) { return !std::isnan(value); }),
              3 * region.x.size() * region.y.size());

    settings.memory_limit = 0;
    frame.output = frame.color;
    EXPECT_GT(run(settings, {frame}).columns, 1);
    EXPECT_TRUE(download(frame.output).values == whole.values);
  }
}

// Each image is in CUDA or host memory at random. The host's conversions say what the bytes must be.
TEST_P(Cuda, PointersOfAnyFormatAndStrideGiveTheHostsBytes) {
  for (uint32_t seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(join("seed ", seed));
    Random random(seed);
    const bool is_signed = seed % 4 == 0;
    const Size size{seed % 10 == 1 ? 1700 : random.between(1, 70), random.between(1, 20)};
    const Scene scene =
        make_scene(size, is_signed ? 0 : 2, is_signed ? Kind::kNormal : random.among({Kind::kHdr, Kind::kSrgb}));
    const auto any_layout = [&](int channels) {
      return random_layout(size, channels, random.among({Format::kFloat, Format::kHalf, Format::kUint8}), random);
    };
    std::vector<StridedImage> images{any_layout(random.among({1, 2, 3, 3})), any_layout(3),
                                     any_layout(random.between(1, 3))};
    store(scene.color, images[0].view, is_signed);
    const bool in_place = random.one_in(2);
    StridedImage output = in_place ? images[0] : any_layout(images[0].view.channels);
    Frame frame{.kind = scene.kind, .color = images[0].view};
    Frame on_gpu{.kind = scene.kind, .output = upload(output.bytes, output.view)};
    const cuda::DeviceAddress output_bytes = address_of(memories_.back());
    const auto anywhere = [&](const StridedImage& image) {
      return random.one_in(5) ? image.view : upload(image.bytes, image.view);
    };
    on_gpu.color = in_place ? on_gpu.output : anywhere(images[0]);
    if (!is_signed) {
      store(*scene.albedo, *(frame.albedo = images[1].view));
      store(*scene.normal, *(frame.normal = images[2].view), true);
      on_gpu.albedo = anywhere(images[1]);
      on_gpu.normal = anywhere(images[2]);
    }

    const StridedImage expected = output;
    frame.output = expected.view;
    Settings settings = custom_settings(tiny_unet(is_signed ? 3 : 9));
    settings.memory_limit = 0;
    run(settings, {frame});
    run(settings, {on_gpu});
    host_->copy(address_of(output.bytes.data()), output_bytes, output.bytes.size());
    ASSERT_TRUE(output.bytes == expected.bytes);
  }
}

// Encoding has a short way for floats that are in range, which the suite's normals are not. No odd stride takes it.
TEST_P(Cuda, OrdinaryPixelsGiveTheSameBitsAndCountsAsAnyOthers) {
  for (uint32_t seed = 0; seed < 6; ++seed) {
    SCOPED_TRACE(join("seed ", seed));
    Random random(seed);
    const Size size{random.between(130, 200), random.between(9, 20)};
    Scene scene = make_scene(size, 2, std::array{Kind::kHdr, Kind::kLdr, Kind::kSrgb}[seed % 3]);
    scene.normal = scene.normal->times(0.5F);
    for (Image* image : {&scene.color, &*scene.albedo, &*scene.normal}) {
      for (float& value : image->values) value = random.one_in(3) ? 0 : value;
    }
    StridedImage odd(size, 3, Format::kFloat, 4, 13, 13 * size.width);
    store(scene.color, odd.view);

    const Settings settings = custom_settings(seed < 3 ? tiny_unet(9) : tiny_pyramid());
    const Frame quick = upload(scene);
    Frame careful = upload(scene);
    careful.color = upload(odd.bytes, odd.view);
    const FrameCensus census = run(settings, {quick}).census;
    EXPECT_EQ(census, run(settings, {careful}).census);
    EXPECT_EQ(census[2], take_census(scene.normal->view(), size.rect(), kNormalGuideCoding));
    EXPECT_TRUE(download(quick.output).values == download(careful.output).values);
  }
}

// The filter reads floats in CUDA memory where they lie, and a copy of any other image.
TEST_P(Cuda, OurNetworksGiveTheHostsBytesFromFloatsOfAnyStride) {
  for (uint32_t seed = 0; seed < 16; ++seed) {
    SCOPED_TRACE(join("seed ", seed));
    Random random(seed);
    const Size size = seed == 0   ? Size{1500, 9}
                      : seed == 1 ? Size{20, 400}
                                  : Size{random.between(1, 100), random.between(1, 50)};
    Scene scene = make_scene(size, seed % 3, seed % 7 == 6 ? Kind::kSrgb : Kind::kHdr);
    const int layers = std::array{0, 1, 0, 3, 7, 0, 2, 9}[seed % 8];
    for (int i = 0; i < layers; ++i) {
      scene.layers.push_back({random.among({LayerKind::kLight, LayerKind::kMatte}),
                              make_scene(size, 0, scene.kind, 2 + i).color.first_channels(random.between(1, 3))});
    }
    if (seed % 5 == 4) scene.color = scene.color.first_channels(random.between(1, 2));
    const auto spoil = [&](Image& image) {
      for (float& value : image.values) {
        if (random.one_in(200)) value = random.among({NAN, INFINITY, -INFINITY, -0.5F, 30.0F});
      }
    };
    if (seed % 2 == 1) spoil(scene.color);
    for (SceneLayer& layer : scene.layers) spoil(layer.image);

    std::deque<StridedImage> images;
    const auto both = [&](const Image& values) {
      const ptrdiff_t pixel = 4 * random.between(values.channels, 4),
                      row = pixel * size.width * random.among({1, 1, -1});
      StridedImage& image = random.one_in(4)
                                ? images.emplace_back(size, values.channels, Format::kFloat,
                                                      4 * size.width * size.height, 4, 4 * size.width)
                                : images.emplace_back(size, values.channels, Format::kFloat, 4, pixel, row);
      store(values, image.view);
      return std::pair(image.view, upload(image.bytes, image.view));
    };
    Frame on_host{.kind = scene.kind}, on_gpu{.kind = scene.kind};
    std::vector<FrameLayer> host_layers(layers), gpu_layers(layers);
    on_host.layers = host_layers;
    on_gpu.layers = gpu_layers;
    const size_t first_memory = memories_.size();
    std::tie(on_host.color, on_gpu.color) = both(scene.color);
    std::tie(on_host.output, on_gpu.output) = both(Image(size, scene.color.channels, -7));
    if (scene.albedo) std::tie(on_host.albedo, on_gpu.albedo) = both(*scene.albedo);
    if (scene.normal) std::tie(on_host.normal, on_gpu.normal) = both(*scene.normal);
    for (int i = 0; i < layers; ++i) {
      host_layers[i].kind = gpu_layers[i].kind = scene.layers[i].kind;
      std::tie(host_layers[i].input, gpu_layers[i].input) = both(scene.layers[i].image);
      std::tie(host_layers[i].output, gpu_layers[i].output) = both(Image(size, scene.layers[i].image.channels, -7));
    }

    const TestNetwork network = random_pyramid(random, 4, seed == 2 ? 150 : 8);
    Settings settings = custom_settings(network);
    const bool is_whole = seed % 4 != 3;
    const Rect region = is_whole ? size.rect() : Rect{{size.width / 3, size.width}, {size.height / 2, size.height}};
    const FrameCensus census = run(settings, {.frame = on_host, .region = region}).census;
    if (seed < 2) settings.memory_limit = 0;
    EXPECT_EQ(run(settings, {.frame = on_gpu, .region = region}).census, census);
    for (size_t i = 0; i < images.size(); ++i) {
      std::vector<std::byte> bytes(images[i].bytes.size());
      host_->copy(address_of(bytes.data()), address_of(memories_[first_memory + i]), bytes.size());
      ASSERT_TRUE(bytes == images[i].bytes) << "image " << i;
    }
    if (!is_whole) continue;
    const std::vector<Image> expected = reference_filter(network.model(), scene);
    for (int i = 0; i <= layers; ++i)
      expect_close(load(on_host.filtered_image(i).output), expected[i], scene.kind, usp::Family::kPyramid);
  }
}

TEST_P(Cuda, OurTrainedNetworksMatchTheCpuOnAFullFrameAndKeepTheirBitsInBands) {
  const Scene scene = make_scene({1920, 1080});
  for (const char* name : {"fast", "default"}) {
    SCOPED_TRACE(name);
    Settings settings{.weights = device_->trained_weights(name)};
    Frame frame = upload(scene);
    EXPECT_EQ(run(settings, {frame}).slices, 1);
    const Image whole = download(frame.output);
    expect_close(whole, on_cpu(settings, scene), scene.kind, usp::Family::kPyramid);

    settings.memory_limit = 64'000'000;
    frame.output = frame.color;
    EXPECT_LE(run(settings, {frame}).bytes, *settings.memory_limit);
    EXPECT_TRUE(download(frame.output).values == whole.values);
  }
}

TEST_P(Cuda, AShotGivesTheHostsBytesFromPointersOfAnyFormatAndStride) {
  const auto stream = host_->create_stream(CU_STREAM_NON_BLOCKING);
  for (uint32_t seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(join("seed ", seed));
    Random random(seed);
    const Size size = seed == 0 ? Size{1100, 500} : Size{random.between(4, 70), random.between(4, 20)};
    const ShotSettings settings{.network = {.quality = Quality::kFast},
                                .prefilter = seed % 2 == 1,
                                .temporal = Temporal::kCausal,
                                .noise_kept = 0.25F};
    Shot from_host(device_, settings), from_gpu(device_, settings);
    for (uint32_t number = 0; number < 2; ++number) {
      const Scene scene = make_scene(size, 2, Kind::kHdr, number);
      const auto anyhow = [&](const Image& values, int channels, bool is_signed = false) {
        const Format format = random.among({Format::kFloat, Format::kHalf, Format::kUint8});
        StridedImage image = random_layout(size, channels, format, random);
        store(values, image.view, is_signed);
        return image;
      };
      StridedImage color = anyhow(scene.color, 3), alpha = anyhow(*scene.albedo, 1);
      const StridedImage albedo = anyhow(*scene.albedo, 3), normal = anyhow(*scene.normal, 3, true);
      const Image vectors(size, 2, 0.5F);
      const auto run_in_place = [&](Shot& shot, const std::array<ImageView, 5>& views) {
        shot.prepare({.main = {.frame = {Kind::kHdr, views[0], views[2], views[3], views[0]},
                               .region = Rect{{1, size.width}, {2, size.height}},
                               .cuda_stream = seed % 3 == 0 ? stream.get() : nullptr},
                      .passes = {{views[1], views[1], true}},
                      .motion = {{views[4]}}});
        shot.run({});
      };
      const size_t first = memories_.size();
      run_in_place(from_gpu, {upload(color.bytes, color.view), upload(alpha.bytes, alpha.view),
                              upload(albedo.bytes, albedo.view), upload(normal.bytes, normal.view), upload(vectors)});
      run_in_place(from_host, {color.view, alpha.view, albedo.view, normal.view, vectors.view()});
      for (const StridedImage* image : {&color, &alpha}) {
        auto bytes = image->bytes;
        host_->copy(address_of(bytes.data()), address_of(memories_[first + (image == &alpha ? 1 : 0)]), bytes.size());
        ASSERT_TRUE(bytes == image->bytes);
      }
    }
  }
}

TEST_P(Cuda, FramesQueueOnTheCallersStreamWithoutWaitingOrAllocating) {
  // The stand-in for a missing albedo must not make a frame wait either.
  const auto without_albedo = [](const Scene& scene) { return Scene{.color = scene.color, .normal = scene.normal}; };
  const Scene first = without_albedo(make_scene({200, 120}));
  const Scene second = without_albedo(make_scene({200, 120}, 2, Kind::kHdr, 2));
  const std::array expected{denoise(kBase, first), denoise(kBase, second)};
  std::array frames{upload(first), upload(second)};
  const ImageView late_color = std::exchange(frames[1].color, upload(Image(second.color.size, 3)));
  const std::array streams{host_->create_stream(CU_STREAM_NON_BLOCKING), host_->create_stream(CU_STREAM_NON_BLOCKING)};
  Denoiser denoiser = make_denoiser(kBase);
  const auto enqueue = [&](int i) {
    denoiser.prepare({.frame = frames[i], .cuda_stream = streams[i].get()});
    denoiser.run({});
  };
  enqueue(1);
  const float exposure_of_black = denoiser.report().exposure;
  const uint64_t created = device_->backend().ledger().counts().created;

  // The first stream stands still until both calls have returned, and the second must wait for it.
  const cuda::ContextScope scope = host_->enter();
  Gate gate(streams[0].get());
  enqueue(0);
  check(driver().cuMemcpyAsync(address_of(frames[1].color.data), address_of(late_color.data),
                               packed_rgb_bytes(late_color.size), streams[1].get()),
        "copy");
  enqueue(1);
  EXPECT_EQ(device_->backend().ledger().counts().created, created);
  gate.open();

  EXPECT_EQ(exposure_of_black, 1);
  EXPECT_NEAR(denoiser.report().exposure / reference_exposure(second.color), 1, 1e-5);
  for (const int i : {0, 1}) EXPECT_TRUE(download(frames[i].output).values == expected[i].values) << i;
}

TEST_P(Cuda, OperationsQueueOnTheCallersStreamsAndKeepTheirScratchImagesFromTheNextFrame) {
  const std::array frames{upload(make_scene({200, 120})), upload(make_scene({200, 120}, 2, Kind::kHdr, 2))};
  const std::array streams{host_->create_stream(CU_STREAM_NON_BLOCKING), host_->create_stream(CU_STREAM_NON_BLOCKING)};
  Shot shot(device_, {.network = kBase, .noise_kept = 0.25F});
  const auto denoise_on = [&](const Frame& frame, CUstream on) {
    shot.prepare({.main = {.frame = frame, .cuda_stream = on}});
    shot.run({});
  };
  std::array<Image, 2> expected;
  std::array later = frames;
  for (const int i : {0, 1}) {
    denoise_on(frames[i], nullptr);
    expected[i] = download(frames[i].output);
    later[i].output = upload(Image(expected[i].size, 3, NAN));
  }
  denoise_on(frames[0], streams[0].get());

  const cuda::ContextScope scope = host_->enter();
  Gate gate(streams[0].get());
  for (const int i : {0, 1}) denoise_on(later[i], streams[i].get());
  gate.open();
  check(driver().cuStreamSynchronize(streams[1].get()), "wait");
  for (const int i : {0, 1}) EXPECT_TRUE(download(later[i].output).values == expected[i].values) << i;
}

TEST_P(Cuda, APrefilteredFrameInFlightKeepsItsGuidesFromTheNext) {
  const std::array frames{upload(make_scene({700, 500})), upload(make_scene({700, 500}, 2, Kind::kHdr, 2))};
  const auto stream = host_->create_stream(CU_STREAM_NON_BLOCKING);
  Shot shot(device_, {.network = kBase, .prefilter = true});
  const auto denoise_on = [&](const Frame& frame, CUstream on) {
    shot.prepare({.main = {.frame = frame, .cuda_stream = on}});
    shot.run({});
  };
  denoise_on(frames[0], nullptr);
  const Image expected = download(frames[0].output);
  for (int i = 0; i < 5; ++i) denoise_on(frames[0], stream.get());
  denoise_on(frames[1], nullptr);
  EXPECT_TRUE(download(frames[0].output).values == expected.values);
}

TEST_P(Cuda, AFrameOfVeryManyLaunchesOutgrowsItsGraph) {
  const Frame frame = upload(make_scene({40, 4000}));
  run(kBase, {frame});
  const Image expected = download(frame.output);
  Settings settings = kBase;
  settings.memory_limit = 0;
  const Frame again{.color = frame.color, .albedo = frame.albedo, .normal = frame.normal, .output = frame.color};
  EXPECT_GT(run(settings, {again}).slices, 200);
  EXPECT_TRUE(download(again.output).values == expected.values);
}

TEST_P(Cuda, DenoisersOnSeveralThreadsAgree) {
  const Scene scene = make_scene({300, 200});
  const Image expected = denoise(kBase, scene);
  std::array<Image, 4> results;
  std::array<std::thread, 4> threads;
  for (size_t i = 0; i < threads.size(); ++i) threads[i] = std::thread([&, i] { results[i] = denoise(kBase, scene); });
  for (std::thread& thread : threads) thread.join();
  for (const Image& result : results) EXPECT_TRUE(result.values == expected.values);
}

TEST_P(Cuda, AWrongPointerOrPrecisionIsRefused) {
  const Scene scene = make_scene({64, 64}, 0);
  Frame frame = upload(scene);
  frame.color.data = scene.color.view().data;
  EXPECT_THAT([&] { run(kBase, {frame}); }, fails_with("the color image is not in CUDA memory"));
  frame = upload(scene);
  frame.output.row_stride = int64_t{1} << 36;
  EXPECT_THAT([&] { run(kBase, {frame}); }, fails_with("the output image reaches past the end"));
  EXPECT_THAT([&] { Denoiser(device_, {.precision = Precision::kFloat32}); }, fails_with("fp16 only"));
  EXPECT_THAT([&] { open_device("cuda:99"); }, fails_with("no device 'cuda:99'"));
}

// It takes all of the GPU's memory for a moment, so CTest runs it alone.
using SerialCuda = Cuda;
INSTANTIATE_TEST_SUITE_P(, SerialCuda, ::testing::Values(kCudaTargets[1]), label_of);

TEST_P(SerialCuda, ALowerLimitRecoversFromLackOfMemory) {
  const Frame frame = upload(make_scene({1920, 1080}));
  run(kBase, {frame});
  const Image expected = download(frame.output);
  std::vector<cuda::Memory> hoard;
  hoard.push_back(host_->allocate(200'000'000));
  for (uint64_t bytes = uint64_t{1} << 36; bytes >= 1 << 24;) {
    try {
      hoard.push_back(host_->allocate(bytes));
    } catch (const Error&) {
      bytes /= 2;
    }
  }
  hoard[0].reset();
  EXPECT_THAT([&] { run(kBase, {frame}); },
              ::testing::Throws<Error>(::testing::Property(&Error::fault, Fault::kOutOfMemory)));
  Settings settings = kBase;
  settings.memory_limit = 100'000'000;
  run(settings, {frame});
  EXPECT_TRUE(download(frame.output).values == expected.values);
}

}  // namespace
}  // namespace usp::test
