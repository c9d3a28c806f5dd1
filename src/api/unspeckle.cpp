// The exported functions. Exceptions end here, as a status and a message.
#include <unspeckle/unspeckle.h>

#include <array>
#include <cstdio>
#include <utility>

#include "api/device_images.h"
#include "api/runner.h"
#include "base/untrapped.h"

struct unspeckle_device {
  std::shared_ptr<usp::Device> device;
  usp::api::DeviceImages images{device->backend()};
};

struct unspeckle_denoiser {
  std::shared_ptr<usp::api::Runner> runner;
};

namespace {

using usp::Fault;
using usp::api::require;
using usp::api::Runner;
using usp::api::write_struct;

// Of fixed size, so that running out of memory can be reported.
thread_local std::array<char, 1024> last_error{};

unspeckle_status failure(unspeckle_status status, const char* message) {
  std::snprintf(last_error.data(), last_error.size(), "%s", message);
  return status;
}

unspeckle_status status_of(Fault fault) {
  switch (fault) {
    case Fault::kInvalidArgument: return UNSPECKLE_ERROR_INVALID_ARGUMENT;
    case Fault::kBadModel: return UNSPECKLE_ERROR_BAD_MODEL;
    case Fault::kOutOfMemory: return UNSPECKLE_ERROR_OUT_OF_MEMORY;
    case Fault::kUnsupported: return UNSPECKLE_ERROR_UNSUPPORTED;
    case Fault::kDevice: return UNSPECKLE_ERROR_DEVICE;
    case Fault::kCancelled: return UNSPECKLE_ERROR_CANCELLED;
  }
  return UNSPECKLE_ERROR_INTERNAL;
}

unspeckle_status guarded(const auto& call) noexcept {
  const usp::Untrapped untrapped;
  try {
    call();
    return UNSPECKLE_OK;
  } catch (const usp::Error& error) {
    return failure(status_of(error.fault()), error.what());
  } catch (const std::bad_alloc&) {
    return failure(UNSPECKLE_ERROR_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return failure(UNSPECKLE_ERROR_INTERNAL, error.what());
  } catch (...) {
    return failure(UNSPECKLE_ERROR_INTERNAL, "the progress callback threw an exception");
  }
}

usp::Backend& backend_of(const unspeckle_device* device) { return require(device, "the device").device->backend(); }
Runner& runner_of(const unspeckle_denoiser* denoiser) { return *require(denoiser, "the denoiser").runner; }

void write_info(unspeckle_device_info* info, const usp::DeviceInfo& device, const char* weights_directory = nullptr) {
  write_struct(info,
               {.name = device.name.c_str(),
                .description = device.description.c_str(),
                .threads = static_cast<uint32_t>(device.threads),
                .weights_directory = weights_directory},
               "the device info");
}

}  // namespace

const char* unspeckle_last_error() { return last_error.data(); }

const char* unspeckle_version() { return UNSPECKLE_VERSION; }

uint32_t unspeckle_filter_revision() { return 2; }

size_t unspeckle_device_count() {
  size_t count = 0;
  guarded([&] { count = usp::list_devices().size(); });
  return count;
}

unspeckle_status unspeckle_device_describe(size_t index, unspeckle_device_info* info) {
  return guarded([&] {
    const std::vector<usp::DeviceInfo>& devices = usp::list_devices();
    if (index >= devices.size())
      usp::fail(Fault::kInvalidArgument, "there is no device ", index, " of ", devices.size());
    write_info(info, devices[index]);
  });
}

unspeckle_status unspeckle_device_create(const unspeckle_device_options* options, unspeckle_device** device) {
  return guarded([&] {
    require(device, "the place for the device") = nullptr;
    *device = new unspeckle_device{usp::select_device(usp::api::read_device_options(options))};
  });
}

void unspeckle_device_release(unspeckle_device* device) { delete device; }

unspeckle_status unspeckle_device_get_info(const unspeckle_device* device, unspeckle_device_info* info) {
  return guarded([&] {
    const usp::Device& opened = *require(device, "the device").device;
    write_info(info, opened.backend().info(), opened.weights_folder().c_str());
  });
}

unspeckle_status unspeckle_device_get_resources(const unspeckle_device* device, unspeckle_resources* resources) {
  return guarded([&] {
    const usp::ResourceCounts counts = backend_of(device).ledger().counts();
    write_struct(resources,
                 {.created = counts.created,
                  .destroyed = counts.destroyed,
                  .live = counts.live(),
                  .peak_live = counts.peak_live,
                  .bytes = counts.bytes,
                  .peak_bytes = counts.peak_bytes},
                 "the resources struct");
  });
}

unspeckle_status unspeckle_image_allocate(unspeckle_device* device, uint32_t width, uint32_t height,
                                          unspeckle_image* image) {
  return guarded([&] {
    usp::api::checked_struct_size(image, "the image");
    const usp::ImageView view =
        require(device, "the device").images.allocate(usp::checked_size(width, height, "the image"));
    write_struct(image,
                 {.data = view.data,
                  .width = width,
                  .height = height,
                  .channels = 3,
                  .memory = static_cast<unspeckle_memory>(view.memory)},
                 "the image");
  });
}

unspeckle_status unspeckle_image_copy(unspeckle_device* device, const unspeckle_image* from,
                                      const unspeckle_image* to) {
  return guarded([&] {
    require(device, "the device")
        .images.copy(usp::api::read_image(from, "the source"), usp::api::read_image(to, "the destination"));
  });
}

void unspeckle_image_free(unspeckle_device* device, unspeckle_image* image) {
  if (device != nullptr && image != nullptr) device->images.free(std::exchange(image->data, nullptr));
}

unspeckle_status unspeckle_denoiser_create(unspeckle_device* device, const unspeckle_options* options,
                                           unspeckle_denoiser** denoiser) {
  return guarded([&] {
    require(denoiser, "the place for the denoiser") = nullptr;
    const usp::ShotSettings read = usp::api::read_options(options);
    *denoiser = new unspeckle_denoiser{
        std::make_shared<Runner>(device != nullptr ? device->device : usp::select_device(), read)};
  });
}

void unspeckle_denoiser_release(unspeckle_denoiser* denoiser) {
  if (denoiser != nullptr) denoiser->runner->close();
  delete denoiser;
}

unspeckle_status unspeckle_denoise(unspeckle_denoiser* denoiser, const unspeckle_frame* frame) {
  return guarded([&] { runner_of(denoiser).run(frame, usp::Purpose::kWrite); });
}

unspeckle_status unspeckle_add_frame(unspeckle_denoiser* denoiser, const unspeckle_frame* frame) {
  return guarded([&] { runner_of(denoiser).run(frame, usp::Purpose::kAdd); });
}

unspeckle_status unspeckle_submit(unspeckle_denoiser* denoiser, const unspeckle_frame* frame) {
  return guarded([&] { runner_of(denoiser).submit(frame); });
}

unspeckle_status unspeckle_wait(unspeckle_denoiser* denoiser) {
  return guarded([&] { runner_of(denoiser).wait(); });
}

void unspeckle_cancel(unspeckle_denoiser* denoiser) {
  if (denoiser != nullptr) denoiser->runner->cancel();
}

unspeckle_status unspeckle_get_report(const unspeckle_denoiser* denoiser, unspeckle_report* report) {
  return guarded([&] {
    const auto& [run, seconds, findings] = runner_of(denoiser).result();
    write_struct(report,
                 {.model = run.model.c_str(),
                  .note = run.note.c_str(),
                  .memory_bytes = run.bytes,
                  .seconds = seconds,
                  .layer_count = run.layers.size(),
                  .input_scale = run.exposure,
                  .precision = static_cast<unspeckle_precision>(run.precision),
                  .band_rows = static_cast<uint32_t>(run.band_rows),
                  .columns = static_cast<uint32_t>(run.columns),
                  .slices = static_cast<uint32_t>(run.slices),
                  .finding_count = findings.size(),
                  .frames_before = static_cast<uint32_t>(run.neighbours[usp::kBackward]),
                  .frames_after = static_cast<uint32_t>(run.neighbours[usp::kForward])},
                 "the report");
  });
}

int unspeckle_report_is_ready(const unspeckle_denoiser* denoiser) {
  bool is_ready = false;
  guarded([&] { is_ready = runner_of(denoiser).result_is_ready(); });
  return is_ready ? 1 : 0;
}

unspeckle_status unspeckle_get_finding(const unspeckle_denoiser* denoiser, size_t index, unspeckle_finding* finding) {
  return guarded([&] {
    const auto& findings = runner_of(denoiser).result().findings;
    if (index >= findings.size())
      usp::fail(Fault::kInvalidArgument, "there is no finding ", index, " of ", findings.size());
    const auto& [found, text] = findings[index];
    write_struct(finding,
                 {.kind = static_cast<unspeckle_finding_kind>(found.kind),
                  .input = static_cast<unspeckle_input>(found.input),
                  .pass = static_cast<uint32_t>(found.pass),
                  .nan_values = found.census.nan,
                  .infinite_values = found.census.infinite,
                  .clamped_values = found.census.clamped,
                  .text = text.c_str()},
                 "the finding");
  });
}

unspeckle_status unspeckle_get_statistics(const unspeckle_denoiser* denoiser, unspeckle_statistics* statistics) {
  return guarded([&] {
    const std::optional<usp::Statistics>& found = runner_of(denoiser).result().report.statistics;
    if (!found)
      usp::fail(Fault::kInvalidArgument, "there are no statistics: the option was not set, or the image was empty");
    write_struct(statistics,
                 {.sum = found->sum,
                  .smallest = found->smallest.value,
                  .largest = found->largest.value,
                  .smallest_x = found->smallest.pixel.x,
                  .smallest_y = found->smallest.pixel.y,
                  .largest_x = found->largest.pixel.x,
                  .largest_y = found->largest.pixel.y,
                  .bad_pixels = static_cast<uint64_t>(found->bad_pixels)},
                 "the statistics");
  });
}

unspeckle_status unspeckle_get_layer(const unspeckle_denoiser* denoiser, size_t index, unspeckle_layer* layer) {
  return guarded([&] {
    const std::vector<usp::LayerTime>& layers = runner_of(denoiser).result().report.layers;
    if (index >= layers.size()) usp::fail(Fault::kInvalidArgument, "there is no layer ", index, " of ", layers.size());
    const usp::LayerTime& time = layers[index];
    write_struct(layer, {.name = time.name.c_str(), .seconds = time.seconds, .multiply_adds = time.multiply_adds},
                 "the layer");
  });
}

unspeckle_status unspeckle_get_calibration(unspeckle_denoiser* denoiser, const char** text) {
  return guarded([&] {
    require(text, "the place for the text") = nullptr;
    *text = runner_of(denoiser).calibration().c_str();
  });
}
