// The WGSL of shaders/.
#pragma once

#include "backend/codegen/template.h"

namespace usp::shader {

// The named files, one after the other, filled and unrolled.
std::string instantiate(std::initializer_list<std::string_view> files, std::span<const Placeholder> placeholders);

// Exact, and in a form that WGSL reads as an f32.
std::string float_literal(float value);

}  // namespace usp::shader
