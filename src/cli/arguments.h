// Turns the command line into a request. It opens no file.
#pragma once

#include <span>
#include <variant>

#include "cli/bench.h"
#include "cli/calibrate.h"
#include "cli/compare.h"
#include "cli/denoise_options.h"
#include "cli/inspect.h"
#include "cli/shot_files.h"

namespace usp::cli {

// For --help and --version.
struct TextRequest {
  std::string text;
};

struct DenoiseRequest {
  ShotNames names;
  DenoiseOptions options;
};

struct DevicesRequest {};

struct Invocation {
  std::variant<TextRequest, DenoiseRequest, InspectRequest, CompareRequest, DevicesRequest, BenchRequest,
               CalibrateRequest>
      request;
  bool json = false, quiet = false;
};

// `arguments` begins with the program's name. Throws UsageError.
Invocation parse_arguments(std::span<const char* const> arguments);

}  // namespace usp::cli
