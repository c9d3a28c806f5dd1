// What std::thread lacks.
#pragma once

#include <cstdint>

namespace usp {

// A new thread may inherit the one core to which a renderer has pinned its creator. This gives it all the process's.
void unpin_this_thread();

// Changes in the child of a fork, which has none of its parent's other threads.
int64_t process_id();

}  // namespace usp
