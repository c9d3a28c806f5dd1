// POSIX's fnmatch without flags, which Windows lacks.
#pragma once

#include <string_view>

namespace usp {

// In `pattern`, * stands for any bytes, ? for one, [a-cx] for one of a set, and [!a-cx] for one outside it. After a
// backslash a character stands for itself. The time grows at most as the product of the two lengths.
bool fits_wildcards(std::string_view pattern, std::string_view text);

}  // namespace usp
