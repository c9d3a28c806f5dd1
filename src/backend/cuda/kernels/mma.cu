// The convolution for every other GPU, on `mma.sync`. A block of 8 warps stays on its multiprocessor. All of them copy
// chunks into equal stages of shared memory, a few ahead of the one that they multiply. Turing cannot copy
// asynchronously, so there a block has one stage, and two blocks take turns at the tensor cores.
//
// Registers: 2 x width for the sums, 24 for a column of patch rows (36 when folded), and 4 for 16 columns of weights.
//
// tile.cuh has the method, and layout.h the tensors and weights. Fragments are as NVIDIA's PTX ISA lays them out.
#include "backend/cuda/kernels/epilogue.cuh"
#include "backend/cuda/kernels/mma.cuh"

namespace usp::cuda {

constexpr int kThreads = kTileWarps * kWarpSize, kCopyBytes = 16;

#if __CUDA_ARCH__ >= 800
constexpr bool kCopiesAhead = true;

__device__ void copy_piece(SharedAddress to, DeviceAddress from) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(from) : "memory");
}
__device__ void end_chunk_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }
// Until only the latest `chunks`, at most 2, are still on their way.
__device__ void await_copies_but(int chunks) {
  if (chunks == 0) asm volatile("cp.async.wait_group 0;" ::: "memory");
  if (chunks == 1) asm volatile("cp.async.wait_group 1;" ::: "memory");
  asm volatile("cp.async.wait_group 2;" ::: "memory");
}
#else
constexpr bool kCopiesAhead = false;

__device__ void copy_piece(SharedAddress to, DeviceAddress from) {
  *static_cast<uint4*>(__cvta_shared_to_generic(to)) = __ldg(reinterpret_cast<const uint4*>(from));
}
__device__ void end_chunk_copies() {}
__device__ void await_copies_but(int /*chunks*/) {}
#endif

__device__ int next_stage(const ConvolveParams& p, int stage_at) {
  return stage_at + p.stage_bytes == p.ring_bytes ? 0 : stage_at + p.stage_bytes;
}

// By kTeam threads, of which this is number `thread`. A fixed bound leaves neither a loop nor a branch.
template <int kTeam, int kMostBytes>
__device__ void copy_run(SharedAddress to, DeviceAddress from, int bytes, int thread) {
  const int first = thread * kCopyBytes;
#pragma unroll
  for (int at = 0; at < kMostBytes; at += kTeam * kCopyBytes) {
    if (at < bytes - first) copy_piece(to + first + at, from + first + at);
  }
}

// Adds one chunk. A fragment of weights serves four rows, and a fragment of pixels all columns and up to three taps.
// `meanwhile` is called once, part of the way through.
template <int kWidth, int kTaps, int kStep>
__device__ void multiply_chunk(Sums<kWidth>& sums, Stencil<kTaps, kStep> stencil, const Operands& operands,
                               SharedAddress patch, SharedAddress weights, const auto& meanwhile) {
  const int lane = lane_index();
  // The last step has only 8 columns, and loads them twice.
  weights += operands.first_tap + lane % 16 * 16 + (kWidth > 8 ? lane / 16 * operands.group_pitch : 0);
#pragma unroll
  for (int dx = 0; dx < kTaps; ++dx) {
    if (dx == 1) meanwhile();
    uint32_t pixels[stencil.kPatchRows][4];
#pragma unroll
    for (int y = 0; y < stencil.kPatchRows; ++y)
      load_matrices(pixels[y], patch + y * operands.patch_pitch + operands.columns[dx]);
#pragma unroll
    for (int dy = 0; dy < kTaps; ++dy) {
#pragma unroll
      for (int group = 0; group < kWidth / 8; group += 2) {
        uint32_t b[4];
        load_matrices(b, weights + group * operands.group_pitch + (dy * kTaps + dx) * kTapBytes);
#pragma unroll
        for (int row = 0; row < kWarpRows; ++row) {
          const auto& a = pixels[row * kStep + dy];
          mma(&sums[row][4 * group], a, b[0], b[1]);
          if constexpr (kWidth > 8) mma(&sums[row][4 * group + 4], a, b[2], b[3]);
        }
      }
    }
  }
}

// Walks the block's chunks, tile after tile, and copies each into the next stage. A warp copies every eighth patch row,
// whose addresses its first lanes keep.
template <int kWidth, Folding kFolding>
class ChunkCopier {
 public:
  static constexpr int kMostWeightBytes = weight_bytes(kWidth, kFolding == Folding::kNone ? 9 : 16);

  __device__ ChunkCopier(const ConvolveParams& params, const Tiler<kWidth, kFolding>& tiler, SharedAddress ring,
                         int warp)
      : p_(params), tiler_(tiler), tile_(params), ring_(ring), warp_(warp) {
    begin_source();
  }

  __device__ void copy_next() {
    if (!tile_.done()) {
      const ConvolveSource& source = own_part(p_).sources[source_];
      const int streamed = tiler_.streamed_bytes(source);
#pragma unroll 1
      for (int row = warp_; row < source.patch_rows; row += kTileWarps) {
        copy_run<kWarpSize, (kWidestMmaTile + 2) * kPixelBytes>(ring_ + stage_at_ + streamed + row * source.patch_pitch,
                                                                __shfl_sync(kAllLanes, row_.from, row / kTileWarps),
                                                                row_bytes_, lane_index());
      }
      copy_run<kThreads, kMostWeightBytes>(ring_ + stage_at_, weights_ + tiler_.slice_offset(source), streamed,
                                           threadIdx.x);
      advance(source);
    }
    end_chunk_copies();
  }

 private:
  __device__ void advance(const ConvolveSource& source) {
    stage_at_ = next_stage(p_, stage_at_);
    weights_ += tiler_.chunk_stride(source);
    row_.next_block();
    if (--blocks_left_ > 0) return;
    if (++source_ == p_.source_count) {
      source_ = 0;
      tile_.next();
    }
    begin_source();
  }

  __device__ void begin_source() {
    const ConvolveSource& source = own_part(p_).sources[source_];
    if (source_ == 0) weights_ = tiler_.first_chunk();
    blocks_left_ = source.tensor.blocks;
    row_ = tiler_.patch_row(source, tile_.corner(), warp_ + kTileWarps * lane_index());
    row_bytes_ = tiler_.patch_row_bytes(source, tile_.corner());
  }

  const ConvolveParams& p_;
  const Tiler<kWidth, kFolding>& tiler_;
  TileCursor tile_;
  SharedAddress ring_;
  int warp_;
  int source_ = 0, blocks_left_, stage_at_ = 0, row_bytes_;
  PatchRow row_;
  DeviceAddress weights_;
};

template <int kWidth, Folding kFolding>
__device__ void convolve(const ConvolveParams& p) {
  extern __shared__ __align__(kCoreMatrixBytes) std::byte memory[];
  __shared__ __align__(8) float bias[kWidth];
  const int warp = warp_index();
  const Tiler<kWidth, kFolding> tiler(p, warp);
  const Finisher<kWidth, tiler.kScale> finisher(p.destination, tiler.first_column());
  const SharedAddress resident = shared_address(memory), ring = resident + p.resident_bytes;
  ChunkCopier copier(p, tiler, ring, warp);

  if (threadIdx.x < kWidth)
    bias[threadIdx.x] = reinterpret_cast<const float*>(p.bias)[tiler.first_column() + threadIdx.x];
  tiler.copy_resident_weights([&](int at, DeviceAddress from, int bytes) {
    copy_run<kThreads, copier.kMostWeightBytes>(resident + at, from, bytes, threadIdx.x);
  });
#pragma unroll 1
  for (int stage = 1; stage < p.stages; ++stage) copier.copy_next();
  __syncthreads();

  // Warps w and w + 4 share a tensor core, so they take turns to copy.
  const bool copies_first = !kCopiesAhead || warp < kTileWarps / 2;
  int stage_at = 0;
  for (TileCursor tile(p); !tile.done(); tile.next()) {
    Sums<kWidth> sums;
    start_sums<kWidth>(sums, bias);
    tiler.for_each_chunk([&](auto stencil, const Operands& operands, Chunk chunk) {
      // The barrier says that this stage is full, and that all have read the one that is copied into next.
      await_copies_but(p.stages - 2);
      __syncthreads();
      if (copies_first) copier.copy_next();
      if constexpr (!kCopiesAhead) __syncthreads();
      multiply_chunk<kWidth>(sums, stencil, operands, chunk.patch(ring + stage_at),
                             chunk.weights(ring + stage_at, resident), [&] {
                               if (!copies_first) copier.copy_next();
                             });
      stage_at = next_stage(p, stage_at);
    });
    finisher.finish(sums, tiler.origin(tile.corner()), p.destination.rect);
  }
}

#define USP_CONVOLVE(NAME, WIDTH, FOLDING)                                                            \
  extern "C" __global__ __launch_bounds__(                                                            \
      kThreads, kCopiesAhead ? 1 : 2) void NAME##_##WIDTH(const __grid_constant__ ConvolveParams p) { \
    convolve<WIDTH, Folding::FOLDING>(p);                                                             \
  }
#define USP_PLAIN_AND_FOLDED(WIDTH) USP_CONVOLVE(plain, WIDTH, kNone) USP_CONVOLVE(folded, WIDTH, kFourPhases)

USP_CONVOLVE(plain, 8, kNone)
USP_PLAIN_AND_FOLDED(16)
USP_PLAIN_AND_FOLDED(32)
#if __CUDA_ARCH__ >= 800
USP_PLAIN_AND_FOLDED(48)
USP_PLAIN_AND_FOLDED(64)
#endif

}  // namespace usp::cuda
