#include "cli/arguments.h"

#include <CLI/CLI.hpp>
#include <sstream>

#include "platform/path_spelling.h"
#include "workflow/option_values.h"

namespace usp::cli {
namespace {

using workflow::parse_number;

constexpr int kSmallestBenchSide = 16;  // below it, there is too little picture to check the result by
constexpr auto kPeerDeviceWords = std::to_array<std::string_view>({"", "cpu", "sycl", "cuda", "hip"});

// Declares a subcommand. All values come in as text, so that every mistake gets a message of the same form.
class Subcommand {
 public:
  Subcommand(CLI::App& parent, const char* name, const char* summary, const char* examples)
      : app_(*parent.add_subcommand(name, summary)->footer(join("Examples:\n", examples))) {}

  CLI::Option* flag(const char* name, const char* help, bool& target) { return app_.add_flag(name, target, help); }

  // `parse` returns an optional, which is empty unless the text is what is `wanted`.
  template <class Target, class Parse>
  CLI::Option* value(const char* name, const char* form, const char* help, const std::string& wanted, Target& target,
                     Parse parse) {
    const auto take = [=, &target](const std::string& text) {
      const auto parsed = parse(text);
      if (!parsed) workflow::refuse_value(name, wanted, text);
      target = *parsed;
    };
    return app_.add_option_function<std::string>(name, take, help)->type_name(form);
  }

  // One of this subcommand's own, which is read as those of the table are.
  template <class Target>
  CLI::Option* value(const Option& option, Target& target) {
    const auto take = [option, &target](const std::string& text) { workflow::read_value(option, text, target); };
    return app_.add_option_function<std::string>(join("--", option.name), take, option.full_help())
        ->type_name(option.form());
  }

  CLI::Option* file(const char* name, const char* help, files::Path& target) {
    return value(name, "", help, "a name", target,
                 [](const std::string& text) { return text.empty() ? std::nullopt : std::optional(text); });
  }

  CLI::Option* inputs(const char* help, std::vector<files::Path>& target) {
    const auto take = [&target](const std::vector<std::string>& texts) {
      if (std::ranges::any_of(texts, &std::string::empty)) workflow::refuse_value("INPUT", "a name", "");
      for (const std::string& text : texts)
        std::ranges::copy(expand_as_a_shell_would(text), std::back_inserter(target));
    };
    return app_.add_option_function<std::vector<std::string>>("INPUT", take, help)->type_name("")->required();
  }

  CLI::Option* size(const char* help, int least, Size& target) {
    const std::string wanted =
        join("WIDTHxHEIGHT, from ", least, " to ", kMaxImageSide, " a side and up to 2^30 pixels");
    return value("--size", "WxH", help, wanted, target, [=](const std::string& given) -> std::optional<Size> {
      const size_t cross = given.find_first_of("xX");
      if (cross == std::string::npos) return {};
      const auto width = parse_number<int>(given.substr(0, cross), least, kMaxImageSide);
      const auto height = parse_number<int>(given.substr(cross + 1), least, kMaxImageSide);
      if (!width || !height || int64_t{*width} * *height > kMaxImagePixels) return {};
      return Size{*width, *height};
    });
  }

  // These options of the table, or all, for the workflow to read.
  void gather(workflow::Arguments& arguments, std::initializer_list<std::string_view> names = {}) {
    for (const auto& [title, options] : kOptionGroups) {
      app_.option_defaults()->group(std::string(title));
      for (const Option& option : options) {
        if (std::empty(names) || std::ranges::count(names, option.name) > 0) gather(arguments, option);
      }
    }
  }

  // Adds what every subcommand takes. If this one is chosen, its request is what `make_request` returns.
  void finish(Invocation& invocation, const auto& make_request) {
    app_.option_defaults()->group("Reporting");
    flag("--json", "Print the result, or the error, as one JSON object", invocation.json);
    flag("-q,--quiet", "Print no notes and no progress", invocation.quiet);
    app_.callback([&invocation, make_request] { invocation.request = make_request(); });
  }

 private:
  void gather(workflow::Arguments& arguments, const Option& option) {
    const std::string name(option.name);
    const auto take = [&arguments, name](const std::vector<std::string>& texts) { arguments[name] = texts; };
    if (option.is_flag()) {
      app_.add_flag_callback("--" + name, std::bind_front(take, std::vector<std::string>()), option.full_help());
    } else {
      // Not as a list, which CLI11 would make of a text in brackets.
      app_.add_option("--" + name, CLI::callback_t([take](const CLI::results_t& texts) { return take(texts), true; }),
                      option.full_help())
          ->type_name(option.form())
          ->take_all();
    }
  }

  CLI::App& app_;
};

// Where the parser leaves what it reads.
struct Given {
  workflow::Arguments arguments;
  workflow::ShotNames names;
  tools::InspectRequest inspect;
  tools::CompareRequest compare;
  bool no_difference = false;
  tools::BenchRequest bench;
  std::string calibrated_layer;
};

void add_denoise(CLI::App& app, Given& given, Invocation& invocation) {
  Subcommand command(app, "denoise", "Denoise EXR, PNG, JPEG, TIFF, Radiance, PFM or PHM images",
                     "  unspeckle denoise render.exr -o clean.exr\n"
                     "  unspeckle denoise render.exr -o preview.png --quality fast\n"
                     "  unspeckle denoise render.exr -o clean.exr --layer Foreground --prefilter\n"
                     "  unspeckle denoise render.exr -o clean.exr --all-layers\n"
                     "  unspeckle denoise 'in.####.exr' -o 'out.####.exr' --temporal --frames 1-240\n"
                     "  unspeckle denoise color.png --albedo albedo.png --normal normal.png -o clean.png\n"
                     "  unspeckle denoise baked.exr -o baked.exr --lightmap");
  workflow::ShotNames& names = given.names;
  command.inputs("The noisy image, several, or a pattern with ####, %04d or $F4", names.inputs);
  command.file("-o,--output", "An image file, which may be the input; a pattern; or a FOLDER/", names.output)
      ->type_name("FILE")
      ->required();
  command.gather(given.arguments);
  command.finish(invocation, [&] { return workflow::read_request(names.inputs, names.output, given.arguments); });
}

void add_inspect(CLI::App& app, tools::InspectRequest& request, Invocation& invocation) {
  Subcommand command(app, "inspect", "Show an image's layers and bad pixels, or the tensors and plan of weights",
                     "  unspeckle inspect render.exr\n"
                     "  unspeckle inspect mine.tza --model mine.json");
  command.file("FILE", "An image, or TZA weights", request.file)->required();
  command.value({"layer", "For an image: the layer to look at; by default the colour", "NAME"}, request.layer);
  command.value({"model", "For weights: their network, described in JSON", "FILE"}, request.model);
  command.size("For weights: the size to plan for; by default 1920x1080", 1, request.size);
  command.finish(invocation, [&] { return request; });
}

void add_compare(CLI::App& app, Given& given, Invocation& invocation) {
  Subcommand command(app, "compare", "Measure the PSNR and the largest error between two images",
                     "  unspeckle compare clean.exr converged.exr\n"
                     "  unspeckle compare render.exr clean.exr --png before-after.png --no-difference");
  tools::CompareRequest& request = given.compare;
  command.file("A", "An image", request.first)->required();
  command.file("B", "The reference", request.second)->required();
  command.value({"layer", "The layer of both; by default the colour", "NAME"}, request.layer);
  command.value({"layer-b", "The layer of B, if it is another", "NAME"}, request.second_layer);
  command.value(option_named("kind"), request.kind);
  Option exposure = option_named("input-scale");
  exposure.name = "exposure";
  exposure.help = "For HDR; by default measured on B";
  command.value(exposure, request.exposure);
  auto* png = command.value("--png", "FILE", "Draw A, B and eight times their difference side by side",
                            "a file that ends in .png", request.png, [](const std::string& text) {
                              const bool is_png = files::format_of_extension(text) == files::FileFormat::kPng;
                              return is_png ? std::optional(text) : std::nullopt;
                            });
  command.flag("--no-difference", "Draw only A and B", given.no_difference)->needs(png);
  command.finish(invocation, [&] {
    request.draw_difference = !given.no_difference;
    return request;
  });
}

void add_devices(CLI::App& app, Invocation& invocation) {
  Subcommand command(app, "devices", "List the devices of this machine, fastest first", "  unspeckle devices --json");
  command.finish(invocation, [] { return DevicesRequest(); });
}

std::optional<std::vector<tools::ModelSize>> parse_models(const std::string& text) {
  std::vector<tools::ModelSize> models;
  std::istringstream names(text);
  for (std::string name; std::getline(names >> std::ws, name, ',');) {
    const std::optional<int> model = workflow::parse_word(name, tools::kModelSizeWords);
    if (!model) return {};
    models.push_back(static_cast<tools::ModelSize>(*model));
  }
  return models.empty() ? std::nullopt : std::optional(models);
}

void add_bench(CLI::App& app, Given& given, Invocation& invocation) {
  Subcommand command(app, "bench", "Measure time, quality, time per layer and memory",
                     "  unspeckle bench\n"
                     "  unspeckle bench --models base --size 3840x2160 --threads 8\n"
                     "  unspeckle bench render.exr --reference converged.exr\n"
                     "  unspeckle bench --peer libOpenImageDenoise.so.2");
  tools::BenchRequest& request = given.bench;
  auto* input = command.file("INPUT", "A render; by default a synthetic one with albedo and normal", request.input);
  command.value({"layer", "The layer of INPUT", "NAME"}, request.layer)->needs(input);
  command.value({"reference", "INPUT with many samples, to measure quality against", "FILE"}, request.reference)
      ->needs(input);
  command.size("Of the synthetic render; by default 1920x1080", kSmallestBenchSide, request.size)->excludes(input);
  command.value("--models", "LIST", "Some of OIDN's small,base,large and our fast,default; by default all",
                "some of small,base,large,fast,default", request.models, parse_models);
  command.value({"runs", "Timed runs after the warm-up", "N", {}, 1, 100'000, {}, "5"}, request.runs);
  auto* peer =
      command.value({"peer", "Check against an Open Image Denoise library, and time it too", "LIBRARY"}, request.peer);
  command.value({.name = "peer-device", .help = "By default cpu", .words = kPeerDeviceWords}, request.peer_device)
      ->needs(peer);
  command.gather(given.arguments, {"device", "precision", "threads", "max-memory"});
  command.finish(invocation, [&] {
    request.engine = workflow::read_options(given.arguments).engine;
    return request;
  });
}

void add_calibrate(CLI::App& app, Given& given, Invocation& invocation) {
  Subcommand command(app, "calibrate", "Measure a network on sample renders, for --precision int8",
                     "  unspeckle calibrate renders/*.exr -o mine.txt --weights mine.tza\n"
                     "  unspeckle calibrate 'color.####.png' --albedo 'albedo.####.png' -o ldr.txt");
  command.inputs("Noisy renders, or patterns with #### or %04d", given.names.inputs);
  // With the output's name forgotten, the first of *.exr would take its place.
  command
      .value("-o,--output", "FILE", "The calibration, which is text",
             "a file such as mine.txt, and no image or weights", given.names.output,
             [](const std::string& text) {
               const bool is_other = files::format_of_extension(text) || files::lower_case(text).ends_with(".tza");
               return text.empty() || is_other ? std::nullopt : std::optional(text);
             })
      ->required();
  command.value({"layer", "The layer of an EXR; by default the colour", "NAME"}, given.calibrated_layer);
  command.gather(given.arguments,
                 {"albedo", "normal", "no-guides", "kind", "lightmap", "albedo-encoding", "normal-encoding", "network",
                  "quality", "clean-guides", "prefilter", "weights", "model", "threads"});
  command.finish(invocation, [&] {
    tools::CalibrateRequest request{given.names.inputs, given.names.output, workflow::read_options(given.arguments)};
    request.options.selection.layer = given.calibrated_layer;
    return request;
  });
}

bool output_precedes_input(std::span<const char* const> arguments, const workflow::ShotNames& names) {
  const std::array pair{names.output.string(), names.inputs[0].string()};
  return std::search(arguments.begin(), arguments.end(), pair.begin(), pair.end()) != arguments.end();
}

}  // namespace

Invocation parse_arguments(std::span<const char* const> arguments) {
  CLI::App app("Unspeckle removes the noise from path-traced images.", "unspeckle");
  app.set_version_flag("--version", join("unspeckle ", unspeckle_version()));
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(32);
  app.footer(
      "Examples:\n"
      "  unspeckle denoise render.exr -o clean.exr\n"
      "  unspeckle denoise --help\n\n"
      "The exit code is 0 on success, 1 for bad input and 2 for bad usage.");

  Invocation invocation;
  Given given;
  add_denoise(app, given, invocation);
  add_inspect(app, given.inspect, invocation);
  add_compare(app, given, invocation);
  add_devices(app, invocation);
  add_bench(app, given, invocation);
  add_calibrate(app, given, invocation);

  std::string mistake;
  try {
    app.parse(static_cast<int>(arguments.size()), arguments.data());
  } catch (const CLI::CallForHelp&) {
    return {TextRequest{app.help()}};
  } catch (const CLI::CallForVersion& version) {
    return {TextRequest{join(version.what(), "\n")}};
  } catch (const CLI::ParseError& error) {
    mistake = error.what();
  } catch (const workflow::UsageError& error) {
    mistake = error.what();
  }
  if (app.get_subcommands().empty()) {
    throw workflow::UsageError(
        "the first argument must be denoise, inspect, compare, devices, bench or calibrate; see 'unspeckle --help'");
  }
  if (!mistake.empty())
    throw workflow::UsageError(join(mistake, "; see 'unspeckle ", app.get_subcommands()[0]->get_name(), " --help'"));
  if (auto* request = std::get_if<workflow::DenoiseRequest>(&invocation.request))
    request->names.output_precedes_input = output_precedes_input(arguments, request->names);
  return invocation;
}

}  // namespace usp::cli
