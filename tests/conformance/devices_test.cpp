// Which device is taken, on machines that are made up and on this one.
#include "conformance/conformance.h"

namespace usp::test {
namespace {

using testing::ElementsAre;

const DeviceInfo kCudaCard{.name = "cuda:0", .device_class = DeviceClass::kCudaGpu};
const DeviceInfo kDiscreteAdapter{.name = "webgpu:0", .device_class = DeviceClass::kDiscreteGpu};
const DeviceInfo kIntegratedAdapter{.name = "webgpu:1", .device_class = DeviceClass::kOtherGpu};
const DeviceInfo kEmulatedAdapter{.name = "webgpu:2", .device_class = DeviceClass::kSoftwareGpu};

Inventory::Lister listing(const std::vector<DeviceInfo>& devices) {
  return [devices] { return devices; };
}

std::vector<DeviceInfo> never_listed() {
  ADD_FAILURE() << "a driver was loaded for nothing";
  return {};
}

std::vector<std::string> ranked_names(const Inventory& machine, Precision precision = Precision::kAuto) {
  std::vector<std::string> names;
  for (const DeviceInfo& device : rank_devices(machine, precision)) names.push_back(device.name);
  return names;
}

TEST(Devices, TheCpuComesAfterDiscreteGpusAndBeforeTheOthers) {
  EXPECT_THAT(ranked_names({true, listing({}), listing({kIntegratedAdapter, kEmulatedAdapter, kDiscreteAdapter})}),
              ElementsAre("webgpu:0", "cpu", "webgpu:1", "webgpu:2"));
  EXPECT_THAT(ranked_names({true, listing({kCudaCard}), never_listed}), ElementsAre("cuda:0", "cpu"));
  EXPECT_THAT(ranked_names({false, listing({}), never_listed}), ElementsAre("cpu"));
}

TEST(Devices, ACardWithoutTensorCoresComesAfterHardwareWebGpu) {
  DeviceInfo card = kCudaCard;
  for (const char* name :
       {"NVIDIA GeForce GTX 1660 SUPER", "NVIDIA GeForce MX450", "NVIDIA T400 4GB", "Quadro T1000"}) {
    card.description = name;
    EXPECT_THAT(ranked_names({true, listing({card}), listing({kDiscreteAdapter, kEmulatedAdapter})}),
                ElementsAre("webgpu:0", "cuda:0", "cpu", "webgpu:2"));
  }
  for (const char* name : {"Tesla T4", "NVIDIA GeForce RTX 2060", "NVIDIA GeForce MX570", "NVIDIA RTX A1000"}) {
    card.description = name;
    EXPECT_THAT(ranked_names({true, listing({card}), never_listed}), ElementsAre("cuda:0", "cpu"));
  }
}

TEST(Devices, APrecisionPassesOverThoseThatNeverHaveIt) {
  EXPECT_THAT(ranked_names({true, never_listed, listing({kDiscreteAdapter})}, Precision::kFloat32),
              ElementsAre("webgpu:0", "cpu"));
  EXPECT_THAT(ranked_names({false, never_listed, listing({kEmulatedAdapter})}, Precision::kInt8),
              ElementsAre("webgpu:2"));
}

TEST(Devices, NamesMayBeInAnyCase) {
  EXPECT_EQ(open_device("CPU")->backend().info().name, "cpu");
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto open_by_variable = [] {
    setenv("UNSPECKLE_DEVICE", "Cpu", 1);
    std::_Exit(open_device("Auto")->backend().info().name == "cpu" ? 0 : 1);
  };
  EXPECT_EXIT(open_by_variable(), testing::ExitedWithCode(0), "");
}

TEST(Devices, AreListedWithoutAWordWhereThereIsNoDisplay) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto list = [] {
    for (const char* variable : {"XDG_RUNTIME_DIR", "WAYLAND_DISPLAY", "DISPLAY"}) unsetenv(variable);
    std::_Exit(list_devices().empty() ? 1 : 0);
  };
  EXPECT_EXIT(list(), testing::ExitedWithCode(0), testing::IsEmpty());
}

}  // namespace
}  // namespace usp::test
