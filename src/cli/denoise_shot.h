// Denoises the frames of a shot. While one is denoised, the next is read and the last is written.
#pragma once

#include "cli/denoisers.h"
#include "cli/observer.h"
#include "cli/shot_files.h"

namespace usp::cli {

enum class FrameStatus { kWritten, kSkipped, kFailed };

struct FrameReport {
  int number = 0;
  files::Path input, output;
  FrameStatus status = FrameStatus::kFailed;
  std::string error;
  // If it was written:
  float input_scale = 1;
  double seconds = 0;                          // of denoising
  std::optional<std::vector<int>> neighbours;  // that --temporal blended it with
};

struct ShotReport {
  std::vector<FrameReport> frames;           // those asked for, rising
  std::vector<Pick> picks;                   // in the first frame that was read
  std::vector<std::string> notes, warnings;  // of any frame, each once
  std::string device;
  double seconds = 0;

  [[nodiscard]] std::vector<int> numbers_of(FrameStatus status) const;
  // Names the frames that failed, in the form that --frames takes. Empty if none did.
  [[nodiscard]] std::string failure() const;
};

// A frame that fails is reported, and the others go on. What would fail them all is thrown, and so is cancelling.
// A frame's file does not depend on which others are asked for, so a caller may split a shot in any way. The observer
// is called on this thread only.
ShotReport denoise_shot(const ShotNames& names, Denoisers& denoisers, Observer& observer);

}  // namespace usp::cli
