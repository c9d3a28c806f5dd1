#include "workflow/recording.h"

#include "model/catalog.h"
#include "options/options.h"
#include "workflow/frame_inputs.h"
#include "workflow/request.h"

namespace usp::workflow {
namespace {

Record::Fields options_for_record(const DenoiseOptions& options, files::FileFormat format) {
  Record::Fields fields = write_options(options);
  std::erase_if(fields, [](const auto& field) { return !option_named(field.first).is_recorded; });
  fields.erase(format == files::FileFormat::kExr ? "preview-exposure" : "compression");  // which does nothing to it
  for (const auto& [name, value] : kGuideOptions) {
    // A file is known by its digest, so that a shot can be moved or renamed.
    const files::Path file = file_of_guide(options.selection.*value);
    if (!file.empty()) fields[name].replace(0, file.string().size(), "FILE");
  }
  return fields;
}

Record::Fields models_for_record(const std::set<std::string>& trained_models, Denoisers& denoisers) {
  const DenoiseOptions& options = denoisers.options();
  const files::Path folder = denoisers.device().info().weights_directory;
  Record::Fields models;
  // Ours come from beside the library if the folder lacks them, and the revision then stands for them.
  // A name may come from an earlier record, and must not lead out of the folder.
  for (const std::string& name : trained_models)
    models[name] = denoisers.digest_of_model(folder / files::Path(name + ".tza").filename());
  for (const auto& [option, file] : {std::pair("--weights", options.weights), std::pair("--model", options.model),
                                     std::pair("--calibration", options.calibration)}) {
    if (!file.empty()) models[option] = denoisers.digest_of_model(file);
  }
  return models;
}

}  // namespace

std::set<std::string> trained_models_for(const Batch& batch, const DenoiseOptions& options, std::string_view model,
                                         bool has_mattes) {
  const Sources& first = batch.images[0];
  const GuideSet guides = first.normal   ? GuideSet::kAlbedoAndNormal
                          : first.albedo ? GuideSet::kAlbedo
                                         : GuideSet::kNone;
  const auto choose = [&](auto network, Kind kind, GuideSet with = GuideSet::kNone) {
    return choose_models(static_cast<NetworkChoice>(network), kind, with, options.guides_are_clean(),
                         static_cast<Quality>(options.quality));
  };
  // The device or the precision may have ruled ours out, and the images OIDN's beside it.
  ModelChoice choice = choose(options.network, first.kind, guides);
  if (model == choice.ours) choice.oidn.clear();
  if (model != choice.name()) choice = choose(NetworkChoice::kOidn, first.kind, guides);
  const bool is_custom = !options.weights.empty();
  const bool runs_ours = is_custom ? !options.is_exact() : !choice.ours.empty();
  const bool prefilters = options.prefilter && (is_custom ? options.is_exact() : !choice.oidn.empty());

  std::set<std::string> names;
  if (!is_custom) names = {choice.ours, choice.oidn};
  if ((has_mattes && !runs_ours) || (prefilters && first.albedo))
    names.insert(choose(NetworkChoice::kOidn, Kind::kAlbedo).oidn);
  if (prefilters && first.normal) names.insert(choose(NetworkChoice::kOidn, Kind::kNormal).oidn);
  names.erase("");
  return names;
}

Record make_record(int number, files::FileFormat format, const std::set<std::string>& trained_models,
                   const InputsOfFrame& inputs_of, Denoisers& denoisers) {
  Record record{.revision = unspeckle_filter_revision(),
                .options = options_for_record(denoisers.options(), format),
                .models = models_for_record(trained_models, denoisers),
                .inputs = inputs_of(number)};
  for (const int way : {-1, 1}) {
    for (int reach = 1; reach <= denoisers.options().radius(); ++reach) {
      Record::Fields& inputs = record.neighbours[way * reach] = inputs_of(number + way * reach);
      if (inputs.at(Record::kImage) != kMissing) continue;
      inputs = {{Record::kImage, kMissing}};
      break;  // blending stops there
    }
  }
  return record;
}

}  // namespace usp::workflow
