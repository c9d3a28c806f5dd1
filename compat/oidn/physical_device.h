// The hardware that a program can choose from. GPU drivers are loaded only by a question that needs them.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "backend/backend.h"
#include "oidn/interface.h"

namespace usp::oidn {

struct PciAddress {
  int domain = 0, bus = 0, slot = 0, function = 0;

  bool operator==(const PciAddress&) const = default;
};

struct PhysicalDevice {
  // A WebGPU adapter counts as a CPU: it takes host memory as one does, and programs reject a type that they do not
  // know.
  DeviceType type = DeviceType::kCpu;
  std::string name;
  std::string engine_name;  // "cpu", "cuda:0", "webgpu:0"
  int cuda_ordinal = 0;
  std::optional<std::array<std::byte, kUuidBytes>> uuid;
  std::optional<PciAddress> pci;
  bool has_managed_memory = true;
  unsigned external_memory_types = 0, external_semaphore_types = 0;

  [[nodiscard]] int get_int(std::string_view parameter) const;
  [[nodiscard]] const char* get_string(std::string_view parameter) const;
  [[nodiscard]] std::span<const std::byte> get_data(std::string_view parameter) const;
};

// It shows in a program's list of devices which library is loaded.
inline std::string name_for(const DeviceInfo& info) { return info.description + " (Unspeckle)"; }

// The default comes first. All results live as long as the process.
const std::vector<PhysicalDevice>& physical_devices();
const PhysicalDevice* find_cpu();
const PhysicalDevice* find_cuda(int ordinal);

// These throw if there is no such device.
const PhysicalDevice& physical_device_by_id(int id);
const PhysicalDevice& physical_device_by_type(DeviceType type);
const PhysicalDevice& physical_device_by_uuid(const void* uuid);
const PhysicalDevice& physical_device_by_pci_address(PciAddress address);
const PhysicalDevice& physical_device_by_cuda_ordinal(int ordinal);

}  // namespace usp::oidn
