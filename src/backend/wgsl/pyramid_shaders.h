// The shaders and the weights of the pyramid's stages.
#pragma once

#include "backend/codegen/pyramid.h"
#include "backend/wgsl/files.h"

namespace usp::shader {

inline constexpr int kFilterRows = 2;  // that a thread of the full-size stage takes

// Each stage runs a head, and has a shader and weights. Those of most levels have the same shader.
constexpr int blend_stage(int level) { return level; }  // at level 0 that is the filter
constexpr int pool_stage(int finer_level) { return kPyramidLevels + finer_level; }
inline constexpr int kHeadStages = 2 * kPyramidLevels - 1;

// The pixels that a workgroup of 128 threads pools or blends. Level 1 has enough of them to give each thread its own.
constexpr Size level_group(int stage) { return {stage == blend_stage(1) ? 128 : 32, 1}; }

// `common` fills shaders/rows.wgsl and shaders/tensor_value.wgsl. `bytes` is from choose_byte_tensors(), or empty.
std::string pyramid_encode_shader(const Placeholders& common);
std::string layer_shader(const Placeholders& common);
std::string head_stage_shader(const Program& program, int stage, const Calibration& bytes, const Placeholders& common);
std::vector<float> head_stage_weights(const Program& program, int stage, const Calibration& bytes, int channel_block);

}  // namespace usp::shader
