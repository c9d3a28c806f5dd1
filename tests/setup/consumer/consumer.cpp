// Denoises a speckled grey image from C++17, and succeeds if nine tenths of the squared error are gone.
#include <unspeckle/unspeckle.hpp>

#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

#if defined(EXPECT_DEFAULT_SETTINGS) && (__cplusplus != 201703L || defined(NDEBUG) || defined(__OPTIMIZE__))
#error "Unspeckle's own compiler settings have reached the project that uses it"
#endif

static double squared_error(const std::vector<float>& grey) {
  double sum = 0;
  for (const float value : grey) sum += (value - 0.5) * (value - 0.5);
  return sum;
}

int main() {
  constexpr uint32_t kSide = 64;
  std::mt19937 random;
  std::vector<float> noisy(kSide * kSide), clean(noisy.size());
  for (float& value : noisy) value = std::uniform_real_distribution<float>()(random);

  unspeckle::Frame frame;
  frame.color = unspeckle::Image(noisy.data(), kSide, kSide, 1);
  frame.output = unspeckle::Image(clean.data(), kSide, kSide, 1);
  unspeckle::Denoiser().denoise(frame);

  const double before = squared_error(noisy), after = squared_error(clean);
  std::printf("denoised with %s: squared error from %g to %g\n", unspeckle_version(), before, after);
  return after < before / 10 ? EXIT_SUCCESS : EXIT_FAILURE;
}
