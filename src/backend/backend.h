// What the engine asks of a back end: pack a program's weights, and run a plan's tasks.
// A Backend outlives its Networks, and a Network its Executors. Only an Executor is confined to one thread at a time.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "backend/ledger.h"
#include "image/frame.h"
#include "plan/plan.h"
#include "plan/task.h"

namespace usp {

// The order is that of unspeckle_precision.
enum class Precision { kAuto, kFloat32 };

struct DeviceInfo {
  std::string name, description;
  int threads = 0;
};

// Owns the memory of one plan. It allocates when it is made, and never while it runs.
class Executor {
 public:
  virtual ~Executor() = default;

  // The frame's pixels are borrowed until finish(). With no exposure given, measure_exposure() comes next.
  virtual void begin(const Frame& frame, std::optional<float> exposure, bool profile) = 0;
  virtual void measure_exposure() = 0;
  virtual void run(const Task& task) = 0;
  // Returns when all that was asked for is done.
  virtual void finish() = 0;

  // After finish().
  [[nodiscard]] virtual float exposure() const = 0;
  [[nodiscard]] virtual std::span<const double> stage_seconds() const = 0;  // indexed by Stage
};

// A program with its weights packed for one device. The program outlives it.
class Network {
 public:
  virtual ~Network() = default;

  [[nodiscard]] virtual Traits traits() const = 0;
  // The packed weights, and what an executor takes beyond its plan.
  [[nodiscard]] virtual uint64_t fixed_bytes() const = 0;
  // The plan outlives the executor.
  [[nodiscard]] virtual std::unique_ptr<Executor> instantiate(const Plan& plan) const = 0;
};

// Packed RGB floats in a device's memory.
class OwnedImage {
 public:
  virtual ~OwnedImage() = default;
  [[nodiscard]] virtual ImageView view() const = 0;
};

class Backend {
 public:
  virtual ~Backend() = default;

  [[nodiscard]] virtual const DeviceInfo& info() const = 0;
  // Never returns kAuto. Throws if the device lacks the precision.
  [[nodiscard]] virtual Precision resolve(Precision wanted) const = 0;
  [[nodiscard]] virtual uint64_t default_memory_limit() const = 0;

  virtual std::unique_ptr<Network> load(const Program& program, Precision precision) = 0;
  virtual std::unique_ptr<OwnedImage> create_image(Size size) = 0;

  [[nodiscard]] Ledger& ledger() { return ledger_; }

 private:
  Ledger ledger_;
};

}  // namespace usp
