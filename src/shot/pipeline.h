// All the passes that one frame takes: each guide's prefilter, if asked for, and then the image itself.
#pragma once

#include <memory>
#include <optional>

#include "engine/denoiser.h"

namespace usp {

class Pipeline {
 public:
  Pipeline(const std::shared_ptr<Device>& device, const Settings& settings, bool prefilter);

  // As Denoiser's.
  void prepare(const Request& request);
  void run(const Progress& progress);
  [[nodiscard]] Report report() const;

 private:
  struct Pass {
    Pass(const std::shared_ptr<Device>& device, const Settings& settings) : denoiser(device, settings) {}

    Denoiser denoiser;
    Request request;
    uint64_t work = 0;  // multiply-adds; 0 if the pass is not part of this frame
                        // Of a prefilter:
    std::unique_ptr<OwnedImage> result;
    Report report;  // kept only if the pass is released
  };

  void prepare_guide(Pass& pass, Kind kind, std::optional<ImageView>& guide, const Request& main);
  void prepare_pass(Pass& pass, const Request& request) const;

  std::shared_ptr<Device> device_;
  bool prefilter_;
  bool one_pass_at_a_time_;  // under a memory limit, only the pass that runs holds working memory
  Pass albedo_, normal_, main_;
};

}  // namespace usp
