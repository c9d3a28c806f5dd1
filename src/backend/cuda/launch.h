// A kernel with its argument, as a value: it can be compared with last frame's, and started now or from a graph.
#pragma once

#include <span>
#include <variant>
#include <vector>

#include "backend/cuda/gpu.h"
#include "backend/cuda/kernels/pyramid_params.h"

namespace usp::cuda {

struct Launch {
  using Params =
      std::variant<ReduceImageParams, EncodeParams, ConvolveParams, ChainParams, CopyParams, OperationParams,
                   PublishParams, EncodeBlocksParams, KeepLayerParams, PoolParams, BlendParams, FilterParams>;

  CUfunction kernel = nullptr;
  Size blocks;
  int threads = 0, shared_bytes = 0;
  Params params;

  bool operator==(const Launch&) const = default;
};

// See kPixelsPerBlock.
Launch launch_for_each_pixel(CUfunction kernel, Size pixels, const Launch::Params& params);
Launch copy_launch(const Gpu& gpu, const CopyParams& params);

// `overlapping`: the kernel may start before the one ahead of it has ended, and waits for that by itself.
void start(const Launch& launch, CUstream stream, bool overlapping);

// A chain of launches that is started as one. It is made again only if the kernels change; new arguments are patched
// in.
class LaunchGraph {
 public:
  void start(const Context& context, std::span<const Launch> launches, CUstream stream, bool overlapping);

 private:
  void build(const Context& context, std::span<const Launch> launches, bool overlapping);

  std::vector<Launch> launches_;
  std::vector<CUgraphNode> nodes_;
  Owned<CUgraph> graph_;
  Owned<CUgraphExec> executable_;
};

}  // namespace usp::cuda
