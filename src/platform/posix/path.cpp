#include "platform/path.h"

namespace usp {

size_t start_of_name(std::string_view path) { return path.rfind('/') + 1; }

}  // namespace usp
