#include "cli/arguments.h"

#include <CLI/CLI.hpp>
#include <charconv>
#include <sstream>

namespace usp::cli {
namespace {

constexpr int kMostThreads = 1024;
constexpr int kSmallestBenchSide = 16;  // below it, there is too little picture to check the result by

constexpr auto kPeerDeviceNames = std::to_array<Named<PeerDeviceType>>({{"cpu", PeerDeviceType::kCpu},
                                                                        {"cuda", PeerDeviceType::kCuda},
                                                                        {"hip", PeerDeviceType::kHip},
                                                                        {"sycl", PeerDeviceType::kSycl}});

// The whole of `text`, in decimal. NaN is within no range.
template <class Number>
std::optional<Number> parse_number(std::string_view text, Number least, Number most) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || !(number >= least && number <= most)) return {};
  return number;
}

template <class Value, size_t N>
std::optional<Value> parse_name(const std::string& text, const std::array<Named<Value>, N>& names) {
  for (const auto& named : names) {
    if (files::lower_case(text) == named.name) return named.value;
  }
  return {};
}

template <class Names>
std::string alternatives(const Names& names) {
  std::string text;
  for (const auto& named : names) text += join(text.empty() ? "" : "|", named.name);
  return text;
}

// Adds options to a subcommand. All values come in as text, so that every mistake gets a message of the same form.
class Options {
 public:
  Options(CLI::App& parent, const char* name, const char* summary, const char* examples)
      : app_(*parent.add_subcommand(name, summary)->footer(join("Examples:\n", examples))) {}

  // Starts a section of the help.
  void group(const char* name) { app_.option_defaults()->group(name); }
  void when_chosen(std::function<void()> action) { app_.callback(std::move(action)); }

  CLI::Option* flag(const char* name, const char* help, std::function<void()> action) {
    return app_.add_flag_callback(name, std::move(action), help);
  }

  // `parse` returns an optional, which is empty unless the text is what is `wanted`.
  template <class Target, class Parse>
  CLI::Option* value(const char* name, const std::string& type, const char* help, const std::string& wanted,
                     Target& target, Parse parse) {
    return add(name, type, help, wanted, [&target, parse](const std::string& text) {
      const auto parsed = parse(text);
      if (parsed) target = *parsed;
      return parsed.has_value();
    });
  }

  // An empty one is most likely a script's variable that was never set.
  template <class Target>
  CLI::Option* text(const char* name, const char* type, const char* help, Target& target) {
    return value(name, type, help, "a name", target,
                 [](const std::string& given) { return given.empty() ? std::nullopt : std::optional(given); });
  }

  template <class Target, class Names>
  CLI::Option* choice(const char* name, const Names& names, const char* help, Target& target) {
    return value(name, alternatives(names), help, "one of " + alternatives(names), target,
                 [&names](const std::string& given) { return parse_name(given, names); });
  }

  template <class Target>
  CLI::Option* count(const char* name, const char* help, int least, int most, Target& target) {
    return value(name, "N", help, join("a whole number from ", least, " to ", most), target,
                 [=](const std::string& given) { return parse_number(given, least, most); });
  }

  CLI::Option* scale(const char* name, const char* help, float& target) {
    return value(name, "X", help, "a positive number such as 0.5, or auto", target, [](const std::string& given) {
      return given == "auto" ? 0.0F : parse_number(given, FLT_MIN, FLT_MAX);
    });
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

 private:
  CLI::Option* add(const char* name, const std::string& type, const char* help, const std::string& wanted,
                   const std::function<bool(const std::string&)>& store) {
    const auto take = [=](const std::string& given) {
      if (!store(given)) throw CLI::ValidationError(join(name, " must be ", wanted, ", not ", quote(given)));
    };
    return app_.add_option_function<std::string>(name, take, help)->type_name(type);
  }

  CLI::App& app_;
};

void add_output_options(Options& options, Invocation& invocation) {
  options.group("Reporting");
  options.flag("--json", "Print the result, or the error, as one JSON object", [&] { invocation.json = true; });
  options.flag("-q,--quiet", "Print no notes and no progress", [&] { invocation.quiet = true; });
}

void add_engine_options(Options& options, EngineSettings& engine) {
  options.group("Running");
  options.text("--device", "auto|cpu|cuda|webgpu|NAME", "Or one from 'unspeckle devices'; by default the fastest",
               engine.device);
  options.choice("--precision", kPrecisionNames, "Of the tensors; fp16 needs a GPU", engine.precision);
  options.count("--threads", "CPU threads; by default, or with 0, all", 0, kMostThreads, engine.threads);
  options.value("--max-memory", "MB", "A limit on the denoiser's memory; 0 asks for the least", "a number of megabytes",
                engine.max_memory_bytes, [](const std::string& given) -> std::optional<uint64_t> {
                  const std::optional<double> megabytes = parse_number(given, 0.0, 1e12);
                  if (!megabytes) return {};
                  return std::max<uint64_t>(1, static_cast<uint64_t>(*megabytes * kMegabyte));
                });
}

void add_selection_options(Options& options, Selection& selection) {
  options.group("What to denoise");
  options.text("--layer", "NAME", "A layer or view layer of an EXR; by default the colour", selection.layer);
  auto* albedo = options.text("--albedo", "FILE|LAYER", "The albedo guide; also FILE:LAYER, or none", selection.albedo);
  auto* normal = options.text("--normal", "FILE|LAYER", "The normal guide; also FILE:LAYER, or none", selection.normal);
  options.flag("--no-guides", "Use no albedo and no normal", [&] { selection.albedo = selection.normal = kNoGuide; })
      ->excludes(albedo, normal);

  options.group("What the values mean");
  auto* kind =
      options.choice("--kind", kKindNames, "By default hdr in float files, and srgb in PNG and JPEG", selection.kind);
  options.flag("--lightmap", "The same as --kind lightmap", [&] { selection.kind = Kind::kLightmap; })
      ->excludes(kind, albedo, normal);
  options.choice("--albedo-encoding", kAlbedoEncodingNames, "By default linear in float files, else srgb",
                 selection.albedo_encoding);
  options.choice("--normal-encoding", kNormalEncodingNames, "By default signed in float files, else encoded (2v - 1)",
                 selection.normal_encoding);
}

void add_denoise(CLI::App& app, DenoiseRequest& request, Invocation& invocation) {
  Options options(app, "denoise", "Denoise an EXR, PNG, JPEG, PFM or PHM image",
                  "  unspeckle denoise render.exr -o clean.exr\n"
                  "  unspeckle denoise render.exr -o preview.png --quality fast\n"
                  "  unspeckle denoise render.exr -o clean.exr --layer Foreground --prefilter\n"
                  "  unspeckle denoise color.png --albedo albedo.png --normal normal.png -o clean.png\n"
                  "  unspeckle denoise baked.exr -o baked.exr --lightmap");
  options.text("INPUT", "", "The noisy image", request.input)->required();
  options
      .value("-o,--output", "FILE", "An .exr, .png, .pfm or .phm file; it may be the input",
             "a file that ends in .exr, .png, .pfm or .phm", request.output,
             [](const std::string& given) {
               const auto format = files::format_of_extension(given);
               return format && format != files::FileFormat::kJpeg ? std::optional(given) : std::nullopt;
             })
      ->required();
  add_selection_options(options, request.selection);
  options.scale("--input-scale", "The exposure; by default measured for HDR, else 1", request.input_scale);

  options.group("The network");
  options.choice("--quality", kQualityNames, "By default high", request.quality);
  options.flag("--clean-guides", "The guides are free of noise", [&] { request.guides = UNSPECKLE_GUIDES_CLEAN; });
  // Callbacks run in this order, so --prefilter wins over the --clean-guides that it implies.
  options.flag("--prefilter", "Denoise the guides first: the best result, in several times the time",
               [&] { request.guides = UNSPECKLE_GUIDES_PREFILTER; });
  options.text("--weights", "FILE", "Your own weights, as TZA", request.weights);
  options.text("--model", "FILE", "Your own network, described in JSON", request.model);
  add_engine_options(options, request.engine);
  add_output_options(options, invocation);
  options.flag("--profile", "Print the time of each layer", [&] { request.profile = true; });
  options.when_chosen([&] { invocation.request = request; });
}

void add_inspect(CLI::App& app, InspectRequest& request, Invocation& invocation) {
  Options options(app, "inspect", "Show an image's layers and bad pixels, or the tensors and plan of weights",
                  "  unspeckle inspect render.exr\n"
                  "  unspeckle inspect mine.tza --model mine.json");
  options.text("FILE", "", "An image, or TZA weights", request.file)->required();
  options.text("--layer", "NAME", "For an image: the layer to look at; by default the colour", request.layer);
  options.text("--model", "FILE", "For weights: their network, described in JSON", request.model);
  options.size("For weights: the size to plan for; by default 1920x1080", 1, request.size);
  add_output_options(options, invocation);
  options.when_chosen([&] { invocation.request = request; });
}

void add_compare(CLI::App& app, CompareRequest& request, Invocation& invocation) {
  Options options(app, "compare", "Measure the PSNR and the largest error between two images",
                  "  unspeckle compare clean.exr converged.exr\n"
                  "  unspeckle compare render.exr clean.exr --png before-after.png --no-difference");
  options.text("A", "", "An image", request.first)->required();
  options.text("B", "", "The reference", request.second)->required();
  options.text("--layer", "NAME", "The layer of both; by default the colour", request.layer);
  options.text("--layer-b", "NAME", "The layer of B, if it is another", request.second_layer);
  options.choice("--kind", kKindNames, "By default hdr in float files, and srgb in PNG and JPEG", request.kind);
  options.scale("--exposure", "For HDR; by default measured on B", request.exposure);
  auto* png = options.value("--png", "FILE", "Draw A, B and eight times their difference side by side",
                            "a file that ends in .png", request.png, [](const std::string& given) {
                              const bool is_png = files::format_of_extension(given) == files::FileFormat::kPng;
                              return is_png ? std::optional(given) : std::nullopt;
                            });
  options.flag("--no-difference", "Draw only A and B", [&] { request.draw_difference = false; })->needs(png);
  add_output_options(options, invocation);
  options.when_chosen([&] { invocation.request = request; });
}

void add_devices(CLI::App& app, Invocation& invocation) {
  Options options(app, "devices", "List the devices of this machine, fastest first", "  unspeckle devices --json");
  add_output_options(options, invocation);
  options.when_chosen([&] { invocation.request = DevicesRequest(); });
}

std::optional<std::vector<ModelSize>> parse_models(const std::string& text) {
  std::vector<ModelSize> models;
  std::istringstream names(text);
  for (std::string name; std::getline(names >> std::ws, name, ',');) {
    const std::optional<ModelSize> model = parse_name(name, kModelSizeNames);
    if (!model) return {};
    models.push_back(*model);
  }
  return models.empty() ? std::nullopt : std::optional(models);
}

void add_bench(CLI::App& app, BenchRequest& request, Invocation& invocation) {
  Options options(app, "bench", "Measure time, time per layer and memory",
                  "  unspeckle bench\n"
                  "  unspeckle bench --models base --size 3840x2160 --threads 8\n"
                  "  unspeckle bench --peer libOpenImageDenoise.so.2");
  auto* input = options.text("INPUT", "", "A render; by default a synthetic one with albedo and normal", request.input);
  options.text("--layer", "NAME", "The layer of INPUT", request.layer)->needs(input);
  options.size("Of the synthetic render; by default 1920x1080", kSmallestBenchSide, request.size)->excludes(input);
  options.value("--models", "LIST", "Some of small,base,large; by default all", "some of small,base,large",
                request.models, parse_models);
  options.count("--runs", "Timed runs after the warm-up; by default 5", 1, 100000, request.runs);
  auto* peer =
      options.text("--peer", "LIBRARY", "Check against an Open Image Denoise library, and time it too", request.peer);
  options.choice("--peer-device", kPeerDeviceNames, "By default cpu", request.peer_device)->needs(peer);
  add_engine_options(options, request.engine);
  add_output_options(options, invocation);
  options.when_chosen([&] { invocation.request = request; });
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
  DenoiseRequest denoise;
  InspectRequest inspect;
  CompareRequest compare;
  BenchRequest bench;
  add_denoise(app, denoise, invocation);
  add_inspect(app, inspect, invocation);
  add_compare(app, compare, invocation);
  add_devices(app, invocation);
  add_bench(app, bench, invocation);

  try {
    app.parse(static_cast<int>(arguments.size()), arguments.data());
  } catch (const CLI::CallForHelp&) {
    return {TextRequest{app.help()}};
  } catch (const CLI::CallForVersion& version) {
    return {TextRequest{join(version.what(), "\n")}};
  } catch (const CLI::ParseError& error) {
    if (!app.get_subcommands().empty()) {
      throw UsageError(join(error.what(), "; see 'unspeckle ", app.get_subcommands()[0]->get_name(), " --help'"));
    }
  }
  if (app.get_subcommands().empty()) {
    throw UsageError("the first argument must be denoise, inspect, compare, devices or bench; see 'unspeckle --help'");
  }
  return invocation;
}

}  // namespace usp::cli
