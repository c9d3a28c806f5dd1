// The heads of a program, packed for the kernels that run them.
#pragma once

#include <array>
#include <vector>

#include "plan/program.h"

namespace usp::cpu {

// The sums of this many logits are in registers together.
inline constexpr int kHeadGroup = 6;

// On the way down, level 1's head also gives the weights in pooling of the four pixels under each of its own.
inline constexpr int kFirstBlockWeight = kPoolLogit + 1, kDownwardLogits = kFirstBlockWeight + 4;
static_assert(kDownwardLogits % kHeadGroup == 0 && kFullLogits % kHeadGroup == 0);

// Weights are [group][the bias, and then each input][logit of the group], and give logits to the base 2.
struct PackedHead {
  int inputs = 0, groups = 0;
  std::vector<float> weights;
};

using PackedHeads = std::array<PackedHead, kPyramidLevels>;

// All are empty for a program without heads.
PackedHeads pack_heads(const Program& program);

}  // namespace usp::cpu
