// Works out what each layer holds, from pass_table.h and its file's header.
#pragma once

#include <span>
#include <string>

#include "files/layers.h"

namespace usp::files {

// Sets the meaning of each of a file's layers, and parts the view layer from the pass where Nuke has joined them.
void assign_meanings(std::span<Layer> layers, std::span<const Part> parts);

// By the renderers' own names alone.
Role role_of_name(std::string_view name);

// Whether `other` is what the meaning of `layer` names as its partner, in the same picture.
bool is_partner_of(const Layer& other, const Layer& layer);

// Combined_key, RGBA_key, C_key: one light's share of the colour.
bool is_light_group(const Layer& layer);

// Of layers that hold light: AO, shadows and shadow catchers; and what is seen where no ray hit.
bool is_matte(const Layer& layer);
bool is_background(const Layer& layer);

// The colour pass by which Cycles has divided a pass, such as DiffCol for DiffDir. Null if there is none.
const Layer* find_factor(std::span<const Layer> layers, const Layer& pass);

// Whether the layer's name or pass fits a pattern with * ? or [], whatever the case.
bool fits_pattern(const Layer& layer, const std::string& pattern);

}  // namespace usp::files
