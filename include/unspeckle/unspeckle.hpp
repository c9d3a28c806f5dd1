// Unspeckle for C++17 and later: ownership and exceptions over unspeckle.h, whose comments are the contract.
// SPDX-License-Identifier: Apache-2.0
//
//   unspeckle::Frame frame;
//   frame.color = frame.output = unspeckle::Image(rgb, width, height);
//   unspeckle::Denoiser().denoise(frame);
#pragma once

#include <unspeckle/unspeckle.h>

#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

namespace unspeckle {

class Error : public std::runtime_error {
 public:
  Error(unspeckle_status status, const char* message) : std::runtime_error(message), status_(status) {}
  [[nodiscard]] unspeckle_status status() const noexcept { return status_; }

 private:
  unspeckle_status status_;
};

namespace detail {

inline void check(unspeckle_status status) {
  if (status != UNSPECKLE_OK) throw Error(status, unspeckle_last_error());
}

// A C struct at its defaults, with its size filled in.
template <class Struct>
struct Sized : Struct {
  Sized() noexcept : Struct{} { this->struct_size = sizeof(Struct); }
};

}  // namespace detail

using DeviceOptions = detail::Sized<unspeckle_device_options>;
using DeviceInfo = detail::Sized<unspeckle_device_info>;
using Resources = detail::Sized<unspeckle_resources>;
using Node = detail::Sized<unspeckle_node>;
using Graph = detail::Sized<unspeckle_graph>;
using Options = detail::Sized<unspeckle_options>;
using Report = detail::Sized<unspeckle_report>;
using Finding = detail::Sized<unspeckle_finding>;
using Statistics = detail::Sized<unspeckle_statistics>;
using Layer = detail::Sized<unspeckle_layer>;

// Borrowed pixels, tightly packed until a stride is set. Only a frame's output is written through.
struct Image : detail::Sized<unspeckle_image> {
  Image() = default;
  Image(const void* pixels, uint32_t columns, uint32_t rows, uint32_t channel_count, unspeckle_format pixel_format) {
    data = const_cast<void*>(pixels);
    format = pixel_format;
    width = columns;
    height = rows;
    channels = channel_count;
  }
  Image(const float* pixels, uint32_t columns, uint32_t rows, uint32_t channel_count = 3)
      : Image(pixels, columns, rows, channel_count, UNSPECKLE_FORMAT_FLOAT) {}
  Image(const uint8_t* pixels, uint32_t columns, uint32_t rows, uint32_t channel_count = 3)
      : Image(pixels, columns, rows, channel_count, UNSPECKLE_FORMAT_UINT8) {}
};

struct Pass {
  Image input, output;
  bool is_alpha = false;
  uint32_t sum = 0;
  bool own_weights = false;
};

struct Region {
  uint32_t x = 0, y = 0, width = 0, height = 0;
};

struct Frame {
  Image color, output;
  std::optional<Image> albedo, normal;
  float input_scale = 0;
  std::vector<Pass> passes;
  Region region;
  std::optional<Image> to_previous, to_next, depth;
  int64_t number = 0;
  void* cuda_stream = nullptr;
  // Returns false to cancel. What it throws stops the run and comes out of denoise() or wait().
  std::function<bool(double fraction)> progress;
  unspeckle_encoding albedo_encoding = UNSPECKLE_ENCODING_DEFAULT, normal_encoding = UNSPECKLE_ENCODING_DEFAULT;
  std::optional<Image> coverage;
};

class Device {
 public:
  explicit Device(const DeviceOptions& options = {}) {
    unspeckle_device* device = nullptr;
    detail::check(unspeckle_device_create(&options, &device));
    handle_.reset(device);
  }

  [[nodiscard]] static std::vector<DeviceInfo> list() {
    std::vector<DeviceInfo> devices(unspeckle_device_count());
    for (size_t i = 0; i < devices.size(); ++i) detail::check(unspeckle_device_describe(i, &devices[i]));
    return devices;
  }

  [[nodiscard]] DeviceInfo info() const {
    DeviceInfo info;
    detail::check(unspeckle_device_get_info(get(), &info));
    return info;
  }

  [[nodiscard]] Resources resources() const {
    Resources resources;
    detail::check(unspeckle_device_get_resources(get(), &resources));
    return resources;
  }

  // The image lives until free() or the end of this object.
  [[nodiscard]] Image allocate(uint32_t width, uint32_t height) const {
    Image image;
    detail::check(unspeckle_image_allocate(get(), width, height, &image));
    return image;
  }
  void copy(const Image& from, const Image& to) const { detail::check(unspeckle_image_copy(get(), &from, &to)); }
  void free(Image& image) const noexcept { unspeckle_image_free(get(), &image); }

  [[nodiscard]] unspeckle_device* get() const noexcept { return handle_.get(); }

 private:
  struct Release {
    void operator()(unspeckle_device* device) const noexcept { unspeckle_device_release(device); }
  };
  std::unique_ptr<unspeckle_device, Release> handle_;
};

class Denoiser {
 public:
  explicit Denoiser(const Options& options = {}) : Denoiser(nullptr, options) {}
  explicit Denoiser(const Device& device, const Options& options = {}) : Denoiser(device.get(), options) {}

  void denoise(const Frame& frame) {
    Callback callback{frame.progress, nullptr};
    finish(start(unspeckle_denoise, frame, callback), &callback);
  }

  void add_frame(const Frame& frame) {
    Callback callback{frame.progress, nullptr};
    finish(start(unspeckle_add_frame, frame, callback), &callback);
  }

  void submit(const Frame& frame) {
    auto callback = std::make_unique<Callback>(Callback{frame.progress, nullptr});
    detail::check(start(unspeckle_submit, frame, *callback));
    state_->submitted = std::move(callback);
  }

  void wait() {
    const unspeckle_status status = unspeckle_wait(get());
    finish(status, std::exchange(state_->submitted, nullptr).get());
  }

  void cancel() const noexcept { unspeckle_cancel(get()); }

  [[nodiscard]] Report report() const {
    Report report;
    detail::check(unspeckle_get_report(get(), &report));
    return report;
  }

  [[nodiscard]] bool report_is_ready() const noexcept { return unspeckle_report_is_ready(get()) != 0; }

  [[nodiscard]] std::vector<Finding> findings() const {
    std::vector<Finding> findings(report().finding_count);
    for (size_t i = 0; i < findings.size(); ++i) detail::check(unspeckle_get_finding(get(), i, &findings[i]));
    return findings;
  }

  [[nodiscard]] Statistics statistics() const {
    Statistics statistics;
    detail::check(unspeckle_get_statistics(get(), &statistics));
    return statistics;
  }

  [[nodiscard]] std::vector<Layer> layers() const {
    std::vector<Layer> layers(report().layer_count);
    for (size_t i = 0; i < layers.size(); ++i) detail::check(unspeckle_get_layer(get(), i, &layers[i]));
    return layers;
  }

  [[nodiscard]] std::string calibration() const {
    const char* text = nullptr;
    detail::check(unspeckle_get_calibration(get(), &text));
    return text;
  }

  [[nodiscard]] unspeckle_denoiser* get() const noexcept { return state_ ? state_->handle.get() : nullptr; }

 private:
  struct Callback {
    std::function<bool(double)> progress;
    std::exception_ptr thrown;
  };
  struct Release {
    void operator()(unspeckle_denoiser* denoiser) const noexcept { unspeckle_denoiser_release(denoiser); }
  };
  // The handle is destroyed first, which ends the run that uses the callback.
  struct State {
    std::unique_ptr<Callback> submitted;
    std::unique_ptr<unspeckle_denoiser, Release> handle;
  };

  Denoiser(unspeckle_device* device, const Options& options) : state_(std::make_unique<State>()) {
    unspeckle_denoiser* denoiser = nullptr;
    detail::check(unspeckle_denoiser_create(device, &options, &denoiser));
    state_->handle.reset(denoiser);
  }

  static int forward_progress(void* user, double fraction) noexcept {
    auto& callback = *static_cast<Callback*>(user);
    try {
      return callback.progress(fraction) ? 1 : 0;
    } catch (...) {
      callback.thrown = std::current_exception();
      return 0;
    }
  }

  unspeckle_status start(decltype(&unspeckle_denoise) run, const Frame& frame, Callback& callback) const {
    const auto or_null = [](const std::optional<Image>& image) { return image ? &*image : nullptr; };
    std::vector<unspeckle_pass> passes;
    passes.reserve(frame.passes.size());
    for (const Pass& pass : frame.passes) {
      passes.push_back({sizeof(unspeckle_pass), &pass.input, &pass.output, pass.is_alpha ? 1U : 0U, pass.sum,
                        pass.own_weights ? 1U : 0U, 0});
    }
    detail::Sized<unspeckle_frame> plain;
    plain.color = &frame.color;
    plain.albedo = or_null(frame.albedo);
    plain.normal = or_null(frame.normal);
    plain.output = &frame.output;
    plain.input_scale = frame.input_scale;
    plain.pass_count = static_cast<uint32_t>(passes.size());
    plain.passes = passes.data();
    plain.region_x = frame.region.x;
    plain.region_y = frame.region.y;
    plain.region_width = frame.region.width;
    plain.region_height = frame.region.height;
    plain.to_previous = or_null(frame.to_previous);
    plain.to_next = or_null(frame.to_next);
    plain.depth = or_null(frame.depth);
    plain.number = frame.number;
    plain.cuda_stream = frame.cuda_stream;
    plain.albedo_encoding = frame.albedo_encoding;
    plain.normal_encoding = frame.normal_encoding;
    plain.coverage = or_null(frame.coverage);
    plain.progress = callback.progress ? forward_progress : nullptr;
    plain.progress_user = &callback;
    return run(get(), &plain);
  }

  static void finish(unspeckle_status status, const Callback* callback) {
    if (callback != nullptr && callback->thrown) std::rethrow_exception(callback->thrown);
    detail::check(status);
  }

  std::unique_ptr<State> state_;
};

}  // namespace unspeckle
