// Finds which of a colour's passes add up to it. Names cannot tell, so the noisy pixels do.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "files/layers.h"
#include "files/picture.h"

namespace usp::workflow {

struct Addend {
  size_t index;  // the caller's
  const files::Layer* layer;
  const files::Picture* noisy;
  bool is_product = false;  // of a pass and its colour pass, which loses a little where that is black
};

enum class Fit {
  kComplete,
  kLacksLight,       // such as that of a lamp in no light group
  kHoldsBackground,  // which a transparent film leaves out of the colour
  kOverlaps
};

struct Sum {
  std::vector<size_t> passes;  // the addends' indices
  Fit fit = Fit::kComplete;
  // The light that they lack, or the background. It has to be denoised with them, or they would be given its share.
  std::optional<files::Picture> rest, noisy_rest;
};

// Light groups are one way to split the colour, and the other passes may be a second, in that order.
std::vector<Sum> find_sums(const files::Pixels& color, std::span<const Addend> passes);

}  // namespace usp::workflow
