#pragma once

#include "backend/backend.h"

namespace usp::cpu {

// `threads` is an upper bound; 0 takes all that the process may use.
DeviceInfo describe(int threads);
std::unique_ptr<Backend> open(int threads);

}  // namespace usp::cpu
