#include "platform/wildcards.h"

#include <gtest/gtest.h>

#include <random>
#include <string>
#include <vector>

#if __has_include(<fnmatch.h>)
#include <fnmatch.h>
#endif

namespace usp {
namespace {

TEST(Wildcards, StandForBytesAndSets) {
  EXPECT_TRUE(fits_wildcards("diff*.?", "diffuse.direct.R"));
  EXPECT_FALSE(fits_wildcards("diff*.?", "diffuse.direct"));
  EXPECT_TRUE(fits_wildcards("light[1-3x][!0-9]", "light2a"));
  EXPECT_FALSE(fits_wildcards("light[1-3x][!0-9]", "light22"));
  EXPECT_TRUE(fits_wildcards("a[b", "a[b"));
  EXPECT_TRUE(fits_wildcards("a\\[0]", "a[0]"));
}

TEST(Wildcards, ManyStarsTakeNoExponentialTime) {
  std::string pattern;
  for (int star = 0; star < 100; ++star) pattern += "*a";
  EXPECT_FALSE(fits_wildcards(pattern + "b", std::string(1000, 'a')));
}

TEST(Wildcards, AgreeWithFnmatch) {
#if __has_include(<fnmatch.h>)
  std::mt19937 random(1);
  const auto some_of = [&](const std::vector<std::string>& pieces) {
    std::string text;
    for (auto count = random() % 5; count > 0; --count) text += pieces[random() % pieces.size()];
    return text;
  };
  int matches = 0;
  for (int trial = 0; trial < 20000; ++trial) {
    const std::string pattern = some_of({"a", "b", "*", "*", "?", "]", "[a-b]", "[!a]", "[^b]", "[]a]", "[a-]", "\\*"});
    const std::string text = some_of({"a", "b", "c", "*", "]", "-"});
    const bool expected = fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
    ASSERT_EQ(fits_wildcards(pattern, text), expected) << pattern << " on " << text;
    matches += static_cast<int>(expected);
  }
  EXPECT_GT(matches, 1000);
#else
  GTEST_SKIP() << "this system has no fnmatch";
#endif
}

}  // namespace
}  // namespace usp
