// Errors: exceptions inside, and at the boundary a status that each thread collects for itself.
#pragma once

#include <map>
#include <mutex>
#include <string>

#include "base/error.h"
#include "oidn/interface.h"

namespace usp::oidn {

class Refusal : public std::runtime_error {
 public:
  Refusal(Status status, const std::string& message) : std::runtime_error(message), status_(status) {}
  [[nodiscard]] Status status() const noexcept { return status_; }

 private:
  Status status_;
};

template <class... Parts>
[[noreturn]] void refuse(Status status, const Parts&... parts) {
  throw Refusal(status, join(parts...));
}

template <class T>
T* require(T* pointer, std::string_view name) {
  if (pointer == nullptr) refuse(Status::kInvalidArgument, name, " is NULL");
  return pointer;
}

struct Problem {
  Status status = Status::kNone;
  std::string message;
};

// What the exception that is being handled means to the caller.
Problem current_problem();

// The errors of one device, or those that belong to none. Safe on any number of threads.
class ErrorLog {
 public:
  explicit ErrorLog(bool prints) : prints_(prints) {}
  static ErrorLog& global();

  void set_callback(ErrorCallback callback, void* user);
  void set_prints(bool prints);

  // Keeps the problem unless this thread has an earlier one to collect, and tells the callback, which may throw.
  void report(const Problem& problem);
  // Forgets this thread's problem. The message lasts until the thread collects again.
  Status collect(const char** message);

 private:
  struct ThreadErrors {
    Problem waiting;
    std::string collected;
  };

  std::mutex mutex_;
  bool prints_;
  ErrorCallback callback_ = nullptr;
  void* user_ = nullptr;
  std::map<uint64_t, ThreadErrors> threads_;
};

}  // namespace usp::oidn
