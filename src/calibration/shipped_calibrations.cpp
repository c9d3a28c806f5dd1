#include "calibration/shipped_calibrations.h"

#include "base/error.h"

namespace usp {
namespace {

struct File {
  std::string_view model_name, text;
};

constexpr File kFiles[] = {
#include "calibration_files.inc"
};

}  // namespace

std::string_view shipped_calibration(std::string_view model_name) {
  for (const File& file : kFiles) {
    if (file.model_name == model_name) return file.text;
  }
  fail(Fault::kUnsupported, "int8 needs a calibration, and ", quote(model_name),
       " has none: only Unspeckle's networks do, and OIDN's for HDR with albedo and normal; 'unspeckle calibrate' "
       "makes one");
}

}  // namespace usp
