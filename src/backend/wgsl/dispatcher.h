// Turns a plan's tasks into commands, and says which buffers those need.
#pragma once

#include <optional>

#include "backend/codegen/reduction.h"
#include "backend/wgsl/shaders.h"
#include "backend/wgsl/windows.h"
#include "image/census.h"
#include "image/frame.h"

namespace usp::shader {

// Among a plan's staging buffers, which begin with one for each ImageRole: the twin of the output's that a runner maps.
inline constexpr int kMappableStaging = kImageRoles;

// For PlanRequest::staging.
StagingNeeds staging_needs(const Frame& frame);

// The program and the plan outlive it. It allocates only when it is made.
class Dispatcher {
 public:
  Dispatcher(const ShaderProgram& shaders, const Plan& plan);

  // The working buffers' sizes: the plan's slots, the reduction's two, the holding image, a staging buffer for each
  // ImageRole, and the census. A size of 0 is never bound.
  [[nodiscard]] const std::vector<uint64_t>& buffers() const { return buffers_; }
  // Begins with the Summary of the whole image, once reduce_image() has run.
  [[nodiscard]] int summary_buffer() const { return first_extra_ + reduction_.result_buffer(); }
  // Holds a FrameCensus, once every EncodeTask has run.
  [[nodiscard]] int census_buffer() const { return staging_buffer(kImageRoles); }
  [[nodiscard]] std::span<const ImageAccess> images() const { return images_; }

  // Throws if the frame's strides are beyond the device. With no exposure given, reduce_image() must come next.
  // To copy alpha, the colour and the output must both have one, and be in two different buffers or textures.
  void begin(const Frame& frame, std::optional<float> exposure, bool copies_alpha = false);
  void reduce_image(CommandSink& sink) const;
  void emit(const Task& task, CommandSink& sink);

 private:
  void emit(const EncodeTask& task, CommandSink& sink) const;
  void emit(const StepTask& task, CommandSink& sink) const;
  void emit(const DecodeTask& task, CommandSink& sink) const;
  void emit(const ReleaseTask& task, CommandSink& sink) const;
  static void emit(const ClearTask& task, CommandSink& sink);
  static void emit(const CopyTask& task, CommandSink& sink);
  void write(bool held, Rect rect, int most_rows, CommandSink& sink, const auto& dispatch_for) const;

  [[nodiscard]] int holding_buffer() const { return first_extra_ + 2; }
  [[nodiscard]] int staging_buffer(int role) const { return holding_buffer() + 1 + role; }
  [[nodiscard]] Reach reach() const { return {plan_.staging, shaders_.capabilities.largest_binding}; }
  [[nodiscard]] ImageAccess holding() const;

  const ShaderProgram& shaders_;
  const Plan& plan_;
  Reduction reduction_;
  int first_extra_;
  std::vector<uint64_t> buffers_;

  std::array<ImageAccess, kImageRoles> images_;
  int input_count_ = 1;
  bool copies_alpha_ = false, census_is_stale_ = true;
  CodingParam coding_{};
};

}  // namespace usp::shader
