#include "engine/denoiser.h"

#include <cmath>

#include "base/error.h"

namespace usp {
namespace {

GuideSet guides_of(const Frame& frame) {
  return frame.normal ? GuideSet::kAlbedoAndNormal : frame.albedo ? GuideSet::kAlbedo : GuideSet::kNone;
}

std::string describe_inputs(int channels) {
  const char* images = channels == 3 ? "color alone" : channels == 6 ? "color and albedo" : "color, albedo and normal";
  return join(images, " (", channels, " channels)");
}

}  // namespace

void validate(const Request& request) {
  validate(request.frame);
  if (request.exposure && !(std::isfinite(*request.exposure) && *request.exposure > 0)) {
    fail(Fault::kInvalidArgument, "the input scale must be finite and above 0");
  }
  const Rect whole = request.frame.color.size.rect();
  const Rect region = request.region.value_or(whole);
  if (region != Rect{region.x.within(whole.x), region.y.within(whole.y)}) {
    fail(Fault::kInvalidArgument, "the region reaches outside the image");
  }
}

Denoiser::Denoiser(std::shared_ptr<Device> device, Settings settings)
    : device_(std::move(device)), settings_(std::move(settings)) {
  // Only the trained models are known to stay within the range of half precision.
  const Backend& backend = device_->backend();
  if (settings_.weights && settings_.precision == Precision::kAuto && backend.has_float32()) {
    settings_.precision = Precision::kFloat32;
  }
  settings_.precision = backend.resolve(settings_.precision);
  if (settings_.calibration && settings_.precision != Precision::kInt8) {
    fail(Fault::kInvalidArgument, "a calibration is only for the precision int8");
  }
  if (settings_.calibrator && backend.info().device_class != DeviceClass::kCpu) {
    fail(Fault::kUnsupported, "calibrating needs the device cpu");
  }
  if (settings_.pacing && backend.needs_pacing()) pacer_.emplace(*settings_.pacing);
  if (settings_.weights) model_ = load_custom(settings_.weights, "custom");
}

Job* Denoiser::prepare(const Request& request) {
  validate(request);
  Frame frame = request.frame;
  layers_.assign(frame.layers.begin(), frame.layers.end());
  frame.layers = layers_;
  frame.for_each_image([&](ImageView& view, std::string_view name) {
    view = device_->backend().adopt(view, frame.is_output(view), name);
  });
  assumed_albedo_ = frame.normal && !frame.albedo;
  if (assumed_albedo_) frame.albedo = neutral_albedo(frame.color.size);
  choose_model(frame);
  carries_negatives_ = model_->model.family() == Family::kPyramid && coding_for(frame.kind).hdr;

  const Rect region = request.region.value_or(frame.color.size.rect());
  if (region.empty()) {
    job_.reset();
    return nullptr;
  }
  const uint64_t limit = settings_.memory_limit.value_or(device_->backend().default_memory_limit());
  choose_plan(
      {.image = frame.color.size,
       .region = region,
       .memory_limit = limit - std::min(limit, request.reserved_bytes + model_->network->fixed_bytes(frame.color.size)),
       .aliasing = frame.aliasing(),
       .staging = model_->network->staging_needs(frame),
       .layers = static_cast<int>(frame.layers.size())});
  if (settings_.calibrator) settings_.calibrator->begin(model_->program, model_->name);
  job_->begin(frame, {coding_for(frame.kind).hdr ? request.exposure : request.exposure.value_or(1),
                      settings_.statistics, settings_.profile, request.cuda_stream, settings_.calibrator.get()});
  return job_.get();
}

void Denoiser::run(const Progress& progress) {
  if (job_) {
    try {
      report_progress(progress, 0);
      while (!job_->done()) job_->run_slice(job_->paced_rows(), progress);
      job_->finish();
    } catch (const Error& error) {
      job_->abandon();
      // A GPU's driver allocates as it goes. The output may be partly written by now, so a retry is not safe.
      if (error.fault() == Fault::kOutOfMemory) fail(Fault::kDevice, "in mid-run, ", error.what());
      throw;
    } catch (const std::bad_alloc&) {
      job_->abandon();
      fail(Fault::kDevice, "out of memory in mid-run");
    } catch (...) {
      job_->abandon();
      throw;
    }
  }
  if (progress) progress(1);  // too late to cancel
}

Report Denoiser::report() const {
  Report report{.model = model_->name,
                .note = assumed_albedo_ ? "normals came without an albedo, so an albedo of 0.5 was used" : "",
                .precision = model_->precision};
  if (!job_) return report;
  const Results results = job_->results();
  report.exposure = results.exposure;
  report.statistics = results.statistics;
  report.census = results.census;
  if (carries_negatives_) report.census[0].clamped = 0;
  report.slices = job_->slices();
  report.bytes = job_->bytes();
  report.band_rows = job_->plan().band_rows;
  report.columns = static_cast<int>(job_->plan().columns.size());
  if (settings_.profile) report.layers = job_->layer_times();
  return report;
}

void Denoiser::release() {
  job_.reset();
  // Packing weights again takes milliseconds, and compiling shaders seconds.
  if (!settings_.weights && device_->backend().info().device_class == DeviceClass::kCpu) model_.reset();
}

std::shared_ptr<const LoadedModel> Denoiser::load_custom(const std::shared_ptr<const TensorArchive>& weights,
                                                         std::string name) const {
  Model model = settings_.graph ? Model(weights, *settings_.graph) : Model(weights);
  if (settings_.graph) name = settings_.graph->id.empty() ? "custom" : settings_.graph->id;
  return std::make_shared<LoadedModel>(device_->backend(), std::move(name), std::move(model), settings_.precision,
                                       settings_.calibration);
}

void Denoiser::choose_model(const Frame& frame) {
  const GuideSet guides = guides_of(frame);
  if (!settings_.weights) {
    std::string name = trained_model_name(frame.kind, guides, settings_.clean_guides, settings_.quality);
    if (!model_ || name != trained_name_) {
      // The old goes first, so that the two never add up.
      job_.reset();
      model_.reset();
      model_ = settings_.graph || settings_.calibration ? load_custom(device_->trained_weights(name), name)
                                                        : device_->trained_model(name, settings_.precision);
      trained_name_ = std::move(name);
    }
  }
  if (model_->model.family() == Family::kPyramid) {
    if (pyramid_takes(frame.kind)) return;
    fail(Fault::kBadModel, "the weights are of Unspeckle's own family, which denoises only color and plain lightmaps");
  }
  if (frame.coverage || !frame.layers.empty()) {
    fail(Fault::kBadModel, "only Unspeckle's own networks take a coverage, or layers that share their weights");
  }
  const int channels = 3 * (1 + static_cast<int>(guides));
  if (model_->model.input_channels() != channels) {
    fail(Fault::kBadModel, "the weights take ", describe_inputs(model_->model.input_channels()), ", but were given ",
         describe_inputs(channels));
  }
}

void Denoiser::choose_plan(const PlanRequest& request) {
  if (job_ && request == planned_) return;
  job_.reset();
  Traits traits = model_->network->traits();
  traits.tallest_band = settings_.tallest_band.value_or(traits.tallest_band);
  job_ = std::make_unique<Job>(model_, make_plan(model_->program, traits, request), pacer_ ? &*pacer_ : nullptr);
  planned_ = request;
}

}  // namespace usp
