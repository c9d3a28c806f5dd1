// What the engine asks of a back end: pack a program's weights, run a plan's tasks, and operate on images.
// A Backend outlives its Networks, and a Network its Executors. Only an Executor is confined to one thread at a time.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "backend/ledger.h"
#include "backend/operation.h"
#include "calibration/calibrator.h"
#include "image/census.h"
#include "image/frame.h"
#include "image/statistics.h"
#include "plan/plan.h"
#include "plan/task.h"

namespace usp {

// The order is that of unspeckle_precision.
enum class Precision { kAuto, kFloat32, kFloat16, kInt8 };

// In order of preference: the CPU kernels outrun an integrated GPU, and far outrun an emulated one.
enum class DeviceClass { kCudaGpu, kDiscreteGpu, kCpu, kOtherGpu, kSoftwareGpu };

struct DeviceInfo {
  std::string name, description;
  int threads = 0;
  DeviceClass device_class = DeviceClass::kCpu;
};

struct RunOptions {
  std::optional<float> exposure;  // empty: to be measured
  bool statistics = false, profile = false;
  void* cuda_stream = nullptr;       // as in unspeckle_frame
  Calibrator* calibrator = nullptr;  // is shown each step's result; only by the CPU

  [[nodiscard]] bool needs_reduction() const { return !exposure || statistics; }
};

struct Results {
  float exposure = 1;
  std::optional<Statistics> statistics;
  std::span<const double> stage_seconds;  // indexed by Stage
  FrameCensus census;
};

// Owns the memory of one plan. It takes all of that when it is made.
class Executor {
 public:
  virtual ~Executor() = default;

  // The frame's pixels are borrowed until finish(). If the options need it, reduce_image() comes next.
  virtual void begin(const Frame& frame, const RunOptions& options) = 0;
  // Measures the exposure and the statistics of the whole colour image.
  virtual void reduce_image() = 0;
  virtual void run(const Task& task) = 0;

  // A device with a queue may hold work back until submit(). wait() returns when all that was submitted is done, with
  // the seconds that the device has spent since the last wait; 0 from a device that needs no pacing.
  virtual void submit() {}
  virtual double wait() { return 0; }

  // Returns when the pixels are no longer in use, or when all the work is on the caller's stream. The results live
  // until the next begin().
  virtual Results finish() = 0;
  // Adds what only the device knows to the results of a run on the caller's stream, for which it waits.
  virtual void complete(Results& /*results*/) {}
  // Whether complete() would return without waiting.
  [[nodiscard]] virtual bool is_complete() const { return true; }
  // As finish(), for a run that was cut short. It writes no more to host memory.
  virtual void abandon() {}
};

// A program with its weights packed for one device. The program outlives it.
class Network {
 public:
  virtual ~Network() = default;

  [[nodiscard]] virtual Traits traits() const = 0;
  [[nodiscard]] virtual StagingNeeds staging_needs(const Frame& /*frame*/) const { return {}; }
  // The packed weights, and what an executor takes beyond its plan.
  [[nodiscard]] virtual uint64_t fixed_bytes(Size image) const = 0;
  // Without a height, bands are as tall as the traits say.
  [[nodiscard]] virtual Plan plan(const Program& program, const PlanRequest& request,
                                  std::optional<int> tallest_band) const {
    Traits own = traits();
    own.tallest_band = tallest_band.value_or(own.tallest_band);
    return make_plan(program, own, request);
  }
  // The plan outlives the executor.
  [[nodiscard]] virtual std::unique_ptr<Executor> instantiate(const Plan& plan) const = 0;
};

// Packed RGB floats in a device's memory.
class OwnedImage {
 public:
  virtual ~OwnedImage() = default;
  [[nodiscard]] virtual ImageView view() const = 0;
  // From and to host images of the same size.
  virtual void write(const ImageView& from) = 0;
  virtual void read(const ImageView& to) const = 0;
};

struct Measurement {
  float exposure = 1;
  std::optional<Statistics> statistics;
};

// Runs operations where the images lie, on one thread at a time. Each comes after all that this thread has given the
// device, through an Executor too, and before all that it gives later. The stream is as in unspeckle_frame.
class Operator {
 public:
  virtual ~Operator() = default;

  // The images have been adopted. It may return while the device is at work, but is done with host memory by then.
  virtual void run(const Operation& operation, void* cuda_stream) = 0;
  // Of a scratch image, as Executor::reduce_image(). It waits for the answer.
  virtual Measurement measure(const ImageView& image, bool statistics, void* cuda_stream) = 0;
  // Returns when all that was run is done.
  virtual void wait(void* cuda_stream) = 0;

  // Ends a frame, as wait() does, unless the device can leave the frame to the caller's stream.
  virtual void finish(void* cuda_stream) { wait(cuda_stream); }
  // Makes the stream, or else the host, wait for the last frame that was so left. The destructor waits too.
  virtual void follow_last_frame(void* /*cuda_stream*/) {}
};

class Backend {
 public:
  virtual ~Backend() = default;

  [[nodiscard]] virtual const DeviceInfo& info() const = 0;
  // Never returns kAuto. Throws if the device lacks the precision.
  [[nodiscard]] virtual Precision resolve(Precision wanted) const = 0;
  [[nodiscard]] virtual bool has_float32() const { return true; }
  // Whether it runs programs of Family::kPyramid.
  [[nodiscard]] virtual bool has_pyramid() const { return false; }
  // Whether long work keeps the host's own from the device, so that it must come in slices.
  [[nodiscard]] virtual bool needs_pacing() const { return info().device_class != DeviceClass::kCpu; }
  [[nodiscard]] virtual uint64_t default_memory_limit() const = 0;
  // Throws unless the device can use the view's memory. Returns it with all that only the device knows filled in.
  [[nodiscard]] virtual ImageView adopt(const ImageView& view, bool is_output, std::string_view name) const = 0;

  // The calibration is empty unless the precision is kInt8.
  virtual std::unique_ptr<Network> load(const Program& program, Precision precision,
                                        const Calibration& calibration) = 0;
  virtual std::unique_ptr<OwnedImage> create_image(Size size) = 0;
  // For images in the device's own memory. Null if it has none.
  virtual std::unique_ptr<Operator> create_operator() { return nullptr; }

  [[nodiscard]] Ledger& ledger() { return ledger_; }

 private:
  Ledger ledger_;
};

}  // namespace usp
