#include "files/orientation.h"

#include <algorithm>

#include "files/file_reader.h"

namespace usp::files {
namespace {

Picture turn_upright(const Picture& stored, Orientation orientation) {
  const Size size = orientation.turn(stored.size());
  const int channels = stored.channels();
  Picture upright(size, channels);
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; ++x) {
      int column = orientation.right_to_left ? size.width - 1 - x : x;
      int row = orientation.bottom_to_top ? size.height - 1 - y : y;
      if (orientation.rows_are_columns) std::swap(column, row);
      std::copy_n(&stored.row(row)[column * channels], channels, &upright.row(y)[x * channels]);
    }
  }
  return upright;
}

}  // namespace

Orientation Orientation::of_tag(int number) {
  if (number < 1 || number > 8) return {};
  const int corner = (number - 1) % 4;  // where the first stored pixel lies, clockwise from the top left
  return {.rows_are_columns = number > 4, .right_to_left = corner == 1 || corner == 2, .bottom_to_top = corner >= 2};
}

// A header of byte order, 42 and the first directory's offset. A directory is a count and then its entries: a tag, a
// type, a count, and four bytes that begin with a value this short.
Orientation Orientation::of_exif(std::span<const std::byte> exif) {
  constexpr uint64_t kOrientationTag = 274, kShortType = 3, kEntryBytes = 12;
  const bool is_big_endian = as_text(exif).starts_with("MM");
  const auto number_at = [&](uint64_t offset, int bytes) {  // 0 beyond the end
    uint64_t number = 0;
    for (int i = 0; i < bytes && offset + bytes <= exif.size(); ++i)
      number = number << 8 | std::to_integer<uint64_t>(exif[offset + (is_big_endian ? i : bytes - 1 - i)]);
    return number;
  };
  if ((!is_big_endian && !as_text(exif).starts_with("II")) || number_at(2, 2) != 42) return {};
  const uint64_t directory = number_at(4, 4);
  for (uint64_t index = 0; index < number_at(directory, 2); ++index) {
    const uint64_t entry = directory + 2 + index * kEntryBytes;
    if (number_at(entry, 2) == kOrientationTag && number_at(entry + 2, 2) == kShortType)
      return of_tag(static_cast<int>(number_at(entry + 8, 2)));
  }
  return {};
}

Orientation Orientation::inverse() const {
  return rows_are_columns ? Orientation{true, bottom_to_top, right_to_left} : *this;
}

Pixels turn_upright(const Pixels& stored, Orientation orientation) {
  Pixels upright{turn_upright(stored.color, orientation)};
  if (stored.alpha) upright.alpha = turn_upright(*stored.alpha, orientation);
  return upright;
}

}  // namespace usp::files
