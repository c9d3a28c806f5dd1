// Does what a run list says, on a device of this machine. It keeps the models and the scratch images from frame to
// frame. Operations run on the host if all the list's images are there, and else on the device.
#pragma once

#include "engine/denoiser.h"
#include "engine/run_list.h"
#include "shot/plane.h"

namespace usp {

class ListRunner {
 public:
  ListRunner(std::shared_ptr<Device> device, Settings settings);

  // For frames like this one, which is valid.
  Networks networks_for(const Frame& frame);
  // Made on first use. It lives as long as the runner.
  Host& host();

  // As Denoiser's. But with a memory limit only the model that runs holds working memory, which it then takes in run().
  void prepare(RunList list, void* cuda_stream);
  void run(const Progress& progress);
  // After run(), for the operations that it has left to the caller's stream.
  void wait() {
    if (operator_ != nullptr) operator_->wait(cuda_stream_);
  }
  [[nodiscard]] Report report() const;
  [[nodiscard]] bool report_is_ready() const { return denoisers_[0]->report_is_ready(); }

  // Of the frame, and then of each pass.
  [[nodiscard]] std::vector<FrameCensus> censuses() const;
  // That with which a filtered image was denoised.
  [[nodiscard]] float exposure_of(int image) const;

 private:
  struct Scratch {
    bool on_device = false;
    std::unique_ptr<OwnedImage> image;
  };

  Denoiser& denoiser(ModelRole role);
  void place_scratch();
  void prepare_run(size_t step);
  void run_network(size_t step, const Progress& progress);
  void operate(const RunList::Step& step);
  [[nodiscard]] Report report_of(size_t step) const;
  [[nodiscard]] const NetworkRun* run_at(size_t step) const { return std::get_if<NetworkRun>(&list_.steps[step].work); }
  [[nodiscard]] std::optional<ImageView> view_of(ImageId image) const {
    return image == kNoImage ? std::nullopt : std::optional(list_.images[image].view);
  }

  std::shared_ptr<Device> device_;
  Settings settings_;
  std::optional<Host> host_;
  Size scratch_for_;  // the size of the frames
  std::vector<Scratch> scratch_;
  // After the scratch images, so that they go first: they wait for work on the caller's stream, which may use those.
  std::unique_ptr<Operator> host_operator_, device_operator_;
  std::array<std::optional<Denoiser>, kModelRoles> denoisers_;

  // Of the frame.
  RunList list_;
  void* cuda_stream_ = nullptr;
  Operator* operator_ = nullptr;  // null if one image goes straight through the networks
  bool on_device_ = false;
  std::array<std::optional<size_t>, kModelRoles> prepared_,
      latest_;                   // the step that each denoiser is ready for, or ran
  std::vector<Report> reports_;  // by step, of all but the latest runs
  float measured_exposure_ = 1;
  std::optional<Statistics> statistics_;
};

}  // namespace usp
