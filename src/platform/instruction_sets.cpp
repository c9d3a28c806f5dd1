// The few functions that Highway's headers expect of its library, which distributions ship only as a shared one. With
// these in its place our libraries need none, and cannot meet a host's other version.
#include <hwy/targets.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>

#if HWY_ARCH_X86_64
#include <cpuid.h>
#endif

namespace usp {
namespace {

std::atomic<int64_t> targets_under_test = 0;

// Each target needs what its HWY_TARGET_STR names. The builtin also asks whether the system saves the registers.
int64_t detect_targets() {
  int64_t targets = HWY_ENABLED_BASELINE;
#if HWY_ARCH_X86_64
#define USP_HAS(feature) (__builtin_cpu_supports(feature) != 0)
  __builtin_cpu_init();
  if (!(USP_HAS("ssse3") && USP_HAS("sse4.1") && USP_HAS("sse4.2") && USP_HAS("pclmul") && USP_HAS("aes")))
    return targets;
  targets |= HWY_SSE4;

  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  const bool has_f16c = __get_cpuid(1, &eax, &ebx, &ecx, &edx) != 0 && (ecx & bit_F16C) != 0;  // unknown to Clang's
  if (!(USP_HAS("avx2") && USP_HAS("bmi") && USP_HAS("bmi2") && USP_HAS("fma") && has_f16c)) return targets;
  targets |= HWY_AVX2;

  if (USP_HAS("avx512f") && USP_HAS("avx512vl") && USP_HAS("avx512dq") && USP_HAS("avx512bw")) targets |= HWY_AVX3;
#undef USP_HAS
#endif
  return targets;
}

}  // namespace
}  // namespace usp

// NOLINTBEGIN(readability-identifier-naming, cert-dcl50-cpp): Highway's declarations
namespace hwy {

int64_t SupportedTargets() {
  static const int64_t detected = usp::detect_targets();
  const int64_t under_test = usp::targets_under_test;
  return under_test != 0 ? under_test : detected;
}

void SetSupportedTargetsForTest(int64_t targets) {
  usp::targets_under_test = targets;
  GetChosenTarget().DeInit();
}

ChosenTarget& GetChosenTarget() {
  static ChosenTarget chosen;
  return chosen;
}

// Only its asserts call this.
void Abort(const char* file, int line, const char* /*format*/, ...) {
  std::fprintf(stderr, "%s:%d: an assertion of Highway failed\n", file, line);
  std::abort();
}

}  // namespace hwy
// NOLINTEND(readability-identifier-naming, cert-dcl50-cpp)
