#include "shot/pipeline.h"

namespace usp {
namespace {

Settings guide_settings(Settings settings) {
  settings.weights = nullptr;
  settings.graph.reset();
  settings.statistics = false;
  return settings;
}

Settings main_settings(Settings settings, bool prefilter) {
  settings.clean_guides |= prefilter;
  return settings;
}

}  // namespace

Pipeline::Pipeline(const std::shared_ptr<Device>& device, const Settings& settings, bool prefilter)
    : device_(device),
      prefilter_(prefilter),
      one_pass_at_a_time_(prefilter && settings.memory_limit),
      albedo_(device, guide_settings(settings)),
      normal_(device, guide_settings(settings)),
      main_(device, main_settings(settings, prefilter)) {}

void Pipeline::prepare(const Request& request) {
  Request main = request;
  if (prefilter_) {
    validate(request.frame);
    if (one_pass_at_a_time_) main_.denoiser.release();
    const int guides =
        static_cast<int>(main.frame.albedo.has_value()) + static_cast<int>(main.frame.normal.has_value());
    if (one_pass_at_a_time_) main.reserved_bytes += guides * packed_rgb_bytes(main.frame.color.size);
    prepare_guide(albedo_, Kind::kAlbedo, main.frame.albedo, main);
    prepare_guide(normal_, Kind::kNormal, main.frame.normal, main);
  }
  prepare_pass(main_, main);
}

void Pipeline::run(const Progress& progress) {
  const auto total = static_cast<double>(albedo_.work + normal_.work + main_.work);
  double done = 0;
  for (Pass* pass : {&albedo_, &normal_, &main_}) {
    if (pass->work == 0 && pass != &main_) continue;
    const auto work = static_cast<double>(pass->work);
    if (one_pass_at_a_time_) pass->denoiser.prepare(pass->request);
    pass->denoiser.run([&](double fraction) {
      return !progress || progress(total > 0 ? (done + fraction * work) / total : fraction);
    });
    done += work;
    if (pass == &main_ || !one_pass_at_a_time_) continue;
    pass->report = pass->denoiser.report();
    pass->denoiser.release();
  }
}

Report Pipeline::report() const {
  Report report = main_.denoiser.report();
  uint64_t image_bytes = 0;
  for (const auto& [pass, prefix] : {std::pair(&normal_, "normal/"), std::pair(&albedo_, "albedo/")}) {
    if (pass->work == 0) continue;
    const Report guide = one_pass_at_a_time_ ? pass->report : pass->denoiser.report();
    std::vector<LayerTime> layers = guide.layers;
    for (LayerTime& layer : layers) layer.name.insert(0, prefix);
    report.layers.insert(report.layers.begin(), layers.begin(), layers.end());
    report.bytes = one_pass_at_a_time_ ? std::max(report.bytes, guide.bytes) : report.bytes + guide.bytes;
    image_bytes += packed_rgb_bytes(pass->result->view().size);
  }
  report.bytes += image_bytes;
  return report;
}

// Points `guide` at the image that will hold its filtered copy.
void Pipeline::prepare_guide(Pass& pass, Kind kind, std::optional<ImageView>& guide, const Request& main) {
  pass.work = 0;
  if (!guide || guide->size.rect().empty()) return;
  if (!pass.result || pass.result->view().size != guide->size) {
    pass.result.reset();
    pass.result = device_->backend().create_image(guide->size);
  }
  ImageView filtered = pass.result->view();
  filtered.channels = guide->channels;
  prepare_pass(pass, {.frame = {.kind = kind, .color = *guide, .output = filtered},
                      .reserved_bytes = main.reserved_bytes,
                      .cuda_stream = main.cuda_stream});
  guide = filtered;
}

void Pipeline::prepare_pass(Pass& pass, const Request& request) const {
  pass.request = request;
  const Job* job = pass.denoiser.prepare(request);
  pass.work = job != nullptr ? job->multiply_adds() : 0;
  if (one_pass_at_a_time_) pass.denoiser.release();
}

}  // namespace usp
