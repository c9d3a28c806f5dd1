// Operations on images in host memory, whatever device runs the network.
#pragma once

#include "backend/backend.h"
#include "platform/thread_pool.h"

namespace usp {

// It also takes scratch images whose pixels and rows lie further apart.
class HostOperator final : public Operator {
 public:
  explicit HostOperator(ThreadPool& threads) : threads_(threads) {}

  void run(const Operation& operation, void* cuda_stream) override;
  Measurement measure(const ImageView& image, bool statistics, void* cuda_stream) override;
  void wait(void* /*cuda_stream*/) override {}

 private:
  ThreadPool& threads_;
};

}  // namespace usp
