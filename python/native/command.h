// The words of `unspeckle denoise`, read by the command's own parser. They carry the options of files and arrays alike.
#pragma once

#include <vector>

#include "cli/arguments.h"
#include "cli/denoisers.h"
#include "process.h"

namespace usp::python {

class Command {
 public:
  // `words` are bytes, and follow "unspeckle denoise".
  explicit Command(const nb::list& words);

  [[nodiscard]] const cli::Invocation& invocation() const { return invocation_; }
  [[nodiscard]] const cli::DenoiseRequest& request() const;
  // How many frames on each side a frame's result depends on.
  [[nodiscard]] int radius() const { return request().options.temporal ? UNSPECKLE_WINDOW_RADIUS : 0; }

  // Each frame's number, input and output. Throws if doing a frame twice would change its result.
  [[nodiscard]] nb::list repeatable_frames() const;

  // These two return what --json prints. The second keeps its denoisers for the next call, takes `threads` if the
  // words name no number, and with `overwrites` skips no existing frame.
  [[nodiscard]] nb::str denoise(nb::handle progress) const;
  nb::str denoise_frames(std::vector<int> numbers, bool overwrites, uint32_t threads, nb::handle progress);

 private:
  cli::Invocation invocation_;
  ProcessOwned<cli::Denoisers> kept_;
};

}  // namespace usp::python
