// Lays a program out for one image size and one back end: columns, band height, lags and memory slots.
//
// An image streams through the network from top to bottom. Each tensor is complete down to its frontier, which trails
// the encoded rows by a fixed lag, so no row is ever computed twice. Of what came before a band, a tensor keeps only
// the `carry` rows that its readers still need.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <optional>
#include <vector>

#include "image/view.h"
#include "plan/program.h"

namespace usp {

// What the planner needs to know about a back end.
struct Traits {
  using TensorSet = std::bitset<kMaxGraphNodes + 1>;

  int channel_block = 1;  // channel counts are padded to a multiple of this
  int element_bytes = 4;
  int row_quantum = 1;     // a step always advances by a multiple of this many rows; a power of two
  int column_quantum = 1;  // stored widths are padded to a multiple of this
  int tallest_band = 0;    // past which taller bands gain nothing; 0 if there is no such height
  // A deep step has few rows in a band. It sits bands out until it has `shortest_run` rows to do, but for no more
  // than `longest_wait` rows of the image. Both are powers of two, or 0.
  int shortest_run = 0, longest_wait = 0;
  // Tensors this deep are small, so a ring of their own costs less than the copies that sharing a slot takes.
  int first_unshared_level = kMaxLevel + 1;
  bool scattered_rows = false;  // kernels address each row by itself, so carried rows need no copies
  uint64_t largest_allocation = UINT64_MAX;
  bool fixed_bands = false;  // the back end never needs bands lower than the plan's
  // Tensors that are never stored, because the step that makes one runs inside the next: its only reader, which reads
  // nothing else. Neither step upsamples, and the first does not pool. Tensor 0 may be one, if the first step encodes.
  TensorSet on_chip;
  TensorSet one_byte_elements;  // tensors that are stored so, whatever `element_bytes` says
  // Of an element of PyramidTensors::logits. With 0 none are stored, and the way up runs the heads again.
  int logit_bytes = 4;
  int pyramid_slack = 0;  // pixels that each row of the pyramid has room for, beyond its stored width
};

// Buffers through which a back end passes a band's pixels, when it cannot reach the images themselves.
struct StagingNeeds {
  static constexpr size_t kMostBuffers = 6;
  static constexpr int kRowAlignment = 256;  // bytes; what copies from textures ask for

  std::array<int, kMostBuffers> pixel_bytes{};
  int narrowest = 0;            // pixels
  int tallest_band = 0;         // past which the copies no longer overlap the work; 0 if there is no such height
  bool rereads_images = false;  // the pyramid can take this frame's pixels from its images; see Plan::keeps_pixels

  bool operator==(const StagingNeeds&) const = default;
};

struct PlanRequest {
  Size image;
  Rect region;                         // the part of the output that is wanted; not empty
  uint64_t memory_limit = UINT64_MAX;  // on Plan::bytes(), met as nearly as possible
  Aliasing aliasing = Aliasing::kNone;
  StagingNeeds staging;
  int layers = 0;  // Frame::layers

  bool operator==(const PlanRequest&) const = default;
};

// A part of the image that goes through the network as if it were the whole.
struct Column {
  Rect domain;  // on the program's grid, inside the padded image; holds all that `output` depends on
  Rect output;
  // Output from this x on would overwrite input that is still to be read. It waits in the holding image, starting
  // at `holding_x`, until column `released_by` is done.
  int held_from = 0, holding_x = 0, released_by = 0;
};

// A stored row is: one zero pixel, the tensor's pixels, then zero pixels up to the column quantum and one more.
// Whoever writes a row writes those margins too, because slots are dirty. Rows -1 and `height` are stored, as zeros
// that the schedule clears. The order of values within a row is the back end's business.
struct TensorPlan {
  int channels = 0;  // padded
  int element_bytes = 0;
  int level = 0;
  int period = 0;  // it advances when the encoded rows reach a multiple of this
  int lag = 0;
  int carry = 0;
  int rows = 0;  // what its slot has room for
  int slot = 0;
  // A tensor that only feeds the next steps carries 2 or 3 rows, which wait in `carry_slot` while others use `slot`.
  // A skip connection carries dozens, so it keeps its slot to itself and wraps around in it.
  bool ring = false;
  std::optional<int> carry_slot;
  bool stored = true;  // if not, it has no slot
  int slack = 0;       // pixels of room at the end of each row

  [[nodiscard]] int frontier(int encoded_rows) const { return (round_down(encoded_rows, period) >> level) - lag; }
};

// The filter's tensors, by level, as indices into Plan::tensors. They follow the program's, and are never parked.
// Zeros are absent pixels, so their margins and their rows -1 and `height` are as any tensor's.
struct PyramidTensors {
  using Levels = std::array<int, kPyramidLevels>;

  Levels values{};   // pyramid_channels() floats: the pixels as they were read, and then pooled
  Levels logits{};   // from level 1. kCoarseLogits elements, for the kTaps logits or weights in any form
  Levels blended{};  // from level 1. As `values`, on the way up
};

struct Plan {
  Traits traits;
  Size image;
  std::vector<Column> columns;
  int band_quantum = 0;  // a band is any multiple of this many rows, up to `band_rows`
  int band_rows = 0;
  int output_lag = 0;  // rows by which the output trails the input
  std::vector<TensorPlan> tensors;
  std::optional<PyramidTensors> pyramid;
  int layers = 0;
  // Whether the pyramid's values of level 0 are stored. If not, its tasks read the images, which nothing overwrites.
  bool keeps_pixels = true;
  Aliasing aliasing = Aliasing::kNone;
  std::vector<uint64_t> slots;  // sizes in bytes. No step reads and writes the same slot
  Size holding;                 // packed RGB floats for each filtered image; empty unless an output overlaps an input

  Size staging;  // room for any band, and a pixel more all round
  std::array<uint64_t, StagingNeeds::kMostBuffers> staging_bytes{};

  [[nodiscard]] int band_height(int wanted) const {
    return std::clamp(round_down(wanted, band_quantum), band_quantum, band_rows);
  }
  [[nodiscard]] int stored_width(int width) const { return round_up(width, traits.column_quantum) + 2; }
  [[nodiscard]] uint64_t row_bytes(const TensorPlan& tensor, int domain_width) const;
  [[nodiscard]] uint64_t holding_bytes() const { return holding_offset(1 + layers); }
  [[nodiscard]] uint64_t holding_offset(int filtered_image) const { return filtered_image * packed_rgb_bytes(holding); }
  [[nodiscard]] uint64_t bytes() const;
};

// Prefers one column, and then the tallest bands that fit. Throws if no layout respects the largest allocation.
Plan make_plan(const Program& program, const Traits& traits, const PlanRequest& request);

}  // namespace usp
