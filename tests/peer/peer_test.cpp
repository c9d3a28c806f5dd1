// A real render through the public interface, against Open Image Denoise's own library.
#include "tools/peer.h"

#include <gtest/gtest.h>

#include <set>

#include "api/frames.h"
#include "image/exposure.h"
#include "workflow/sources.h"

namespace usp::test {
namespace {

Image read(const workflow::Source& source) { return load(source.file->read(*source.layer).color.view()); }

Scene read_sample(const std::string& name) {
  const workflow::Sources sources =
      workflow::choose_sources(files::ImageFile::open(UNSPECKLE_SAMPLES "/" + name), {}, 1);
  Scene scene{.color = read(sources.image)};
  if (sources.albedo) scene.albedo = read(*sources.albedo);
  if (sources.normal) scene.normal = read(*sources.normal);
  return scene;
}

unspeckle::Denoiser on_cpu(unspeckle::Options options = {}) {
  options.network = UNSPECKLE_NETWORK_OIDN;
  unspeckle::DeviceOptions device;
  device.name = "cpu";
  return unspeckle::Denoiser(unspeckle::Device(device), options);
}

// The room as an input of any kind.
Scene room_as(Kind kind, int guides) {
  static const Scene room = read_sample("room.exr");
  constexpr Rect kPart{{100, 231}, {90, 187}};
  const Coding coding = coding_for(kind);
  const Image& main = coding.is_signed ? *room.normal : takes_guides(kind) || coding.hdr ? room.color : *room.albedo;
  Scene scene{kind, main.crop(kPart)};
  if (guides >= 1) scene.albedo = room.albedo->crop(kPart);
  if (guides >= 2) scene.normal = room.normal->crop(kPart);
  return scene;
}

class SlowPeer : public ::testing::Test {
 protected:
  void SetUp() override {
    if (std::string_view(UNSPECKLE_PEER_LIBRARY).empty()) GTEST_SKIP() << "Open Image Denoise is not installed";
    peer_.emplace(UNSPECKLE_PEER_LIBRARY);
  }

  // Returns the name of the model.
  std::string expect_same(const Scene& scene, unspeckle::Options options = {}) const {
    const Kind kind = scene.kind;
    const bool lightmap = kind == Kind::kLightmap || kind == Kind::kDirectionalLightmap;
    tools::PeerJob job{.filter = lightmap ? "RTLightmap" : "RT"};
    job.images[kind == Kind::kNormal            ? "normal"
               : takes_guides(kind) || lightmap ? "color"
                                                : "albedo"] = scene.color.view();
    if (scene.albedo) job.images["albedo"] = scene.albedo->view();
    if (scene.normal) job.images["normal"] = scene.normal->view();
    job.parameters = {{"quality", tools::kPeerQualityHigh - options.quality}};
    if (kind == Kind::kHdr) job.parameters["hdr"] = true;
    if (kind == Kind::kSrgb || kind == Kind::kSrgbAlbedo) job.parameters["srgb"] = true;
    if (kind == Kind::kDirectionalLightmap) job.parameters["directional"] = true;
    if (options.guides == UNSPECKLE_GUIDES_CLEAN) job.parameters["cleanAux"] = true;

    options.kind = static_cast<unspeckle_kind>(kind);
    unspeckle::Denoiser denoiser = on_cpu(options);
    const Image ours = denoised(denoiser, scene);
    EXPECT_GE(psnr(ours, load(peer_->denoise(job).view()), kind), 100) << denoiser.report().model;
    return denoiser.report().model;
  }

  std::optional<tools::Peer> peer_;
};

TEST_F(SlowPeer, AllModelsAgreeAndAreChosenAlike) {
  std::set<std::string> models;
  for (int kind = 0; kind <= UNSPECKLE_KIND_DIRECTIONAL_LIGHTMAP; ++kind) {
    const bool guided = takes_guides(Kind(kind));
    for (int variant = 0; variant < (guided ? 18 : 3); ++variant) {
      unspeckle::Options options;
      options.quality = variant % 3;
      options.guides = variant / 9;
      models.insert(expect_same(room_as(Kind(kind), variant / 3 % 3), options));
    }
  }
  EXPECT_EQ(models.size(), 23U);
}

TEST_F(SlowPeer, AnySizeAndMemoryLimitAgrees) {
  for (const Size size : {Size{1, 1}, Size{1, 17}, Size{17, 300}, Size{960, 540}}) {
    for (const uint64_t limit : {0, 1}) {
      unspeckle::Options options;
      options.max_memory_bytes = limit;
      expect_same(make_scene(size), options);
    }
  }
}

TEST_F(SlowPeer, AnyBrightnessAndChannelCountAgrees) {
  Scene scene = room_as(Kind::kHdr, 2);
  for (const float factor : {1e-6F, 1e6F})
    expect_same({scene.kind, scene.color.times(factor), scene.albedo, scene.normal});
  for (const int channels : {1, 2}) expect_same({scene.kind, scene.color.first_channels(channels)});
  std::fill_n(scene.color.values.begin(), scene.color.values.size() / 2, 0.0F);
  expect_same(scene);
}

TEST(SlowRoom, ComesCloseToTheConvergedRenderAndShrugsOffAnInfinity) {
  Scene room = read_sample("room.exr");
  const Image converged = read_sample("room.reference.exr").color;
  unspeckle::Denoiser denoiser = on_cpu();
  const Image clean = denoised(denoiser, room);
  EXPECT_GT(psnr(clean, converged), psnr(room.color, converged) + 12);

  for (int c = 0; c < 3; ++c) room.color.at(160, 100, c) = INFINITY;
  EXPECT_GE(psnr(denoised(denoiser, room), clean), 60);
}

}  // namespace
}  // namespace usp::test
