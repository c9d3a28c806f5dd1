#include "workflow/denoise_file.h"

#include "workflow/file_job.h"
#include "workflow/recording.h"
#include "workflow/resume.h"
#include "workflow/run_plan.h"

namespace usp::workflow {

DenoiseReport denoise_file(const ShotNames& names, const DenoiseOptions& options, Observer& observer) {
  if (options.temporal) {
    throw UsageError(
        "--temporal needs the frames around this one; give a pattern such as 'in.####.exr', and --frames to pick one");
  }
  Messages of_shots_only;
  const std::vector<Sequence> sequences = plan_run(names, options, of_shots_only);
  const ShotFrame& frame = sequences[0].frames[0];
  const files::FileFormat format = files::check_output(frame.output);
  check_folders(sequences);

  Fingerprints fingerprints;
  std::optional<Denoisers> denoisers(std::in_place, options);
  if (frame.is_in_place && !options.denoise_again &&
      judge_output(frame, sequences[0], *denoisers, fingerprints).is_done) {
    const Message done{join(files::quote_path(frame.input),
                            " was denoised before in just this way, so it is left; --denoise-again would do it twice"),
                       MessageKind::kNote};
    tell(observer, done);
    return {.input = frame.input, .output = frame.output, .status = FrameStatus::kSkipped, .notes = {done.text}};
  }

  const FrameInputs inputs(frame.input, frame.number, options.selection, fingerprints);
  std::optional<FileJob> job;
  std::set<std::string> told;  // a second job has the first one's messages
  const auto speak = [&] {
    for (const Message& message : job->take_messages()) {
      if (told.insert(message.text).second) tell(observer, message);
    }
  };
  const auto read_and_denoise = [&](const std::optional<std::string>& warning) {
    inputs.blaming_changes([&] {
      job.emplace(frame, denoisers->options(), denoisers->file_threads());
      if (warning) job->warn(*warning);
      job->make_denoisers(*denoisers);
      speak();
      job->read();
    });
    speak();
    job->denoise(*denoisers, [&](double fraction) { return observer.progress(fraction); });
  };
  try {
    read_and_denoise({});
  } catch (const std::exception& error) {
    const std::optional<std::string> warning = denoisers->fall_back_to_cpu(error);
    if (!warning) throw;
    read_and_denoise(warning);  // from the file, since the pixels are denoised in place
  }
  job->speak_of_sanitising();
  const Record record = make_record(
      frame.number, format, job->trained_models(), [&](int) { return inputs.digests(); }, *denoisers);
  denoisers.reset();  // writing needs memory of its own
  job->write(record, inputs);
  speak();

  const DenoiseReport& report = job->report();
  observer.note(fmt::format("wrote {}: {}x{}, {}, exposure {:.4g}, {:.2f} s and {:.0f} MB on {}",
                            files::quote_path(report.output), report.size.width, report.size.height, report.run.model,
                            report.run.input_scale, report.run.seconds,
                            static_cast<double>(report.run.memory_bytes) / kMegabyte, report.device));
  return report;
}

}  // namespace usp::workflow
