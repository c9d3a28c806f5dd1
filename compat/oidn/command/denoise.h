// What oidnDenoise does. Scripts read its output, so the lines have the form of Intel's.
#pragma once

#include "oidn/command/options.h"

namespace usp::oidn::command {

void list_devices();
void denoise(const Options& options);

}  // namespace usp::oidn::command
