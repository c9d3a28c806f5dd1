// Turns operations on images into commands, and says which buffers those need.
#pragma once

#include <optional>
#include <span>

#include "backend/wgsl/capabilities.h"
#include "backend/wgsl/image_passes.h"

namespace usp::shader {

// Its commands bind no weights. A scratch image may be on the host, if it is too large for a buffer.
class OperationDispatcher {
 public:
  explicit OperationDispatcher(const Capabilities& device) : largest_binding_(device.largest_binding) {}

  // As ShaderProgram::shaders.
  [[nodiscard]] static std::vector<std::string> shaders();

  // emit() comes next.
  void begin(const Operation& operation);
  void emit(CommandSink& sink) const;
  // For a scratch image that is to be measured. reduce_image() comes next.
  void begin(const ImageView& image);
  void reduce_image(CommandSink& sink) const;

  // The rest is of what was last begun.
  // The working buffers' sizes, which only grow. A size of 0 is never bound.
  [[nodiscard]] const std::vector<uint64_t>& buffers() const { return buffers_; }
  // Begins with the Summary of the whole image, once reduce_image() has run.
  [[nodiscard]] int summary_buffer() const { return reduction_ ? reduction_->result_buffer() : 0; }
  // The one that a target is staged in.
  [[nodiscard]] static int output_buffer() { return kFirstStagingBuffer + kOutputImage; }
  [[nodiscard]] std::span<const ImageAccess> images() const { return std::span(images_).first(kImageRoles); }

 private:
  // An operation binds each source a second time, which is window kImageRoles + its index.
  static constexpr int kWindows = kImageRoles + Operation::kMaxSources;
  static constexpr int kFirstStagingBuffer = 2;  // after the reduction's; there is one for each window

  void open(int window, const ImageView& view, bool is_signed, int widest);
  [[nodiscard]] Dispatch operate(Rect piece, CommandSink& sink) const;

  uint64_t largest_binding_;
  std::vector<uint64_t> buffers_ = std::vector<uint64_t>(kFirstStagingBuffer + kWindows);
  std::array<ImageAccess, kWindows> images_;
  Operation operation_;
  std::optional<Reduction> reduction_;
};

}  // namespace usp::shader
