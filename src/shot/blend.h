// Blends a denoised frame with the denoised frames around it, along the motion vectors.
//
// Each frame's error is mostly its own, so a mean of several is both steadier and nearer the truth. A neighbour counts
// as far as it shows the same surface in the same light. Its colour is judged against the noise that the network took
// out of that place, so the cleaner the render, the less difference passes for error.
#pragma once

#include <span>

#include "shot/history.h"

namespace usp {

// The frames on each side that a blend can take.
inline constexpr int kTemporalRadius = 2;

struct Neighbours {
  using Chain = std::array<const HeldFrame*, kTemporalRadius>;  // nearest first; it ends at the first null

  std::array<Chain, 2> frames{};  // by direction
};

class FrameBlender {
 public:
  // One thread's scratch, and the code for one instruction set.
  struct Worker {
    virtual ~Worker() = default;
    [[nodiscard]] virtual Size size() const = 0;  // of the largest tile that it takes
    virtual void blend(const HeldFrame& frame, const Neighbours& neighbours, Rect tile, Wrap wrap,
                       std::span<const Plane<Rgb>> results) = 0;
  };

  FrameBlender(Host& host, Wrap wrap);

  // Writes one result for each image of the frame, with the frames' worth in the spare lane. A pixel's result does not
  // depend on the region or on the threads.
  void blend(const HeldFrame& frame, const Neighbours& neighbours, Rect region, std::span<const Plane<Rgb>> results);

 private:
  Host& host_;
  Wrap wrap_;
  std::vector<std::unique_ptr<Worker>> workers_;
};

}  // namespace usp
