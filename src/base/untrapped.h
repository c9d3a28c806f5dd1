// Renderers are often debugged with floating-point traps on, and a noisy image may hold any value.
#pragma once

#include <cfenv>

namespace usp {

// While it lives nothing traps, on this thread or on those that it starts. It leaves the caller's flags as they were.
class Untrapped {
 public:
  Untrapped() { std::feholdexcept(&callers_); }
  ~Untrapped() { std::fesetenv(&callers_); }
  Untrapped(const Untrapped&) = delete;
  Untrapped& operator=(const Untrapped&) = delete;

 private:
  std::fenv_t callers_{};
};

}  // namespace usp
