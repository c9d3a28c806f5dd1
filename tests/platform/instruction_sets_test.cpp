#include <gtest/gtest.h>
#include <hwy/targets.h>

#include "platform/dynamic_library.h"

namespace usp {
namespace {

TEST(InstructionSets, AreThoseThatHighwaysOwnLibraryFinds) {
  const auto highway = DynamicLibrary::open("libhwy.so.1");
  if (!highway) GTEST_SKIP() << DynamicLibrary::last_error();
  const auto theirs = highway->find<int64_t()>("_ZN3hwy16SupportedTargetsEv");
  ASSERT_NE(theirs, nullptr);
  constexpr int64_t kTuned = HWY_SSE4 | HWY_AVX2 | HWY_AVX3;
  EXPECT_EQ(hwy::SupportedTargets() & kTuned, theirs() & kTuned);
}

}  // namespace
}  // namespace usp
