#pragma once

#include <gmock/gmock.h>

#include "base/error.h"

namespace usp::test {

// Matches a callable that throws a usp::Error whose message holds all of these.
template <class... Parts>
auto fails_with(const Parts&... parts) {
  return ::testing::ThrowsMessage<Error>(::testing::AllOf(::testing::HasSubstr(parts)...));
}

}  // namespace usp::test
