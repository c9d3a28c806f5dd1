// Times the denoiser on images in memory, beside another library if one is given.
#pragma once

#include <optional>
#include <vector>

#include "options/options.h"
#include "tools/peer.h"
#include "workflow/engine.h"
#include "workflow/observer.h"

namespace usp::tools {

// OIDN's three, and our two.
enum class ModelSize { kSmall, kBase, kLarge, kFast, kDefault };

inline constexpr auto kModelSizeWords = std::to_array<std::string_view>({"small", "base", "large", "fast", "default"});

struct BenchRequest {
  files::Path input;  // optional; else a synthetic render of `size`
  std::string layer;
  files::Path reference;  // optional: the input, converged
  Size size{1920, 1080};
  std::vector<ModelSize> models{ModelSize::kSmall, ModelSize::kBase, ModelSize::kLarge, ModelSize::kFast,
                                ModelSize::kDefault};
  int runs = 5;
  workflow::EngineSettings engine;
  files::Path peer;  // optional
  PeerDeviceType peer_device = PeerDeviceType::kCpu;
};

struct Timing {
  double median = 0, least = 0;  // seconds
};

// Our own networks stand beside the peer's base network.
struct PeerResult {
  Timing time;
  std::optional<double> psnr;  // of our result against the peer's, if they run one network
  std::optional<double> psnr_to_clean;
  double ratio = 0;  // of the medians; above 1 if we are faster
};

struct ModelResult {
  ModelSize size = ModelSize::kBase;
  Timing time;
  workflow::Run profile;  // of a run of its own, so that timing the layers cannot slow the others
  std::optional<double> psnr_to_clean;
  std::optional<PeerResult> peer;
};

struct BenchReport {
  std::string input;  // "synthetic", or the file
  Size size;
  int runs = 0;
  std::string device, peer_version;
  std::optional<double> noisy_psnr_to_clean;
  std::vector<ModelResult> models;
};

// Throws if a result is wrong, since its time would mean nothing.
BenchReport bench(const BenchRequest& request, workflow::Observer& observer);

}  // namespace usp::tools
