#include "backend/cpu/cpu_backend.h"

#include "backend/cpu/network.h"
#include "backend/host_image.h"
#include "base/error.h"

namespace usp::cpu {
namespace {

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(int threads)
      : info_(describe(threads)),
        machine_{best_kernels(), best_pyramid_kernels(), ThreadPool(info_.threads), ledger()} {}

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  [[nodiscard]] Precision resolve(Precision wanted) const override {
    if (wanted == Precision::kInt8)
      fail(Fault::kUnsupported, "the CPU computes in fp32 only; int8 needs the device webgpu");
    if (wanted == Precision::kFloat16) fail(Fault::kUnsupported, "the CPU computes in fp32 only");
    return Precision::kFloat32;
  }
  [[nodiscard]] bool has_pyramid() const override { return true; }
  [[nodiscard]] ImageView adopt(const ImageView& view, bool /*is_output*/, std::string_view name) const override {
    if (view.memory != MemoryKind::kHost)
      fail(Fault::kUnsupported, name, " is in GPU memory, which the CPU cannot read");
    return view;
  }
  // The base model needs this much at about 22,000 pixels wide.
  [[nodiscard]] uint64_t default_memory_limit() const override { return uint64_t{1} << 30; }

  std::unique_ptr<Network> load(const Program& program, Precision /*precision*/,
                                const Calibration& /*calibration*/) override {
    return std::make_unique<CpuNetwork>(machine_, program);
  }
  std::unique_ptr<OwnedImage> create_image(Size size) override { return std::make_unique<HostImage>(ledger(), size); }

 private:
  DeviceInfo info_;
  Machine machine_;
};

}  // namespace

DeviceInfo describe(int threads) {
  threads = threads == 0 ? available_threads() : std::min(threads, available_threads());
  return {"cpu", join(best_kernels().instruction_set, ", ", threads, threads == 1 ? " thread" : " threads"), threads};
}

std::unique_ptr<Backend> open(int threads) { return std::make_unique<CpuBackend>(threads); }

}  // namespace usp::cpu
