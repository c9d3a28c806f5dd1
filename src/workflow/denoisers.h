// A device and its denoisers, kept from file to file so that each model is loaded once.
#pragma once

#include <map>
#include <tuple>

#include "workflow/batches.h"
#include "workflow/fingerprint.h"

namespace usp::workflow {

class Denoisers {
 public:
  explicit Denoisers(DenoiseOptions options);

  [[nodiscard]] const DenoiseOptions& options() const { return options_; }
  [[nodiscard]] const unspeckle::Device& device() const { return device_; }
  [[nodiscard]] int file_threads() const { return file_threads_; }

  unspeckle::Denoiser& suiting(const Batch& batch);

  // If `error` is the failure of a GPU that `auto` took, and the CPU can do its work, the CPU takes its place and this
  // gives the warning for that. The denoisers are then new ones, which hold no frames.
  std::optional<std::string> fall_back_to_cpu(const std::exception& error);

  // Of a file of weights or the like. It is taken once, as the file is loaded once.
  const std::string& digest_of_model(const files::Path& path) {
    return model_files_.try_emplace(path, path).first->second.digest();
  }

  // Frames that are added after this are not blended with those before, whatever their numbers.
  void start_shot() { ++shots_; }
  [[nodiscard]] int64_t place_of(int frame_number) const { return (shots_ << 32) + frame_number; }

 private:
  DenoiseOptions options_;
  unspeckle::Device device_;
  int file_threads_;
  // By kind and, since a temporal denoiser holds the frames of one batch, by the name of its first layer.
  std::map<std::tuple<unspeckle_kind, std::string>, unspeckle::Denoiser> denoisers_;
  std::map<files::Path, Fingerprint> model_files_;
  int64_t shots_ = 0;
};

}  // namespace usp::workflow
