// Turns a plan's tasks into commands, and says which buffers those need.
#pragma once

#include <optional>

#include "backend/codegen/pyramid.h"
#include "backend/wgsl/shaders.h"
#include "image/census.h"
#include "image/frame.h"

namespace usp::shader {

// A plan has a staging buffer for each ImageRole and for the coverage; layers take turns in the colour's and the
// output's. Then comes this one, the twin of the output's that a runner maps, which is no working buffer.
inline constexpr int kMappableStaging = kCoverageImage + 1;

// For PlanRequest::staging.
StagingNeeds staging_needs(const Frame& frame);

// The program and the plan outlive it. It allocates only when it is made.
class Dispatcher {
 public:
  Dispatcher(const ShaderProgram& shaders, const Plan& plan);

  // The working buffers' sizes: the plan's slots, the reduction's two, the holding images, the staging buffers, and the
  // census. A size of 0 is never bound.
  [[nodiscard]] const std::vector<uint64_t>& buffers() const { return buffers_; }
  // Begins with the Summary of the whole image, once reduce_image() has run.
  [[nodiscard]] int summary_buffer() const { return first_extra_ + reduction_.result_buffer(); }
  // Holds a FrameCensus, once every EncodeTask has run.
  [[nodiscard]] int census_buffer() const { return staging_buffer(kMappableStaging); }
  // By their numbers in commands, which codegen/pyramid.h gives for layers and coverage.
  [[nodiscard]] std::span<const ImageAccess> images() const { return images_; }

  // Throws if the frame's strides are beyond the device. With no exposure given, reduce_image() must come next.
  // To copy alpha, the colour and the output must both have one, and be in two different buffers or textures.
  void begin(const Frame& frame, std::optional<float> exposure, bool copies_alpha = false);
  void reduce_image(CommandSink& sink) const;
  void emit(const Task& task, CommandSink& sink);

 private:
  void record(const EncodeTask& task, CommandSink& sink) const;
  void record(const StepTask& task, CommandSink& sink);
  void record(const PoolTask& task, CommandSink& sink) const;
  void record(const BlendTask& task, CommandSink& sink) const;
  void record(const FilterTask& task, CommandSink& sink) const;
  void record(const DecodeTask& task, CommandSink& sink) const;
  void record(const ReleaseTask& task, CommandSink& sink) const;
  void record(const ClearTask& task, CommandSink& sink);
  static void record(const CopyTask& task, CommandSink& sink);

  void flush_clears(CommandSink& sink);
  void encode_pyramid(const EncodeTask& task, CommandSink& sink) const;
  template <size_t kCount>
  void read(const std::array<int, kCount>& images, Rect tensor, Point origin, CommandSink& sink,
            const auto& read_piece) const;
  void write(int filtered, bool held, Rect rect, int most_rows, CommandSink& sink, const auto& dispatch_for) const;
  [[nodiscard]] Dispatch head_dispatch(int stage, const auto& params, Binding target, const TensorRows& features,
                                       const TensorRows& values, const TensorRows* coarser) const;
  [[nodiscard]] LevelParam level_param(int level, int first_row, const TensorRows& values, const TensorRows& features,
                                       const TensorRows& coarser) const;

  [[nodiscard]] int holding_buffer() const { return first_extra_ + 2; }
  [[nodiscard]] int staging_buffer(int index) const { return holding_buffer() + 1 + index; }
  [[nodiscard]] Reach reach() const { return {plan_.staging, shaders_.capabilities.largest_binding}; }
  [[nodiscard]] ImageAccess holding(int filtered) const;
  [[nodiscard]] bool has_image(int image) const { return images_[image].view().size.width > 0; }
  [[nodiscard]] CodingParam coding() const { return coding_param(coding_for(frame_.kind), given_exposure_); }
  [[nodiscard]] CodingParam filtered_coding(int filtered) const;

  const ShaderProgram& shaders_;
  const Plan& plan_;
  Reduction reduction_;
  int first_extra_;
  std::vector<uint64_t> buffers_;

  Frame frame_;
  float given_exposure_ = 0;
  std::vector<ImageAccess> images_;
  std::vector<ClearTask> clears_;  // that wait for the next task, which may take them along
  bool copies_alpha_ = false, census_is_stale_ = true;
};

}  // namespace usp::shader
