#include "files/pass_names.h"

#include <fnmatch.h>

#include <algorithm>
#include <vector>

#include "files/layer_choice.h"
#include "files/text.h"

namespace usp::files {
namespace {

using Words = std::vector<std::string>;

// Any one of these makes a pass data, even a light group.
constexpr std::string_view kNeverLightWords = " denoised denoising variance var mse ";
constexpr std::string_view kDataWords =
    " albedo alpha backward basecolor col color colour count cputime crypto cryptomatte debug depth direction filter "
    "forward fresnel glossiness id index ior mask matte metallic metalness mist motion motionvector n noise noisy "
    "normal normals opacity p position pref roughness sample samples time uv vector vectors velocity weight z "
    "zdepth ";
constexpr std::string_view kLightWords =
    " ao background beauty caustic caustics clearcoat coat combined diff diffuse direct directdiffuse directspecular "
    "emission emissive emit env environment gi gloss glossy illum illumination ind indirect indirectdiffuse "
    "indirectspecular light lightgroup lighting lights lpe occlusion reflect reflection reflections refract "
    "refraction refractions rgb rgba shadow sheen spec specular sss subsurface trans transmission transmissive "
    "volume ";

bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }

// "VRayDiffuseFilter2" is v, ray, diffuse, filter.
Words words_of(const std::string& name) {
  Words words;
  for (size_t i = 0; i < name.size(); ++i) {
    const char c = name[i], before = i > 0 ? name[i - 1] : ' ';
    if (!is_lower(c) && !is_upper(c)) continue;
    const bool continues =
        is_lower(c) ? is_lower(before) || is_upper(before) : is_upper(before) && !is_lower(name[i + 1]);
    if (!continues) words.emplace_back();
    words.back() += lower_case({c});
  }
  return words;
}

bool any_among(const Words& words, std::string_view list) {
  return std::any_of(words.begin(), words.end(),
                     [&](const std::string& word) { return list.find(" " + word + " ") != std::string::npos; });
}

bool is_rgb(const Layer& layer) {
  const std::string last = lower_case(layer.channels.back());
  return layer.channels.size() == 3 && (last.ends_with('b') || last.ends_with("blue"));
}

// There "diffuse" is the surface's colour.
bool is_from_vray(std::span<const Layer> layers) {
  return std::any_of(layers.begin(), layers.end(), [](const Layer& layer) {
    const std::string pass = lower_case(layer.pass);
    return pass.starts_with("vray") || pass == "lighting" || pass == "gi";
  });
}

}  // namespace

Content content_of(const Layer& layer, std::span<const Layer> layers) {
  const std::string pass = lower_case(layer.pass);
  const Words words = words_of(layer.pass);
  if (is_integer(layer.storage) && !layer.is_plain) return Content::kData;
  if (any_among(words, kNeverLightWords) || pass.starts_with("crypto")) return Content::kData;
  if (is_named_as(layer, Role::kAlbedo) || is_named_as(layer, Role::kNormal)) return Content::kData;
  // Blender's Composite is made from the view layers, and has no guides.
  if (lower_case(layer.scope) == "composite") return Content::kUnknown;
  if (is_named_as(layer, Role::kColor) || is_light_group(layer)) {
    const auto is_its_original = [&](const Layer& other) { return find_noisy_original(layers, other) == &layer; };
    return pass == "noisy image" && std::any_of(layers.begin(), layers.end(), is_its_original) ? Content::kData
                                                                                               : Content::kLight;
  }
  if (any_among(words, kDataWords)) return Content::kData;
  if ((pass == "diffuse" || pass == "vraydiffuse") && is_from_vray(layers)) return Content::kData;
  // Plain channels outside any named part are the picture, even luminance alone.
  if (layer.is_plain && layer.name == "Y") return Content::kLight;
  return is_rgb(layer) && any_among(words, kLightWords) ? Content::kLight : Content::kUnknown;
}

bool is_light_group(const Layer& layer) {
  const std::string pass = lower_case(layer.pass);
  const auto prefixes = {"combined_", "rgba_", "rgb_", "c_", "beauty_"};
  return is_rgb(layer) &&
         std::any_of(prefixes.begin(), prefixes.end(), [&](const char* prefix) { return pass.starts_with(prefix); });
}

bool fits_pattern(const Layer& layer, const std::string& pattern) {
  const auto fits = [&](const std::string& name) {
    return fnmatch(lower_case(pattern).c_str(), lower_case(name).c_str(), 0) == 0;
  };
  return fits(layer.name) || fits(layer.pass);
}

}  // namespace usp::files
