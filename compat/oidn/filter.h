// The RT and RTLightmap filters: named parameters that a commit turns into a request for the engine.
#pragma once

#include <cmath>
#include <map>

#include "oidn/image.h"

namespace usp::oidn {

class Filter final : public DeviceObject {
 public:
  Filter(Device& device, std::string_view type);

  // To set what the filter does not have is a warning, and to get it is an error.
  void set_image(std::string_view name, std::optional<Image> image);
  void set_data(std::string_view name, std::span<const std::byte> data);
  void update_data(std::string_view name);
  void set_int(std::string_view name, int value);
  void set_float(std::string_view name, float value);
  [[nodiscard]] int get_int(std::string_view name) const;
  [[nodiscard]] float get_float(std::string_view name) const;
  void set_progress(ProgressCallback callback, void* user);

  // Takes all the memory that executing needs, and reads no pixel.
  void commit();
  void execute(Timing timing);

 private:
  // All that a denoiser and its plan depend on. While it stays the same, a commit need not wait for work in flight.
  struct Setup {
    std::vector<int64_t> denoiser, plan;

    bool operator==(const Setup&) const = default;
  };

  [[nodiscard]] bool flag(std::string_view name) const;
  [[nodiscard]] static bool is_input_scale(std::string_view name);
  void warn_unknown(std::string_view type, std::string_view name) const;

  [[nodiscard]] Kind choose_kind() const;
  [[nodiscard]] Frame make_frame() const;
  [[nodiscard]] std::optional<float> exposure() const;
  [[nodiscard]] Setup setup_for(Frame frame) const;
  void rebuild(const Setup& setup, const Request& request);
  [[nodiscard]] Settings make_settings() const;

  bool is_lightmap_;
  std::map<std::string_view, std::optional<Image>> images_;
  std::map<std::string_view, bool> flags_;
  int quality_ = kQualityHigh, max_megabytes_ = -1;
  float input_scale_ = NAN;
  std::span<const std::byte> weights_;  // the program's, read by a commit
  int64_t weights_version_ = 0;
  bool changed_ = true;

  Setup setup_;
  std::shared_ptr<Denoiser> denoiser_;
  Run run_;
  int tile_alignment_ = 1, tile_overlap_ = 0;
};

}  // namespace usp::oidn
