#include "compat/random_calls.h"

#include <dlfcn.h>

#include <cmath>
#include <cstring>
#include <fstream>
#include <iterator>
#include <utility>

#include "base/error.h"

// The declaration gives the type alone; the function is the loaded library's.
#define CALL(function, ...) call(decltype(&oidn::function){}, #function __VA_OPT__(, ) __VA_ARGS__)

namespace usp::test {
namespace {

using oidn::DeviceType;
using oidn::PixelFormat;
using oidn::Status;
using oidn::Storage;

template <class Value>
std::string show(Value value) {
  if constexpr (std::is_same_v<Value, const char*>) {
    return value != nullptr ? quote(value) : "null";
  } else if constexpr (std::is_pointer_v<Value>) {
    return value != nullptr ? "set" : "null";
  } else if constexpr (std::is_enum_v<Value>) {
    return std::to_string(static_cast<int>(value));
  } else {
    return std::to_string(value);
  }
}

bool is_half(PixelFormat format) { return format >= PixelFormat::kHalf; }
int channels_of(PixelFormat format) { return static_cast<int>(format) - (is_half(format) ? 256 : 0); }

std::vector<char>& trained_weights(const std::string& name) {
  static std::map<std::string, std::vector<char>> files;
  if (!files.contains(name)) {
    std::ifstream file(UNSPECKLE_WEIGHTS_FOLDER "/" + name + ".tza", std::ios::binary);
    files[name].assign(std::istreambuf_iterator<char>(file), {});
  }
  return files[name];
}

// Any two or four of these bytes are a moderate number, so images of any format may overlap in any way.
void fill(std::byte* memory, size_t bytes, Random& random) {
  for (size_t i = 0; i < bytes; i += 2) {
    const auto word = static_cast<uint16_t>(random.between(0x3600, 0x407F) | (random.one_in(8) ? 0x8000 : 0));
    std::memcpy(memory + i, &word, 2);
  }
}

}  // namespace

template <class Result, class... Parameters, class... Arguments>
Result RandomCalls::call(Result (*type)(Parameters...), const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<decltype(type)>(dlsym(library_, name));
  if (function == nullptr) fail(Fault::kInvalidArgument, "the library lacks ", name);
  std::string& transcript = observation_.transcript;
  transcript += join(name, "(", join(" ", show(static_cast<Parameters>(arguments)))..., " )");
  if constexpr (std::is_void_v<Result>) {
    function(arguments...);
    collect_errors();
  } else {
    const Result result = function(arguments...);
    transcript += " = " + show(result);
    collect_errors();
    return result;
  }
}

void RandomCalls::collect_errors() {
  const auto get_error = reinterpret_cast<decltype(&oidn::oidnGetDeviceError)>(dlsym(library_, "oidnGetDeviceError"));
  failed_ = false;
  const auto collect = [&](oidn::Device* device, std::string_view owner) {
    const char* message = "";
    const Status status = get_error(device, &message);
    if (status == Status::kNone && message == nullptr) return;
    observation_.transcript +=
        join(", ", owner, " error ", show(status), message != nullptr ? "" : " without a message");
    failed_ = true;
  };
  collect(nullptr, "global");
  for (size_t i = 0; i < devices_.size(); ++i) {
    if (devices_[i] != nullptr) collect(devices_[i], join("device ", i));
  }
  observation_.transcript += "\n";
}

RandomCalls::RandomCalls(void* library, uint32_t seed) : library_(library), random_(seed) {
  for (std::vector<std::byte>& block : shared_) block.resize(kMemoryBytes);
  for (const int index : {0, 1}) replace_device(index);
  for (FilterState& filter : filters_) replace_filter(filter);
}

// Devices go first: what was made from one keeps it alive.
RandomCalls::~RandomCalls() {
  for (oidn::Device*& device : devices_) CALL(oidnReleaseDevice, std::exchange(device, nullptr));
  for (const auto& buffers : buffers_) {
    for (oidn::Buffer* buffer : buffers) CALL(oidnReleaseBuffer, buffer);
  }
  for (const FilterState& filter : filters_) CALL(oidnReleaseFilter, filter.handle);
}

Observation RandomCalls::step() {
  FilterState& filter = filters_[random_.between(0, 1)];
  switch (random_.between(0, 19)) {
    case 0: use_physical_device(); break;
    case 1: use_scratch_device(); break;
    case 2:
    case 3: use_scratch_buffer(); break;
    case 4: random_.one_in(4) ? replace_device(random_.between(0, 1)) : replace_filter(filter); break;
    case 5:
    case 6:
    case 7: use_parameter(filter); break;
    case 8: use_weights(filter); break;
    case 9:
    case 10: set_wild_image(filter); break;
    case 11: unset_image(filter, any_image_name()); break;
    case 12: {
      const char* name = any_image_name();
      const Size size = any_size();
      set_image(filter, name, plausible_layout(size, random_.between(1, 4)));
      break;
    }
    case 13: commit(filter); break;
    case 14:
    case 15:
    case 16: configure(filter); [[fallthrough]];
    default: execute(filter);
  }
  return std::exchange(observation_, {});
}

// Which GPUs there are differs between the libraries, so this asks only what does not depend on that.
void RandomCalls::use_physical_device() {
  const int id = random_.among({0, 0, 0, -1, 1000, INT32_MIN});
  const char* name = any_name({"type", "uuidSupported", "luidSupported", "pciAddressSupported", "uuid", "luid",
                               "nodeMask", "pciDomain", "pciBus", "pciDevice", "pciFunction"});
  CALL(oidnGetPhysicalDeviceInt, id, name);
  CALL(oidnGetPhysicalDeviceBool, id, name);
  CALL(oidnGetPhysicalDeviceString, id, name);
  CALL(oidnGetPhysicalDeviceData, id, name, nullptr);

  const std::array<std::byte, oidn::kUuidBytes> zeros{};
  const void* identifier = random_.one_in(2) ? zeros.data() : nullptr;
  CALL(oidnNewDeviceByUUID, identifier);
  CALL(oidnNewDeviceByLUID, identifier);
  CALL(oidnNewDeviceByPCIAddress, 0, 0, 0, 0);
  CALL(oidnNewDeviceByID, id != 0 ? id : -2);
  CALL(oidnNewDevice, static_cast<DeviceType>(random_.among({2, 3, 4, 5, 6, -1})));
  CALL(oidnIsCPUDeviceSupported);
  CALL(oidnIsCUDADeviceSupported, id);
  CALL(oidnIsHIPDeviceSupported, id);
  CALL(oidnIsSYCLDeviceSupported, identifier);
  CALL(oidnIsMetalDeviceSupported, nullptr);
  void* const stream = nullptr;
  const int count = random_.between(-1, 2);
  CALL(oidnNewCUDADevice, &id, &stream, count);
  CALL(oidnNewHIPDevice, &id, &stream, count);
  CALL(oidnNewSYCLDevice, identifier, count);
  CALL(oidnNewMetalDevice, &stream, count);
}

// A device in any state: missing, new, committed, or changed after that.
void RandomCalls::use_scratch_device() {
  oidn::Device* const kept = devices_[1];
  oidn::Device* const device = devices_[1] = random_.one_in(6) ? nullptr : CALL(oidnNewDevice, DeviceType::kCpu);
  const auto note = [](void* transcript, Status status, const char* /*message*/) {
    *static_cast<std::string*>(transcript) += ", callback " + show(status);
  };
  CALL(oidnSetDeviceErrorFunction, device, random_.one_in(2) ? +note : nullptr, &observation_.transcript);
  bool committed = false;
  for (int i = 0; i < 8; ++i) {
    const char* name = any_name({"type", "version", "versionMajor", "versionMinor", "versionPatch", "verbose",
                                 "systemMemorySupported", "managedMemorySupported", "externalMemoryTypes",
                                 "externalSemaphoreTypes", "numThreads", "setAffinity"});
    // What a committed device makes of these two depends on the machine.
    const bool is_settled =
        name != nullptr && (name == std::string("numThreads") || name == std::string("setAffinity"));
    const int value = name != nullptr && name == std::string("verbose") ? -1 : random_.between(-1, 2);
    switch (random_.between(0, 7)) {
      case 0:
        random_.one_in(2) ? CALL(oidnSetDeviceInt, device, name, value) : CALL(oidnSetDeviceBool, device, name, false);
        break;
      case 1:
      case 2:
        if (committed && is_settled) break;
        CALL(oidnGetDeviceInt, device, name);
        CALL(oidnGetDeviceBool, device, name);
        break;
      case 3:
        CALL(oidnCommitDevice, device);
        committed = true;
        break;
      case 4: CALL(oidnSyncDevice, device); break;
      case 5: CALL(oidnReleaseFilter, CALL(oidnNewFilter, device, any_name({"RT", "RTLightmap", "rt"}))); break;
      case 6: CALL(oidnReleaseBuffer, CALL(oidnNewBuffer, device, 16)); break;
      default: use_interop(device);
    }
  }
  CALL(oidnRetainDevice, device);
  CALL(oidnReleaseDevice, device);
  devices_[1] = kept;
  CALL(oidnReleaseDevice, device);
}

void RandomCalls::use_interop(oidn::Device* device) {
  const auto type = random_.among<unsigned>({0, 1, 2, 4, 128, 1 << 30, 1 | 1 << 30});
  void* const handle = random_.one_in(2) ? shared_[0].data() : nullptr;
  CALL(oidnNewSharedBufferFromFD, device, type, -1, 16);
  CALL(oidnNewSharedBufferFromWin32Handle, device, type, handle, nullptr, 16);
  CALL(oidnNewSharedBufferFromMetal, device, handle);
  CALL(oidnNewSharedSemaphoreFromFD, device, type, -1);
  CALL(oidnNewSharedSemaphoreFromWin32Handle, device, type, handle, nullptr);
  oidn::Semaphore* const none = nullptr;
  oidn::Semaphore* const* list = random_.one_in(2) ? &none : nullptr;
  const int count = random_.between(-1, 1);
  CALL(oidnSignalSemaphoresAsync, device, list, nullptr, count);
  CALL(oidnWaitSemaphoresAsync, device, list, nullptr, nullptr, count);
  CALL(oidnRetainSemaphore, none);
  CALL(oidnReleaseSemaphore, none);
}

void RandomCalls::use_scratch_buffer() {
  const auto size = random_.among<size_t>({0, 64, 64, 64, 64, size_t{1} << 62, PTRDIFF_MAX});
  const auto storage = static_cast<Storage>(random_.between(-1, 4));
  std::array<uint8_t, 64> own{}, host{};
  oidn::Buffer* const buffer =
      random_.one_in(3) ? CALL(oidnNewSharedBuffer, devices_[0], random_.one_in(4) ? nullptr : own.data(), size & 64)
                        : CALL(oidnNewBufferWithStorage, devices_[0], size, storage);
  CALL(oidnGetBufferSize, buffer);
  CALL(oidnGetBufferStorage, buffer);
  CALL(oidnGetBufferData, buffer);
  CALL(oidnWriteBuffer, buffer, 0, host.size(), host.data());
  for (int i = 0; i < 4; ++i) {
    const size_t offset = random_.one_in(4) ? any_magnitude() : random_.between(0, 40);
    const size_t bytes = random_.one_in(4) ? any_magnitude() : random_.between(0, 40);
    for (uint8_t& byte : host) byte = random_.between(0, 255);
    uint8_t* const data = random_.one_in(6) ? nullptr : host.data();
    switch (random_.between(0, 3)) {
      case 0: CALL(oidnWriteBuffer, buffer, offset, bytes, data); break;
      case 1: CALL(oidnWriteBufferAsync, buffer, offset, bytes, data); break;
      case 2: CALL(oidnReadBuffer, buffer, offset, bytes, data); break;
      default: CALL(oidnReadBufferAsync, buffer, offset, bytes, data);
    }
    CALL(oidnSyncDevice, devices_[0]);
    for (const uint8_t byte : host) observation_.transcript += static_cast<char>('a' + byte % 26);
    observation_.transcript += "\n";
  }
  CALL(oidnRetainBuffer, buffer);
  CALL(oidnReleaseBuffer, buffer);
  CALL(oidnReleaseBuffer, buffer);
}

// Filters of the old device stay, with the buffers that they use.
void RandomCalls::replace_device(int index) {
  if (devices_[index] != nullptr) {
    for (oidn::Buffer* buffer : buffers_[index]) CALL(oidnReleaseBuffer, buffer);
    CALL(oidnReleaseDevice, std::exchange(devices_[index], nullptr));
  }
  devices_[index] = CALL(oidnNewDevice, DeviceType::kCpu);
  CALL(oidnSetDeviceInt, devices_[index], "numThreads", 1);
  CALL(oidnCommitDevice, devices_[index]);
  for (oidn::Buffer*& buffer : buffers_[index]) buffer = CALL(oidnNewBuffer, devices_[index], kMemoryBytes);
  for (FilterState& filter : filters_) {
    if (filter.handle != nullptr && filter.device == index) replace_filter(filter);
  }
}

void RandomCalls::replace_filter(FilterState& filter) {
  CALL(oidnRetainFilter, filter.handle);
  for (int i = 0; i < 2; ++i) CALL(oidnReleaseFilter, filter.handle);
  filter = {.device = random_.between(0, 1), .is_lightmap = random_.one_in(4)};
  filter.handle = CALL(oidnNewFilter, devices_[filter.device], filter.is_lightmap ? "RTLightmap" : "RT");
}

void RandomCalls::use_parameter(FilterState& filter) {
  oidn::Filter* const handle = random_.one_in(20) ? nullptr : filter.handle;
  const char* name =
      any_name({"hdr", "srgb", "cleanAux", "directional", "quality", "quality", "maxMemoryMB", "inputScale",
                "inputScale", "hdrScale", "tileAlignment", "tileOverlap", "alignment", "overlap", "color"});
  switch (random_.between(0, 3)) {
    case 0: CALL(oidnSetFilterBool, handle, name, random_.one_in(2)); break;
    case 1: CALL(oidnSetFilterInt, handle, name, random_.among({0, 1, 3, 4, 5, 6, 7, -5, INT32_MAX})); break;
    case 2: CALL(oidnSetFilterFloat, handle, name, random_.among({NAN, 0.5F, 1.0F, 3.0F})); break;
    default: CALL(oidnExecuteSYCLFilterAsync, handle, nullptr, 0, nullptr);
  }
  CALL(oidnGetFilterBool, handle, name);
  CALL(oidnGetFilterInt, handle, name);
  CALL(oidnGetFilterFloat, handle, name);
}

void RandomCalls::use_weights(FilterState& filter) {
  const char* name = any_name({"weights"});
  std::vector<char>& file =
      trained_weights(random_.among({"rt_hdr_small", "rt_ldr_alb_small", "rt_hdr_alb_nrm_small"}));
  const auto size = random_.among<size_t>({file.size(), file.size(), file.size(), file.size() / 2, 0});
  switch (random_.between(0, 3)) {
    case 0: CALL(oidnUnsetFilterData, filter.handle, name); break;
    case 1: CALL(oidnUpdateFilterData, filter.handle, name); break;
    default: CALL(oidnSetSharedFilterData, filter.handle, name, random_.one_in(6) ? nullptr : file.data(), size);
  }
}

// What is accepted here may lie far outside real memory, so it is unset at once.
void RandomCalls::set_wild_image(FilterState& filter) {
  for (int i = 0; i < 8; ++i) {
    const Size size = any_size();
    Layout layout = plausible_layout(size, random_.between(1, 4));
    for (size_t* field : {&layout.width, &layout.height, &layout.offset, &layout.pixel_stride, &layout.row_stride}) {
      if (random_.one_in(4)) *field = any_magnitude();
    }
    if (random_.one_in(6)) layout.format = static_cast<PixelFormat>(random_.among({0, 5, 256, 261, -1, INT32_MAX}));
    const char* name = any_image_name();
    const auto [format, width, height, offset, pixel_stride, row_stride] = layout;
    if (random_.one_in(2)) {
      void* const data = random_.one_in(6) ? nullptr : shared_[0].data();
      CALL(oidnSetSharedFilterImage, filter.handle, name, data, format, width, height, offset, pixel_stride,
           row_stride);
    } else {
      oidn::Buffer* const buffer = random_.one_in(8) ? nullptr : buffers_[filter.device ^ random_.one_in(8)][0];
      CALL(oidnSetFilterImage, filter.handle, name, buffer, format, width, height, offset, pixel_stride, row_stride);
    }
    if (!failed_) unset_image(filter, name);
  }
}

void RandomCalls::set_image(FilterState& filter, const char* name, const Layout& layout) {
  const auto [format, width, height, offset, pixel_stride, row_stride] = layout;
  const int block = random_.between(0, 2);
  void* memory = shared_[block].data();
  if (random_.one_in(2)) {
    CALL(oidnSetSharedFilterImage, filter.handle, name, memory, format, width, height, offset, pixel_stride,
         row_stride);
  } else {
    oidn::Buffer* const buffer = buffers_[filter.device][block];
    memory = CALL(oidnGetBufferData, buffer);
    CALL(oidnSetFilterImage, filter.handle, name, buffer, format, width, height, offset, pixel_stride, row_stride);
  }
  if (!failed_) filter.images[name] = {static_cast<std::byte*>(memory), layout};
}

void RandomCalls::unset_image(FilterState& filter, const char* name) {
  if (random_.one_in(2)) {
    CALL(oidnUnsetFilterImage, filter.handle, name);
  } else {
    CALL(oidnSetSharedFilterImage, filter.handle, name, nullptr, PixelFormat::kFloat3, 0, 0, 0, 0, 0);
  }
  if (!failed_) filter.images.erase(name);
}

// Mostly a combination that can run.
void RandomCalls::configure(FilterState& filter) {
  const Size size = any_size();
  const int channels = random_.among({1, 2, 3, 3, 3});
  const std::string inputs =
      filter.is_lightmap ? "c" : random_.among({"c", "ca", "can", "can", "can", "a", "n", "cn", "an"});
  for (const char* name : {"color", "albedo", "normal", "output"}) {
    const bool is_main = name[0] == 'o' || name[0] == inputs[0];
    if (!is_main && inputs.find(name[0]) == std::string::npos) {
      unset_image(filter, name);
    } else {
      set_image(filter, name, plausible_layout(size, is_main ? channels : random_.between(1, 3)));
    }
  }
  const int mode = random_.between(inputs[0] == 'c' ? 0 : 1, 2);
  CALL(oidnSetFilterBool, filter.handle, "hdr", mode == 0);
  CALL(oidnSetFilterBool, filter.handle, "srgb", mode == 1);
  CALL(oidnSetFilterBool, filter.handle, "directional", mode == 1);
  CALL(oidnSetFilterBool, filter.handle, "cleanAux", random_.one_in(2));
  CALL(oidnSetFilterInt, filter.handle, "quality", random_.among({0, 4, 4, 5}));
  if (!random_.one_in(4)) CALL(oidnUnsetFilterData, filter.handle, "weights");
}

void RandomCalls::commit(FilterState& filter) {
  // A known difference: given weights of its own, Intel's library takes a normal without an albedo, and ignores it.
  if (filter.images.contains("normal") && !filter.images.contains("albedo") && filter.images.contains("color")) {
    CALL(oidnUnsetFilterData, filter.handle, "weights");
  }
  CALL(oidnCommitFilter, filter.handle);
}

void RandomCalls::execute(FilterState& filter) {
  if (!random_.one_in(6)) commit(filter);
  if (!failed_) {
    for (const char* name : {"tileAlignment", "tileOverlap"}) CALL(oidnGetFilterInt, filter.handle, name);
  }
  // After the commit, since pixels are read only by the execution.
  for (const auto& [name, image] : filter.images) fill(image.memory, kMemoryBytes, random_);

  const auto go_on = [](void* /*user*/, double /*fraction*/) { return true; };
  const auto cancel = [](void* /*user*/, double /*fraction*/) { return false; };
  const auto monitor = random_.among<oidn::ProgressCallback>({nullptr, nullptr, nullptr, go_on, go_on, cancel});
  CALL(oidnSetFilterProgressMonitorFunction, filter.handle, monitor, nullptr);
  // In Intel's library it is a race which call reports that asynchronous work was cancelled.
  if (monitor == +cancel || random_.one_in(2)) {
    CALL(oidnExecuteFilter, filter.handle);
    if (!failed_) observe_output(filter);
    return;
  }
  CALL(oidnExecuteFilterAsync, filter.handle);
  const bool started = !failed_;
  std::byte byte{};
  switch (random_.between(0, 4)) {
    case 0: CALL(oidnReadBuffer, buffers_[filter.device][0], 0, random_.between(0, 1), &byte); break;
    case 1: CALL(oidnReleaseBuffer, CALL(oidnNewBuffer, devices_[filter.device], 1)); break;
    case 2: CALL(oidnCommitFilter, filter.handle); break;
    default: break;
  }
  CALL(oidnSyncDevice, devices_[filter.device]);
  if (started && !failed_) observe_output(filter);
}

void RandomCalls::observe_output(const FilterState& filter) {
  const auto& [memory, layout] = filter.images.at("output");
  if (layout.width == 0 || layout.height == 0) return;
  const bool hdr = filter.is_lightmap ? !CALL(oidnGetFilterBool, filter.handle, "directional")
                                      : CALL(oidnGetFilterBool, filter.handle, "hdr");
  const bool normal = !filter.images.contains("color") && !filter.images.contains("albedo");
  observation_.kind = hdr ? Kind::kHdr : filter.is_lightmap || normal ? Kind::kNormal : Kind::kLdr;
  observation_.format = is_half(layout.format) ? Format::kHalf : Format::kFloat;
  observation_.surroundings.assign(memory, memory + kMemoryBytes);

  ImageView view = ImageView::packed(observation_.surroundings.data() + layout.offset,
                                     {static_cast<int>(layout.width), static_cast<int>(layout.height)},
                                     channels_of(layout.format), observation_.format);
  if (layout.pixel_stride != 0) view.pixel_stride = static_cast<ptrdiff_t>(layout.pixel_stride);
  view.row_stride = layout.row_stride != 0 ? layout.row_stride : view.pixel_stride * layout.width;
  observation_.output = load(view);
  store(Image(view.size, view.channels), view);
}

const char* RandomCalls::any_name(std::initializer_list<const char*> likely) {
  return random_.one_in(10) ? random_.among<const char*>({nullptr, "", "unheardOf"}) : random_.among(likely);
}

const char* RandomCalls::any_image_name() { return any_name({"color", "albedo", "normal", "output"}); }

Size RandomCalls::any_size() {
  return random_.among<Size>({{0, 0}, {0, 3}, {1, 1}, {1, 17}, {16, 16}, {21, 13}, {21, 13}, {35, 33}});
}

// Around each limit, and around each point where a product or a sum wraps.
size_t RandomCalls::any_magnitude() {
  const int power = random_.among({0, 3, 15, 16, 16, 31, 32, 48, 60, 62, 63, 64});
  return (power < 64 ? size_t{1} << power : 0) + random_.between(-1, 1);
}

// It fits kMemoryBytes.
RandomCalls::Layout RandomCalls::plausible_layout(Size size, int channels) {
  const bool half = random_.one_in(4);
  const size_t value_bytes = half ? 2 : 4, width = size.width;
  Layout layout{static_cast<PixelFormat>(channels + (half ? 256 : 0)), width, static_cast<size_t>(size.height)};
  if (random_.one_in(2)) layout.offset = value_bytes * random_.between(0, 40);
  if (random_.one_in(2)) layout.pixel_stride = value_bytes * random_.between(channels, 8);
  if (random_.one_in(3)) layout.row_stride = 32 * width + value_bytes * random_.between(0, 9);
  return layout;
}

}  // namespace usp::test
