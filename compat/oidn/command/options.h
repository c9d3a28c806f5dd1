// The command line of oidnDenoise.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>

#include "image/view.h"
#include "oidn/interface.h"

namespace usp::oidn::command {

// By DeviceType.
inline constexpr std::array<std::string_view, 6> kDeviceNames{"default", "CPU", "SYCL", "CUDA", "HIP", "Metal"};

enum class Action { kDenoise, kListDevices, kHelp };

struct Options {
  Action action = Action::kDenoise;
  DeviceType device_type = DeviceType::kDefault;
  std::optional<int> device_id;
  std::optional<int> threads, affinity, verbose;

  std::string filter = "RT";
  bool hdr = false, srgb = false, directional = false, clean_guides = false, in_place = false;
  std::optional<float> input_scale;
  std::optional<int> quality, max_megabytes;
  std::optional<Format> format;  // empty: each file's own
  Storage storage = Storage::kUndefined;

  std::string color, albedo, normal, output, reference, weights;  // paths; empty if not given
  std::optional<double> max_error;
  int runs = 1;
};

// `words` are without the program's name.
Options parse_options(std::span<const std::string> words);

extern const std::string_view kUsage;

}  // namespace usp::oidn::command
