#include "workflow/batches.h"

#include <set>
#include <sstream>

#include "files/pass_names.h"
#include "workflow/suspicions.h"

namespace usp::workflow {
namespace {

using files::Layer;
using files::Role;

bool holds_light(const Layer& layer) {
  return layer.meaning.role == Role::kColor || layer.meaning.role == Role::kLight;
}

bool is_called(const Layer& layer, const std::string& name) {
  const auto is = [&](const std::string& own) { return !own.empty() && files::name_key(own) == files::name_key(name); };
  return is(layer.name) || is(layer.pass) || is(layer.scope) || is(layer.view) || is(layer.scope + layer.pass);
}

class Targets {
 public:
  explicit Targets(std::span<const Layer> layers) : layers_(layers) {}

  [[nodiscard]] const std::vector<const Layer*>& chosen() const { return chosen_; }

  void add_named(const std::string& text) {
    for (const std::string& name : split_names(text)) {
      is_pattern(name) ? add_fitting(name) : add_each(files::find_in_each_view(layers_, name, "--layer"));
    }
  }

  void add_all_light(std::vector<std::string>& unknown) {
    for (const Layer& layer : layers_) {
      if (holds_light(layer)) add(layer);
      const bool might_be_light = layer.meaning.role == Role::kUnknown && layer.channels.size() == 3;
      if (might_be_light && !has(layer)) unknown.push_back(layer.name);
    }
  }

  [[nodiscard]] bool is_excluded(const Layer& layer) const { return excluded_.contains(&layer); }

  void exclude(const std::string& text, Batches& result) {
    for (const std::string& name : split_names(text)) {
      bool found = false;
      for (const Layer& layer : layers_) {
        if (is_pattern(name) ? !files::fits_pattern(layer, name) : !is_called(layer, name)) continue;
        std::erase(chosen_, &layer);
        excluded_.insert(&layer);
        std::erase(result.unknown_layers, layer.name);
        found = true;
      }
      if (!found) result.idle_exclusions.push_back(name);
    }
  }

  void add_their_colors() {
    for (const Layer* pass : std::vector(chosen_)) {
      if (const Layer* color = files::find_color_beside(layers_, *pass)) add(*color);
    }
  }

  void add_each(const std::vector<const Layer*>& layers) {
    for (const Layer* layer : layers) add(*layer);
  }

 private:
  // A layer's own name may hold commas and stars too.
  [[nodiscard]] bool is_a_name(const std::string& text) const {
    return std::ranges::any_of(layers_, [&](const Layer& layer) { return is_called(layer, text); });
  }
  [[nodiscard]] bool is_pattern(const std::string& text) const {
    return text.find_first_of("*?[") != std::string::npos && !is_a_name(text);
  }
  [[nodiscard]] std::vector<std::string> split_names(const std::string& text) const {
    if (text.find(',') == std::string::npos || is_a_name(text)) return {text};
    std::vector<std::string> names;
    std::istringstream list(text);
    for (std::string name; std::getline(list >> std::ws, name, ',');) {
      if (!name.empty()) names.push_back(name.substr(0, name.find_last_not_of(' ') + 1));
    }
    return names;
  }

  void add(const Layer& layer) {
    if (!has(layer)) chosen_.push_back(&layer);
  }

  [[nodiscard]] bool has(const Layer& layer) const {
    return std::find(chosen_.begin(), chosen_.end(), &layer) != chosen_.end();
  }

  void add_fitting(const std::string& pattern) {
    bool found = false;
    for (const Layer& layer : layers_) {
      const bool may_hold_light = holds_light(layer) || layer.meaning.role == Role::kUnknown;
      if (!may_hold_light || !files::fits_pattern(layer, pattern)) continue;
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
  std::set<const Layer*> excluded_;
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

// The views of a stereo pair see different things at each pixel.
void check_views_share_no_guide(std::span<const Batch> batches) {
  for (const Batch& batch : batches) {
    const Sources &ours = batch.images[0], &first = batches[0].images[0];
    if (ours.target->view == first.target->view || ours.target->view.empty() || first.target->view.empty()) continue;
    for (const auto& [guide, other] : {std::tie(ours.albedo, first.albedo), std::tie(ours.normal, first.normal)}) {
      if (!guide || !same(guide, other)) continue;
      files::refuse("the {} ({} in {}) cannot be that of both views, {} and {}; pick one view with --layer",
                    files::role_name(guide->role), quote(guide->layer->name), files::quote_path(guide->file->path()),
                    quote(first.target->view), quote(ours.target->view));
    }
  }
}

// Gives passes their natures, and adds the layers that those need.
void apply_pass_rules(Batch& batch, std::span<const Layer> layers, const auto& sources_of, const auto& may_write) {
  std::vector<BatchImage>& images = batch.images;
  std::vector<const Layer*> factors;
  size_t lights = 0;
  for (BatchImage& image : images) {
    if (image.kind != Kind::kHdr || image.target->meaning.role != Role::kLight) continue;
    image.nature = files::is_matte(*image.target) ? Nature::kMatte : Nature::kLight;
    if (image.nature == Nature::kLight) ++lights;
    const Layer* factor = files::find_factor(layers, *image.target);
    if (factor != nullptr && may_write(*factor) && std::ranges::count(factors, factor) == 0) factors.push_back(factor);
  }

  const Layer* color = files::find_color_beside(layers, *images[0].target);
  if ((lights > 1 || !factors.empty()) && color != nullptr && color != images[0].target) {
    BatchImage unwritten{sources_of(*color)};
    unwritten.is_written = false;
    if (belong_together(unwritten, images[0])) images.insert(images.begin(), std::move(unwritten));
  }
  for (const Layer* factor : factors) {
    for (BatchImage& image : images) {
      if (image.nature == Nature::kLight && files::find_factor(layers, *image.target) == factor)
        image.factor = images.size();
    }
    BatchImage image{images[0], Nature::kFactor};
    image.image.layer = image.target = factor;
    images.push_back(std::move(image));
  }
}

// A colour pass that was picked by itself is already denoised with its light.
void drop_second_copies_of_factors(std::vector<Batch>& batches) {
  std::set<const Layer*> factors;
  for (const Batch& batch : batches) {
    for (const BatchImage& image : batch.images) {
      if (image.nature == Nature::kFactor) factors.insert(image.target);
    }
  }
  for (Batch& batch : batches) {
    if (batch.has_pass_rules()) continue;
    std::erase_if(batch.images, [&](const BatchImage& image) { return factors.contains(image.target); });
  }
  std::erase_if(batches, [](const Batch& batch) { return batch.images.empty(); });
}

}  // namespace

Batches choose_batches(const std::shared_ptr<files::ImageFile>& file, const DenoiseOptions& options,
                       const Selection& selection, bool can_add_layers, int threads) {
  Batches result;
  const std::span<const Layer> layers = file->layers();
  Targets targets(layers);
  files::naming_file("pick a layer of", file->path(), [&] {
    for (const std::string& name : options.layers) targets.add_named(name);
    if (options.all_layers) targets.add_all_light(result.unknown_layers);
    if (targets.chosen().empty()) targets.add_each(files::pick_color_of_each_view(layers, "--layer"));
    if (options.keep_sum) targets.add_their_colors();
    for (const std::string& name : options.excluded) targets.exclude(name, result);
    if (targets.chosen().empty()) files::refuse("--exclude leaves nothing to denoise");
    for (const Layer* target : targets.chosen()) check_is_no_data(*target, selection.kind.has_value());
  });

  const auto sources_of = [&](const Layer& target) {
    Selection one = selection;
    one.layer = target.name;
    return choose_sources(file, one, threads);
  };
  for (const Layer* target : targets.chosen()) {
    BatchImage sources{sources_of(*target)};
    auto batch = std::find_if(result.batches.begin(), result.batches.end(),
                              [&](const Batch& other) { return belong_together(other.images[0], sources); });
    if (batch == result.batches.end()) batch = result.batches.emplace(batch);
    const bool is_color = files::find_color_beside(layers, *target) == target;
    batch->images.insert(is_color ? batch->images.begin() : batch->images.end(), std::move(sources));
  }
  check_views_share_no_guide(result.batches);
  if (!options.is_exact()) {
    // With --kind, a colour pass that is picked too is in its light's batch, and is taken for what the user says.
    const auto may_write = [&](const Layer& factor) {
      return can_add_layers && !targets.is_excluded(factor) &&
             !(selection.kind && std::ranges::count(targets.chosen(), &factor) > 0);
    };
    for (Batch& batch : result.batches) apply_pass_rules(batch, layers, sources_of, may_write);
    drop_second_copies_of_factors(result.batches);
  }
  if (options.temporal) {
    for (Batch& batch : result.batches) batch.motion = choose_motion(batch.images[0].image, selection, threads);
  }
  return result;
}

}  // namespace usp::workflow
