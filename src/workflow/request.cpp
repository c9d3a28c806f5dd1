#include "workflow/request.h"

#include "workflow/frame_inputs.h"
#include "workflow/option_values.h"

namespace usp::workflow {
namespace {

using OptionPair = std::pair<const char*, const char*>;

constexpr auto kNeeds = std::to_array<OptionPair>(
    {{"motion", "temporal"}, {"motion-next", "temporal"}, {"motion-scale", "temporal"}, {"depth", "temporal"}});
constexpr auto kExcludes = std::to_array<OptionPair>({{"keep-alpha", "denoise-alpha"},
                                                      {"no-guides", "albedo"},
                                                      {"no-guides", "normal"},
                                                      {"lightmap", "kind"},
                                                      {"lightmap", "albedo"},
                                                      {"lightmap", "normal"}});

template <class Field>
void read_field(const Arguments& arguments, std::string_view name, Field& field) {
  const auto given = arguments.find(name);
  if (given == arguments.end()) return;
  if constexpr (std::is_same_v<Field, bool>) {
    field = true;
  } else {
    if (given->second.size() > 1 && !std::is_same_v<Field, std::vector<std::string>>)
      throw UsageError(join("--", name, " can be given only once"));
    for (const std::string& text : given->second) read_value(option_named(name), text, field);
  }
}

void check_combination(const Arguments& arguments, const DenoiseOptions& options) {
  for (const auto& [name, other] : kNeeds) {
    if (arguments.contains(name) && !arguments.contains(other)) throw UsageError(join("--", name, " needs --", other));
  }
  for (const auto& [name, other] : kExcludes) {
    if (arguments.contains(name) && arguments.contains(other))
      throw UsageError(join("--", name, " excludes --", other));
  }
  if (options.keep_sum && options.layers.empty() && !options.all_layers)
    throw UsageError("--keep-sum needs --layer or --all-layers");
  if (!options.calibration.empty() && options.engine.precision != UNSPECKLE_PRECISION_INT8)
    throw UsageError("--calibration needs --precision int8");
}

}  // namespace

DenoiseOptions read_options(const Arguments& arguments) {
  DenoiseOptions options;
  for_each_option(options, [&](std::string_view name, auto& field) { read_field(arguments, name, field); });
  check_combination(arguments, options);

  // What means the same is made the same, so that it gives the same record.
  Selection& selection = options.selection;
  if (arguments.contains("no-guides")) selection.albedo = selection.normal = kNoGuide;
  if (arguments.contains("lightmap")) selection.kind = Kind::kLightmap;
  if (options.prefilter) options.clean_guides = false;
  for (const GuideOption& guide : kGuideOptions) {
    if (files::lower_case(selection.*guide.value) == kNoGuide) selection.*guide.value = kNoGuide;
  }
  options.engine.device = files::lower_case(options.engine.device);
  return options;
}

DenoiseRequest read_request(std::vector<files::Path> inputs, files::Path output, const Arguments& arguments) {
  ShotNames names{.inputs = std::move(inputs), .output = std::move(output)};
  if (std::ranges::any_of(names.inputs, &files::Path::empty)) refuse_value("an input", "a name", "");
  if (names.output.empty() || !(names.output_is_folder() || files::format_of_extension(names.output)))
    refuse_value("--output", "a FOLDER/, or a file that ends in " + files::list_extensions(), names.output);
  read_field(arguments, "frames", names.frames);
  read_field(arguments, "skip-existing", names.skip_existing);
  read_field(arguments, "overwrite", names.overwrite);
  return {std::move(names), read_options(arguments)};
}

std::map<std::string, std::string> write_options(const DenoiseOptions& options) {
  std::map<std::string, std::string> texts;
  for_each_option(options, [&](std::string_view name, const auto& field) {
    const Option& option = option_named(name);
    const std::string text = write_value(option, field);
    texts.emplace(name, text.empty() ? option.default_value : text);
  });
  return texts;
}

}  // namespace usp::workflow
