#include "cli/command.h"

#include "cli/arguments.h"
#include "cli/console.h"
#include "cli/report.h"
#include "platform/cxx_library.h"
#include "workflow/denoise_shot.h"

namespace usp::cli {
namespace {

// Carries out a request and prints its result.
class Runner {
 public:
  Runner(Console& console, bool json) : console_(console), json_(json) {}

  ExitCode operator()(const TextRequest& request) const {
    console_.print(request.text);
    return kSuccess;
  }
  ExitCode operator()(const tools::CompareRequest& request) const { return print(tools::compare(request, console_)); }
  ExitCode operator()(const tools::BenchRequest& request) const { return print(tools::bench(request, console_)); }
  ExitCode operator()(const tools::CalibrateRequest& request) const {
    return print(tools::calibrate(request, console_));
  }
  ExitCode operator()(const DevicesRequest& /*request*/) const { return print(unspeckle::Device::list()); }

  ExitCode operator()(const workflow::DenoiseRequest& request) const {
    const workflow::ShotNames& names = request.names;
    if (!names.is_shot()) return print(workflow::denoise_file(names, request.options, console_));
    workflow::Denoisers denoisers(request.options);
    const workflow::ShotReport report = workflow::denoise_shot(names, denoisers, console_);
    if (json_) console_.print(to_json(report));
    const std::optional<std::string> failure = workflow::summarize_failures(report.frames);
    if (!failure) return kSuccess;
    console_.error(*failure);
    return kBadInput;
  }

  ExitCode operator()(const tools::InspectRequest& request) const {
    if (tools::is_image(request.file)) return print(tools::inspect_image(request));
    const tools::WeightsReport report = tools::inspect_weights(request);
    print(report);
    if (report.network) return kSuccess;
    console_.error(report.problem);
    return kBadInput;
  }

 private:
  template <class Report>
  ExitCode print(const Report& report) const {
    console_.print(json_ ? to_json(report) : to_text(report));
    return kSuccess;
  }

  Console& console_;
  bool json_;
};

}  // namespace

ExitCode run(std::span<const char* const> arguments) {
  // Known before parsing, so that bad usage is reported as JSON too.
  const bool json = std::find(arguments.begin(), arguments.end(), std::string_view("--json")) != arguments.end();
  Console console;
  const auto failure = [&](ExitCode code, const std::string& message) {
    console.error(message);
    if (json) std::fputs(error_json(message).c_str(), stdout);
    return code;
  };
  try {
    const Invocation invocation = parse_arguments(arguments);
    if (const auto* bench = std::get_if<tools::BenchRequest>(&invocation.request); bench && !bench->peer.empty())
      restart_for_cxx_library_beside(bench->peer, arguments);
    console.set_quiet(invocation.quiet);
    return std::visit(Runner(console, invocation.json), invocation.request);
  } catch (const workflow::UsageError& error) {
    return failure(kBadUsage, error.what());
  } catch (const std::bad_alloc&) {
    return failure(kBadInput, "there is not enough memory");
  } catch (const std::exception& error) {
    return failure(kBadInput, error.what());
  }
}

}  // namespace usp::cli
