#pragma once

#include "backend/backend.h"

namespace usp::cpu {

// `threads` 0: all that the process may use.
DeviceInfo describe(int threads);
std::unique_ptr<Backend> open(int threads);

}  // namespace usp::cpu
