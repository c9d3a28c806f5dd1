#include "workflow/denoisers.h"

#include "model/model.h"
#include "workflow/custom_model.h"

namespace usp::workflow {
namespace {

// The networks take sRGB as it is, so that is the one encoding that is not undone before them.
unspeckle_kind library_kind(const Sources& sources) {
  const bool is_srgb_albedo = sources.kind == Kind::kAlbedo && sources.image.encoding == ValueEncoding::kSrgb;
  return static_cast<unspeckle_kind>(is_srgb_albedo ? Kind::kSrgbAlbedo : sources.kind);
}

bool is_device_failure(const std::exception& error) {
  if (const auto* ours = dynamic_cast<const Error*>(&error)) return ours->fault() == Fault::kDevice;
  const auto* librarys = dynamic_cast<const unspeckle::Error*>(&error);
  return librarys != nullptr && librarys->status() == UNSPECKLE_ERROR_DEVICE;
}

bool holds_our_network(const files::Path& weights) {
  return Model(std::make_shared<const TensorArchive>(read_weights(weights))).family() == Family::kPyramid;
}

// Whoever brings a network of OIDN's family may have no other, so it runs as OIDN's own do.
DenoiseOptions with_network_of_files(DenoiseOptions options) {
  if (options.network != UNSPECKLE_NETWORK_AUTO) return options;
  try {
    const bool is_oidn = !options.model.empty() ? read_description(options.model).logits.empty()
                                                : !options.weights.empty() && !holds_our_network(options.weights);
    if (is_oidn) options.network = UNSPECKLE_NETWORK_OIDN;
  } catch (const Error&) {
    // Making a denoiser says what is wrong with the file.
  }
  return options;
}

}  // namespace

Denoisers::Denoisers(DenoiseOptions options)
    : options_(with_network_of_files(std::move(options))),
      device_(options_.engine.make_device()),
      file_threads_(options_.engine.cpu_threads()) {}

std::optional<std::string> Denoisers::fall_back_to_cpu(const std::exception& error) {
  EngineSettings engine = options_.engine;
  const bool cpu_serves = engine.precision == UNSPECKLE_PRECISION_AUTO || engine.precision == UNSPECKLE_PRECISION_FP32;
  const bool is_on_gpu = std::string_view(device_.info().name) != "cpu";
  if (!is_device_failure(error) || files::lower_case(engine.device) != "auto" || !is_on_gpu || !cpu_serves) return {};
  const std::string warning =
      join(describe(device_), " has failed: ", error.what(), "; the rest is denoised on the CPU");
  denoisers_.clear();
  engine.device = "cpu";
  device_ = engine.make_device();
  return warning;
}

unspeckle::Denoiser& Denoisers::suiting(const Batch& batch) {
  const Sources& first = batch.images[0];
  const std::tuple key{library_kind(first), options_.temporal ? first.target->name : ""};
  if (const auto found = denoisers_.find(key); found != denoisers_.end()) return found->second;

  unspeckle::Options options = options_.for_library();
  options.kind = library_kind(first);
  if (!coding_for(first.kind).hdr) options.fireflies = 0;
  return denoisers_
      .emplace(key, make_denoiser(device_, options, options_.weights, options_.model, options_.calibration))
      .first->second;
}

}  // namespace usp::workflow
