#include "backend/cuda/convolutions.h"

namespace usp::cuda {

Launch Convolutions::launch(const StepTask& task) {
  const Step& step = network_.program().steps[task.step];
  Destination destination{.rect = {{0, task.size.width}, task.rows}, .relu = step.relu};
  if (step.pooled) {
    destination.pooled = slots_.view(task.step + 1, task.target, {task.rows.begin / 2, task.rows.end / 2});
    if (step.unpooled) destination.whole = slots_.view(*step.unpooled, task.unpooled, task.rows);
  } else {
    destination.whole = slots_.view(task.step + 1, task.target, task.rows);
  }
  return launch(task, destination);
}

Launch Convolutions::launch(const StepTask& task, Rect rect, const Decoding& decoding) {
  return launch(task, {.rect = rect, .decoding = decoding});
}

Launch Convolutions::launch_chain(const StepTask& task, const Destination& destination) const {
  const StepForm &first = network_.form().steps[task.step - 1], &second = network_.form().steps[task.step];
  const Machine& machine = network_.gpu().machine();
  const auto [x, y] = destination.rect;
  const Point first_tile{round_down(x.begin, 2), round_down(y.begin, kWarpRows)};
  const ChainParams params{.source = slots_.view(network_.program().steps[task.step - 1].sources[0].tensor,
                                                 task.sources[0], {y.begin - 2, y.end + 2}),
                           .height = task.size.height,
                           .zeros = network_.zeros(),
                           .weights = {network_.zeros() + first.weights, network_.zeros() + second.weights},
                           .bias = {network_.zeros() + first.bias, network_.zeros() + second.bias},
                           .destination = destination,
                           .first_tile = first_tile,
                           .tiles = {divide_up(x.end - first_tile.x, ChainParams::kFinishedPixels),
                                     divide_up(y.end - first_tile.y, kWarpRows)},
                           .ring_bytes = chain_ring_bytes(machine, first, second)};
  const int blocks = std::min(machine.multiprocessors, divide_up(params.tiles.width * params.tiles.height, 2));
  return {network_.gpu().kernels().chains.at({first.columns, second.result_width()}),
          {blocks, 1},
          machine.threads(),
          machine.shared_bytes(),
          params};
}

Launch Convolutions::launch(const StepTask& task, const Destination& destination) {
  if (plan_.traits.on_chip[task.step]) return launch_chain(task, destination);
  const Rect rect = destination.rect;
  const Step& step = network_.program().steps[task.step];
  const StepForm& form = network_.form().steps[task.step];
  const Gpu& gpu = network_.gpu();
  const Point first_tile{round_down(rect.x.begin, kTileAlignment), rect.y.begin};
  const Size size{rect.x.end - first_tile.x, rect.y.size()};
  const auto [known, is_new] = tilings_.try_emplace({task.step, size.width, size.height});
  if (is_new) known->second = choose_tiling(gpu.machine(), form, size);
  const Tiling& tiling = known->second;

  ConvolveParams params{.source_count = static_cast<int>(step.sources.size()),
                        .zeros = network_.zeros(),
                        .weights = network_.zeros() + form.weights,
                        .bias = network_.zeros() + form.bias,
                        .columns = form.columns,
                        .parity_bytes = form.parity_bytes(),
                        .destination = destination,
                        .variants = tiling.variants,
                        .upwards = task.step % 2 != 0,
                        .resident_bytes = tiling.resident_bytes,
                        .ring_bytes = tiling.ring_bytes,
                        .stages = tiling.stages,
                        .stage_bytes = tiling.ring_bytes / tiling.stages};
  const Range read{rect.y.begin - 1, rect.y.end + 1};
  for (size_t i = 0; i < tiling.parts.size(); ++i) {
    const Tiling::Part& part = tiling.parts[i];
    params.parts[i] = {.first_tile = {first_tile.x, first_tile.y + part.first_row},
                       .tile = part.tile,
                       .tiles = part.tiles,
                       .warps_across = part.warps_across,
                       .first_block = i == 0 ? 0 : tiling.parts[0].blocks,
                       .blocks = part.blocks};
    for (size_t s = 0; s < step.sources.size(); ++s) {
      ConvolveSource& source = params.parts[i].sources[s] = source_of_tile(form, form.sources[s], part.tile);
      source.tensor = slots_.view(step.sources[s].tensor, task.sources[s],
                                  source.halvings > 0 ? Range{read.begin >> 1, (read.end + 1) >> 1} : read);
    }
  }
  return {gpu.kernels().convolutions.at({tiling.width, form.folding}),
          {tiling.blocks(), 1},
          gpu.machine().threads(),
          tiling.resident_bytes + tiling.ring_bytes,
          params};
}

}  // namespace usp::cuda
