#include "backend/cuda/forms.h"

#include <algorithm>

#include "backend/cuda/kernels/pyramid_params.h"

namespace usp::cuda {
namespace {

StepForm form_alone(const Program& program, const Step& step, Folding folding) {
  StepForm form{.decodes = program.heads.empty() && &step == &program.steps.back()};
  if (step.has_upsampled_source() && !step.pooled && !form.decodes) form.folding = folding;
  form.columns = form.decodes ? kDecodedColumns : round_up(step.output_channels, kBlockChannels);
  for (const Source& source : step.sources) {
    form.sources.push_back({.blocks = divide_up(program.tensors[source.tensor].channels, kBlockChannels),
                            .taps = form.folds(source.upsampled) ? kFoldedTaps * phases_of(folding) : kKernelTaps,
                            .upsampled = source.upsampled});
  }
  return form;
}

// Only at full size: deeper tensors stay in the cache, and their strips are too short to pay for starting each.
bool can_chain(const Program& program, const Machine& machine, const std::vector<StepForm>& forms, int tensor) {
  const Step &first = program.steps[tensor - 1], &second = program.steps[tensor];
  const auto is_simple = [](const Step& step) {
    return step.level == 0 && step.sources.size() == 1 && !step.has_upsampled_source();
  };
  const auto reads_it = [&](const Step& step) { return std::ranges::count(step.sources, tensor, &Source::tensor) > 0; };
  const std::pair widths(forms[tensor - 1].columns, forms[tensor].result_width());
  return is_simple(first) && is_simple(second) && reads_it(second) &&
         std::ranges::count_if(program.steps, reads_it) == 1 && first.relu &&
         (forms[tensor].decodes || (second.pooled && second.relu)) &&
         std::ranges::count(machine.chains(), widths) > 0 &&
         chain_ring_bytes(machine, forms[tensor - 1], forms[tensor]) > 0;
}

void add_heads(const Program& program, ProgramForm& form) {
  for (const Head& head : program.heads) {
    const size_t level = form.heads.size();
    const int blocks = divide_up(head.input_channels, kBlockChannels);
    const int columns = level == 1 ? 2 * HeadParams::kGroupColumns : head.output_channels;
    form.heads.push_back({columns, round_up<size_t>(form.bytes, kCoreMatrixBytes)});
    form.bytes = form.heads.back().weights + size_t{1} * (1 + blocks) * weight_bytes(columns, 1);
  }
}

}  // namespace

int StepForm::parity_bytes() const {
  int bytes = 0;
  for (const SourceForm& source : sources) bytes += source.blocks * weight_bytes(columns, source.taps);
  return bytes;
}

// The swizzle may swap two neighbouring pixels, so a stored row has an even number.
Traits ProgramForm::traits() const {
  return {.channel_block = kBlockChannels,
          .element_bytes = 2,
          .column_quantum = 2,
          .scattered_rows = true,
          .fixed_bands = true,
          .on_chip = on_chip,
          .logit_bytes = 2};
}

ProgramForm choose_forms(const Program& program, const Machine& machine, size_t first_byte) {
  ProgramForm form{.swizzles = std::vector(program.tensors.size(), Swizzle::kForNeighbours), .bytes = first_byte};
  for (int i = 0; i < static_cast<int>(program.steps.size()); ++i) {
    StepForm& step = form.steps.emplace_back(form_alone(program, program.steps[i], machine.folding()));
    form.on_chip[i] = i > 0 && can_chain(program, machine, form.steps, i);
    if (form.on_chip[i] && step.decodes) {
      step.stacks_rows = true;
      step.columns = kStackedColumns;
      step.sources[0].taps = kStackedTaps;
    }
    for (const Source& source : program.steps[i].sources) {
      if (step.folding != Folding::kNone && !source.upsampled)
        form.swizzles[source.tensor] = Swizzle::kForEveryOtherPixel;
    }
    step.weights = round_up<size_t>(form.bytes, kCoreMatrixBytes);
    step.bias = step.weights + size_t{1} * step.parities() * step.parity_bytes();
    form.bytes = step.bias + step.columns * sizeof(float);
  }
  add_heads(program, form);
  // A kernel that is wider than what is left of a step's columns reads on into whatever follows, and drops those sums.
  form.bytes += weight_bytes(Machine::kWidestKernel, kFoldedTaps * phases_of(Folding::kFourPhases));
  return form;
}

int chain_ring_bytes(const Machine& machine, const StepForm& first, const StepForm& second) {
  const int of_warpgroup = (machine.shared_bytes() - first.parity_bytes() - second.parity_bytes()) / 2;
  const int chunks =
      (of_warpgroup - first.columns / kBlockChannels * ChainParams::kMiddleBlockBytes) / ChainParams::kPatchBytes;
  return chunks >= 2 ? chunks * ChainParams::kPatchBytes : 0;
}

}  // namespace usp::cuda
