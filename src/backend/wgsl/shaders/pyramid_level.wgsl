// What pooling, blending and filtering read: one level's values, and the features and weights of its head. No logit is
// ever stored; each stage computes those that it needs.

const SHARES = ${SHARES};
const WIDTH = 128 / SHARES;

// LevelParam, in params.h.
struct Level {
  values: Rows,
  features: Rows,
  coarser: Rows,  // the blend of the next level; at the last level, the values again
  feature_blocks: i32,
  planes: i32,
  @size(8) index: i32,
}

@group(0) @binding(0) var<uniform> params: Params;
// The biases, and then the weights of each quad of features: pack_head(), in codegen/pyramid.h.
@group(0) @binding(2) var<storage, read> head: array<array<mat4x4f, ${LOGIT_QUADS}>>;
@group(0) @binding(3) var<storage, read> features: array<${FEATURES}>;
@group(0) @binding(4) var<storage, read> values: array<vec4f>;

fn feature_quads() -> u32 { return u32(params.level.feature_blocks) * BLOCK_QUADS; }

fn first_feature(pixel: vec2i) -> u32 {
  return quad_index(params.level.features, params.level.feature_blocks, pixel, 0);
}

fn feature(first: u32, quad: u32) -> vec4f {
  let block_stride = u32(params.level.features.stored_width) * BLOCK_QUADS;
  return ${UNPACK}(features[first + quad / BLOCK_QUADS * block_stride + quad % BLOCK_QUADS]);
}

// sums + weights * input, in four fused steps where that expression takes five.
fn add_products(sums: vec4f, weights: mat4x4f, input: vec4f) -> vec4f {
  var added = sums;
  @unroll for (var c = 0; c < 4; c++) { added = fma(weights[c], vec4f(input[c]), added); }
  return added;
}
