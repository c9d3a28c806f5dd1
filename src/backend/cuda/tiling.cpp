#include "backend/cuda/tiling.h"

#include <algorithm>
#include <cassert>
#include <cfloat>
#include <optional>

namespace usp::cuda {
namespace {

// What one multiprocessor of an H100 does in a cycle. Slower tensor cores elsewhere only make padding cost more.
constexpr double kWgmmaMultiplyAdds = 2048, kMmaMultiplyAdds = 1280;
constexpr double kSharedBytes = 128, kCacheBytes = 26, kStoredBytes = 64;
constexpr double kCyclesBetweenChunks = 400, kCyclesToStartARow = 12;
// Of the cycles that a chunk takes to copy, one in this many counts even beside other work.
constexpr double kCopyCyclesPerStall = 6;

constexpr int kPixelsInTile = kTileWarps * kWarpRows * kWarpPixels;
constexpr int kMostStages = 4;

int tiles_in(const Tiling::Part& part) { return part.tiles.width * part.tiles.height; }

int chunk_bytes(const Tiling& tiling, const ConvolveSource& source) {
  return source.patch_bytes + (tiling.resident_bytes > 0 ? 0 : weight_bytes(tiling.width, source.taps));
}

// Each shape of tile that the kernels take, over these rows. Shapes that do equally well are preferred in this order.
std::vector<Tiling::Part> shapes_for(const Machine& machine, const StepForm& step, int width, Range rows) {
  const int scale = step.folding == Folding::kNone ? 1 : 2;
  const int narrowest = std::ranges::any_of(step.sources, &SourceForm::upsampled) ? kTileAlignment : kTileAlignment / 2;
  const int widest = machine.family == Family::kHopper ? kTileWarps * kWarpPixels : kWidestMmaTile;
  std::vector<Tiling::Part> shapes;
  for (const int warps_across : {4, 2, 1, 8}) {
    const int warps_down = kTileWarps / phases_of(step.folding) / warps_across;
    const Size tile{scale * kWarpPixels * warps_across, scale * kWarpRows * warps_down};
    if (warps_down == 0 || tile.width < narrowest || tile.width > widest) continue;
    shapes.push_back(
        {rows.begin, warps_across, tile, {divide_up(width, tile.width), divide_up(rows.size(), tile.height)}});
  }
  return shapes;
}

// Each way to cut a step into one part or two.
std::vector<std::vector<Tiling::Part>> cuts_for(const Machine& machine, const StepForm& step, Size pixels) {
  std::vector<std::vector<Tiling::Part>> cuts;
  for (Tiling::Part upper : shapes_for(machine, step, pixels.width, {0, pixels.height})) {
    cuts.push_back({upper});
    const Range rest{round_down(pixels.height, upper.tile.height), pixels.height};
    if (rest.begin == 0 || rest.empty()) continue;
    --upper.tiles.height;
    for (const Tiling::Part& lower : shapes_for(machine, step, pixels.width, rest)) {
      if (tiles_in(lower) < upper.tiles.width) cuts.push_back({upper, lower});
    }
  }
  return cuts;
}

// Empty if shared memory is too small, or the multiprocessors are too few for two parts.
std::optional<Tiling> lay_out(const Machine& machine, const StepForm& step, const std::vector<Tiling::Part>& parts,
                              int width, bool resident) {
  Tiling tiling{.width = width, .variants = divide_up(step.columns, width) * step.parities(), .parts = parts};
  const int at_once = std::max(machine.multiprocessors * machine.blocks_per_multiprocessor() / tiling.variants, 1);
  if (parts.size() == 1) {
    tiling.parts[0].blocks = tiling.variants * std::min(at_once, tiles_in(parts[0]));
  } else {
    // Two parts are worth having only if they finish in the fewest rounds that their tiles allow.
    const int rounds = divide_up(tiles_in(parts[0]) + tiles_in(parts[1]), at_once);
    for (Tiling::Part& part : tiling.parts) part.blocks = tiling.variants * divide_up(tiles_in(part), rounds);
    if (tiling.blocks() > tiling.variants * at_once) return std::nullopt;
  }

  int largest_chunk = 0;
  for (const SourceForm& source : step.sources)
    tiling.resident_bytes += resident ? source.blocks * weight_bytes(width, source.taps) : 0;
  for (const SourceForm& source : step.sources) {
    for (const Tiling::Part& part : parts)
      largest_chunk = std::max(largest_chunk, chunk_bytes(tiling, source_of_tile(step, source, part.tile)));
  }
  const int room = machine.shared_bytes() - tiling.resident_bytes;
  const bool one_stage = machine.family == Family::kTuring;
  tiling.stages = std::min(room / largest_chunk, one_stage ? 1 : kMostStages);
  if (tiling.stages < (one_stage ? 1 : 2)) return std::nullopt;
  tiling.ring_bytes = machine.family == Family::kHopper ? room : tiling.stages * largest_chunk;
  return tiling;
}

// The tensor cores, shared memory and the way from the cache work at once, so only the busiest of them counts.
double chunk_cycles(const Machine& machine, const StepForm& step, const Tiling& tiling, Size tile,
                    const SourceForm& source) {
  constexpr int kFragmentBytes = kWarpPixels * kPixelBytes;
  const int side = step.folds(source.upsampled) ? 2 : 3;
  const int row_step = step.folding != Folding::kNone && !source.upsampled ? 2 : 1;
  const ConvolveSource part = source_of_tile(step, source, tile);

  const int bytes_copied = chunk_bytes(tiling, part);
  const int pixel_bytes_read = kTileWarps * ((kWarpRows - 1) * row_step + side) * side * kFragmentBytes;
  const int weight_bytes_read = kTileWarps * weight_bytes(tiling.width, side * side);
  const double multiply_adds = 1.0 * kPixelsInTile * tiling.width * kBlockChannels * side * side;

  const double tensor_cores =
      multiply_adds / (machine.family == Family::kHopper ? kWgmmaMultiplyAdds : kMmaMultiplyAdds);
  const double shared_memory = (bytes_copied + pixel_bytes_read + weight_bytes_read) / kSharedBytes;
  const double cache = bytes_copied / kCacheBytes;

  const double busiest_unit = std::max({tensor_cores, shared_memory, cache});
  const double row_starts = part.patch_rows * kCyclesToStartARow;
  const double copy_stalls = cache / kCopyCyclesPerStall;
  return kCyclesBetweenChunks + busiest_unit + row_starts + copy_stalls;
}

// A tile is all its chunks, and then the stores of its halves.
double tile_cycles(const Machine& machine, const StepForm& step, const Tiling& tiling, Size tile) {
  const double stores = 2.0 * kPixelsInTile * tiling.width / kStoredBytes;
  double cycles = stores;
  for (const SourceForm& source : step.sources)
    cycles += source.blocks * chunk_cycles(machine, step, tiling, tile, source);
  return cycles;
}

// A launch lasts as long as the multiprocessor with the most tiles.
double expected_cycles(const Machine& machine, const StepForm& step, const Tiling& tiling) {
  double cycles = 0;
  for (const Tiling::Part& part : tiling.parts) {
    const int tiles_of_block = divide_up(tiles_in(part), part.blocks / tiling.variants);
    cycles = std::max(cycles, tile_cycles(machine, step, tiling, part.tile) * tiles_of_block);
  }
  return cycles * divide_up(tiling.blocks(), machine.multiprocessors);
}

}  // namespace

ConvolveSource source_of_tile(const StepForm& step, const SourceForm& source, Size tile) {
  const int rows = tile.height / (step.folds(source.upsampled) ? 2 : 1) + (step.folding == Folding::kTwoPhases ? 1 : 2);
  const int pitch = (tile.width / (source.upsampled ? 2 : 1) + 2) * kPixelBytes;
  return {.halvings = source.upsampled ? 1 : 0,
          .patch_rows = rows,
          .patch_pitch = pitch,
          .patch_bytes = round_up(rows * pitch, kCoreMatrixBytes),
          .taps = source.taps};
}

Tiling choose_tiling(const Machine& machine, const StepForm& step, Size pixels) {
  std::optional<Tiling> best;
  double fewest_cycles = DBL_MAX;
  const auto cuts = cuts_for(machine, step, pixels);
  for (const int width : step.decodes ? std::span(&kDecodedColumns, 1) : machine.widths()) {
    for (const std::vector<Tiling::Part>& parts : cuts) {
      for (const bool resident : {true, false}) {
        const std::optional<Tiling> tiling = lay_out(machine, step, parts, width, resident);
        const double cycles = tiling ? expected_cycles(machine, step, *tiling) : DBL_MAX;
        if (cycles >= fewest_cycles) continue;
        best = tiling;
        fewest_cycles = cycles;
      }
    }
  }
  assert(best);  // the narrowest kernel, with its weights streamed, fits whatever the step

  return *best;
}

}  // namespace usp::cuda
