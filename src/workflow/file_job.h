// One file's way through: open, read, denoise, write. Each stage may be on another thread, so it keeps what it has to
// say until it is asked.
#pragma once

#include <functional>
#include <set>

#include "workflow/denoise_file.h"
#include "workflow/frame_inputs.h"
#include "workflow/output_file.h"

namespace usp::workflow {

class FileJob {
 public:
  using Progress = std::function<bool(double)>;

  // Reads the headers. The options outlive it.
  FileJob(const ShotFrame& frame, const DenoiseOptions& options, int threads);

  // Throws now what would make any frame fail: a bad model, say.
  void make_denoisers(Denoisers& denoisers) const;
  void read();
  // With `temporal`, this comes first, and denoise() once the frames after it have been added.
  void add_to_window(Denoisers& denoisers, const Progress& progress);
  void denoise(Denoisers& denoisers, const Progress& progress);
  // A shot sums them over its frames instead.
  void speak_of_sanitising();
  void warn(std::string text) { messages_.warn(std::move(text)); }
  // Replaces nothing if one of `inputs` has changed.
  void write(const Record& record, const FrameInputs& inputs);

  [[nodiscard]] Rect window() const { return batches_[0].images[0].target->window; }
  // Of those that have run.
  [[nodiscard]] const std::set<std::string>& trained_models() const { return trained_models_; }
  // The frames that denoise() blended it with.
  [[nodiscard]] std::vector<int> neighbours() const;
  // Since the last call.
  std::vector<Message> take_messages() { return messages_.take(); }
  [[nodiscard]] const DenoiseReport& report() const { return report_; }

 private:
  // A pass as the library takes it, and what to call it in a finding.
  struct NamedPass {
    unspeckle::Pass pass;
    std::optional<SanitisedValues> name;
  };

  [[nodiscard]] std::vector<NamedPass> passes_of(size_t batch) const;
  [[nodiscard]] unspeckle::Frame frame_of(size_t batch, const Denoisers& denoisers, const Progress& progress) const;

  void check_choices(const Batches& chosen);
  void announce(const Batch& batch);
  void add_sanitised(size_t batch, const unspeckle::Denoiser& denoiser);
  void run(Denoisers& denoisers, void (unspeckle::Denoiser::*call)(const unspeckle::Frame&), const Progress& progress);

  const DenoiseOptions& options_;
  int number_, threads_;
  uint32_t frames_before_ = 0, frames_after_ = 0;
  std::shared_ptr<files::ImageFile> input_;
  std::vector<Batch> batches_;
  std::vector<BatchPictures> pictures_;  // for each batch
  std::optional<OutputFile> output_;
  std::set<std::string> trained_models_;
  DenoiseReport report_;
  Messages messages_;
};

}  // namespace usp::workflow
