// One GPU with its kernels loaded: what all the networks on it share. Safe on any number of threads.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "backend/cuda/context.h"
#include "backend/cuda/family.h"
#include "platform/thread_pool.h"

namespace usp::cuda {

struct Kernels {
  // See FilterParams.
  struct Filters {
    CUfunction plain, any;
  };

  CUfunction reduce_image, encode, publish, copy_pixels, operate;
  CUfunction encode_blocks, keep_layer, pool_kept, pool_images, pool_coarse, blend;
  Filters filter_kept, filter_images;
  std::map<std::pair<int, Folding>, CUfunction> convolutions;  // by width
  std::map<std::pair<int, int>, CUfunction> chains;
};

class Gpu {
 public:
  Gpu(CUdevice device, Machine machine, int host_threads, Ledger& ledger);

  [[nodiscard]] const Context& context() const { return context_; }
  [[nodiscard]] const Machine& machine() const { return machine_; }
  [[nodiscard]] const Kernels& kernels() const { return kernels_; }

  // For the pixels of host images. No thread starts until there are some.
  [[nodiscard]] ThreadPool& host_threads() const;

 private:
  using Module = std::unique_ptr<CUmod_st, std::function<void(CUmodule)>>;

  [[nodiscard]] Module load(const void* fat_binary) const;
  void find_convolutions();

  Context context_;
  Machine machine_;
  Module convolutions_, images_, pyramid_;
  Kernels kernels_;

  int host_thread_count_;
  mutable std::once_flag pool_made_;
  mutable std::optional<ThreadPool> pool_;
};

}  // namespace usp::cuda
