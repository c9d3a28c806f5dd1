#include "backend/cuda/gpu.h"

#include <algorithm>

#include "backend/cuda/fat_binaries.h"
#include "base/error.h"

namespace usp::cuda {
namespace {

CUfunction find_kernel(CUmodule module, const std::string& name) {
  CUfunction function = nullptr;
  check(driver().cuModuleGetFunction(&function, module, name.c_str()), "find the kernel " + name);
  return function;
}

}  // namespace

Gpu::Gpu(CUdevice device, Machine machine, int host_threads, Ledger& ledger)
    : context_(device, ledger),
      machine_(machine),
      convolutions_(load(fat_binaries(machine.family).convolutions)),
      images_(load(fat_binaries(machine.family).images)),
      pyramid_(load(fat_binaries(machine.family).pyramid)),
      host_thread_count_(host_threads) {
  const ContextScope scope = context_.enter();
  const auto of_images = [&](const char* name) { return find_kernel(images_.get(), name); };
  const auto of_pyramid = [&](const char* name) { return find_kernel(pyramid_.get(), name); };
  kernels_ = {.reduce_image = of_images("reduce_image"),
              .encode = of_images("encode"),
              .publish = of_images("publish"),
              .copy_pixels = of_images("copy_pixels"),
              .operate = of_images("operate"),
              .encode_blocks = of_pyramid("encode_blocks"),
              .keep_layer = of_pyramid("keep_layer"),
              .pool_kept = of_pyramid("pool_kept"),
              .pool_images = of_pyramid("pool_images"),
              .pool_coarse = of_pyramid("pool_coarse"),
              .blend = of_pyramid("blend"),
              .filter_kept = {of_pyramid("filter_kept_plain"), of_pyramid("filter_kept_any")},
              .filter_images = {of_pyramid("filter_images_plain"), of_pyramid("filter_images_any")}};
  find_convolutions();
}

// Like the context, a module is the device itself and not something that the device holds, so the ledger leaves it out.
Gpu::Module Gpu::load(const void* fat_binary) const {
  const ContextScope scope = context_.enter();
  CUmodule module = nullptr;
  check(driver().cuModuleLoadData(&module, fat_binary), "load the kernels");
  return {module, [this](CUmodule loaded) {
            const ContextScope unloading = context_.enter();
            driver().cuModuleUnload(loaded);
          }};
}

void Gpu::find_convolutions() {
  const auto find = [&](const std::string& name) {
    CUfunction kernel = find_kernel(convolutions_.get(), name);
    check(driver().cuFuncSetAttribute(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, machine_.shared_bytes()),
          "grant a kernel its shared memory");
    return kernel;
  };
  kernels_.convolutions[{kDecodedColumns, Folding::kNone}] = find(join("plain_", kDecodedColumns));
  for (const int width : machine_.widths()) {
    kernels_.convolutions[{width, Folding::kNone}] = find(join("plain_", width));
    kernels_.convolutions[{width, machine_.folding()}] = find(join("folded_", width));
  }
  for (const auto& [first, second] : machine_.chains())
    kernels_.chains[{first, second}] = find(join("chain_", first, "_", second));
}

ThreadPool& Gpu::host_threads() const {
  // Copying is bound by memory, which a few threads exhaust.
  constexpr int kMostThreads = 8;
  std::call_once(pool_made_, [&] {
    pool_.emplace(
        std::min({host_thread_count_ > 0 ? host_thread_count_ : kMostThreads, kMostThreads, available_threads()}));
  });
  return *pool_;
}

}  // namespace usp::cuda
