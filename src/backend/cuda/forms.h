// The form that each step takes on a machine: folded, chained or decoding, and where its weights lie. It needs no GPU.
#pragma once

#include <vector>

#include "backend/cuda/family.h"
#include "plan/plan.h"

namespace usp::cuda {

inline constexpr int kKernelTaps = 9, kFoldedTaps = 4;

struct SourceForm {
  int blocks = 0, taps = 0;
  bool upsampled = false;
};

struct StepForm {
  std::vector<SourceForm> sources;
  // A step that also pools or decodes needs all its pixels in one warp, so it reads upsampled sources unfolded.
  Folding folding = Folding::kNone;
  bool decodes = false;
  bool stacks_rows = false;      // it decodes in a chain: see kStackedColumns
  int columns = 0;               // of its weights
  size_t weights = 0, bias = 0;  // offsets

  [[nodiscard]] bool folds(bool upsampled) const { return upsampled && folding != Folding::kNone; }
  [[nodiscard]] int parities() const { return folding == Folding::kTwoPhases ? 2 : 1; }
  [[nodiscard]] int parity_bytes() const;
  [[nodiscard]] int result_width() const { return decodes ? kDecodedColumns : columns; }
};

// As HeadParams has it.
struct HeadForm {
  int columns = 0;
  size_t weights = 0;  // an offset
};

struct ProgramForm {
  std::vector<StepForm> steps;
  std::vector<HeadForm> heads;
  std::vector<Swizzle> swizzles;  // by tensor
  Traits::TensorSet on_chip;
  size_t bytes = 0;  // where the weights end

  [[nodiscard]] Traits traits() const;
};

// The weights begin at `first_byte`.
ProgramForm choose_forms(const Program& program, const Machine& machine, size_t first_byte);

// The ring that each warpgroup of a chain has left; 0 if that is too little.
int chain_ring_bytes(const Machine& machine, const StepForm& first, const StepForm& second);

}  // namespace usp::cuda
