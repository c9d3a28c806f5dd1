#include "shot/list_runner.h"

#include <utility>

#include "backend/host_image.h"
#include "backend/host_operator.h"
#include "base/error.h"

namespace usp {
namespace {

// For an image that the user's own network or a calibration was not made for.
Settings with_trained_model(Settings settings) {
  settings.choice = NetworkChoice::kOidn;
  settings.weights = nullptr;
  settings.graph.reset();
  settings.statistics = false;
  settings.calibration.reset();
  settings.calibrator = nullptr;
  if (settings.precision == Precision::kInt8) settings.precision = Precision::kAuto;
  return settings;
}

}  // namespace

ListRunner::ListRunner(std::shared_ptr<Device> device, Settings settings)
    : device_(std::move(device)), settings_(std::move(settings)) {
  denoiser(ModelRole::kMain);
}

Host& ListRunner::host() {
  return host_ ? *host_ : host_.emplace(device_->backend().ledger(), device_->host_threads());
}

Denoiser& ListRunner::denoiser(ModelRole role) {
  std::optional<Denoiser>& made = denoisers_[static_cast<size_t>(role)];
  return made ? *made : made.emplace(device_, role == ModelRole::kMain ? settings_ : with_trained_model(settings_));
}

Networks ListRunner::networks_for(const Frame& frame) {
  Denoiser& main = denoiser(ModelRole::kMain);
  const auto [ours, oidn] = main.models_for(frame);
  return {main.program_for(frame), !ours.empty() && !oidn.empty()};
}

void ListRunner::prepare(RunList list, void* cuda_stream) {
  list_ = std::move(list);
  cuda_stream_ = cuda_stream;
  prepared_ = latest_ = {};
  reports_.assign(list_.steps.size(), {});
  statistics_.reset();
  operator_ = nullptr;
  on_device_ = !list_.is_on_host();

  place_scratch();

  Backend& backend = device_->backend();
  bool is_straight = true;
  for (RunList::Step& step : list_.steps) {
    is_straight &= std::holds_alternative<NetworkRun>(step.work) && step.writes.size() == 1;
    auto* operation = std::get_if<Operation>(&step.work);
    if (operation != nullptr && operation->kind == OperationKind::kLoad) {
      operation->sources[0] = backend.adopt(*view_of(step.reads[0]), false, "an input image");
    } else if (operation != nullptr && operation->kind == OperationKind::kStore) {
      operation->target = backend.adopt(*view_of(step.writes[0]), true, "an output image");
    }
  }
  if (!is_straight) {
    std::unique_ptr<Operator>& chosen = on_device_ ? device_operator_ : host_operator_;
    if (!chosen) chosen = on_device_ ? backend.create_operator() : std::make_unique<HostOperator>(host().threads);
    if (!chosen) fail(Fault::kUnsupported, "an image is in GPU memory, which the CPU cannot read");
    operator_ = chosen.get();
  }

  for (size_t step = 0; step < list_.steps.size(); ++step) {
    const NetworkRun* run = run_at(step);
    const bool must_wait = settings_.memory_limit && list_.steps.size() > 1;
    if (run != nullptr && !must_wait && !prepared_[static_cast<size_t>(run->role)]) prepare_run(step);
  }
}

// Lists of one frame share the images, which stay until a frame has another size.
void ListRunner::place_scratch() {
  if (list_.slots.empty()) return;
  const Size size = list_.images[0].view.size;
  if (std::exchange(scratch_for_, size) != size && !scratch_.empty()) {
    for (std::optional<Denoiser>& made : denoisers_) {
      if (made) made->release();
    }
    if (device_operator_) device_operator_->follow_last_frame(nullptr);
    scratch_.clear();
  }
  Backend& backend = device_->backend();
  for (auto next = ptrdiff_t{0}; const RunList::Slot& slot : list_.slots) {
    const bool on_device = on_device_ || slot.only_for_networks;
    auto found = std::find_if(scratch_.begin() + next, scratch_.end(), [&](const Scratch& scratch) {
      return scratch.on_device == on_device && scratch.image->view().size == slot.size;
    });
    if (found == scratch_.end()) {
      found = scratch_.insert(found, {on_device, on_device ? backend.create_image(slot.size)
                                                           : std::make_unique<HostImage>(backend.ledger(), slot.size)});
    }
    std::iter_swap(found, scratch_.begin() + next++);
  }
  for (auto& [view, slot] : list_.images) {
    if (!slot) continue;
    const int channels = view.channels;
    view = scratch_[*slot].image->view();
    view.channels = channels;
  }
}

void ListRunner::prepare_run(size_t step) {
  const NetworkRun& run = *run_at(step);
  const auto& [work, reads, writes] = list_.steps[step];
  std::vector<FrameLayer> layers;
  for (size_t i = 0; i < run.layers.size(); ++i) {
    layers.push_back({run.layers[i], *view_of(reads[NetworkRun::kFirstLayer + i]), *view_of(writes[1 + i])});
  }
  Request request{.frame = {run.kind, *view_of(reads[0]), view_of(reads[1]), view_of(reads[2]), *view_of(writes[0]),
                            view_of(reads[3]), layers},
                  .exposure = run.takes_measured_exposure ? measured_exposure_ : run.exposure,
                  .region = run.region,
                  .cuda_stream = cuda_stream_,
                  .counted = run.counted};
  for (const RunList::Slot& slot : list_.slots) {
    if (settings_.memory_limit && slot.only_for_networks) request.reserved_bytes += packed_rgb_bytes(slot.size);
  }
  denoiser(run.role).prepare(request);
  prepared_[static_cast<size_t>(run.role)] = step;
}

// Each run has an equal share of the progress.
void ListRunner::run(const Progress& progress) {
  const double share = operator_ != nullptr ? 0.99 : 1;
  double runs = 0, done = 0;
  for (size_t step = 0; step < list_.steps.size(); ++step) runs += run_at(step) != nullptr ? 1 : 0;
  const Progress part = [&](double fraction) { return !progress || progress(share * (done + fraction) / runs); };
  if (device_operator_) device_operator_->follow_last_frame(cuda_stream_);
  try {
    for (size_t step = 0; step < list_.steps.size(); ++step) {
      if (run_at(step) == nullptr) {
        operate(list_.steps[step]);
        continue;
      }
      run_network(step, part);
      ++done;
    }
  } catch (const Error& error) {
    if (operator_ != nullptr && error.fault() != Fault::kDevice) operator_->wait(cuda_stream_);
    throw;
  }
  if (operator_ == nullptr) return;
  operator_->finish(cuda_stream_);
  if (progress) progress(1);
}

void ListRunner::run_network(size_t step, const Progress& progress) {
  const NetworkRun& run = *run_at(step);
  const auto own = static_cast<size_t>(run.role);
  for (size_t role = 0; role < kModelRoles; ++role) {
    if (!denoisers_[role] || (role != own && !settings_.memory_limit)) continue;
    // A report waits for the caller's stream, so it is fetched only when it would be lost.
    if (latest_[role]) reports_[*std::exchange(latest_[role], std::nullopt)] = denoisers_[role]->report();
    if (role != own) denoisers_[role]->release();
  }
  if (prepared_[own] != step || run.takes_measured_exposure) prepare_run(step);
  denoiser(run.role).run(progress);
  latest_[own] = step;
}

void ListRunner::operate(const RunList::Step& step) {
  if (const auto* measuring = std::get_if<Measuring>(&step.work)) {
    const Measurement found = operator_->measure(*view_of(step.reads[0]), measuring->statistics, cuda_stream_);
    measured_exposure_ = found.exposure;
    if (measuring->statistics) statistics_ = found.statistics;
    return;
  }
  Operation operation = std::get<Operation>(step.work);
  for (size_t i = 0; i < step.reads.size(); ++i) {
    if (operation.kind != OperationKind::kLoad) operation.sources[i] = view_of(step.reads[i]);
  }
  if (operation.kind != OperationKind::kStore) operation.target = *view_of(step.writes[0]);
  operation.take_exposure(measured_exposure_);
  operator_->run(operation, cuda_stream_);
}

Report ListRunner::report_of(size_t step) const {
  const auto role = static_cast<size_t>(run_at(step)->role);
  return latest_[role] == step ? denoisers_[role]->report() : reports_[step];
}

// It is that of the colour's run, with the memory of all and the times of those that it rests on.
Report ListRunner::report() const {
  constexpr std::array<const char*, kModelRoles> kPrefixes{nullptr, "oidn/", "albedo/", "normal/", nullptr};
  Report report;
  std::string second;
  std::vector<LayerTime> layers;
  std::array<uint64_t, kModelRoles> bytes{};
  for (size_t step = 0; step < list_.steps.size(); ++step) {
    const NetworkRun* run = run_at(step);
    if (run == nullptr) continue;
    report = report_of(step);
    uint64_t& held = bytes[settings_.memory_limit ? 0 : static_cast<size_t>(run->role)];
    held = std::max(held, report.bytes);
    if (run->role == ModelRole::kSecond) second = "+" + report.model;
    const char* prefix = kPrefixes[static_cast<size_t>(run->role)];
    if (prefix == nullptr || (!run->filtered.empty() && run->filtered[0] != 0)) continue;
    for (LayerTime& layer : report.layers) layer.name.insert(0, prefix);
    layers.insert(layers.end(), report.layers.begin(), report.layers.end());
  }
  report.layers.insert(report.layers.begin(), layers.begin(), layers.end());
  report.model += second;
  report.census = censuses()[0];
  if (statistics_) report.statistics = statistics_;
  report.bytes = 0;
  for (const uint64_t held : bytes) report.bytes += held;
  for (const RunList::Slot& slot : list_.slots) report.bytes += packed_rgb_bytes(slot.size);
  return report;
}

std::vector<FrameCensus> ListRunner::censuses() const {
  std::vector<FrameCensus> counted(list_.steps.size());
  for (size_t step = 0; step < counted.size(); ++step) {
    if (run_at(step) != nullptr) counted[step] = report_of(step).census;
  }
  return list_.gather(counted);
}

float ListRunner::exposure_of(int image) const {
  for (size_t step = 0;; ++step) {
    const NetworkRun* run = run_at(step);
    if (run != nullptr && std::ranges::count(run->filtered, image) > 0) return report_of(step).exposure;
  }
}

}  // namespace usp
