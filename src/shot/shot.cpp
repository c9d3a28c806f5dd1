#include "shot/shot.h"

#include <mutex>

#include "base/error.h"

namespace usp {
namespace {

void validate(const ShotRequest& request) {
  const Frame& frame = request.main.frame;
  validate(request.main);
  validate(frame, request.passes);
  if (request.purpose == Purpose::kWrite) validate_outputs_apart(frame, request.passes);
}

void validate(const Frame& frame, const Motion& motion) {
  for (const std::optional<ImageView>& vectors : motion.vectors) {
    if (!vectors) continue;
    validate_beside(frame, *vectors, "a motion image");
    if (vectors->channels < 2 || vectors->format == Format::kUint8) {
      fail(Fault::kInvalidArgument, "a motion image must have x and y, as floats or halves");
    }
  }
  if (motion.depth) validate_beside(frame, *motion.depth, "the depth image");
}

Settings main_settings(const ShotSettings& settings) {
  Settings main = settings.network;
  main.clean_guides |= settings.prefilter;
  return main;
}

Census take_census(Host& host, const ImageView& image, Rect rect, const Coding& coding, float exposure) {
  Census census;
  std::mutex mutex;
  host.for_each_row(rect.y, [&](int y) {
    const Census row = take_census(image, {rect.x, {y, y + 1}}, coding, exposure);
    const std::lock_guard lock(mutex);
    census += row;
  });
  return census;
}

// One image alone proves nothing: the first frame of a shot has no motion to the one before.
bool is_still(const Motion& motion) {
  return std::ranges::all_of(motion.vectors, [](std::optional<ImageView> vectors) {
    if (!vectors) return false;
    vectors->channels = 2;
    for (int y = 0; y < vectors->size.height; ++y) {
      if (take_census(*vectors, {{0, vectors->size.width}, {y, y + 1}}, {}).filled > 0) return false;
    }
    return true;
  });
}

}  // namespace

Shot::Shot(const std::shared_ptr<Device>& device, const ShotSettings& settings)
    : settings_(settings), runner_(device, main_settings(settings)) {
  validate(settings.effects(), settings.kind);
}

void Shot::prepare(const ShotRequest& request) {
  request_ = request;
  if (only_adds() && settings_.temporal != Temporal::kWindow) {
    fail(Fault::kInvalidArgument, "frames can be added only if the temporal option is UNSPECKLE_TEMPORAL_WINDOW");
  }
  validate(request);
  if (!blends()) {
    const Networks networks = runner_.networks_for(request.main.frame);
    family_ = networks.main.family();
    return runner_.prepare(
        list_frame(request.main, request.passes, settings_.effects(), networks, settings_.network.statistics),
        request.main.cuda_stream);
  }

  validate(request.main.frame, request.motion);
  if (only_adds() && !has_motion()) {
    fail(Fault::kInvalidArgument, "a frame for the window needs motion vectors: to_previous, to_next or both");
  }
  if (!timeline_) timeline_.emplace(runner_.host(), settings_.temporal, settings_.wrap);
  results_.resize(1 + request.passes.size());
  for (Plane<Rgb>& result : results_) result.resize(runner_.host(), size());
  if (comes_from_window()) timeline_->check_held(request.number, shape());
}

void Shot::run(const Progress& progress) {
  if (!blends()) {
    count_layers(request_);
    return runner_.run(progress);
  }
  constexpr double kDenoisingShare = 0.98;
  if (!comes_from_window() || settings_.network.statistics) {
    const ShotRequest on_host = with_inputs_on_host();
    if (!comes_from_window()) hold(on_host, [&](double done) { return !progress || progress(kDenoisingShare * done); });
    if (settings_.network.statistics) {
      report_.statistics =
          measure_statistics(on_host.main.frame.color, size().rect().y, coding_for(settings_.kind).is_signed);
    }
  }
  report_progress(progress, kDenoisingShare);
  if (!comes_from_window()) timeline_->commit();
  if (!only_adds()) blend_and_finish();
  if (progress) progress(1);
}

void Shot::await_promised_output() {
  const bool has_effects = blends() || settings_.wrap.any() || settings_.fireflies || settings_.noise_kept > 0;
  if (has_effects || !request_.passes.empty()) runner_.wait();
}

Report Shot::report() const {
  if (!blends()) return runner_.report();
  Report report = report_;
  if (settings_.temporal == Temporal::kCausal && !has_motion()) {
    report.note += join(report.note.empty() ? "" : "; ", "there were no motion vectors, so the history starts anew");
  }
  return report;
}

std::vector<Finding> Shot::findings() const {
  if (comes_from_window()) return {};
  std::vector<FrameCensus> censuses = blends() ? censuses_ : runner_.censuses();
  censuses.resize(1 + request_.passes.size());
  for (size_t i = 0; i < layer_censuses_.size(); ++i) censuses[1 + i][0] += layer_censuses_[i];
  std::vector<Finding> findings = findings_of(request_.main, censuses);
  if (blends() && is_still_) findings.push_back({FindingKind::kNoMotion, Input::kMotion});
  return findings;
}

bool Shot::has_motion() const { return request_.motion.vectors[kBackward] || request_.motion.vectors[kForward]; }

FrameShape Shot::shape() const {
  const Frame& frame = request_.main.frame;
  FrameShape shape{size(), frame.albedo.has_value(), frame.normal.has_value(), request_.motion.depth.has_value()};
  shape.images.emplace_back(settings_.kind, frame.color.channels);
  for (const Pass& pass : request_.passes) shape.images.emplace_back(kind_of(pass), pass.input.channels);
  return shape;
}

// A network counts only the images that it predicts from.
void Shot::count_layers(const ShotRequest& request) {
  layer_censuses_.assign(request.passes.size(), {});
  for (size_t i = 0; i < layer_censuses_.size(); ++i) {
    const Pass& pass = request.passes[i];
    if (family_ != Family::kPyramid || !pass.can_be_layer() || pass.input.memory != MemoryKind::kHost) continue;
    const Coding coding = coding_for(kind_of(pass));
    const float exposure = pass.is_alpha ? 1 : request.main.exposure.value_or(1);
    layer_censuses_[i] = take_census(runner_.host(), pass.input, request.main.wanted(), coding, exposure);
    if (coding.hdr) layer_censuses_[i].clamped = 0;
  }
}

ShotRequest Shot::with_inputs_on_host() {
  ShotRequest request = request_;
  std::vector<ImageCopy> copies;
  const auto mirror = [&](ImageView& view, bool is_signed) {
    if (view.memory == MemoryKind::kHost) return;
    if (copies.size() == mirrors_.size()) mirrors_.emplace_back();
    Plane<float>& values = mirrors_[copies.size()];
    values.resize(runner_.host(), {view.size.width * view.channels, view.size.height});
    copies.push_back({view, ImageView::packed(values.row(0), view.size, view.channels), is_signed});
    view = copies.back().to;
  };
  Frame& frame = request.main.frame;
  mirror(frame.color, coding_for(frame.kind).is_signed);
  for (Pass& pass : request.passes) mirror(pass.input, coding_for(kind_of(pass)).is_signed);
  auto& [vectors, depth] = request.motion;
  for (std::optional<ImageView>* image : {&frame.albedo, &frame.normal, &vectors.front(), &vectors.back(), &depth}) {
    if (*image) mirror(**image, image == &frame.normal);
  }
  runner_.prepare(list_copies(copies), request.main.cuda_stream);
  runner_.run({});
  return request;
}

// Denoises a frame where the timeline keeps it, and all of it: any pixel may move into the region of another frame.
void Shot::hold(ShotRequest request, const Progress& progress) {
  Host& host = runner_.host();
  Frame& frame = request.main.frame;
  HeldFrame& held = timeline_->begin(request.number, shape(), request.motion);
  held.record_surfaces(host, frame, request.motion, settings_.wrap);
  is_still_ = is_still(request.motion);
  const Networks networks = runner_.networks_for(frame);
  family_ = networks.main.family();
  count_layers(request);

  frame.output = held.images[0].roots.view(frame.color.channels);
  for (size_t i = 1; Pass & pass : request.passes) pass.output = held.images[i++].roots.view(pass.input.channels);
  request.main.region.reset();
  runner_.prepare(list_denoising(request.main, request.passes, settings_.effects(), networks),
                  request.main.cuda_stream);
  runner_.run(progress);

  for (int i = 0; HeldImage & image : held.images) {
    const Pass pass = i == 0 ? Pass{frame.color, frame.output} : request.passes[i - 1];
    if (pass.output.channels < 3) spread_channels(host, image.roots, pass.output.channels);
    image.record(host, pass.input, coding_for(kind_of(pass)), pass.is_alpha ? 1 : runner_.exposure_of(i));
    ++i;
  }
  censuses_ = runner_.censuses();
  report_ = runner_.report();
  report_.bytes += host.bytes;
}

void Shot::blend_and_finish() {
  // Prepared first, since the causal blend moves the history on.
  std::vector<ImageView> results;
  for (const Plane<Rgb>& result : results_) results.push_back(result.view(3));
  runner_.prepare(list_finishing(request_.main, request_.passes, settings_.effects(), family_, results),
                  request_.main.cuda_stream);
  const auto [exposure, neighbours] = comes_from_window()
                                          ? timeline_->blend_window(request_.number, request_.main.wanted(), results_)
                                          : timeline_->blend_causal(results_);
  report_.exposure = exposure;
  report_.neighbours = neighbours;
  runner_.run({});
}

}  // namespace usp
