#include "backend/webgpu/executor.h"

namespace usp::webgpu {

WebGpuExecutor::WebGpuExecutor(const WebGpuNetwork& network, const Plan& plan)
    : dispatcher_(network.shaders(), plan),
      runner_(network.context(), network.pipelines(), network.weights(),
              kFirstStepStage + network.shaders().steps.size()) {
  runner_.allocate(dispatcher_.buffers(), plan.staging_bytes[shader::kMappableStaging], plan.staging.width);
}

void WebGpuExecutor::begin(const Frame& frame, const RunOptions& options) {
  options_ = options;
  dispatcher_.begin(frame, options.exposure);
  runner_.begin(dispatcher_.images(), {dispatcher_.summary_buffer(), dispatcher_.census_buffer()}, options.profile);
}

void WebGpuExecutor::abandon() {
  runner_.cancel_download();
  runner_.end();
  runner_.wait();
}

Results WebGpuExecutor::finish() {
  const auto [summary, census] = runner_.read_back();
  runner_.end();
  Results results{.exposure = options_.exposure ? *options_.exposure : summary.exposure(),
                  .stage_seconds = runner_.stage_seconds(),
                  .census = census};
  if (options_.statistics)
    results.statistics = summary.statistics(dispatcher_.images()[shader::kColorImage].view().size.width);
  return results;
}

}  // namespace usp::webgpu
