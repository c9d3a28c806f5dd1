#include "files/pass_names.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "files/pass_table.h"
#include "files/text.h"
#include "platform/wildcards.h"

namespace usp::files {
namespace {

using Words = std::vector<std::string>;

Words split_list(std::string_view list, std::string_view separator = ", ") {
  Words items;
  for (size_t begin = 0, end = 0; begin < list.size(); begin = end + separator.size()) {
    end = std::min(list.find(separator, begin), list.size());
    items.emplace_back(list.substr(begin, end - begin));
  }
  return items;
}

bool is_listed(NameList names, const std::string& pass) {
  return std::ranges::any_of(split_list(names),
                             [&](const auto& name) { return fits_wildcards(name_key(name), name_key(pass)); });
}

std::string last_suffix(const Layer& layer) {
  return layer.channels.back().substr(layer.channels.back().rfind('.') + 1);
}

bool is_rgb(const Layer& layer) {
  const std::string last = lower_case(layer.channels.back());
  return layer.channels.size() == 3 && (last.ends_with('b') || last.ends_with("blue"));
}

bool is_beside(const Layer& other, const Layer& layer) {
  return other.scope == layer.scope && other.view == layer.view && other.window == layer.window &&
         other.channels.size() == layer.channels.size();
}

// ---- The renderers' names ----

// One name of the table.
struct KnownName {
  std::string key;
  const Renderer* renderer;
  const PassRow* row;
};

// Best first.
const std::vector<KnownName>& known_names() {
  static const std::vector<KnownName> kNames = [] {
    std::vector<KnownName> names;
    for (const Renderer& renderer : renderers()) {
      for (const PassRow& row : renderer.passes) {
        for (const std::string& name : split_list(row.names)) names.push_back({name_key(name), &renderer, &row});
      }
    }
    std::ranges::stable_sort(names, {}, [](const KnownName& name) { return name.row->grade; });
    return names;
  }();
  return kNames;
}

// The renderers that show in a file, each with how it does.
using Signs = std::map<const Renderer*, std::string>;

Signs find_signs(std::span<const Layer> layers, const Attributes& header) {
  Signs signs;
  for (const Renderer& renderer : renderers()) {
    for (const std::string& sign : split_list(renderer.header_signs)) {
      for (const auto& [name, value] : header) {
        if (fits_wildcards(sign, name) || fits_wildcards(sign, join(name, "=", value)))
          signs.emplace(&renderer, "the header has " + quote(name));
      }
    }
  }
  // Nuke passes on the layers of any renderer.
  if (std::ranges::any_of(signs, [](const auto& sign) { return sign.first->name != "Nuke"; })) return signs;
  for (const Renderer& renderer : renderers()) {
    for (const Layer& layer : layers) {
      if (is_listed(renderer.pass_signs, layer.pass)) signs.emplace(&renderer, "there is a layer " + quote(layer.name));
    }
  }
  return signs;
}

std::optional<Meaning> look_up(std::string_view pass, const Signs& signs) {
  const std::string key = name_key(pass);
  std::vector<const KnownName*> found;
  for (const KnownName& known : known_names()) {
    if (fits_wildcards(known.key, key) && (!known.row->needs_sign || signs.contains(known.renderer)))
      found.push_back(&known);
  }
  if (found.empty()) return {};
  const auto shown =
      std::ranges::find_if(found, [&](const KnownName* known) { return signs.contains(known->renderer); });
  const KnownName& best = shown != found.end() ? **shown : *found[0];
  std::string reason = join("its name in ", best.renderer->name);
  if (shown == found.end() && found.size() > 1) reason += " and others";
  if (best.row->needs_sign) reason += ", and " + signs.at(best.renderer);
  return Meaning{best.row->role, std::move(reason), static_cast<int>(found[0] - known_names().data()),
                 best.row->partner, best.row->may_be_encoded};
}

// ---- Words ----

// With its row in pass_words().
const std::map<std::string, size_t, std::less<>>& vocabulary() {
  static const auto kVocabulary = [] {
    std::map<std::string, size_t, std::less<>> rows;
    for (size_t row = 0; row < pass_words().size(); ++row) {
      for (const std::string& word : split_list(pass_words()[row].words, " ")) {
        rows.emplace(word, row);
        if (word.size() > 1) rows.emplace(word + "s", row);
      }
    }
    return rows;
  }();
  return kVocabulary;
}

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

// "indirectglossyreflection" is three known words. Nothing if any letters are left over, so "lighthouse" is none.
Words known_words_in(std::string_view text) {
  constexpr size_t kShortest = 2, kLongest = 20;
  if (vocabulary().contains(text)) return {std::string(text)};
  // From each place, the length of the first word of a split that reaches the end.
  std::vector<size_t> lengths(text.size());
  for (size_t begin = text.size(); begin-- > 0;) {
    for (size_t end = begin + kShortest; end <= std::min(text.size(), begin + kLongest); ++end) {
      const bool rest_splits = end == text.size() || lengths[end] > 0;
      if (rest_splits && vocabulary().contains(text.substr(begin, end - begin))) lengths[begin] = end - begin;
    }
  }
  Words words;
  for (size_t i = 0; i < text.size() && lengths[i] > 0; i += lengths[i]) words.emplace_back(text.substr(i, lengths[i]));
  return words;
}

struct Verdict {
  size_t row = pass_words().size() - 1;
  std::string word;
};

Verdict judge_words(const std::string& pass) {
  Verdict verdict;
  for (const std::string& written : words_of(pass)) {
    for (const std::string& word : known_words_in(written)) {
      if (const size_t row = vocabulary().at(word); row < verdict.row) verdict = {row, word};
    }
  }
  return verdict;
}

// ---- Layers ----

// Cryptomatte's layers are a name from the header and a number.
bool is_cryptomatte(const Layer& layer, const std::set<std::string>& names) {
  return names.contains(layer.name.substr(0, layer.name.find_last_not_of("0123456789") + 1)) ||
         names.contains(layer.name) || lower_case(layer.pass).starts_with("crypto");
}

bool is_alpha_alone(const Layer& layer) {
  const std::string suffix = lower_case(last_suffix(layer));
  return layer.channels.size() == 1 && (suffix == "a" || suffix == "alpha");
}

// An expression that ends in A asks for an albedo.
bool has_light_path(const Layer& layer, const Attributes& header) {
  const auto expression = header.find(join("arnold/aovs/", layer.pass, "/lpe_expression"));
  return expression != header.end() && !expression->second.ends_with('A');
}

Meaning meaning_of(const Layer& layer, const Attributes& header, const Signs& signs) {
  if (layer.storage == Storage::kUint32) return {Role::kIds, "it holds integer ids"};
  if (is_alpha_alone(layer)) return {Role::kData, "it holds only alpha"};
  if (lower_case(layer.scope) == "composite") return {Role::kUnknown, "Blender made it from the view layers"};
  if (layer.is_plain && layer.pass == "Y") return {Role::kColor, "plain luminance", kLuminanceRank};

  if (std::optional<Meaning> known = look_up(layer.pass, signs)) {
    if (layer.is_plain && layer.pass == "RGB") known->reason = "plain R, G and B";
    // A lone channel called N or C is a count or a mask. An albedo may be grey.
    const bool is_lone = layer.channels.size() == 1 && layer.channels[0] == layer.pass;
    const bool needs_channels = known->role == Role::kColor || known->role == Role::kNormal ||
                                known->role == Role::kMotion || known->role == Role::kMotionNext;
    if (!is_lone || !needs_channels) return *known;
  }

  // A single channel may say more than its layer, as in whitebar.mask.
  const Verdict verdict =
      judge_words(layer.channels.size() == 1 ? join(layer.pass, " ", last_suffix(layer)) : layer.pass);
  const WordRow& row = pass_words()[verdict.row];
  if (!row.outranks_light_group) {
    if (is_light_group(layer)) return {Role::kLight, "a light group's name"};
    if (is_rgb(layer) && has_light_path(layer, header)) return {Role::kLight, "the header gives its light path"};
  }
  if (row.role == Role::kUnknown) return {Role::kUnknown, "no word of its name is known"};
  if (row.role == Role::kLight && !is_rgb(layer)) return {Role::kUnknown, "it is named as light, but is not RGB"};
  return {row.role, "the word " + quote(verdict.word)};
}

// Such as the W that is left over when Vector has taken X, Y and Z. It is no guide by itself.
void mark_leftovers_of_data(std::span<Layer> layers) {
  static const std::set kNoPictures{Role::kNormal,     Role::kDepth, Role::kMotion,
                                    Role::kMotionNext, Role::kData,  Role::kIds};
  const auto group_of = [](const Layer& layer) {
    return std::pair(layer.part, layer.channels[0].substr(0, layer.channels[0].rfind('.') + 1));
  };
  std::map<std::pair<int, std::string>, const Layer*> owners;
  for (const Layer& layer : layers) {
    const auto group = group_of(layer);
    if (group.second == layer.name + "." && kNoPictures.contains(layer.meaning.role)) owners.emplace(group, &layer);
  }
  for (Layer& layer : layers) {
    const auto owner = owners.find(group_of(layer));
    if (layer.meaning.role != Role::kUnknown || owner == owners.end()) continue;
    layer.meaning = {Role::kData, "it is a channel of " + quote(owner->second->name)};
  }
}

void part_rewritten_names(std::span<Layer> layers) {
  std::set<std::string> view_layers;
  for (const Layer& layer : layers) {
    for (const std::string& ending : split_list(kRewrittenEndings)) {
      if (layer.scope.empty() && layer.pass.ends_with(ending) && layer.pass != ending) {
        view_layers.insert(layer.pass.substr(0, layer.pass.size() - ending.size()));
      }
    }
  }
  for (Layer& layer : layers) {
    for (size_t end = layer.pass.size(); layer.scope.empty() && end-- > 1;) {
      if (layer.pass[end] != '_' || !view_layers.contains(layer.pass.substr(0, end))) continue;
      layer.scope = layer.pass.substr(0, end);
      layer.pass.erase(0, end + 1);
    }
  }
}

}  // namespace

void assign_meanings(std::span<Layer> layers, std::span<const Part> parts) {
  Attributes header;
  for (const Part& part : parts) header.insert(part.attributes.begin(), part.attributes.end());
  std::set<std::string> cryptomattes;
  for (const auto& [name, value] : header) {
    if (fits_wildcards("cryptomatte/*/name", name)) cryptomattes.insert(value);
  }

  part_rewritten_names(layers);
  const Signs signs = find_signs(layers, header);
  for (Layer& layer : layers) {
    layer.meaning = is_cryptomatte(layer, cryptomattes) ? Meaning{Role::kIds, "it is part of a Cryptomatte"}
                                                        : meaning_of(layer, header, signs);
  }
  mark_leftovers_of_data(layers);
  for (Layer& layer : layers) {
    if (layer.meaning.partner.empty() || layer.meaning.role == Role::kReflectance) continue;
    const auto result = std::ranges::find_if(layers, [&](const Layer& other) { return is_partner_of(other, layer); });
    if (result == layers.end()) continue;
    layer.meaning.role = Role::kNoisyOriginal;
    layer.meaning.reason = join("Cycles made ", quote(result->name), " from it");
  }
}

Role role_of_name(std::string_view name) { return look_up(name, {}).value_or(Meaning()).role; }

bool is_partner_of(const Layer& other, const Layer& layer) {
  return is_beside(other, layer) && is_listed(layer.meaning.partner, other.pass);
}

bool is_light_group(const Layer& layer) {
  const std::string pass = lower_case(layer.pass);
  return is_rgb(layer) && std::ranges::any_of(split_list(kLightGroupPrefixes),
                                              [&](const std::string& prefix) { return pass.starts_with(prefix); });
}

bool is_matte(const Layer& layer) {
  const Words of_mattes = split_list(kMatteWords, " ");
  return !is_light_group(layer) && std::ranges::any_of(words_of(layer.pass), [&](const std::string& written) {
    const Words known = known_words_in(written);
    return std::ranges::find_first_of(known, of_mattes) != known.end();
  });
}

bool is_background(const Layer& layer) { return is_listed(kBackgroundPasses, layer.pass); }

const Layer* find_factor(std::span<const Layer> layers, const Layer& pass) {
  for (const ProductRow& row : kProducts) {
    if (!is_listed(row.passes, pass.pass)) continue;
    for (const Layer& layer : layers) {
      if (is_beside(layer, pass) && is_listed(row.factor, layer.pass)) return &layer;
    }
  }
  return nullptr;
}

bool fits_pattern(const Layer& layer, const std::string& pattern) {
  return fits_wildcards(lower_case(pattern), lower_case(layer.name)) ||
         fits_wildcards(lower_case(pattern), lower_case(layer.pass));
}

}  // namespace usp::files
