// Reference counts, which the program and the library's own objects share.
#pragma once

#include <atomic>
#include <memory>

namespace usp::oidn {

class Counted {
 public:
  void retain() noexcept { ++references_; }
  // Whether that was the last reference.
  [[nodiscard]] bool release() noexcept { return --references_ == 0; }

 private:
  std::atomic<size_t> references_ = 1;
};

struct Release {
  void operator()(auto* counted) const noexcept {
    if (counted->release()) delete counted;
  }
};

template <class T>
using Reference = std::unique_ptr<T, Release>;

template <class T>
Reference<T> share(T& counted) {
  counted.retain();
  return Reference<T>(&counted);
}

}  // namespace usp::oidn
