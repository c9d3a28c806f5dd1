#include "cli/report.h"
#include "workflow/json.h"
#include "workflow/record.h"

namespace usp::cli {
namespace {

using workflow::dump, workflow::Json, workflow::list_of, workflow::pick_json, workflow::run_json;

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json layer_json(const files::Layer& layer) {
  return {{"name", layer.name},
          {"role", layer.meaning.role == files::Role::kColor ? "color" : files::role_name(layer.meaning.role)},
          {"reason", layer.meaning.reason},
          {"view", layer.view.empty() ? Json() : Json(layer.view)},
          {"channels", layer.channels},
          {"alpha", layer.alpha.empty() ? Json() : Json(layer.alpha)},
          {"type", files::storage_name(layer.storage)},
          {"part", layer.part},
          {"x", layer.window.x.begin},
          {"y", layer.window.y.begin},
          {"width", layer.size().width},
          {"height", layer.size().height}};
}

Json bad_pixels_json(const tools::BadPixels& pixels) { return {{"count", pixels.count}, {"first", pixels.first}}; }

Json picked_layer_json(const tools::PickedLayer& layer) {
  Json json = pick_json(layer.pick);
  json.update({{"range", or_null(layer.range)},
               {"exposure", or_null(layer.exposure)},
               {"nan", bad_pixels_json(layer.nan)},
               {"infinite", bad_pixels_json(layer.infinite)},
               {"out_of_range", bad_pixels_json(layer.out_of_range)}});
  return json;
}

Json tensor_json(const tools::TensorSummary& tensor) {
  return {{"name", tensor.name}, {"shape", tensor.shape}, {"layout", tensor.layout}, {"type", tensor.type}};
}

Json step_json(const tools::StepSummary& step) {
  return {{"name", step.name},
          {"sources", step.sources},
          {"input_channels", step.input_channels},
          {"output_channels", step.output_channels},
          {"level", step.level},
          {"relu", step.relu},
          {"pooled", step.pooled},
          {"multiply_adds_per_pixel", step.multiply_adds_per_pixel},
          {"lag", step.lag},
          {"slot", step.slot}};
}

Json network_json(const tools::NetworkSummary& network) {
  return {{"topology", network.topology},
          {"nodes", network.nodes},
          {"input_channels", network.input_channels},
          {"receptive_field", network.receptive_field},
          {"alignment", network.alignment},
          {"multiply_adds_per_pixel", network.multiply_adds_per_pixel},
          {"plan",
           {{"width", network.size.width},
            {"height", network.size.height},
            {"band_rows", network.band_rows},
            {"slots", network.slots},
            {"working_bytes", network.working_bytes},
            {"steps", list_of(network.steps, step_json)}}}};
}

Json timing_json(const tools::Timing& time) { return {{"median_seconds", time.median}, {"least_seconds", time.least}}; }

Json model_result_json(const tools::ModelResult& model) {
  Json json = {{"size", word_for(tools::kModelSizeWords, model.size)}, {"psnr_to_clean", or_null(model.psnr_to_clean)}};
  json.update(timing_json(model.time));
  if (model.peer) {
    json["peer"] = timing_json(model.peer->time);
    json["peer"].update({{"psnr", or_null(model.peer->psnr)},
                         {"psnr_to_clean", or_null(model.peer->psnr_to_clean)},
                         {"ratio", model.peer->ratio}});
  }
  json.update(run_json(model.profile));
  return json;
}

// Null if there is none, or if it is damaged.
Json record_json(const std::string& text) {
  const std::optional<workflow::Record> record = workflow::Record::parse(text);
  if (!record) return {};
  return record->version == workflow::Record::kVersion ? Json::parse(record->text())
                                                       : Json{{"version", record->version}};
}

Json device_json(const unspeckle::DeviceInfo& device) {
  return {{"name", device.name}, {"description", device.description}, {"threads", device.threads}};
}

}  // namespace

std::string to_json(const tools::ImageReport& report) {
  return dump({{"file", report.file.string()},
               {"format", report.format},
               {"record", record_json(report.record.value_or(""))},
               {"layers", list_of(report.layers, layer_json)},
               {"picked", list_of(report.picked, picked_layer_json)},
               {"warnings", report.warnings}});
}

std::string to_json(const tools::WeightsReport& report) {
  Json json = {{"file", report.file.string()},    {"format", "TZA"},
               {"bytes", report.bytes},           {"sha256", report.sha256},
               {"parameters", report.parameters}, {"tensors", list_of(report.tensors, tensor_json)}};
  json.update(report.network ? network_json(*report.network) : Json{{"error", report.problem}});
  return dump(json);
}

std::string to_json(const tools::CompareReport& report) {
  const Difference& difference = report.difference;
  return dump({{"first", pick_json(report.first)},
               {"second", pick_json(report.second)},
               {"width", report.size.width},
               {"height", report.size.height},
               {"kind", word_for(kKindWords, report.kind)},
               {"exposure", report.exposure},
               {"psnr", difference.psnr},
               {"largest_error", difference.largest},
               {"largest_error_at", {difference.x, difference.y}}});
}

std::string to_json(const tools::BenchReport& report) {
  return dump({{"input", report.input},
               {"width", report.size.width},
               {"height", report.size.height},
               {"runs", report.runs},
               {"device", report.device},
               {"peer_version", report.peer_version.empty() ? Json() : Json(report.peer_version)},
               {"noisy_psnr_to_clean", or_null(report.noisy_psnr_to_clean)},
               {"models", list_of(report.models, model_result_json)}});
}

std::string to_json(const tools::CalibrateReport& report) {
  return dump({{"output", report.output.string()},
               {"model", report.model},
               {"renders", report.renders},
               {"warnings", report.warnings}});
}

std::string to_json(const std::vector<unspeckle::DeviceInfo>& devices) {
  return dump({{"devices", list_of(devices, device_json)}});
}

std::string error_json(const std::string& message) { return dump({{"error", message}}); }

}  // namespace usp::cli
