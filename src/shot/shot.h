// A denoiser for whole shots: the run list of each frame, and the blend with its neighbours in time.
//
// The blend works in host memory. It comes between the two halves of the run list, and takes copies of the inputs that
// are on a GPU.
#pragma once

#include <deque>

#include "shot/list_runner.h"
#include "shot/timeline.h"

namespace usp {

struct ShotSettings {
  Settings network;
  Kind kind = Kind::kHdr;
  bool prefilter = false, fireflies = false;
  Temporal temporal = Temporal::kOff;
  Wrap wrap;
  float noise_kept = 0;

  [[nodiscard]] Effects effects() const { return {prefilter, fireflies, wrap, noise_kept}; }
};

// kAdd: into the window, for a later request to write.
enum class Purpose { kWrite, kAdd };

struct ShotRequest {
  Request main;
  std::vector<Pass> passes;
  Motion motion;
  int64_t number = 0;
  Purpose purpose = Purpose::kWrite;
};

class Shot {
 public:
  Shot(const std::shared_ptr<Device>& device, const ShotSettings& settings);

  // As ListRunner's. With a blend, a bad model or a lack of memory may only show in run().
  void prepare(const ShotRequest& request);
  void run(const Progress& progress);
  // After run(). The C interface promises a complete output of a frame with passes or effects, even on a stream.
  void await_promised_output();
  [[nodiscard]] Report report() const;
  [[nodiscard]] bool report_is_ready() const { return blends() || runner_.report_is_ready(); }
  [[nodiscard]] std::vector<Finding> findings() const;

 private:
  [[nodiscard]] bool blends() const { return settings_.temporal != Temporal::kOff && !size().rect().empty(); }
  [[nodiscard]] bool only_adds() const { return request_.purpose == Purpose::kAdd; }
  [[nodiscard]] bool comes_from_window() const { return settings_.temporal == Temporal::kWindow && !only_adds(); }
  [[nodiscard]] bool has_motion() const;
  [[nodiscard]] Kind kind_of(const Pass& image) const { return image.is_alpha ? Kind::kAlbedo : settings_.kind; }
  [[nodiscard]] Size size() const { return request_.main.frame.color.size; }
  [[nodiscard]] FrameShape shape() const;

  void count_layers(const ShotRequest& request);
  ShotRequest with_inputs_on_host();
  void hold(ShotRequest request, const Progress& progress);
  void blend_and_finish();

  ShotSettings settings_;
  ListRunner runner_;
  ShotRequest request_;
  Family family_ = Family::kDirect;     // of the latest main network
  std::vector<Census> layer_censuses_;  // of the passes that took the colour's run

  // For the blend.
  std::optional<Timeline> timeline_;
  std::deque<Plane<float>> mirrors_;
  std::vector<Plane<Rgb>> results_;  // of the colour, and then of each pass
  Report report_;
  std::vector<FrameCensus> censuses_;
  bool is_still_ = false;  // all motion vectors are 0
};

}  // namespace usp
