// What renderers call their passes. This is all data; pass_names.cpp reads it.
#pragma once

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "files/layers.h"

namespace usp::files {

// Lists are names between commas. Case, spaces and punctuation do not count in a pass's name, and * fits anything.
using NameList = std::string_view;

// Among the layers of one role, the best grade wins, and then the earlier row and name.
enum class Grade { kBest, kGood, kFair, kLastResort };

struct PassRow {
  Role role;
  NameList names;
  Grade grade = Grade::kGood;
  NameList partner;             // see Meaning
  bool needs_sign = false;      // other renderers use the name for something else
  bool may_be_encoded = false;  // see Meaning
};

struct Renderer {
  std::string_view name;
  NameList header_signs;  // attributes that only its files have, as NAME or NAME=VALUE
  NameList pass_signs;    // passes that give it away where the header says nothing
  std::vector<PassRow> passes;
};

std::span<const Renderer> renderers();

// A name that is in no row is judged by its words. The first of these lists that has one of them decides.
struct WordRow {
  Role role;
  std::string_view words;             // between spaces
  bool outranks_light_group = false;  // RGBA_variance is data, but RGBA_mask is the light of a lamp called mask
};

std::span<const WordRow> pass_words();

// Light with one of these words is no share of the colour, but how much of it arrives.
inline constexpr std::string_view kMatteWords = "ao occlusion shadow shadows";

inline constexpr NameList kBackgroundPasses = "Env, Environment, Background, VRayBackground";

// Passes that are stored divided by another.
struct ProductRow {
  NameList passes, factor;
};
inline constexpr auto kProducts = std::to_array<ProductRow>(
    {{"DiffDir, DiffInd, Diffuse Direct, Diffuse Indirect", "DiffCol, Diffuse Color"},
     {"GlossDir, GlossInd, Glossy Direct, Glossy Indirect", "GlossCol, Glossy Color"},
     {"TransDir, TransInd, Transmission Direct, Transmission Indirect", "TransCol, Transmission Color"}});

// A light's name follows these.
inline constexpr NameList kLightGroupPrefixes = "combined_, rgba_, rgb_, c_, beauty_";

// Nuke writes ViewLayer.Combined as ViewLayer_Combined. These endings show where the view layer's name stops.
inline constexpr NameList kRewrittenEndings = "_Combined, _Noisy_Image, _Denoising_Albedo, _Denoising_Normal, _DiffCol";

}  // namespace usp::files
