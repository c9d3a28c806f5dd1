#include "oidn/command/denoise.h"

#include <atomic>
#include <chrono>
#include <cmath>

#include "files/file_reader.h"
#include "model/tza.h"
#include "oidn/command/pictures.h"
#include "platform/process.h"

namespace usp::oidn::command {
namespace {

using files::refuse;
using files::Role;

template <class Object>
using Handle = std::unique_ptr<Object, void (*)(Object*)>;

// A program that shows our progress reads it through a pipe.
template <class... Arguments>
void say(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  std::fputs(fmt::format(format, std::forward<Arguments>(arguments)...).c_str(), stdout);
  std::fflush(stdout);
}

double milliseconds_of(const auto& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

void check_global_error() {
  const char* message = nullptr;
  if (oidnGetDeviceError(nullptr, &message) != Status::kNone) refuse("{}", message);
}

// All its errors are thrown.
Handle<Device> open_device(const Options& options) {
  say("Initializing device\n");
  Handle<Device> device(nullptr, oidnReleaseDevice);
  const double milliseconds = milliseconds_of([&] {
    device.reset(options.device_id ? oidnNewDeviceByID(*options.device_id) : oidnNewDevice(options.device_type));
    check_global_error();
    oidnSetDeviceErrorFunction(
        device.get(), [](void*, Status, const char* message) { refuse("{}", message); }, nullptr);
    if (options.threads) oidnSetDeviceInt(device.get(), "numThreads", *options.threads);
    if (options.affinity) oidnSetDeviceInt(device.get(), "setAffinity", *options.affinity);
    if (options.verbose) oidnSetDeviceInt(device.get(), "verbose", *options.verbose);
    oidnCommitDevice(device.get());
  });
  say("  device={}, version={}.{}.{}, msec={:g}\n", kDeviceNames.at(oidnGetDeviceInt(device.get(), "type")),
      kVersionMajor, kVersionMinor, kVersionPatch, milliseconds);
  return device;
}

struct Inputs {
  std::optional<PackedImage> color, albedo, normal, reference;

  [[nodiscard]] const PackedImage& main() const { return color ? *color : albedo ? *albedo : *normal; }
};

// Of the image to denoise, and of the result.
Linear linearity(const Options& options) {
  const bool is_normal = options.color.empty() && options.albedo.empty();
  return options.srgb || is_normal ? Linear::kNo : Linear::kYes;
}

Inputs load_inputs(const Options& options) {
  say("Loading input\n");
  const auto load = [&](const std::string& path, Role role, Linear linear) {
    const Use use = role == Role::kColor || options.color.empty() ? Use::kImage : Use::kGuide;
    return path.empty() ? std::nullopt : std::optional(load_image(path, role, use, linear, options.format));
  };
  const Linear linear = linearity(options);
  Inputs inputs{load(options.color, Role::kColor, linear),
                load(options.albedo, Role::kAlbedo, options.color.empty() ? linear : Linear::kYes),
                load(options.normal, Role::kNormal, Linear::kNo), load(options.reference, Role::kColor, linear)};
  if (!inputs.color && !inputs.albedo && !inputs.normal) refuse("there is no input image; see --help");
  const PackedImage& main = inputs.main();
  if (inputs.reference && (inputs.reference->size != main.size || inputs.reference->channels != main.channels)) {
    refuse("the reference is {}x{} with {} channels, but the input is {}x{} with {}", inputs.reference->size.width,
           inputs.reference->size.height, inputs.reference->channels, main.size.width, main.size.height, main.channels);
  }
  say("Resolution: {}x{}\n", main.size.width, main.size.height);
  return inputs;
}

// The image itself may be replaced, also in a file that holds its guides as other layers.
void check_spares_inputs(const files::Path& output, const Inputs& inputs) {
  const PackedImage& main = inputs.main();
  for (const auto& [name, input] :
       {std::pair{"albedo", &inputs.albedo}, {"normal", &inputs.normal}, {"reference", &inputs.reference}}) {
    if (!*input || &**input == &main || !is_same_file(output, (*input)->file->path())) continue;
    const bool is_kept = is_same_file(output, main.file->path()) && (*input)->layer->name != main.layer->name &&
                         files::format_of_extension(output) == main.file->format();
    if (!is_kept) refuse("{} holds the {}; write to another name", files::quote_path(output), name);
  }
}

std::vector<std::byte> load_weights(const std::string& path) {
  if (path.empty()) return {};
  say("Loading filter weights\n");
  return files::naming_file("read", path, [&] {
    files::FileReader file(path);
    check_weights_size(file.size());
    if (file.size() == 0) refuse("it is empty");
    return file.head(file.size());
  });
}

// A committed filter with its images on the device.
class Denoising {
 public:
  Denoising(Device* device, const Options& options, const Inputs& inputs, std::span<std::byte> weights)
      : device_(device),
        options_(options),
        main_(inputs.main()),
        filter_(oidnNewFilter(device, options.filter.c_str()), oidnReleaseFilter) {
    for (const auto& [name, image] :
         {std::pair{"normal", &inputs.normal}, {"albedo", &inputs.albedo}, {"color", &inputs.color}}) {
      if (!*image) continue;
      buffer_ = allocate(**image);
      write(**image);
      bind(name, **image);
    }
    if (!options.in_place) buffer_ = allocate(main_);
    bind("output", main_);

    Filter* const filter = filter_.get();
    if (options.filter == "RT") {
      oidnSetFilterBool(filter, "hdr", options.hdr);
      oidnSetFilterBool(filter, "srgb", options.srgb);
    } else {
      oidnSetFilterBool(filter, "directional", options.directional);
    }
    if (options.clean_guides) oidnSetFilterBool(filter, "cleanAux", true);
    if (options.input_scale) oidnSetFilterFloat(filter, "inputScale", *options.input_scale);
    if (options.quality) oidnSetFilterInt(filter, "quality", *options.quality);
    if (options.max_megabytes) oidnSetFilterInt(filter, "maxMemoryMB", *options.max_megabytes);
    if (!weights.empty()) oidnSetSharedFilterData(filter, "weights", weights.data(), weights.size());
    oidnSetFilterProgressMonitorFunction(filter, report_progress, this);
    oidnCommitFilter(filter);
  }

  // Returns the milliseconds that it took.
  double run(PackedImage& output) {
    if (options_.in_place) write(main_);
    percent_ = -1;
    if (!shows_progress()) say("Denoising");
    const double milliseconds = milliseconds_of([&] { oidnExecuteFilter(filter_.get()); });
    say("\n");
    oidnReadBuffer(buffer_.get(), 0, output.bytes.size(), output.bytes.data());
    return milliseconds;
  }

  // Ctrl-C then cancels a run, and lets a file that is being written become whole.
  static void catch_interrupt() {
    catch_ctrl_c([]() noexcept { interrupted = true; });
  }

 private:
  [[nodiscard]] Handle<Buffer> allocate(const PackedImage& image) const {
    return {oidnNewBufferWithStorage(device_, image.bytes.size(), options_.storage), oidnReleaseBuffer};
  }
  void write(const PackedImage& image) { oidnWriteBuffer(buffer_.get(), 0, image.bytes.size(), image.bytes.data()); }
  void bind(const char* name, const PackedImage& image) {
    const PixelFormat one_channel = image.format == Format::kHalf ? PixelFormat::kHalf : PixelFormat::kFloat;
    const auto format = static_cast<PixelFormat>(static_cast<int>(one_channel) + image.channels - 1);
    oidnSetFilterImage(filter_.get(), name, buffer_.get(), format, image.size.width, image.size.height, 0, 0, 0);
  }

  [[nodiscard]] bool shows_progress() const { return options_.verbose.value_or(0) <= 2; }
  static bool report_progress(void* user, double fraction) {
    auto& self = *static_cast<Denoising*>(user);
    const auto percent = static_cast<int>(100 * fraction);
    if (self.shows_progress() && std::exchange(self.percent_, percent) != percent) say("\rDenoising {}%", percent);
    if (interrupted && fraction < 1) say("\n");
    return !interrupted;
  }

  static inline std::atomic<bool> interrupted = false;

  Device* device_;
  const Options& options_;
  const PackedImage& main_;
  Handle<Filter> filter_;
  Handle<Buffer> buffer_{nullptr,
                         oidnReleaseBuffer};  // the latest, and in the end the output; the filter keeps the rest
  int percent_ = -1;
};

uint32_t fnv1a(std::span<const std::byte> bytes) {
  uint32_t hash = 2166136261;
  for (const std::byte byte : bytes) hash = (hash ^ std::to_integer<uint32_t>(byte)) * 16777619;
  return hash;
}

// A value is wrong if it is off both absolutely and relatively, and all count as wrong if the mean error is too high.
void verify(const Options& options, const Inputs& inputs, const PackedImage& output) {
  say("Verifying output\n");
  const files::Picture ours = output.picture(), theirs = inputs.reference->picture();
  const size_t count = ours.values().size();
  size_t wrong = 0;
  double mean = 0;
  for (size_t i = 0; i < count; ++i) {
    const double actual = ours.values()[i], expected = theirs.values()[i];
    const double gap = std::abs(actual - expected), relative = gap / (std::abs(actual) + std::abs(expected) + 0.01);
    mean += relative / static_cast<double>(count);
    constexpr size_t kMostShown = 5;
    if (gap <= 0.02 || relative <= 0.05 || ++wrong > kMostShown) continue;
    fmt::print(stderr, "  error i={}, expect={:g}, actual={:g}\n", i, expected, actual);
  }
  const bool is_signed = options.directional || (!inputs.color && !inputs.albedo);
  if (!(mean <= options.max_error.value_or(is_signed ? 0.05 : 0.003))) wrong = count;
  say("  values={}, errors={}, avgerror={:g}\n", count, wrong, mean);
  if (wrong == 0) return;
  say("Saving debug images\n");
  save_image("denoise_in.pfm", inputs.main(), Linear::kNo);
  save_image("denoise_out.pfm", output, Linear::kNo);
  save_image("denoise_ref.pfm", *inputs.reference, Linear::kNo);
  refuse("the result is not close to {}", files::quote_path(options.reference));
}

}  // namespace

void list_devices() {
  const int count = oidnGetNumPhysicalDevices();
  check_global_error();
  if (count == 0) refuse("there is no device");
  for (int id = 0; id < count; ++id) {
    const auto number = [&](const char* name) { return oidnGetPhysicalDeviceInt(id, name); };
    say("{}Device {}\n  Name: {}\n  Type: {}\n", id > 0 ? "\n" : "", id, oidnGetPhysicalDeviceString(id, "name"),
        kDeviceNames.at(number("type")));
    if (number("uuidSupported") != 0) {
      const auto* uuid = static_cast<const uint8_t*>(oidnGetPhysicalDeviceData(id, "uuid", nullptr));
      say("  UUID: ");
      for (size_t i = 0; i < kUuidBytes; ++i) say("{:02x}", uuid[i]);
      say("\n");
    }
    if (number("pciAddressSupported") != 0) {
      say("  PCI : {:04x}:{:02x}:{:02x}.{:x}\n", number("pciDomain"), number("pciBus"), number("pciDevice"),
          number("pciFunction"));
    }
  }
}

void denoise(const Options& options) {
  if (!options.output.empty()) check_output(options.output);
  const Handle<Device> device = open_device(options);
  const Inputs inputs = load_inputs(options);
  check_spares_inputs(options.output, inputs);
  std::vector<std::byte> weights = load_weights(options.weights);

  say("Initializing filter\n");
  std::optional<Denoising> denoising;
  const double setup = milliseconds_of([&] { denoising.emplace(device.get(), options, inputs, weights); });
  say("  filter={}, msec={:g}\n", options.filter, setup);

  Denoising::catch_interrupt();
  PackedImage output = inputs.main();
  std::optional<uint32_t> first_hash;
  for (int run = 0; run < options.runs; ++run) {
    say("  msec={:g}", denoising->run(output));
    if (options.runs > 1 || options.verbose >= 2) {
      const uint32_t hash = fnv1a(output.bytes);
      say(", hash={:08x}\n", hash);
      if (first_hash.value_or(hash) != hash) refuse("run {} gave another result than the first", run + 1);
      first_hash = hash;
    } else {
      say("\n");
    }
    if (run == 0 && inputs.reference) verify(options, inputs, output);
  }
  if (options.output.empty()) return;
  say("Saving output\n");
  save_image(options.output, output, linearity(options));
}

}  // namespace usp::oidn::command
