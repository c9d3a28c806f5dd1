// Tells whether --temporal had the frames that it needs.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace usp::cli {

// For each frame that was written, those that it was blended with.
using Neighbours = std::map<int, std::vector<int>>;

// Both return a warning, or nothing. `numbers` are the frames that were asked for or found.
std::optional<std::string> find_lonely_frames(const std::set<int>& numbers);
std::optional<std::string> find_lost_neighbours(const std::set<int>& numbers, const Neighbours& neighbours);

}  // namespace usp::cli
