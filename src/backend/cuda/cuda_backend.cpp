#include "backend/cuda/cuda_backend.h"

#include <algorithm>
#include <cstdlib>

#include "backend/cuda/images.h"
#include "backend/cuda/network.h"
#include "backend/cuda/operator.h"
#include "base/error.h"

namespace usp::cuda {
namespace {

constexpr int kTuring = 75, kAmpere = 80, kHopper = 90;

struct Card {
  DeviceInfo info;
  int ordinal = 0;
  CUdevice device = 0;
  int capability = 0;  // ten times the compute capability
  int multiprocessors = 0;
};

std::vector<Card> find_cards() {
  int count = 0;
  check(driver().cuDeviceGetCount(&count), "count the GPUs");
  std::vector<Card> cards(count);
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    Card& card = cards[ordinal];
    check(driver().cuDeviceGet(&card.device, ordinal), "describe a GPU");
    const auto attribute = [&](CUdevice_attribute which) {
      int value = 0;
      check(driver().cuDeviceGetAttribute(&value, which, card.device), "describe a GPU");
      return value;
    };
    std::array<char, 256> name{};
    check(driver().cuDeviceGetName(name.data(), name.size() - 1, card.device), "describe a GPU");
    card.ordinal = ordinal;
    card.capability = 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                      attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    card.multiprocessors = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    card.info = {.name = join("cuda:", ordinal), .description = name.data(), .device_class = DeviceClass::kCudaGpu};
  }
  return cards;
}

constexpr std::array kFamilyNames{"hopper", "mma", "turing"};

Family choose_family(const Card& card) {
  const Family best = card.capability == kHopper   ? Family::kHopper
                      : card.capability >= kAmpere ? Family::kMma
                                                   : Family::kTuring;
  const char* variable = std::getenv("UNSPECKLE_CUDA_KERNELS");
  const std::string_view wanted = variable != nullptr ? variable : "";
  if (wanted.empty() || wanted == "auto") return best;
  const auto* named = std::ranges::find(kFamilyNames, wanted);
  if (named == kFamilyNames.end()) {
    fail(Fault::kInvalidArgument, "UNSPECKLE_CUDA_KERNELS is ", quote(wanted),
         "; the choices are auto, hopper, mma and turing");
  }
  const auto family = static_cast<Family>(named - kFamilyNames.begin());
  if (family < best) fail(Fault::kUnsupported, "the ", wanted, " kernels do not run on the ", card.info.description);
  return family;
}

class CudaBackend final : public Backend {
 public:
  CudaBackend(const Card& card, Family family, int threads)
      : info_(card.info), ordinal_(card.ordinal), gpu_(card.device, {family, card.multiprocessors}, threads, ledger()) {
    info_.description += join(", ", kFamilyNames[static_cast<size_t>(family)], " kernels");
  }

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  [[nodiscard]] uint64_t default_memory_limit() const override { return 450'000'000; }
  [[nodiscard]] bool has_float32() const override { return false; }
  [[nodiscard]] bool has_pyramid() const override { return true; }
  // The driver interrupts kernels by itself when the display or another program needs the GPU.
  [[nodiscard]] bool needs_pacing() const override { return false; }

  [[nodiscard]] Precision resolve(Precision wanted) const override {
    if (wanted == Precision::kFloat32)
      fail(Fault::kUnsupported, "CUDA works in fp16 only; for fp32, choose the device webgpu or cpu");
    if (wanted == Precision::kInt8) fail(Fault::kUnsupported, "CUDA works in fp16 only; int8 needs the device webgpu");
    return Precision::kFloat16;
  }

  [[nodiscard]] ImageView adopt(const ImageView& view, bool /*is_output*/, std::string_view name) const override {
    check_reachable(gpu_.context(), ordinal_, view, name);
    return view;
  }

  std::unique_ptr<Network> load(const Program& program, Precision /*precision*/,
                                const Calibration& /*calibration*/) override {
    return std::make_unique<CudaNetwork>(gpu_, program);
  }
  std::unique_ptr<OwnedImage> create_image(Size size) override { return cuda::create_image(gpu_.context(), size); }
  std::unique_ptr<Operator> create_operator() override { return cuda::create_operator(gpu_); }

 private:
  DeviceInfo info_;
  int ordinal_;
  Gpu gpu_;
};

}  // namespace

std::vector<DeviceInfo> describe() {
  std::vector<DeviceInfo> devices;
  try {
    for (const Card& card : find_cards()) {
      if (card.capability >= kTuring) devices.push_back(card.info);
    }
  } catch (const Error&) {
    devices.clear();  // open() gives the reason to whoever asks for CUDA by name
  }
  return devices;
}

std::unique_ptr<Backend> open(const std::string& name, int threads) {
  const std::vector<Card> cards = find_cards();
  if (cards.empty()) fail(Fault::kUnsupported, "NVIDIA's driver finds no GPU");
  auto card = std::ranges::find_if(
      cards, [&](const Card& c) { return name == "cuda" ? c.capability >= kTuring : name == c.info.name; });
  if (card == cards.end() && name == "cuda") card = cards.begin();
  if (card == cards.end())
    fail(Fault::kUnsupported, "there is no device ", quote(name), "; the last is ", cards.back().info.name);
  if (card->capability < kTuring) {
    fail(Fault::kUnsupported, "CUDA needs a Turing GPU or later, and the ", card->info.description,
         " is older; try the device webgpu");
  }
  return std::make_unique<CudaBackend>(*card, choose_family(*card), threads);
}

}  // namespace usp::cuda
