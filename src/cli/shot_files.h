// Turns what the user names into the frames of a shot.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "files/sequence.h"

namespace usp::cli {

// A file that really has a # in its name is no pattern.
std::optional<files::FramePattern> input_pattern(const files::Path& path);
// By the numbers in their names if they are one sequence, and else from 1 in the order given.
std::map<int, files::Path> number_files(const std::vector<files::Path>& inputs);

struct ShotNames {
  std::vector<files::Path> inputs;         // one pattern, or files
  files::Path output;                      // a pattern, a folder, or a file if there is one frame
  std::optional<std::vector<int>> frames;  // rising. Empty: from the first that exists to the last
  bool skip_existing = false;
  bool is_part = false;  // of a shot whose missing neighbours the caller reports, once it has every part

  // Otherwise it is one file into another.
  [[nodiscard]] bool is_shot() const;
};

struct ShotFrame {
  int number = 0;
  files::Path input;  // empty if a list has no such frame
  files::Path output;
  bool is_wanted = true;  // otherwise it is only a neighbour of one that is
};

// The frames asked for, rising, and those within `radius` of them. Whether a neighbour exists is left open.
// Throws UsageError if an output would be written twice, or would replace an input that is still needed.
std::vector<ShotFrame> list_frames(const ShotNames& names, int radius);

}  // namespace usp::cli
