#include "backend/cuda/launch.h"

#include <algorithm>

namespace usp::cuda {
namespace {

// The driver only reads it.
void* argument_of(const Launch& launch) {
  return std::visit([](const auto& params) { return const_cast<void*>(static_cast<const void*>(&params)); },
                    launch.params);
}

void with_node(const Launch& launch, const auto& use) {
  void* argument = argument_of(launch);
  const CUDA_KERNEL_NODE_PARAMS node{.func = launch.kernel,
                                     .gridDimX = static_cast<unsigned>(launch.blocks.width),
                                     .gridDimY = static_cast<unsigned>(launch.blocks.height),
                                     .gridDimZ = 1,
                                     .blockDimX = static_cast<unsigned>(launch.threads),
                                     .blockDimY = 1,
                                     .blockDimZ = 1,
                                     .sharedMemBytes = static_cast<unsigned>(launch.shared_bytes),
                                     .kernelParams = &argument};
  use(node);
}

}  // namespace

Launch launch_for_each_pixel(CUfunction kernel, Size pixels, const Launch::Params& params) {
  return {kernel, {pixels.height, divide_up(pixels.width, kPixelsPerBlock)}, kPixelsPerBlock, 0, params};
}

Launch copy_launch(const Gpu& gpu, const CopyParams& params) {
  return launch_for_each_pixel(gpu.kernels().copy_pixels, params.rect.size(), params);
}

void start(const Launch& launch, CUstream stream, bool overlapping) {
  CUlaunchAttribute overlap{.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION};
  overlap.value.programmaticStreamSerializationAllowed = 1;
  with_node(launch, [&](const CUDA_KERNEL_NODE_PARAMS& node) {
    const CUlaunchConfig config{node.gridDimX,       node.gridDimY, 1,        node.blockDimX,       1, 1,
                                node.sharedMemBytes, stream,        &overlap, overlapping ? 1U : 0U};
    check(driver().cuLaunchKernelEx(&config, node.func, node.kernelParams, nullptr), "start a kernel");
  });
}

void LaunchGraph::start(const Context& context, std::span<const Launch> launches, CUstream stream, bool overlapping) {
  if (!std::ranges::equal(launches, launches_, {}, &Launch::kernel, &Launch::kernel))
    build(context, launches, overlapping);
  for (size_t i = 0; i < launches.size(); ++i) {
    if (launches[i] == launches_[i]) continue;
    with_node(launches[i], [&](const CUDA_KERNEL_NODE_PARAMS& node) {
      check(driver().cuGraphExecKernelNodeSetParams(executable_.get(), nodes_[i], &node), "update a graph");
    });
    launches_[i] = launches[i];
  }
  check(driver().cuGraphLaunch(executable_.get(), stream), "start a graph");
}

void LaunchGraph::build(const Context& context, std::span<const Launch> launches, bool overlapping) {
  launches_.clear();
  nodes_.assign(launches.size(), nullptr);
  CUgraph graph = nullptr;
  check(driver().cuGraphCreate(&graph, 0), "create a graph");
  graph_ = context.own(graph, driver().cuGraphDestroy);

  const CUgraphEdgeData early{.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC,
                              .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
  for (size_t i = 0; i < launches.size(); ++i) {
    with_node(launches[i], [&](const CUDA_KERNEL_NODE_PARAMS& node) {
      check(driver().cuGraphAddKernelNode(&nodes_[i], graph, nullptr, 0, &node), "add to a graph");
    });
    if (i == 0) continue;
    check(driver().cuGraphAddDependencies_v2(graph, &nodes_[i - 1], &nodes_[i], overlapping ? &early : nullptr, 1),
          "add to a graph");
  }
  CUgraphExec executable = nullptr;
  check(driver().cuGraphInstantiateWithFlags(&executable, graph, 0), "prepare a graph");
  executable_ = context.own(executable, driver().cuGraphExecDestroy);
  launches_.assign(launches.begin(), launches.end());
}

}  // namespace usp::cuda
