// Which layers are the colour and its guides, by the names that renderers give them.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "files/layers.h"

namespace usp::files {

enum class Role { kColor, kAlbedo, kNormal, kDepth, kMotion };

std::string_view role_name(Role role);  // "colour"
bool is_named_as(const Layer& layer, Role role);

// Results point into `layers`. Errors list the layers in question and name `option`, which the user can pick one with.

// The layer that `name` stands for, whatever its case: a whole name, a pass, or the colour of a view layer or view.
// A pass that several view layers have is taken from that of `beside`, if given.
const Layer& find_layer(std::span<const Layer> layers, const std::string& name, std::string_view option,
                        const Layer* beside = nullptr);

// The finished picture among the layers.
const Layer& pick_color(std::span<const Layer> layers, std::string_view option);

// The finished picture that `pass` is a part of, or is. Null if there is no single such layer.
const Layer* find_color_beside(std::span<const Layer> layers, const Layer& pass);

// The W that goes with a layer's X, Y and Z, or its alpha. Empty if it has neither.
std::string fourth_channel(std::span<const Layer> layers, const Layer& layer);

// For a message.
std::string list_names(std::span<const Layer> layers);

// Where Cycles has denoised `combined` itself, the layer that holds what it started from. Otherwise null.
const Layer* find_noisy_original(std::span<const Layer> layers, const Layer& combined);

// The guide that belongs with `color`, or null. It never comes from another view layer, view or picture.
const Layer* pick_guide(std::span<const Layer> layers, Role role, const Layer& color, std::string_view option);

// The same in a file that was given as the guide, where the plain channels or the only layer will also do.
const Layer& pick_guide_of_file(std::span<const Layer> layers, Role role, const Layer& color, std::string_view option);

}  // namespace usp::files
