#include "files/orientation.h"

#include <gtest/gtest.h>

#include <random>

namespace usp::files {
namespace {

using namespace std::string_literals;

// As a camera writes it: little-endian, with the maker's name before an orientation of 6.
const std::string kCamerasExif =
    "II*\0\x08\0\0\0\x02\0"s + "\x0F\x01\x02\0\x04\0\0\0Cam\0"s + "\x12\x01\x03\0\x01\0\0\0\x06\0\0\0"s + "\0\0\0\0"s;

bool is_turned(const std::string& exif) {
  const std::vector<char> exactly(exif.begin(), exif.end());  // so that a sanitizer sees a read past the end
  return Orientation::of_exif(std::as_bytes(std::span(exactly))).rows_are_columns;
}

TEST(ExifOrientation, IsFoundAmongOtherEntriesIfItIsWhole) {
  constexpr size_t kEndOfValue = 32;
  for (size_t size = 0; size <= kCamerasExif.size(); ++size)
    EXPECT_EQ(is_turned(kCamerasExif.substr(0, size)), size >= kEndOfValue) << size;
}

TEST(ExifOrientation, OfADamagedHeaderIsUpright) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    std::string exif = kCamerasExif;
    const size_t place = trial % 7 < 4 ? trial % 7 : trial % 7 + 1;  // the offset's low byte may still lead to it
    exif[place] = static_cast<char>(exif[place] ^ (1 + random() % 255));
    EXPECT_FALSE(is_turned(exif)) << place;
  }
}

}  // namespace
}  // namespace usp::files
