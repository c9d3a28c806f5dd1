#include "oidn/runtime.h"

#include <utility>

#include "oidn/errors.h"

namespace usp::oidn {
namespace {

[[noreturn]] void refuse_interop() {
  refuse(Status::kInvalidOperation, "only CUDA devices have external memory and semaphores");
}

}  // namespace

void Runtime::sync() {
  wait();
  if (first_error_) std::rethrow_exception(std::exchange(first_error_, nullptr));
}

Address Runtime::import_memory(unsigned /*type*/, int /*fd*/, size_t /*bytes*/) { refuse_interop(); }

SemaphoreHandle Runtime::import_semaphore(unsigned /*type*/, int /*fd*/) { refuse_interop(); }

void Runtime::use_semaphores(SemaphoreOperation /*operation*/, std::span<void* const> /*handles*/,
                             const uint64_t* /*values*/) {
  refuse_interop();
}

std::shared_ptr<Denoiser> Runtime::make_denoiser(Settings settings) {
  std::shared_ptr<Denoiser> denoiser(new Denoiser(engine_, std::move(settings)), [this](Denoiser* finished) {
    denoisers_.erase(finished);
    delete finished;
  });
  denoisers_.insert(denoiser.get());
  return denoiser;
}

void Runtime::prepare(Denoiser& denoiser, const Request& request) {
  try {
    denoiser.prepare(request);
  } catch (const Error& error) {
    if (error.fault() != Fault::kOutOfMemory || denoisers_.size() == 1) throw;
    for (Denoiser* other : denoisers_) other->release();
    denoiser.prepare(request);
  }
}

}  // namespace usp::oidn
