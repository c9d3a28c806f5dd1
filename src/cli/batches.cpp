#include "cli/batches.h"

#include <sstream>

#include "files/pass_names.h"

namespace usp::cli {
namespace {

using files::Content;
using files::Layer;

class Targets {
 public:
  explicit Targets(std::span<const Layer> layers) : layers_(layers) {}

  [[nodiscard]] const std::vector<const Layer*>& chosen() const { return chosen_; }

  // A layer's own name may hold commas and stars too.
  void add_named(const std::string& text) {
    const auto is_called_that = [&](const Layer& layer) {
      const std::string name = files::lower_case(text);
      return files::lower_case(layer.name) == name || files::lower_case(layer.pass) == name ||
             files::lower_case(layer.scope) == name;
    };
    if (text.find_first_of(",*?[") == std::string::npos ||
        std::any_of(layers_.begin(), layers_.end(), is_called_that)) {
      return add(files::find_layer(layers_, text, "--layer"));
    }
    if (text.find(',') == std::string::npos) return add_fitting(text);
    std::istringstream names(text);
    for (std::string name; std::getline(names >> std::ws, name, ',');) {
      if (!name.empty()) add_named(name.substr(0, name.find_last_not_of(' ') + 1));
    }
  }

  void add_all_light(std::vector<std::string>& unknown) {
    for (const Layer& layer : layers_) {
      const Content content = files::content_of(layer, layers_);
      if (content == Content::kLight) add(layer);
      if (content == Content::kUnknown && layer.channels.size() == 3 && !has(layer)) unknown.push_back(layer.name);
    }
  }

  void add_their_colors() {
    for (const Layer* pass : std::vector(chosen_)) {
      if (const Layer* color = files::find_color_beside(layers_, *pass)) add(*color);
    }
  }

  void add(const Layer& layer) {
    if (!has(layer)) chosen_.push_back(&layer);
  }

 private:
  [[nodiscard]] bool has(const Layer& layer) const {
    return std::find(chosen_.begin(), chosen_.end(), &layer) != chosen_.end();
  }

  void add_fitting(const std::string& pattern) {
    bool found = false;
    for (const Layer& layer : layers_) {
      if (!files::fits_pattern(layer, pattern) || files::content_of(layer, layers_) == Content::kData) continue;
      add(layer);
      found = true;
    }
    if (!found) {
      files::refuse("no layer fits {}, and a pattern never takes a data pass; the layers are {}", quote(pattern),
                    files::list_names(layers_));
    }
  }

  std::span<const Layer> layers_;
  std::vector<const Layer*> chosen_;
};

bool same(const std::optional<Source>& a, const std::optional<Source>& b) {
  return a && b ? a->file->path() == b->file->path() && a->layer->name == b->layer->name : !a && !b;
}

bool belong_together(const Sources& a, const Sources& b) {
  const Layer &first = *a.target, &second = *b.target;
  return a.kind == b.kind && a.image.encoding == b.image.encoding && first.window == second.window &&
         first.scope == second.scope && first.view == second.view && same(a.albedo, b.albedo) &&
         same(a.normal, b.normal);
}

}  // namespace

Batches choose_batches(const std::shared_ptr<files::ImageFile>& file, const DenoiseOptions& options,
                       const Selection& selection, int threads) {
  Batches result;
  const std::span<const Layer> layers = file->layers();
  Targets targets(layers);
  files::naming_file("pick a layer of", file->path(), [&] {
    for (const std::string& name : options.layers) targets.add_named(name);
    if (options.all_layers) targets.add_all_light(result.unknown_layers);
    if (targets.chosen().empty()) targets.add(files::pick_color(layers, "--layer"));
    if (options.keep_sum) targets.add_their_colors();
  });

  for (const Layer* target : targets.chosen()) {
    Selection one = selection;
    one.layer = target->name;
    Sources sources = choose_sources(file, one, threads);
    auto batch = std::find_if(result.batches.begin(), result.batches.end(),
                              [&](const Batch& other) { return belong_together(other.images[0], sources); });
    if (batch == result.batches.end()) batch = result.batches.emplace(batch);
    const bool is_color = files::find_color_beside(layers, *target) == target;
    batch->images.insert(is_color ? batch->images.begin() : batch->images.end(), std::move(sources));
  }
  if (options.temporal) {
    for (Batch& batch : result.batches) batch.motion = choose_motion(batch.images[0].image, selection, threads);
  }
  return result;
}

}  // namespace usp::cli
