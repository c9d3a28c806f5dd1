#include "cli/denoise_file.h"

#include "cli/file_job.h"

namespace usp::cli {

DenoiseReport denoise_file(const files::Path& input, const files::Path& output, const DenoiseOptions& options,
                           Observer& observer) {
  if (options.temporal) {
    throw UsageError(
        "--temporal needs the frames around this one; give a pattern such as 'in.####.exr', and --frames to pick one");
  }
  files::check_output(output);
  FileJob job(input, output, std::nullopt, options, options.engine.cpu_threads());
  const auto speak = [&] {
    for (const Message& message : job.take_messages()) tell(observer, message);
  };
  {
    Denoisers denoisers(options);  // gone before writing needs memory of its own
    job.make_denoisers(denoisers);
    speak();
    job.read();
    speak();
    job.denoise(denoisers, [&](double fraction) { return observer.progress(fraction); });
  }
  job.write();
  speak();

  const DenoiseReport& report = job.report();
  observer.note(fmt::format("wrote {}: {}x{}, {}, exposure {:.4g}, {:.2f} s and {:.0f} MB on {}",
                            files::quote_path(report.output), report.size.width, report.size.height, report.run.model,
                            report.run.input_scale, report.run.seconds,
                            static_cast<double>(report.run.memory_bytes) / kMegabyte, report.device));
  return report;
}

}  // namespace usp::cli
