// Numbered files: patterns such as in.####.exr, and lists of frames such as 1-240x2.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "files/text.h"

namespace usp::files {

inline constexpr int kLargestFrameNumber = 999'999'999;
inline constexpr int kMostFrames = 1'000'000;

// A path with a place for a number in its file name.
struct FramePattern {
  std::string before, after;
  int digits = 1;  // at least; as in printf, a sign counts as one

  // The last run of # in the file name, else its last %d or %04d.
  static std::optional<FramePattern> parse(const std::string& path);

  [[nodiscard]] std::string at(int number) const;
  // The numbers of the files that exist, rising. Throws if there are none.
  [[nodiscard]] std::vector<int> find_frames() const;
};

// A file's name around a run of digits. The padding is left open.
struct NumberedName {
  std::string before, after;
  int number = 0;
};
// One for each run before the extension, the likeliest to be a frame's number first.
std::vector<NumberedName> split_at_numbers(const Path& path);

// Numbers and ranges between commas. A range may have a step, as 1-9x2 or 1-9:2. Returns them rising and each once, or
// nothing if the text is anything else or past the limits.
std::optional<std::vector<int>> parse_frames(std::string_view text);
// Rising numbers, as parse_frames takes them.
std::string format_frames(std::span<const int> numbers);

}  // namespace usp::files
