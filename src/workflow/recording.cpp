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

std::set<std::string> trained_models_for(std::span<const Batch> batches, const DenoiseOptions& options) {
  std::set<std::string> names;
  const auto add = [&](Kind kind, GuideSet guides = GuideSet::kNone) {
    names.insert(trained_model_name(kind, guides, options.guides_are_clean(), static_cast<Quality>(options.quality)));
  };
  for (const Batch& batch : batches) {
    const Sources& first = batch.images[0];
    if (options.weights.empty())
      add(first.kind, first.normal ? GuideSet::kAlbedoAndNormal : first.albedo ? GuideSet::kAlbedo : GuideSet::kNone);
    if (options.denoise_alpha || (options.prefilter && first.albedo)) add(Kind::kAlbedo);
    if (options.prefilter && first.normal) add(Kind::kNormal);
  }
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
