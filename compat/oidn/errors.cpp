#include "oidn/errors.h"

#include <atomic>
#include <cstdio>
#include <utility>

#include "oidn/environment.h"

namespace usp::oidn {
namespace {

Status status_of(Fault fault) {
  switch (fault) {
    case Fault::kInvalidArgument: return Status::kInvalidArgument;
    case Fault::kBadModel: return Status::kInvalidOperation;
    case Fault::kOutOfMemory: return Status::kOutOfMemory;
    case Fault::kUnsupported: return Status::kUnsupported;
    case Fault::kCancelled: return Status::kCancelled;
    case Fault::kDevice: break;
  }
  return Status::kUnknown;
}

// The system reuses a std::thread::id, and a new thread would inherit the error of a finished one.
uint64_t thread_number() {
  static std::atomic<uint64_t> next = 0;
  thread_local const uint64_t number = next++;
  return number;
}

}  // namespace

Problem current_problem() {
  try {
    throw;
  } catch (const Refusal& refusal) {
    return {refusal.status(), refusal.what()};
  } catch (const Error& error) {
    return {status_of(error.fault()), error.what()};
  } catch (const std::bad_alloc&) {
    return {Status::kOutOfMemory, "out of memory"};
  } catch (const std::exception& error) {
    return {Status::kUnknown, error.what()};
  } catch (...) {
    return {Status::kUnknown, "the progress callback threw an exception"};
  }
}

ErrorLog& ErrorLog::global() {
  // Never destroyed: programs release handles from their own static destructors.
  static auto* log = new ErrorLog(environment_number("OIDN_VERBOSE").value_or(0) > 0);
  return *log;
}

void ErrorLog::set_callback(ErrorCallback callback, void* user) {
  const std::lock_guard lock(mutex_);
  callback_ = callback;
  user_ = user;
}

void ErrorLog::set_prints(bool prints) {
  const std::lock_guard lock(mutex_);
  prints_ = prints;
}

void ErrorLog::report(const Problem& problem) {
  std::unique_lock lock(mutex_);
  Problem& waiting = threads_[thread_number()].waiting;
  if (waiting.status == Status::kNone) waiting = problem;
  if (prints_) std::fprintf(stderr, "Error: %s\n", problem.message.c_str());
  const auto [callback, user] = std::pair(callback_, user_);
  lock.unlock();
  if (callback != nullptr) callback(user, problem.status, problem.message.c_str());
}

Status ErrorLog::collect(const char** message) {
  if (message != nullptr) *message = nullptr;
  const std::lock_guard lock(mutex_);
  const auto found = threads_.find(thread_number());
  if (found == threads_.end()) return Status::kNone;
  auto& [waiting, collected] = found->second;
  const Status status = std::exchange(waiting.status, Status::kNone);
  if (status == Status::kNone) return status;
  collected = std::move(waiting.message);
  if (message != nullptr) *message = collected.c_str();
  return status;
}

}  // namespace usp::oidn
