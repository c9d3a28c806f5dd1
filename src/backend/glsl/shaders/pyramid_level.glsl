// What pooling, blending and filtering read: one level's values, and the features of its head. No logit is ever stored;
// each draw computes those that it needs.

layout(std140) uniform Params {
  ivec2 origin;  // the pixel that texel (0, 0) would hold
  int level;
  int plane;
  Tensor values;
  Tensor features;
  Tensor coarser;  // the blend of the next level; it has no rows if there is none
  int feature_quads;
  uint is_matte;  // from here on, only at full size
  Coding coding;
  Image image;
};
uniform usampler2DArray value_texels;
uniform sampler2DArray feature_texels;

vec4 feature(ivec2 pixel, int quad) {
  ivec3 place = place_of(column_of(features, pixel.x), row_of(features, pixel.y), quad_of(features, quad));
  return texelFetch(feature_texels, place, 0);
}
