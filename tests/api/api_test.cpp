#include <gmock/gmock.h>

#include <cfenv>
#include <cfloat>

#include <atomic>
#include <future>
#include <thread>

#include "api/frames.h"
#include "support/networks.h"
#include "support/reference.h"

namespace usp::test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

auto fails(unspeckle_status status, const std::string& words) {
  return ::testing::Throws<unspeckle::Error>(AllOf(::testing::Property(&unspeckle::Error::status, status),
                                                   ::testing::Property(&unspeckle::Error::what, HasSubstr(words))));
}

class Api : public ::testing::Test {
 protected:
  const std::vector<std::byte> weights_ = write_tza(tiny_unet().tensors);
  const unspeckle::Options tiny_ = options_with(weights_);
  const Scene scene_ = make_scene({50, 200});
  Image output_{scene_.color.size, 3, -1};
  unspeckle::Frame frame_ = frame_of(scene_, output_);
};

TEST_F(Api, FindsTheTrainedModelsBesideTheLibraryAndPicksByInputs) {
  unspeckle::Options options;
  options.network = UNSPECKLE_NETWORK_OIDN;
  options.quality = UNSPECKLE_QUALITY_FAST;
  unspeckle::Denoiser denoiser(options);
  for (const auto& [guides, name] :
       {std::pair(0, "rt_hdr_small"), {2, "rt_hdr_alb_nrm_small"}, {1, "rt_hdr_alb_small"}}) {
    EXPECT_TRUE(all_finite(denoised(denoiser, make_scene({16, 16}, guides))));
    EXPECT_STREQ(denoiser.report().model, name);
  }
}

TEST_F(Api, NoValueTrapsOnAnyThread) {
  Scene scene = scene_;
  for (size_t i = 0; i < scene.color.values.size(); i += 97) scene.color.values[i] = i % 2 == 0 ? NAN : FLT_MAX;
  feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
  unspeckle::Denoiser denoiser(tiny_);
  denoiser.denoise(frame_of(scene, output_));
  denoiser.submit(frame_of(scene, output_));
  denoiser.wait();
  EXPECT_NE(fedisableexcept(FE_ALL_EXCEPT) & FE_INVALID, 0);
  EXPECT_TRUE(all_finite(output_));
}

TEST_F(Api, SaysWhereItLookedForAMissingModel) {
  unspeckle::DeviceOptions options;
  options.weights_directory = "no such folder";
  unspeckle::Denoiser denoiser((unspeckle::Device(options)));
  EXPECT_THAT([&] { denoiser.denoise(frame_); }, fails(UNSPECKLE_ERROR_BAD_MODEL, "no such folder/"));
}

TEST_F(Api, ListsAndOpensDevices) {
  unspeckle::DeviceOptions options;
  options.name = "cpu";
  options.threads = 1;
  EXPECT_EQ(unspeckle::Device(options).info().threads, 1U);
  EXPECT_THAT(unspeckle::Device::list(),
              ::testing::Contains(::testing::Field(&unspeckle_device_info::name, ::testing::StrEq("cpu"))));
  options.name = "abacus";
  EXPECT_THAT([&] { unspeckle::Device{options}; }, fails(UNSPECKLE_ERROR_UNSUPPORTED, "'abacus'"));
}

TEST_F(Api, RunsACustomGraph) {
  Random random(3);
  const TestNetwork network = random_network(9, 2, random);
  std::vector<std::vector<const char*>> inputs;
  std::vector<unspeckle::Node> nodes;
  for (const Node& node : network.graph.nodes) {
    inputs.emplace_back();
    for (const std::string& input : node.inputs) inputs.back().push_back(input.c_str());
    static_cast<unspeckle_node&>(nodes.emplace_back()) = {
        sizeof(unspeckle_node),
        node.id.c_str(),
        inputs.back().data(),
        node.inputs.size(),
        node.weight.c_str(),
        node.bias.c_str(),
        static_cast<unspeckle_op>(node.op),
        node.relu ? UNSPECKLE_ACTIVATION_RELU : UNSPECKLE_ACTIVATION_IDENTITY};
  }
  const unspeckle_graph graph{sizeof graph, "mine", "in", network.graph.output.c_str(), nodes.data(), nodes.size()};
  const std::vector<std::byte> weights = write_tza(network.tensors);
  unspeckle::Options options = options_with(weights);
  options.graph = &graph;
  unspeckle::DeviceOptions cpu;
  cpu.name = "cpu";
  unspeckle::Denoiser denoiser(unspeckle::Device(cpu), options);
  EXPECT_GE(psnr(denoised(denoiser, scene_), reference_denoise(network.model(), scene_)), 100);
  EXPECT_STREQ(denoiser.report().model, "mine");
}

TEST_F(Api, PrefilteringEqualsThreeDenoises) {
  const Scene noisy = make_scene({20, 18});
  const auto with = [](unspeckle_kind kind, unspeckle_guides guides, const Scene& scene, uint64_t limit = 0) {
    unspeckle::Options options;
    options.kind = kind;
    options.network = UNSPECKLE_NETWORK_OIDN;
    options.guides = guides;
    options.quality = UNSPECKLE_QUALITY_FAST;
    options.max_memory_bytes = limit;
    unspeckle::Denoiser denoiser(options);
    return denoised(denoiser, scene);
  };
  const Scene clean{Kind::kHdr, noisy.color, with(UNSPECKLE_KIND_ALBEDO, 0, {.color = *noisy.albedo}),
                    with(UNSPECKLE_KIND_NORMAL, 0, {.color = *noisy.normal})};
  const Image expected = with(UNSPECKLE_KIND_HDR, UNSPECKLE_GUIDES_CLEAN, clean);
  EXPECT_EQ(with(UNSPECKLE_KIND_HDR, UNSPECKLE_GUIDES_PREFILTER, noisy).values, expected.values);
  EXPECT_EQ(with(UNSPECKLE_KIND_HDR, UNSPECKLE_GUIDES_PREFILTER, noisy, 1).values, expected.values);
}

TEST_F(Api, KeepsImagesOnTheDeviceAndReportsStatistics) {
  const unspeckle::Device device;
  unspeckle::Options options = tiny_;
  options.statistics = 1;
  unspeckle::Denoiser denoiser(device, options);
  unspeckle::Image image = device.allocate(50, 200);
  device.copy(frame_.color, image);
  frame_.color = frame_.output = image;
  denoiser.denoise(frame_);
  device.copy(image, borrow(output_));
  EXPECT_EQ(denoiser.statistics().largest, std::ranges::max(scene_.color.values));
  EXPECT_EQ(output_.values, denoised(denoiser, scene_).values);

  const uint64_t bytes = device.resources().bytes;
  device.free(image);
  device.free(image);
  EXPECT_EQ(bytes - device.resources().bytes, 50U * 200 * 12);
  EXPECT_THAT([&] { device.copy(frame_.color, borrow(output_)); },
              fails(UNSPECKLE_ERROR_INVALID_ARGUMENT, "from this device"));
}

TEST_F(Api, BadFramesAreRefusedUntouched) {
  unspeckle::Denoiser denoiser(tiny_);
  const auto with = [&](const auto& change) {
    unspeckle::Frame frame = frame_;
    change(frame);
    return [&denoiser, frame] { denoiser.denoise(frame); };
  };
  using F = unspeckle::Frame;
  constexpr unspeckle_status kInvalid = UNSPECKLE_ERROR_INVALID_ARGUMENT;
  EXPECT_THAT(with([](F& f) { f.albedo->width = 49; }), fails(kInvalid, "49x200, but the color image is 50x200"));
  EXPECT_THAT(with([](F& f) { f.color.height = UINT32_MAX; }), fails(kInvalid, "65536"));
  EXPECT_THAT(with([](F& f) { f.output.channels = 1; }), fails(kInvalid, "1 channels"));
  EXPECT_THAT(with([](F& f) { f.normal->format = 9; }), fails(kInvalid, "normal image's format"));
  EXPECT_THAT(with([](F& f) { f.color.pixel_stride = PTRDIFF_MIN; }), fails(kInvalid, "strides"));
  EXPECT_THAT(with([](F& f) { f.color.channel_stride = 40000; }), fails(kInvalid, "needs a pixel_stride"));
  EXPECT_THAT(with([](F& f) { f.color.struct_size = 0; }), fails(kInvalid, "struct_size"));
  EXPECT_THAT(with([](F& f) { f.input_scale = NAN; }), fails(kInvalid, "input scale"));
  EXPECT_THAT(with([](F& f) { f.normal.reset(); }), fails(UNSPECKLE_ERROR_BAD_MODEL, "6 channels"));
  EXPECT_THAT([&] { (void)denoiser.report(); }, fails(kInvalid, "no completed run"));
  EXPECT_THAT(output_.values, ::testing::Each(-1.0F));
  EXPECT_EQ(unspeckle_denoise(denoiser.get(), nullptr), kInvalid);
  EXPECT_EQ(unspeckle_denoise(nullptr, nullptr), kInvalid);
  EXPECT_TRUE(all_finite(denoised(denoiser, scene_)));
}

TEST_F(Api, StructsMayBeOlderOrNewerThanTheLibrary) {
  unspeckle::Options older = tiny_;
  older.struct_size = offsetof(unspeckle_options, profile);
  older.profile = 1;
  unspeckle::Denoiser denoiser(older);
  denoiser.denoise(frame_);
  EXPECT_TRUE(denoiser.layers().empty());

  unspeckle_report report{.struct_size = offsetof(unspeckle_report, columns), .columns = 77};
  ASSERT_EQ(unspeckle_get_report(denoiser.get(), &report), UNSPECKLE_OK);
  EXPECT_GT(report.band_rows, 0U);
  EXPECT_EQ(report.columns, 77U);

  struct {
    unspeckle::Options known;
    uint64_t added = 0;
  } newer{tiny_};
  newer.known.struct_size = sizeof newer;
  EXPECT_NO_THROW(unspeckle::Denoiser{newer.known});
  newer.added = 1;
  EXPECT_THAT([&] { unspeckle::Denoiser{newer.known}; }, fails(UNSPECKLE_ERROR_UNSUPPORTED, "newer library"));

  struct {
    unspeckle_report known{};
    uint64_t added = 77;
  } longer;
  longer.known.struct_size = sizeof longer;
  ASSERT_EQ(unspeckle_get_report(denoiser.get(), &longer.known), UNSPECKLE_OK);
  EXPECT_EQ(longer.added, 0U);
}

// A field that is appended must change struct_size.
#define ENDS_WITH(type, field) static_assert(offsetof(type, field) + sizeof(decltype(type::field)) == sizeof(type))
ENDS_WITH(unspeckle_device_options, reserved);
ENDS_WITH(unspeckle_device_info, weights_directory);
ENDS_WITH(unspeckle_resources, peak_bytes);
ENDS_WITH(unspeckle_image, offset);
ENDS_WITH(unspeckle_node, activation);
ENDS_WITH(unspeckle_graph, logit_count);
ENDS_WITH(unspeckle_options, reserved);
ENDS_WITH(unspeckle_pass, reserved);
ENDS_WITH(unspeckle_frame, coverage);
ENDS_WITH(unspeckle_report, frames_after);
ENDS_WITH(unspeckle_finding, text);
ENDS_WITH(unspeckle_layer, multiply_adds);
ENDS_WITH(unspeckle_statistics, bad_pixels);

TEST_F(Api, ASubmittedRunEqualsABlockingOneAndExcludesASecond) {
  unspeckle::Denoiser denoiser(tiny_);
  denoiser.wait();
  denoiser.submit(frame_);
  EXPECT_THAT([&] { denoiser.submit(frame_); }, fails(UNSPECKLE_ERROR_INVALID_ARGUMENT, "in flight"));
  denoiser.wait();
  EXPECT_EQ(output_.values, denoised(denoiser, scene_).values);
}

TEST_F(Api, CancellingStopsOnlyTheRunInFlight) {
  unspeckle::Denoiser denoiser(tiny_);
  std::promise<void> cancelled;
  frame_.progress = [signal = cancelled.get_future().share()](double) { return signal.wait(), true; };
  denoiser.submit(frame_);
  denoiser.cancel();
  cancelled.set_value();
  EXPECT_THAT([&] { denoiser.wait(); }, fails(UNSPECKLE_ERROR_CANCELLED, "cancelled"));
  denoiser.cancel();
  EXPECT_TRUE(all_finite(denoised(denoiser, scene_)));
}

TEST_F(Api, WhatTheCallbackThrowsComesOut) {
  unspeckle::Denoiser denoiser(tiny_);
  frame_.progress = [](double) -> bool { throw std::domain_error("mine"); };
  EXPECT_THROW(denoiser.denoise(frame_), std::domain_error);
  denoiser.submit(frame_);
  EXPECT_THROW(denoiser.wait(), std::domain_error);
}

TEST_F(Api, ADenoiserMayBeReleasedInMidRun) {
  const unspeckle::Device device;
  for (int round = 0; round < 20; ++round) unspeckle::Denoiser(device, tiny_).submit(frame_);
  EXPECT_EQ(device.resources().live, 0U);

  unspeckle_denoiser* denoiser = nullptr;
  ASSERT_EQ(unspeckle_denoiser_create(device.get(), &tiny_, &denoiser), UNSPECKLE_OK);
  const auto release = [](void* user, double fraction) {
    if (fraction > 0) unspeckle_denoiser_release(static_cast<unspeckle_denoiser*>(user));
    return 1;
  };
  const unspeckle_frame frame{sizeof frame,   &frame_.color, &*frame_.albedo, &*frame_.normal,
                              &frame_.output, release,       denoiser};
  EXPECT_EQ(unspeckle_denoise(denoiser, &frame), UNSPECKLE_ERROR_CANCELLED);
  EXPECT_EQ(device.resources().live, 0U);
  EXPECT_GT(device.resources().peak_bytes, 0U);
}

TEST_F(Api, SeparateDenoisersAreSafeOnSeparateThreads) {
  const unspeckle::Device shared;
  unspeckle::Denoiser first(shared, tiny_);
  const Image expected = denoised(first, scene_);
  std::atomic<int> right = 0;
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([&, i] {
      unspeckle::Denoiser denoiser = i < 3 ? unspeckle::Denoiser(shared, tiny_) : unspeckle::Denoiser(tiny_);
      for (int round = 0; round < 3; ++round)
        right += static_cast<int>(denoised(denoiser, scene_).values == expected.values);
    });
  }
  threads.clear();
  EXPECT_EQ(right, 12);
}

}  // namespace
}  // namespace usp::test
