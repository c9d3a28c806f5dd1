#include "backend/webgpu/operator.h"

namespace usp::webgpu {

WebGpuOperator::WebGpuOperator(Context& context, const shader::Capabilities& capabilities)
    : pipelines_(context.pipelines_for(shader::OperationDispatcher::shaders())),
      dispatcher_(capabilities),
      runner_(context, pipelines_, {}, kFirstStepStage) {}

void WebGpuOperator::run(const Operation& operation, void* /*cuda_stream*/) {
  dispatcher_.begin(operation);
  begin_runner();
  dispatcher_.emit(runner_);
  runner_.submit();
  if (operation.target.memory == MemoryKind::kHost) runner_.wait();
  runner_.end();
}

Measurement WebGpuOperator::measure(const ImageView& image, bool statistics, void* /*cuda_stream*/) {
  dispatcher_.begin(image);
  begin_runner();
  dispatcher_.reduce_image(runner_);
  runner_.submit();
  const shader::Summary summary = runner_.read_back().summary;
  runner_.end();
  return {summary.exposure(), statistics ? std::optional(summary.statistics(image.size.width)) : std::nullopt};
}

void WebGpuOperator::begin_runner() {
  const std::span<const shader::ImageAccess> images = dispatcher_.images();
  const std::vector<uint64_t>& buffers = dispatcher_.buffers();
  const ImageView& target = images[shader::kOutputImage].view();
  const bool downloads = target.data != nullptr && target.memory == MemoryKind::kHost;
  // An operation's other sources are as wide as its first.
  runner_.allocate(buffers, downloads ? buffers[shader::OperationDispatcher::output_buffer()] : 0,
                   images[shader::kColorImage].view().size.width);
  runner_.begin(images, {dispatcher_.summary_buffer(), std::nullopt}, false);
}

}  // namespace usp::webgpu
