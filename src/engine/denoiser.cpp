#include "engine/denoiser.h"

#include "base/error.h"

namespace usp {
namespace {

std::optional<Family> fitted_family(const Settings& settings) {
  if (settings.graph) return settings.graph->family();
  if (settings.calibration) return calibrated_family(*settings.calibration);
  return std::nullopt;
}

}  // namespace

Denoiser::Denoiser(std::shared_ptr<Device> device, Settings settings)
    : device_(std::move(device)), settings_(std::move(settings)) {
  const Backend& backend = device_->backend();
  settings_.precision = backend.resolve(choose_precision(settings_.precision, settings_.weights != nullptr,
                                                         settings_.calibration.has_value(), backend.has_float32()));
  settings_.choice = narrowed(settings_.choice, fitted_family(settings_), backend.has_pyramid());
  if (settings_.calibrator && backend.info().device_class != DeviceClass::kCpu) {
    fail(Fault::kUnsupported, "calibrating needs the device cpu");
  }
  if (settings_.pacing && backend.needs_pacing()) pacer_.emplace(*settings_.pacing);
  if (settings_.weights) model_ = load_custom(settings_.weights, "custom");
}

ModelChoice Denoiser::models_for(const Frame& frame) const {
  if (settings_.weights) return {};
  const ModelChoice choice =
      choose_models(settings_.choice, frame.kind, guides_of(frame), settings_.clean_guides, settings_.quality);
  return settings_.precision == Precision::kInt8 || settings_.calibrator ? only_one(choice) : choice;
}

const Program& Denoiser::program_for(const Frame& frame) {
  if (settings_.weights) return model_->program;
  const auto [ours, oidn] = models_for(frame);
  std::string name = ours.empty() ? oidn : ours;
  if (!model_ || name != trained_name_) {
    // The old goes first, so that the two never add up.
    release();
    model_.reset();
    model_ = settings_.graph || settings_.calibration ? load_custom(device_->trained_weights(name), name)
                                                      : device_->trained_model(name, settings_.precision);
    trained_name_ = std::move(name);
  }
  return model_->program;
}

Job* Denoiser::prepare(const Request& request) {
  has_work_ = false;
  validate(request);
  Request adopted = request;
  Frame& frame = adopted.frame;
  layers_.assign(frame.layers.begin(), frame.layers.end());
  frame.layers = layers_;
  const Backend& backend = device_->backend();
  frame.for_each_image(
      [&](ImageView& view, std::string_view name) { view = backend.adopt(view, frame.is_output(view), name); });
  const Program& program = program_for(frame);
  assumed_albedo_ = frame_for(program, frame).albedo && !frame.albedo;
  kind_ = frame.kind;
  if (request.wanted().empty()) return nullptr;

  if (!job_) job_.emplace(program, *model_->network, pacer_ ? &*pacer_ : nullptr, settings_.tallest_band);
  if (settings_.calibrator) settings_.calibrator->begin(program, model_->name);
  job_->prepare(
      adopted, settings_.memory_limit.value_or(backend.default_memory_limit()),
      {.statistics = settings_.statistics, .profile = settings_.profile, .calibrator = settings_.calibrator.get()});
  has_work_ = true;
  return &*job_;
}

void Denoiser::run(const Progress& progress) {
  if (has_work_) {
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
  if (!has_work_) return report;
  const Results results = job_->results();
  report.exposure = results.exposure;
  report.statistics = results.statistics;
  report.census = reported(results.census, model_->program.family(), kind_);
  report.slices = job_->slices();
  report.bytes = job_->bytes();
  report.band_rows = job_->plan().band_rows;
  report.columns = static_cast<int>(job_->plan().columns.size());
  if (settings_.profile) report.layers = job_->layer_times();
  return report;
}

void Denoiser::release() {
  has_work_ = false;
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

}  // namespace usp
