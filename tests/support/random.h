// Seeded randomness that is the same with every standard library.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>

namespace usp::test {

class Random {
 public:
  explicit Random(uint32_t seed) : engine_(seed) {}

  int between(int low, int high) { return low + static_cast<int>(engine_() % (high - low + 1)); }
  float uniform(float low, float high) { return low + (high - low) * static_cast<float>(engine_() >> 8) * 0x1p-24F; }
  bool one_in(int n) { return between(1, n) == 1; }
  template <class T>
  T among(std::initializer_list<T> choices) {
    return choices.begin()[between(0, static_cast<int>(choices.size()) - 1)];
  }

 private:
  std::mt19937 engine_;
};

}  // namespace usp::test
