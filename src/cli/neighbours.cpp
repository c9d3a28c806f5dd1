#include "cli/neighbours.h"

#include <unspeckle/unspeckle.h>

#include <algorithm>

#include "base/error.h"
#include "files/sequence.h"

namespace usp::cli {

std::optional<std::string> find_lonely_frames(const std::set<int>& numbers) {
  if (numbers.empty() || std::ranges::any_of(numbers, [&](int number) { return numbers.contains(number + 1); }))
    return {};
  return "no two frames have numbers that follow each other, so --temporal has nothing to blend";
}

// --skip-existing would keep these frames as they are. A frame before the first or after the last is not lost.
std::optional<std::string> find_lost_neighbours(const std::set<int>& numbers, const Neighbours& neighbours) {
  if (numbers.empty() || find_lonely_frames(numbers)) return {};
  std::set<int> lost, spoiled;
  for (const auto& [number, blended] : neighbours) {
    const int last = std::min(number + UNSPECKLE_WINDOW_RADIUS, *numbers.rbegin());
    for (int other = std::max(number - UNSPECKLE_WINDOW_RADIUS, *numbers.begin()); other <= last; ++other) {
      if (other == number || std::ranges::count(blended, other) > 0) continue;
      lost.insert(other);
      spoiled.insert(number);
    }
  }
  if (lost.empty()) return {};
  const auto listed = [](const std::set<int>& frames) {
    return files::format_frames(std::vector(frames.begin(), frames.end()));
  };
  return join("frames ", listed(spoiled), " were blended without ", listed(lost),
              "; once that is mended, delete them or run them again without --skip-existing");
}

}  // namespace usp::cli
