#include "command.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/set.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "cli/console.h"
#include "cli/neighbours.h"
#include "cli/report.h"
#include "files/sequence.h"

namespace usp::python {
namespace {

// What else an observer is told is also in the report.
class ProgressObserver final : public cli::Observer {
 public:
  explicit ProgressObserver(nb::handle callback) : run_(callback) {}

  void note(const std::string& /*message*/) override {}
  void warn(const std::string& /*message*/) override {}
  void error(const std::string& /*message*/) override {}
  bool progress(double fraction) override {
    run_.report(fraction);
    return true;
  }

 private:
  UnlockedRun run_;
};

cli::Invocation parse(const nb::list& words) {
  std::vector<const char*> arguments{"unspeckle", "denoise"};
  for (const nb::handle word : words) arguments.push_back(nb::cast<nb::bytes>(word).c_str());
  return cli::parse_arguments(arguments);
}

cli::DenoiseOptions usable_options(cli::DenoiseOptions options) {
  check_files_usable();
  options.engine = usable_settings(options.engine);
  return options;
}

void refuse_profile(const cli::DenoiseOptions& options) {
  if (options.profile) throw cli::UsageError("--profile takes one file, not a shot");
}

}  // namespace

Command::Command(const nb::list& words) : invocation_(parse(words)) {}

const cli::DenoiseRequest& Command::request() const {
  const auto* request = std::get_if<cli::DenoiseRequest>(&invocation_.request);
  if (request == nullptr) throw cli::UsageError("the arguments ask for no denoising");
  return *request;
}

nb::list Command::repeatable_frames() const {
  refuse_profile(request().options);
  cli::ShotNames names = request().names;
  const std::vector<cli::ShotFrame> frames = cli::list_frames(names, radius());
  try {
    names.skip_existing = true;  // adds only the check that no output is an input
    cli::list_frames(names, 0);
  } catch (const cli::UsageError&) {
    throw cli::UsageError("the outputs cannot replace the inputs, since a retry would denoise a frame twice");
  }
  nb::list wanted;
  for (const cli::ShotFrame& frame : frames) {
    if (frame.is_wanted) {
      wanted.append(nb::make_tuple(frame.number, to_str(frame.input.native()), to_str(frame.output.native())));
    }
  }
  return wanted;
}

nb::str Command::denoise(nb::handle progress) const {
  const cli::ShotNames& names = request().names;
  const cli::DenoiseOptions options = usable_options(request().options);
  std::string json;
  if (ProgressObserver observer(progress); names.is_shot()) {
    refuse_profile(options);
    cli::Denoisers denoisers(options);
    json = cli::to_json(cli::denoise_shot(names, denoisers, observer));
  } else {
    json = cli::to_json(cli::denoise_file(names.inputs[0], names.output, options, observer));
  }
  return to_str(json);
}

nb::str Command::denoise_frames(std::vector<int> numbers, bool overwrites, uint32_t threads, nb::handle progress) {
  cli::DenoiseRequest part = request();
  part.names.frames = std::move(numbers);
  part.names.is_part = true;
  if (overwrites) part.names.skip_existing = false;
  if (part.options.engine.threads == 0) part.options.engine.threads = threads;
  const cli::DenoiseOptions options = usable_options(part.options);
  cli::ShotReport report;
  {
    ProgressObserver observer(progress);
    if (!kept_) kept_.reset(new cli::Denoisers(options));
    report = cli::denoise_shot(part.names, *kept_, observer);
  }
  return to_str(cli::to_json(report));
}

void bind_command(nb::module_& module) {
  nb::class_<Command>(module, "Command")
      .def(nb::init<const nb::list&>())
      .def_prop_ro("json", [](const Command& command) { return command.invocation().json; })
      .def_prop_ro("quiet", [](const Command& command) { return command.invocation().quiet; })
      .def_prop_ro("radius", &Command::radius)
      .def("repeatable_frames", &Command::repeatable_frames)
      .def("denoise", &Command::denoise, nb::arg("progress").none())
      .def("denoise_frames", &Command::denoise_frames);

  module.def("help_text", [] {
    return std::get<cli::TextRequest>(parse(nb::list(nb::make_tuple(nb::bytes("--help")))).request).text;
  });
  module.def("format_frames", [](const std::vector<int>& numbers) { return files::format_frames(numbers); });
  module.def("find_lonely_frames", cli::find_lonely_frames);
  module.def("find_lost_neighbours", cli::find_lost_neighbours);
  module.def("devices", [] {
    const nb::gil_scoped_release unlocked;
    return cli::to_json(unspeckle::Device::list());
  });

  nb::class_<cli::Console>(module, "Console")
      .def(nb::init())
      .def("set_quiet", &cli::Console::set_quiet)
      .def("note", &cli::Console::note)
      .def("warn", &cli::Console::warn)
      .def("error", &cli::Console::error)
      .def("progress", &cli::Console::progress);
}

}  // namespace usp::python
