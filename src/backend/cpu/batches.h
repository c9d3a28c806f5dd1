// Cuts a step's tiles into batches for the threads. The cut never changes a result.
#pragma once

#include <algorithm>

#include "backend/cpu/kernels.h"

namespace usp::cpu {

// Batches are numbered down each strip of tiles, so that a thread finds in its cache the rows that they share.
class Batches {
 public:
  Batches(Size tiles, int panels, int threads) : tiles_(tiles), panels_(panels) {
    // With under three batches a thread, the wait for the last one costs more than loading the weights twice as often.
    batch_tiles_ = tiles.width * tiles.height < 3 * threads * kBatchTiles ? kBatchTiles / 2 : kBatchTiles;
    full_strips_ = tiles.width / batch_tiles_;
    const int narrow_width = tiles.width % batch_tiles_;
    narrow_rows_ = narrow_width > 0 ? batch_tiles_ / narrow_width : 0;
    rectangles_ = full_strips_ * tiles.height + (narrow_width > 0 ? divide_up(tiles.height, narrow_rows_) : 0);

    // Deep levels have few tiles and many weights. Sharing out their channels repeats only the input transform, where
    // smaller rectangles would have each thread stream all the weights.
    const auto cost = [&](int share) {
      return divide_up(rectangles_ * divide_up(panels, share), threads) * (kPanelCost * share + 1);
    };
    share_ = panels;
    for (int share = panels - 1; share >= 1; --share) {
      if (cost(share) < cost(share_)) share_ = share;
    }
  }

  [[nodiscard]] int count() const { return rectangles_ * divide_up(panels_, share_); }

  // Empty past the end.
  [[nodiscard]] Batch operator[](int index) const {
    if (index >= count()) return {};
    const int first_panel = index / rectangles_ * share_, rectangle = index % rectangles_;
    const int strip = std::min(rectangle / tiles_.height, full_strips_);
    const int rows = strip < full_strips_ ? 1 : narrow_rows_, top = (rectangle - strip * tiles_.height) * rows;
    return {.tiles = {Range{0, batch_tiles_}.shifted(strip * batch_tiles_).within({0, tiles_.width}),
                      Range{top, top + rows}.within({0, tiles_.height})},
            .panels = Range{first_panel, first_panel + share_}.within({0, panels_})};
  }

 private:
  static constexpr int kPanelCost = 4;  // roughly, in input transforms

  Size tiles_;
  int panels_;
  int batch_tiles_ = 0;
  int full_strips_ = 0;
  int narrow_rows_ = 0;  // of a batch in the last, narrower strip
  int rectangles_ = 0;
  int share_ = 0;  // panels in a batch
};

}  // namespace usp::cpu
