#include "tools/bench.h"

#include <chrono>

#include "image/psnr.h"
#include "tools/synthetic.h"
#include "workflow/sources.h"

namespace usp::tools {
namespace {

using files::Picture;

constexpr double kLeastPsnrToPeer = 100;

// Linear HDR colour and its guides, each as packed RGB floats.
struct Scene {
  Picture color;
  std::optional<Picture> albedo, normal, clean;
};

Scene load_scene(const BenchRequest& request) {
  if (request.input.empty()) {
    SyntheticRender render = make_synthetic_render(request.size);
    return {std::move(render.noisy), std::move(render.albedo), std::move(render.normal), std::move(render.clean)};
  }
  const auto read = [](const workflow::Source& source) {
    Picture picture = files::to_rgb(source.file->read(*source.layer).color);
    workflow::decode(picture, source.encoding);
    return picture;
  };
  const int threads = request.engine.cpu_threads();
  const workflow::Sources sources =
      workflow::choose_sources(files::ImageFile::open(request.input, threads), {.layer = request.layer}, threads);
  Scene scene{read(sources.image)};
  if (sources.albedo) scene.albedo = read(*sources.albedo);
  if (sources.albedo && sources.normal) scene.normal = read(*sources.normal);  // a peer takes no normal alone
  if (request.reference.empty()) return scene;
  scene.clean =
      read(workflow::choose_image(files::ImageFile::open(request.reference, threads), {.layer = request.layer}).image);
  if (const Size size = scene.clean->size(); size != scene.color.size()) {
    files::refuse("the reference is {}x{}, but the input is {}x{}", size.width, size.height, scene.color.size().width,
                  scene.color.size().height);
  }
  return scene;
}

bool is_ours(ModelSize size) { return size == ModelSize::kFast || size == ModelSize::kDefault; }

// For HDR colour, only clean guides at high quality bring the large model out.
unspeckle::Options options_for(ModelSize size, const workflow::EngineSettings& engine) {
  unspeckle::Options options = engine.options();
  options.slice_milliseconds = 0;  // as a renderer has it
  options.network = is_ours(size) ? UNSPECKLE_NETWORK_UNSPECKLE : UNSPECKLE_NETWORK_OIDN;
  options.quality = size == ModelSize::kSmall || size == ModelSize::kFast ? UNSPECKLE_QUALITY_FAST
                    : size == ModelSize::kBase                            ? UNSPECKLE_QUALITY_BALANCED
                                                                          : UNSPECKLE_QUALITY_HIGH;
  options.guides = size == ModelSize::kLarge ? UNSPECKLE_GUIDES_CLEAN : UNSPECKLE_GUIDES_NOISY;
  return options;
}

PeerJob peer_job_for(ModelSize size, const Scene& scene) {
  const int quality = size == ModelSize::kSmall   ? kPeerQualityFast
                      : size == ModelSize::kLarge ? kPeerQualityHigh
                                                  : kPeerQualityBalanced;
  PeerJob job{.images = {{"color", scene.color.view()}},
              .parameters = {{"hdr", true}, {"quality", quality}, {"cleanAux", size == ModelSize::kLarge}}};
  if (scene.albedo) job.images["albedo"] = scene.albedo->view();
  if (scene.normal) job.images["normal"] = scene.normal->view();
  return job;
}

class Stopwatch {
 public:
  template <class Work>
  void time(Work work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    sorted_.insert(std::lower_bound(sorted_.begin(), sorted_.end(), seconds), seconds);
  }

  [[nodiscard]] Timing timing() const {
    return {(sorted_[sorted_.size() / 2] + sorted_[(sorted_.size() - 1) / 2]) / 2, sorted_.front()};
  }

 private:
  std::vector<double> sorted_;
};

class Bench {
 public:
  Bench(const BenchRequest& request, workflow::Observer& observer)
      : request_(request),
        observer_(observer),
        device_(request.engine.make_device()),
        scene_(load_scene(request)),
        output_(scene_.color.size(), 3) {
    if (!request.peer.empty()) peer_.emplace(request.peer, request.peer_device, request.engine.threads);
    if (scene_.clean) noisy_psnr_ = psnr(scene_.color.view(), scene_.clean->view());
    frame_.color = on_device(scene_.color);
    frame_.output = on_device(scene_.color);
    if (scene_.albedo) frame_.albedo = on_device(*scene_.albedo);
    if (scene_.normal) frame_.normal = on_device(*scene_.normal);
  }

  BenchReport run() {
    BenchReport report{.input = request_.input.empty() ? "synthetic" : request_.input.string(),
                       .size = output_.size(),
                       .runs = request_.runs,
                       .device = workflow::describe(device_),
                       .peer_version = peer_ ? peer_->version() : "",
                       .noisy_psnr_to_clean = noisy_psnr_};
    for (const ModelSize size : request_.models) {
      observer_.note(join("timing the ", word_for(kModelSizeWords, size), " model"));
      report.models.push_back(time_model(size));
      report.models.back().profile = profile_model(size);
    }
    return report;
  }

 private:
  [[nodiscard]] unspeckle::Image on_device(const Picture& picture) const {
    const unspeckle::Image host = workflow::borrow(picture), image = device_.allocate(host.width, host.height);
    device_.copy(host, image);
    return image;
  }

  ModelResult time_model(ModelSize size) {
    unspeckle::Denoiser denoiser(device_, options_for(size, request_.engine));
    std::optional<PeerFilter> filter;
    if (peer_) filter.emplace(*peer_, peer_job_for(size, scene_));

    // The runs that are checked are also the warm-up.
    ModelResult result{.size = size};
    denoiser.denoise(frame_);
    device_.copy(frame_.output, workflow::borrow(output_));
    result.psnr_to_clean = check_alone(denoiser);
    if (filter) {
      filter->execute();
      PeerResult& peer = result.peer.emplace();
      if (!is_ours(size)) peer.psnr = check_against(*filter, denoiser);
      if (scene_.clean) peer.psnr_to_clean = psnr(filter->result().view(), scene_.clean->view());
    }

    // A GPU that has sat idle takes a while to raise its clock.
    const auto warm = std::chrono::steady_clock::now() + std::chrono::milliseconds(700);
    while (frame_.color.memory != UNSPECKLE_MEMORY_HOST && std::chrono::steady_clock::now() < warm)
      denoiser.denoise(frame_);

    // Taking turns exposes both to the same heat and the same neighbours.
    Stopwatch ours, theirs;
    for (int run = 0; run < request_.runs; ++run) {
      if (!observer_.progress(1.0 * run / request_.runs)) fail(Fault::kCancelled, "the benchmark was cancelled");
      ours.time([&] { denoiser.denoise(frame_); });
      if (filter) theirs.time([&] { filter->execute(); });
    }
    result.time = ours.timing();
    if (result.peer) {
      result.peer->time = theirs.timing();
      result.peer->ratio = result.peer->time.median / result.time.median;
    }
    return result;
  }

  workflow::Run profile_model(ModelSize size) {
    unspeckle::Options options = options_for(size, request_.engine);
    options.profile = 1;
    unspeckle::Denoiser denoiser(device_, options);
    denoiser.denoise(frame_);  // the first run also pays for the page faults of fresh memory
    denoiser.denoise(frame_);
    return workflow::latest_run(denoiser);
  }

  [[nodiscard]] std::optional<double> check_alone(const unspeckle::Denoiser& denoiser) const {
    const std::span<const float> values = output_.values();
    if (!std::all_of(values.begin(), values.end(), [](float value) { return std::isfinite(value); })) {
      files::refuse("the result of {} is not finite", denoiser.report().model);
    }
    if (!scene_.clean) return {};
    const double found = psnr(output_.view(), scene_.clean->view());
    // A render of the user's may have no noise to take out.
    if (request_.input.empty() && found <= *noisy_psnr_) {
      files::refuse("the result of {} is no closer to the clean image than the noisy one is: {:.1f} dB against {:.1f}",
                    denoiser.report().model, found, *noisy_psnr_);
    }
    return found;
  }

  [[nodiscard]] double check_against(const PeerFilter& filter, const unspeckle::Denoiser& denoiser) const {
    const double found = psnr(output_.view(), filter.result().view());
    // A peer's GPU works in fp16, and cannot come this close.
    const bool both_are_fp32 =
        denoiser.report().precision == UNSPECKLE_PRECISION_FP32 && request_.peer_device == PeerDeviceType::kCpu;
    if (both_are_fp32 && found < kLeastPsnrToPeer) {
      files::refuse("the result of {} is {:.1f} dB from the peer's; it must be at least {}", denoiser.report().model,
                    found, kLeastPsnrToPeer);
    }
    return found;
  }

  const BenchRequest& request_;
  workflow::Observer& observer_;
  unspeckle::Device device_;
  Scene scene_;
  Picture output_;
  unspeckle::Frame frame_;
  std::optional<Peer> peer_;
  std::optional<double> noisy_psnr_;
};

}  // namespace

BenchReport bench(const BenchRequest& request, workflow::Observer& observer) { return Bench(request, observer).run(); }

}  // namespace usp::tools
