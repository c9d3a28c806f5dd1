#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/console.h"
#include "cli/report.h"
#include "workflow/record.h"

namespace usp::cli {
namespace {

template <class... Arguments>
std::string line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  return printable(fmt::format(format, std::forward<Arguments>(arguments)...)) + "\n";
}

using Row = std::vector<std::string>;

// `alignments` has a '<' or a '>' for each column.
std::string table(std::string_view alignments, const std::vector<Row>& rows) {
  std::vector<size_t> widths(alignments.size());
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Row& row : rows) {
    std::string cells;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - row[i].size(), ' ');
      cells += "  " + (alignments[i] == '<' ? row[i] + padding : padding + row[i]);
    }
    text += line("{}", cells.substr(0, cells.find_last_not_of(' ') + 1));
  }
  return text;
}

std::string fixed(double value, int decimals) { return fmt::format("{:.{}f}", value, decimals); }
std::string milliseconds(double seconds) { return fixed(1000 * seconds, 1); }
std::string megabytes(uint64_t bytes) { return fixed(static_cast<double>(bytes) / workflow::kMegabyte, 1); }
std::string size_text(Size size) { return join(size.width, "x", size.height); }

std::string profile_table(const workflow::Run& run) {
  double total = 0;
  for (const workflow::LayerTime& layer : run.layers) total += layer.seconds;
  std::vector<Row> rows{{"layer", "ms", "share", "direct GFLOP/s"}};
  for (const workflow::LayerTime& layer : run.layers) {
    rows.push_back({layer.name, fixed(1000 * layer.seconds, 2),
                    fixed(total > 0 ? 100 * layer.seconds / total : 0, 1) + "%",
                    layer.multiply_adds > 0 ? fixed(layer.gigaflops(), 0) : ""});
  }
  return table("<>>>", rows);
}

std::string bad_pixels_line(std::string_view what, const tools::BadPixels& pixels) {
  if (pixels.count == 0) return "";
  std::string places;
  for (const auto& [x, y] : pixels.first) places += join(" (", x, ", ", y, ")");
  return line("  {} in {} {}:{}{}", what, pixels.count, pixels.count == 1 ? "pixel" : "pixels", places,
              pixels.count > std::ssize(pixels.first) ? " ..." : "");
}

std::string channels_text(const files::Layer& layer) {
  std::vector<std::string> suffixes = layer.channels;
  if (!layer.alpha.empty()) suffixes.push_back(layer.alpha);
  for (std::string& name : suffixes) name.erase(0, name.rfind('.') + 1);
  return fmt::format("{}", fmt::join(suffixes, " "));
}

std::string record_text(const std::string& text) {
  const std::optional<workflow::Record> record = workflow::Record::parse(text);
  if (!record) return line("denoised by Unspeckle, but its record is damaged");
  if (record->version != workflow::Record::kVersion)
    return line("denoised by another release of Unspeckle, whose record has version {}", record->version);
  if (!record->program.empty()) return line("denoised by {}", quote(record->program));
  std::vector<Row> rows;
  for (const auto& [name, value] : record->options) rows.push_back({"option", join("--", name), value});
  for (const auto& [name, digest] : record->models) rows.push_back({"model", name, digest});
  for (const auto& [name, digest] : record->inputs) rows.push_back({"input", name, digest});
  for (const auto& [distance, inputs] : record->neighbours) {
    for (const auto& [name, digest] : inputs) rows.push_back({fmt::format("neighbour {:+}", distance), name, digest});
  }
  return line("denoised by Unspeckle: record version {}, filter revision {}", record->version, record->revision) +
         table("<<<", rows);
}

std::string network_text(const tools::NetworkSummary& network) {
  std::string text =
      line("topology {}: {} nodes, {} input channels, receptive field {}, sizes padded to multiples of {}",
           quote(network.topology), network.nodes, network.input_channels, network.receptive_field, network.alignment);
  std::vector<Row> rows{{"step", "reads", "channels", "scale", "then", "multiply-adds", "lag", "slot"}};
  for (const tools::StepSummary& step : network.steps) {
    rows.push_back({step.name, fmt::format("{}", fmt::join(step.sources, " + ")),
                    join(step.input_channels, " -> ", step.output_channels), join("1/", 1 << step.level),
                    join(step.relu ? "relu" : "", step.relu && step.pooled ? ", " : "", step.pooled ? "pool" : ""),
                    fixed(step.multiply_adds_per_pixel, 0), join(step.lag), join(step.slot)});
  }
  return text + table("<<><<>>>", rows) +
         line("plan for {} in unpadded fp32: {} steps, {:.0f} multiply-adds a pixel, bands of {} rows, {} slots, {} MB",
              size_text(network.size), network.steps.size(), network.multiply_adds_per_pixel, network.band_rows,
              network.slots, megabytes(network.working_bytes));
}

}  // namespace

std::string to_text(const workflow::DenoiseReport& report) {
  return report.run.layers.empty() ? "" : profile_table(report.run);
}

std::string to_text(const tools::ImageReport& report) {
  std::vector<Row> rows{{"layer", "channels", "type", "size", "origin", "part", "role", "why"}};
  for (const files::Layer& layer : report.layers) {
    rows.push_back({layer.name, channels_text(layer), join(files::storage_name(layer.storage)), size_text(layer.size()),
                    join(layer.window.x.begin, ",", layer.window.y.begin), join(layer.part),
                    join(files::role_name(layer.meaning.role)), layer.meaning.reason});
  }
  std::string text = line("{}: {}", report.file.string(), report.format) + table("<<<>>><<", rows);
  for (const tools::PickedLayer& layer : report.picked) {
    text += join("\n", line("{}", layer.pick.text()));
    text += layer.range ? line("  range {:.6g} to {:.6g}", layer.range->first, layer.range->second)
                        : line("  no finite values");
    if (layer.exposure) text += line("  exposure {:.6g}", *layer.exposure);
    const std::string bad = bad_pixels_line("NaN", layer.nan) + bad_pixels_line("Inf", layer.infinite) +
                            bad_pixels_line("out of range, to be clamped,", layer.out_of_range);
    text += bad.empty() ? line("  no bad pixels") : bad;
  }
  if (report.record) text += join("\n", record_text(*report.record));
  for (const std::string& warning : report.warnings) text += join("\n", line("warning: {}", warning));
  return text;
}

std::string to_text(const tools::WeightsReport& report) {
  std::vector<Row> rows{{"tensor", "shape", "layout", "type"}};
  for (const tools::TensorSummary& tensor : report.tensors)
    rows.push_back({tensor.name, tensor.shape, tensor.layout, tensor.type});
  return line("{}: TZA weights, {} bytes, {} tensors, {} parameters", report.file.string(), report.bytes,
              report.tensors.size(), report.parameters) +
         line("SHA-256 {}", report.sha256) + table("<<<<", rows) +
         (report.network ? join("\n", network_text(*report.network)) : "");
}

std::string to_text(const tools::CompareReport& report) {
  const Difference& difference = report.difference;
  return line("{}", report.first.text()) + line("{}", report.second.text()) +
         line("PSNR {:.2f} dB{}", difference.psnr,
              coding_for(report.kind).hdr ? fmt::format(", tone-mapped at exposure {:.6g}", report.exposure) : "") +
         (difference.largest > 0
              ? line("largest error {:.6g} at ({}, {})", difference.largest, difference.x, difference.y)
              : line("largest error 0"));
}

std::string to_text(const tools::BenchReport& report) {
  const auto decibels = [](std::optional<double> psnr, int decimals) { return psnr ? fixed(*psnr, decimals) : "-"; };
  std::string text;
  std::vector<Row> rows{{"model", "weights", "median ms", "least ms", "memory MB", "quality dB"}};
  if (!report.peer_version.empty()) {
    rows[0].insert(rows[0].end(),
                   {"peer median ms", "peer least ms", "peer quality dB", "dB to peer", "times as fast"});
  }
  for (const tools::ModelResult& model : report.models) {
    const workflow::Run& run = model.profile;
    text += line("{}: {}, bands of {} rows in {} {}", run.model, run.precision, run.band_rows, run.columns,
                 run.columns == 1 ? "column" : "columns") +
            profile_table(run) + "\n";
    Row row{word_for(tools::kModelSizeWords, model.size),
            run.model,
            milliseconds(model.time.median),
            milliseconds(model.time.least),
            megabytes(run.memory_bytes),
            decibels(model.psnr_to_clean, 2)};
    if (const std::optional<tools::PeerResult>& peer = model.peer) {
      row.insert(row.end(), {milliseconds(peer->time.median), milliseconds(peer->time.least),
                             decibels(peer->psnr_to_clean, 2), decibels(peer->psnr, 1), fixed(peer->ratio, 2)});
    }
    rows.push_back(std::move(row));
  }
  return text +
         line("{}, {}, {} runs on {}{}", report.input, size_text(report.size), report.runs, report.device,
              report.peer_version.empty() ? "" : ", beside peer " + report.peer_version) +
         table("<<>>>>>>>>>", rows);
}

std::string to_text(const tools::CalibrateReport& report) {
  return line("wrote {}: {}, from {} {}", files::quote_path(report.output), report.model, report.renders,
              report.renders == 1 ? "render" : "renders");
}

std::string to_text(const std::vector<unspeckle::DeviceInfo>& devices) {
  std::string text;
  for (const unspeckle::DeviceInfo& device : devices) text += line("{:<10} {}", device.name, device.description);
  return text;
}

}  // namespace usp::cli
