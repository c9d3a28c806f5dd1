// How tensors and weights lie in memory. The host and the kernels both include this.
//
// A row of a tensor is [block][stored pixel][16 channels] in half precision, so a pixel of a block is one 32-byte
// sector and one step of a tensor core's K. Stored pixel 0 is the zero margin at x = -1.
#pragma once

#include <array>
#include <cstdint>

#include "base/geometry.h"

namespace usp::cuda {

using DeviceAddress = unsigned long long;

inline constexpr int kBlockChannels = 16;
inline constexpr int kPixelBytes = 2 * kBlockChannels;

// Rows are copied to shared memory as they are, where `ldmatrix` reads the same 16 bytes of eight pixels at once. So
// that those meet all the banks, the 16-byte pieces of each 128 bytes are permuted. No permutation suits both ways of
// reading, so a tensor has the one that its busier reader needs. Either repeats every 16 pixels.
enum class Swizzle : uint32_t { kForNeighbours = 1, kForEveryOtherPixel = 3 };

constexpr uint32_t swizzled_offset(int stored_pixel, int byte, Swizzle swizzle) {
  const uint32_t offset = stored_pixel * kPixelBytes + byte;
  return offset ^ (offset >> 7 & static_cast<uint32_t>(swizzle)) << 4;
}

// The rows of a tensor that one launch touches.
struct TensorView {
  // Rows that follow each other in memory, up to the next run's first.
  struct Run {
    int first_row = INT32_MAX;
    int64_t jump = 0;  // from where the run before would have them; for the first, the address of its row 0

    bool operator==(const Run&) const = default;
  };

  Range rows;
  std::array<Run, 3> runs;  // the rows carried in, the band's own, and those carried out; or a ring's two ends
  int width = 0, blocks = 0;
  int block_bytes = 0, row_bytes = 0;
  Swizzle swizzle = Swizzle::kForNeighbours;

  // Sums and not choices, which the compiler would turn into branches.
  [[nodiscard]] constexpr DeviceAddress row(int y) const {
    const auto jump = [&](int run) { return runs[run].jump & -static_cast<int64_t>(y >= runs[run].first_row); };
    return runs[0].jump + jump(1) + jump(2) + static_cast<int64_t>(y) * row_bytes;
  }
  bool operator==(const TensorView&) const = default;
};

// The weights of one block of input channels are [output channel / 8][tap][2][8 outputs][8 inputs]. Each innermost
// matrix is what `wgmma` calls a core matrix, and `ldmatrix` a matrix. Any multiple of 8 outputs is contiguous.
inline constexpr int kCoreMatrixBytes = 128;
inline constexpr int kTapBytes = 2 * kCoreMatrixBytes;

constexpr int weight_bytes(int outputs, int taps) { return outputs * taps * (kTapBytes / 8); }

// Lane t of each four ends up with columns 2t, 2t + 1, 2t + 8 and 2t + 9 of 16. Columns are ordered so that those are
// four neighbouring channels, and one store.
constexpr int channel_of_column(int column) {
  return (column & ~15) | (column & 6) << 1 | (column & 8) >> 2 | (column & 1);
}

// The last step has 8 columns, of which lane t's first is colour channel t.
inline constexpr int kDecodedColumns = 8;
// So narrow a multiplication takes as long as one twice as wide. In a chain, lane t's first three columns are therefore
// the three rows of channel t's kernel, which leaves only the horizontal taps and a third of the multiplications.
inline constexpr int kStackedColumns = 16, kStackedTaps = 3;

}  // namespace usp::cuda
