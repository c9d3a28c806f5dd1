// Runs a network on a device of this machine: picks and loads the model, and drives its job to the end.
#pragma once

#include <memory>
#include <optional>

#include "engine/device.h"
#include "engine/job.h"
#include "engine/model_choice.h"

namespace usp {

struct Settings {
  NetworkChoice choice = NetworkChoice::kOidn;  // among the trained models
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
  Denoiser(const Denoiser&) = delete;
  Denoiser& operator=(const Denoiser&) = delete;

  // The trained models for frames like this one, which is valid. Of two it runs ours, and with own weights none.
  [[nodiscard]] ModelChoice models_for(const Frame& frame) const;
  // Loads that model. The result lives until the next call or release().
  const Program& program_for(const Frame& frame);
  // Checks the request and allocates all that it needs, without touching a pixel. Returns its job, begun, for a
  // caller that drives the slices itself; null if the region is empty. After a failure the denoiser stays usable.
  Job* prepare(const Request& request);
  // Runs what was prepared to its end. The last progress report is exactly 1.
  void run(const Progress& progress);
  // Of a completed run, until the next prepare() or release().
  [[nodiscard]] Report report() const;
  // Whether report() would return without waiting for the caller's stream.
  [[nodiscard]] bool report_is_ready() const { return !has_work_ || job_->executor().is_complete(); }

  // The model of the latest prepare().
  [[nodiscard]] const Model& model() const { return model_->model; }

  // Frees what the next prepare() can quickly bring back.
  void release();

 private:
  [[nodiscard]] std::shared_ptr<const LoadedModel> load_custom(const std::shared_ptr<const TensorArchive>& weights,
                                                               std::string name) const;

  std::shared_ptr<Device> device_;
  Settings settings_;
  std::shared_ptr<const LoadedModel> model_;
  std::string trained_name_;  // of the trained weights in `model_`, if any
  std::optional<Pacer> pacer_;
  std::optional<Job> job_;
  std::vector<FrameLayer> layers_;  // of the frame, adopted
  Kind kind_ = Kind::kHdr;
  bool has_work_ = false, assumed_albedo_ = false;
};

}  // namespace usp
