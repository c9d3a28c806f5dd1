// One pass of a network over frames: picks the model, and keeps it and its plan while frames stay alike.
#pragma once

#include <memory>
#include <optional>

#include "engine/job.h"
#include "model/catalog.h"

namespace usp {

struct Settings {
  Quality quality = Quality::kHigh;
  bool clean_guides = false;
  Precision precision = Precision::kAuto;
  std::optional<uint64_t> memory_limit;          // on packed weights and working memory; empty: the device's default
  std::shared_ptr<const TensorArchive> weights;  // null: the trained model that suits the frame
  std::optional<Graph> graph;                    // empty: detected from the weights
  bool profile = false, statistics = false;
  std::optional<Pacing> pacing = Pacing{};  // for WebGPU; empty: each slice is the tallest band
  std::optional<int> tallest_band;          // empty: the back end's choice
  std::optional<std::string> calibration;   // for kInt8; empty: the one that is shipped
  std::shared_ptr<Calibrator> calibrator;   // sees every run, if it is set
};

struct Request {
  Frame frame;
  std::optional<float> exposure;  // empty: measured for HDR kinds, and 1 for the others
  std::optional<Rect> region;     // empty: the whole output
  uint64_t reserved_bytes = 0;    // of the memory limit, that the caller has spent
  void* cuda_stream = nullptr;    // as in unspeckle_frame
};

// Throws unless the images, the exposure and the region suit each other.
void validate(const Request& request);

struct Report {
  std::string model, note;
  Precision precision = Precision::kAuto;
  float exposure = 1;
  uint64_t bytes = 0;
  int band_rows = 0, columns = 0, slices = 0;
  std::optional<Statistics> statistics;
  std::vector<LayerTime> layers;
  FrameCensus census;               // of the region
  std::array<int, 2> neighbours{};  // how many frames before and after it a shot has blended it with
};

class Denoiser {
 public:
  // Throws if the user's own weights or graph are bad.
  Denoiser(std::shared_ptr<Device> device, Settings settings);

  // Checks the request and allocates all that it needs, without touching a pixel. Returns its job, begun, for a
  // caller that drives the slices itself; null if the image is empty. After a failure the denoiser stays usable.
  Job* prepare(const Request& request);
  // Runs what was prepared to its end. The last progress report is exactly 1.
  void run(const Progress& progress);
  // Of a completed run, until the next prepare() or release().
  [[nodiscard]] Report report() const;
  // Whether report() would return without waiting for the caller's stream.
  [[nodiscard]] bool report_is_ready() const { return !job_ || job_->has_results(); }

  // The model of the latest prepare().
  [[nodiscard]] const Model& model() const { return model_->model; }

  // Frees what the next prepare() can quickly bring back.
  void release();

 private:
  [[nodiscard]] std::shared_ptr<const LoadedModel> load_custom(const std::shared_ptr<const TensorArchive>& weights,
                                                               std::string name) const;
  void choose_model(const Frame& frame);
  void choose_plan(const PlanRequest& request);

  std::shared_ptr<Device> device_;
  Settings settings_;
  std::shared_ptr<const LoadedModel> model_;
  std::string trained_name_;  // of the trained weights in `model_`, if any
  std::optional<Pacer> pacer_;
  PlanRequest planned_;
  std::unique_ptr<Job> job_;
  std::vector<FrameLayer> layers_;  // of the prepared frame, as the device has adopted them
  bool assumed_albedo_ = false, carries_negatives_ = false;
};

}  // namespace usp
