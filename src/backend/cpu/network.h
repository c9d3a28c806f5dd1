// A program's weights, packed for this processor.
#pragma once

#include <vector>

#include "backend/backend.h"
#include "backend/cpu/kernels.h"
#include "backend/cpu/pyramid_kernels.h"
#include "backend/host_buffer.h"
#include "platform/thread_pool.h"

namespace usp::cpu {

// What all networks and executors of one device share.
struct Machine {
  Kernels kernels;
  PyramidKernels pyramid_kernels;
  ThreadPool pool;
  Ledger& ledger;
};

class CpuNetwork final : public Network {
 public:
  CpuNetwork(Machine& machine, const Program& program);

  [[nodiscard]] Traits traits() const override;
  [[nodiscard]] uint64_t fixed_bytes(Size /*image*/) const override;
  [[nodiscard]] std::unique_ptr<Executor> instantiate(const Plan& plan) const override;

  [[nodiscard]] Machine& machine() const { return machine_; }
  [[nodiscard]] const std::vector<PackedStep>& steps() const { return steps_; }
  [[nodiscard]] const PackedHeads& heads() const { return heads_; }
  [[nodiscard]] uint64_t scratch_bytes() const;  // for all threads

 private:
  Machine& machine_;
  std::vector<PackedStep> steps_;
  HostBuffer weights_;
  PackedHeads heads_;
};

}  // namespace usp::cpu
