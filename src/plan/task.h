// The units of work that a back end runs, strictly in order.
#pragma once

#include <array>
#include <cstdint>
#include <variant>

#include "plan/program.h"

namespace usp {

struct Address {
  int slot = 0;
  uint64_t offset = 0;
};

// Consecutive rows in a carry slot.
struct ParkedRows {
  Range rows;
  Address first;
};

// Where a tensor's rows are during one band. TensorPlan describes a row.
struct TensorRows {
  int slot = 0;
  int first_row = 0;  // the row at the start of the slot, before any wrapping
  int capacity = 0;   // rows
  uint64_t row_bytes = 0;
  Size size;
  int stored_width = 0;
  int channels = 0;  // padded
  // With Traits::scattered_rows, the rows that come from the last band and those that go to the next.
  std::array<ParkedRows, 2> parked;

  [[nodiscard]] Address address(int y) const {
    for (const auto& [rows, first] : parked) {
      if (rows.contains(y)) return {first.slot, first.offset + (y - rows.begin) * row_bytes};
    }
    return {slot, (y - first_row) % capacity * row_bytes};
  }
  // The first row after y that does not follow the one before it in memory.
  [[nodiscard]] int end_of_run(int y) const {
    int end = y + capacity - (y - first_row) % capacity;
    for (const auto& [rows, first] : parked) {
      if (rows.contains(y)) return rows.end;
      if (!rows.empty() && rows.begin > y) end = std::min(end, rows.begin);
    }
    return end;
  }
};

// Fills whole rows of the input tensor, with zeros where it reaches beyond the image.
// For a pyramid that tensor is at half size, and the task also fills the pixels under those rows into `values`.
struct EncodeTask {
  TensorRows target;
  Range rows;
  Point origin;       // the tensor's top left corner in the image
  Rect counted;       // the pixels of the image that go into the census. Columns overlap, but these do not
  TensorRows values;  // of level 0, if the plan keeps pixels
};

// Runs a step over whole rows, counted at the convolution's level.
struct StepTask {
  int step = 0;
  Size size;
  Range rows;
  // Tiles of the row quantum start here, at or above rows.begin, so that they fall alike for every band height.
  // Even if the step pools or upsamples. A tile that reaches past rows -1 or `height` reads those rows instead.
  int first_tile_row = 0;
  std::array<TensorRows, kMaxSources> sources;  // of the step before, if that leaves its result on chip
  TensorRows target;
  TensorRows unpooled;  // if the step has that tensor
};

// The pyramid's way down, for all levels, which has no halo. The arrays are by level.
// At each level from 1 it runs the head, stores the taps' logits, and pools the values of the level before.
struct PoolTask {
  Range rows;                                       // at full size, in multiples of kPyramidCell
  Point origin;                                     // the top left corner of level 0 in the image
  std::array<TensorRows, kPyramidLevels> features;  // what each head reads
  std::array<TensorRows, kPyramidLevels> values;    // reads the first, if the plan keeps pixels, and writes the others
  std::array<TensorRows, kPyramidLevels> logits;    // writes all but the first, if the plan stores them
};

// One level of the way up, from the last to level 1, over whole rows.
struct BlendTask {
  int level = 0;
  Range rows;  // both ends are even, except at the last level
  TensorRows values;
  TensorRows logits, features;  // the first if the plan stores logits, and else what the head reads
  TensorRows coarser;           // the blend of the next level, if there is one
  TensorRows target;
};

// The way up at full size, in place of decoding: the first head, the blend, the texture, and writing every output.
struct FilterTask {
  TensorRows features;  // at half size
  TensorRows values;    // if the plan keeps pixels
  TensorRows coarser;
  Point origin;  // the top left corner of level 0 in the image
  Rect rect;     // in level 0. The rows of the 2x2 blocks that it touches are all ready
  Point destination;
  bool held = false;  // the destinations are the holding images and not the outputs
};

struct DecodeTask {
  TensorRows source;
  Rect rect;  // in the tensor
  Point destination;
  bool held = false;  // the destination is the holding image and not the output
};

// Moves finished pixels from the holding image to the output.
struct ReleaseTask {
  Rect rect;  // in the holding image
  Point destination;
  int image = 0;  // as in Frame::filtered_image()
};

struct ClearTask {
  Address first;
  uint64_t bytes = 0;
};

// Always between different slots.
struct CopyTask {
  Address from, to;
  uint64_t bytes = 0;
};

using Task =
    std::variant<EncodeTask, StepTask, PoolTask, BlendTask, FilterTask, DecodeTask, ReleaseTask, ClearTask, CopyTask>;

// What time is charged to in a profile: these, and then each step. The pyramid counts as decoding.
enum Stage : int { kExposureStage, kEncodeStage, kDecodeStage, kCopyStage, kFirstStepStage };

inline int stage_of(const Task& task) {
  if (const auto* step = std::get_if<StepTask>(&task)) return kFirstStepStage + step->step;
  if (std::holds_alternative<EncodeTask>(task)) return kEncodeStage;
  const bool moves = std::holds_alternative<ReleaseTask>(task) || std::holds_alternative<ClearTask>(task) ||
                     std::holds_alternative<CopyTask>(task);
  return moves ? kCopyStage : kDecodeStage;
}

}  // namespace usp
