#include "files/layer_choice.h"

#include <array>
#include <optional>
#include <vector>

#include "files/text.h"

namespace usp::files {
namespace {

// Passes in lower case, best first. "diffuse" is no albedo here: it is one in V-Ray, but lit colour in RenderMan.
// Shading normals come before geometric ones, because they hold the bumps.
constexpr std::array kColorPasses{"combined", "noisy image", "rgba", "rgb", "c", "ci", "beauty", "color"};
constexpr std::array kAlbedoPasses{"denoising albedo", "denoise_albedo",    "albedo",       "diffuse_albedo",
                                   "basecolor",        "vraydiffusefilter", "diffusefilter"};
constexpr std::array kNormalPasses{
    "denoising normal", "vraybumpnormals", "bumpnormals", "bump_normals", "ns", "sh_normal",
    "normal",           "normals",         "nn",          "vraynormals",  "n",  "hitn"};
// Cycles' Denoising Depth looks through glass and mirrors, which its vectors do not.
constexpr std::array kDepthPasses{"depth", "z", "zdepth", "vrayzdepth", "pz", "denoising depth"};
// Other renderers' vectors differ in direction and unit, so the user has to name them.
constexpr std::array kMotionPasses{"vector"};

struct RoleNames {
  std::string_view name;
  std::span<const char* const> passes;
};
// In the order of Role.
constexpr std::array<RoleNames, 5> kRoles{{{"colour", kColorPasses},
                                           {"albedo", kAlbedoPasses},
                                           {"normal", kNormalPasses},
                                           {"depth", kDepthPasses},
                                           {"motion", kMotionPasses}}};

// Lower is better, and nothing rules a layer out.
using Rank = std::optional<int>;
using Candidates = std::vector<const Layer*>;

Rank pass_rank(const Layer& layer, Role role) {
  const std::span<const char* const> passes = kRoles[static_cast<int>(role)].passes;
  // A lone channel called N or C is a count or a mask. An albedo may be grey.
  const bool is_lone = layer.channels.size() == 1 && layer.channels[0] == layer.pass;
  if (is_lone && role != Role::kAlbedo && role != Role::kDepth) return {};
  const auto found = std::find(passes.begin(), passes.end(), lower_case(layer.pass));
  if (found == passes.end()) return {};
  return static_cast<int>(found - passes.begin());
}

Rank color_rank(const Layer& layer) {
  constexpr int kUnnamed = kColorPasses.size();
  const Rank rank = pass_rank(layer, Role::kColor);
  // Blender's Composite is made from the view layers, and has no guides.
  if (rank) return lower_case(layer.scope) == "composite" ? kUnnamed + 2 : *rank;
  if (!layer.is_plain || is_named_as(layer, Role::kAlbedo) || is_named_as(layer, Role::kNormal)) return {};
  return layer.channels.size() == 3 ? kUnnamed : kUnnamed + 1;
}

// All that share the best rank.
template <class Ranking>
Candidates best(std::span<const Layer> layers, Ranking ranking) {
  Candidates found;
  int lowest = 0;
  for (const Layer& layer : layers) {
    const Rank rank = ranking(layer);
    if (!rank || (!found.empty() && *rank > lowest)) continue;
    if (*rank < lowest) found.clear();
    lowest = *rank;
    found.push_back(&layer);
  }
  return found;
}

template <class Predicate>
Candidates all_that(std::span<const Layer> layers, Predicate holds) {
  return best(layers, [&](const Layer& layer) { return holds(layer) ? Rank(0) : Rank(); });
}

std::string list(const Candidates& layers) {
  constexpr size_t kMostListed = 100;
  std::string text;
  for (size_t i = 0; i < std::min(layers.size(), kMostListed); ++i)
    text += (i > 0 ? ", " : "") + quote(layers[i]->name);
  return layers.size() > kMostListed ? join(text, " and ", layers.size() - kMostListed, " more") : text;
}

const Layer* at_most_one(const Candidates& found, std::string_view what, std::string_view option) {
  if (found.size() > 1) refuse("{} layers could be {}: {}; pick one with {}", found.size(), what, list(found), option);
  return found.empty() ? nullptr : found[0];
}

const Layer& exactly_one(std::span<const Layer> layers, const Candidates& found, std::string_view what,
                         std::string_view option) {
  if (const Layer* layer = at_most_one(found, what, option)) return *layer;
  refuse("no layer is {}; the layers are {}; pick one with {}", what, list_names(layers), option);
}

bool differ(const std::string& a, const std::string& b) {
  return !a.empty() && !b.empty() && lower_case(a) != lower_case(b);
}

bool same_view_layer(const Layer& a, const Layer& b) { return !differ(a.scope, b.scope) && !differ(a.view, b.view); }

Candidates guides_for(std::span<const Layer> layers, Role role, const Layer& color, bool same_file) {
  // Parts that each hold a whole picture keep their guides to themselves.
  const auto serves_another = [&](const Layer& guide) {
    return same_file && guide.part != color.part && color_rank(color) &&
           std::any_of(layers.begin(), layers.end(), [&](const Layer& other) {
             return other.part == guide.part && color_rank(other) == color_rank(color);
           });
  };
  return best(layers, [&](const Layer& guide) -> Rank {
    const Rank rank = pass_rank(guide, role);
    if (!rank || &guide == &color || !same_view_layer(guide, color) || serves_another(guide)) return {};
    // The view layer counts most, then the name, then the part.
    return (guide.scope == color.scope ? 0 : 100) + 2 * *rank + (same_file && guide.part != color.part ? 1 : 0);
  });
}

}  // namespace

std::string_view role_name(Role role) { return kRoles[static_cast<int>(role)].name; }

bool is_named_as(const Layer& layer, Role role) { return pass_rank(layer, role).has_value(); }

const Layer& find_layer(std::span<const Layer> layers, const std::string& name, std::string_view option,
                        const Layer* beside) {
  const std::string wanted = lower_case(name);
  const Candidates found = best(layers, [&](const Layer& layer) -> Rank {
    if (layer.name == name) return 0;
    if (lower_case(layer.name) == wanted) return 1;
    if (lower_case(layer.pass) == wanted) {
      if (beside == nullptr || !same_view_layer(layer, *beside)) return 4;
      return layer.part == beside->part ? 2 : 3;
    }
    const bool is_owner = lower_case(layer.scope) == wanted || lower_case(layer.view) == wanted ||
                          (layer.is_plain && (wanted == "rgb" || wanted == "rgba"));
    const Rank rank = color_rank(layer);
    return is_owner && rank ? 5 + *rank : Rank();
  });
  return exactly_one(layers, found, quote(name), option);
}

const Layer& pick_color(std::span<const Layer> layers, std::string_view option) {
  if (layers.size() == 1) return layers[0];
  return exactly_one(layers, best(layers, color_rank), "the colour", option);
}

const Layer* find_color_beside(std::span<const Layer> layers, const Layer& pass) {
  const Candidates found = best(layers, [&](const Layer& layer) {
    return layer.scope == pass.scope && layer.view == pass.view ? color_rank(layer) : Rank();
  });
  if (found.size() == 1) return found[0];
  const auto in_its_part =
      std::find_if(found.begin(), found.end(), [&](const Layer* layer) { return layer->part == pass.part; });
  return in_its_part != found.end() ? *in_its_part : nullptr;
}

std::string fourth_channel(std::span<const Layer> layers, const Layer& layer) {
  if (layer.channels.size() != 3) return "";
  const std::string wanted = lower_case(layer.channels[2].substr(0, layer.channels[2].size() - 1)) + "w";
  for (const Layer& other : layers) {
    if (other.part == layer.part && lower_case(other.channels[0]) == wanted) return other.channels[0];
  }
  return layer.alpha;
}

std::string list_names(std::span<const Layer> layers) {
  return list(all_that(layers, [](const Layer&) { return true; }));
}

const Layer* find_noisy_original(std::span<const Layer> layers, const Layer& combined) {
  if (lower_case(combined.pass) != "combined") return nullptr;
  const Candidates found = all_that(layers, [&](const Layer& layer) {
    return lower_case(layer.pass) == "noisy image" && layer.scope == combined.scope && layer.view == combined.view &&
           layer.window == combined.window && layer.channels.size() == combined.channels.size();
  });
  return found.empty() ? nullptr : found[0];
}

const Layer* pick_guide(std::span<const Layer> layers, Role role, const Layer& color, std::string_view option) {
  return at_most_one(guides_for(layers, role, color, true), join("the ", role_name(role)), option);
}

const Layer& pick_guide_of_file(std::span<const Layer> layers, Role role, const Layer& color, std::string_view option) {
  if (layers.size() == 1) return layers[0];
  Candidates found = guides_for(layers, role, color, false);
  if (found.empty()) found = best(layers, [&](const Layer& layer) { return pass_rank(layer, role); });
  if (found.empty()) found = all_that(layers, [](const Layer& layer) { return layer.is_plain; });
  return exactly_one(layers, found, join("the ", role_name(role)), option);
}

}  // namespace usp::files
