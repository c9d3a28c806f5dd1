#include "oidn/physical_device.h"

#include <algorithm>
#include <cstring>

#include "backend/cpu/cpu_backend.h"
#include "devices/registry.h"
#include "oidn/cuda_runtime.h"
#include "oidn/environment.h"
#include "oidn/errors.h"

namespace usp::oidn {
namespace {

using DeviceList = std::vector<PhysicalDevice>;

// By DeviceType.
constexpr std::array<std::string_view, 6> kTypeNames{"default", "cpu", "sycl", "cuda", "hip", "metal"};

[[noreturn]] void refuse_parameter(std::string_view type, std::string_view parameter) {
  refuse(Status::kInvalidArgument, "this physical device has no ", type, " parameter ", quote(parameter));
}

[[noreturn]] void refuse_type(DeviceType type) {
  const auto index = static_cast<size_t>(type);
  if (index >= kTypeNames.size()) refuse(Status::kUnknown, static_cast<int>(type), " is not a device type");
  refuse(Status::kUnsupported, "there is no supported device of the type ", kTypeNames[index]);
}

bool is_enabled(const char* variable) { return environment_number(variable) != 0; }

// The one that UNSPECKLE_DEVICE asks for, or "".
std::string wanted_engine_name() {
  const std::string name = preferred_device_name();
  return name == "auto" ? "" : name == "cuda" || name == "webgpu" ? name + ":0" : name;
}

PhysicalDevice on_host_memory(const DeviceInfo& info) { return {.name = name_for(info), .engine_name = info.name}; }

// The lists are never destroyed, since a device may be released from a program's static destructor.
const DeviceList& cuda_devices() {
  static const auto* devices = new DeviceList(is_enabled("OIDN_DEVICE_CUDA") ? describe_cuda_devices() : DeviceList{});
  return *devices;
}

// In the library's order, so that both take the same device by default.
DeviceList find_devices() {
  const std::string wanted = wanted_engine_name();
  // Whoever turns CUDA off wants no work on that GPU.
  std::vector<DeviceInfo> ranked = is_enabled("OIDN_DEVICE_CUDA")
                                       ? rank_devices(Inventory::of_this_machine(), Precision::kAuto)
                                       : std::vector{cpu::describe(0)};
  if (wanted.starts_with("webgpu")) ranked = list_devices();

  DeviceList devices = cuda_devices();
  for (const DeviceInfo& info : ranked) {
    const bool is_offered = info.device_class == DeviceClass::kCpu ? find_cpu() != nullptr
                            : info.device_class == DeviceClass::kSoftwareGpu
                                ? info.name == wanted
                                : info.device_class != DeviceClass::kCudaGpu;
    if (is_offered) devices.push_back(on_host_memory(info));
  }
  std::ranges::stable_sort(devices, {}, [&](const PhysicalDevice& device) {
    return std::ranges::find(ranked, device.engine_name, &DeviceInfo::name);
  });
  std::stable_partition(devices.begin(), devices.end(),
                        [&](const PhysicalDevice& device) { return device.engine_name == wanted; });
  return devices;
}

const PhysicalDevice& default_device() {
  const std::string choice = environment_word("OIDN_DEFAULT_DEVICE").value_or("default");
  if (choice[0] >= '0' && choice[0] <= '9') return physical_device_by_id(*environment_number("OIDN_DEFAULT_DEVICE"));
  const auto* const type_name = std::ranges::find(kTypeNames, choice);
  if (type_name == kTypeNames.end()) {
    refuse(Status::kInvalidArgument, "OIDN_DEFAULT_DEVICE is ", quote(choice), "; it must be cpu, cuda or a device id");
  }
  if (choice != "default") return physical_device_by_type(static_cast<DeviceType>(type_name - kTypeNames.begin()));

  const std::string wanted = wanted_engine_name();
  if (wanted == "cpu") return physical_device_by_type(DeviceType::kCpu);
  const DeviceList& devices = physical_devices();
  if (devices.empty()) refuse(Status::kUnsupported, "there is no device: OIDN_DEVICE_CPU turns off the only one");
  if (!wanted.empty() && devices[0].engine_name != wanted) {
    refuse(Status::kUnsupported, "UNSPECKLE_DEVICE names ", quote(wanted), ", and there is no such device");
  }
  return devices[0];
}

const PhysicalDevice* find_gpu(const auto& matches) {
  const auto found = std::ranges::find_if(cuda_devices(), matches);
  return found != cuda_devices().end() ? &*found : nullptr;
}

}  // namespace

int PhysicalDevice::get_int(std::string_view parameter) const {
  if (parameter == "type") return static_cast<int>(type);
  if (parameter == "uuidSupported") return uuid.has_value();
  if (parameter == "luidSupported") return 0;  // Windows has those
  if (parameter == "pciAddressSupported") return pci.has_value();
  if (pci && parameter == "pciDomain") return pci->domain;
  if (pci && parameter == "pciBus") return pci->bus;
  if (pci && parameter == "pciDevice") return pci->slot;
  if (pci && parameter == "pciFunction") return pci->function;
  refuse_parameter("integer", parameter);
}

const char* PhysicalDevice::get_string(std::string_view parameter) const {
  if (parameter == "name") return name.c_str();
  refuse_parameter("string", parameter);
}

std::span<const std::byte> PhysicalDevice::get_data(std::string_view parameter) const {
  if (uuid && parameter == "uuid") return *uuid;
  refuse_parameter("data", parameter);
}

const std::vector<PhysicalDevice>& physical_devices() {
  static const auto* devices = new DeviceList(find_devices());
  return *devices;
}

const PhysicalDevice* find_cpu() {
  static const auto* cpu =
      is_enabled("OIDN_DEVICE_CPU") ? new PhysicalDevice(on_host_memory(cpu::describe(0))) : nullptr;
  return cpu;
}

const PhysicalDevice* find_cuda(int ordinal) {
  return find_gpu([&](const PhysicalDevice& device) { return device.cuda_ordinal == ordinal; });
}

const PhysicalDevice& physical_device_by_id(int id) {
  const DeviceList& devices = physical_devices();
  if (id < 0 || id >= std::ssize(devices)) {
    refuse(Status::kInvalidArgument, "there is no physical device ", id, " of ", devices.size());
  }
  return devices[id];
}

const PhysicalDevice& physical_device_by_type(DeviceType type) {
  if (type == DeviceType::kDefault) return default_device();
  if (type == DeviceType::kCpu && find_cpu() != nullptr) return *find_cpu();
  if (type == DeviceType::kCuda && !cuda_devices().empty()) {
    const PhysicalDevice* wanted = find_gpu([](const auto& gpu) { return gpu.engine_name == wanted_engine_name(); });
    return wanted != nullptr ? *wanted : cuda_devices().front();
  }
  refuse_type(type);
}

const PhysicalDevice& physical_device_by_uuid(const void* uuid) {
  const PhysicalDevice* gpu =
      find_gpu([&](const PhysicalDevice& device) { return std::memcmp(device.uuid->data(), uuid, kUuidBytes) == 0; });
  if (gpu == nullptr) refuse(Status::kInvalidArgument, "no physical device has that UUID");
  return *gpu;
}

const PhysicalDevice& physical_device_by_pci_address(PciAddress address) {
  const PhysicalDevice* gpu = find_gpu([&](const PhysicalDevice& device) { return device.pci == address; });
  if (gpu == nullptr) refuse(Status::kInvalidArgument, "no physical device has that PCI address");
  return *gpu;
}

const PhysicalDevice& physical_device_by_cuda_ordinal(int ordinal) {
  const PhysicalDevice* gpu = find_cuda(ordinal);
  if (gpu == nullptr) refuse(Status::kUnsupported, "CUDA device ", ordinal, " does not exist or is not supported");
  return *gpu;
}

}  // namespace usp::oidn
