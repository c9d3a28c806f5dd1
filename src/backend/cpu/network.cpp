#include "backend/cpu/network.h"

#include "backend/cpu/executor.h"

namespace usp::cpu {
namespace {

std::vector<PackedStep> lay_out(const Program& program, int lanes) {
  std::vector<PackedStep> steps;
  steps.reserve(program.steps.size());
  for (const Step& step : program.steps) steps.emplace_back(program, step, lanes);
  return steps;
}

uint64_t weight_bytes(const std::vector<PackedStep>& steps) {
  uint64_t floats = 0;
  for (const PackedStep& step : steps) floats += step.floats();
  return floats * sizeof(float);
}

}  // namespace

CpuNetwork::CpuNetwork(Machine& machine, const Program& program)
    : machine_(machine),
      steps_(lay_out(program, machine.kernels.lanes)),
      weights_(machine.ledger, weight_bytes(steps_)),
      heads_(pack_heads(program)) {
  std::vector<std::pair<const PackedStep*, int>> panels;
  float* next = weights_.floats();
  for (PackedStep& step : steps_) {
    step.weights = next;
    next += step.floats();
    for (int panel = 0; panel < step.panels(); ++panel) panels.emplace_back(&step, panel);
  }
  machine.pool.for_each(static_cast<int>(panels.size()),
                        [&](int i, int /*thread*/) { pack_panel(program, *panels[i].first, panels[i].second); });
}

Traits CpuNetwork::traits() const {
  // Taller bands gain little for their memory. A pyramid's steps begin a level down, with a quarter of the pixels.
  const int scale = heads_[0].weights.empty() ? 1 : 2;
  return {.channel_block = machine_.kernels.lanes,
          .element_bytes = sizeof(float),
          .row_quantum = kTile,
          .column_quantum = kTile,
          .tallest_band = 64 * scale,
          .shortest_run = 32,
          .longest_wait = 128,
          .scattered_rows = true,
          .pyramid_slack = kPyramidSlack};
}

uint64_t CpuNetwork::fixed_bytes(Size /*image*/) const {
  uint64_t bytes = weights_.bytes() + scratch_bytes();
  for (const PackedHead& head : heads_) bytes += head.weights.size() * sizeof(float);
  return bytes;
}

std::unique_ptr<Executor> CpuNetwork::instantiate(const Plan& plan) const {
  return std::make_unique<CpuExecutor>(*this, plan);
}

uint64_t CpuNetwork::scratch_bytes() const {
  size_t floats = std::ranges::max(steps_, {}, &PackedStep::scratch_floats).scratch_floats();
  for (const PackedHead& head : heads_) floats = std::max(floats, head_scratch_floats(head));
  return round_up<uint64_t>(floats * sizeof(float), kCacheLine) * machine_.pool.size();
}

}  // namespace usp::cpu
