// Fills rows of the input tensor from the pyramid's first two planes and the normal. A fragment is a 2x2 block, and
// writes one quad of each of its pixels, in the order of kernel_input(), in codegen/pyramid.h. Three draws make all
// twelve.

layout(std140) uniform Params {
  ivec2 origin;        // the block that texel (0, 0) would hold
  ivec2 image_origin;  // the tensor's top left corner in the image
  vec4 flags;
  Coding coding;
  Image normal;
  Tensor values;
  int group;
};
uniform usampler2DArray summaries;
uniform usampler2DArray value_texels;
uniform sampler2D normal_texels;

layout(location = 0) out vec4 result[4];

vec4 curve(vec4 x) { return sign(x) * log(1.0 + abs(x) / ${CURVE_KNEE}) * ${CURVE_SLOPE} - ${CURVE_DROP}; }

vec4 features_of(ivec2 pixel, float exposure) {
  vec4 albedo = value_at(value_texels, values, pixel, 0);
  if (albedo.w <= 0.0) return vec4(0);
  vec3 color = within_limits(finite(value_at(value_texels, values, pixel, 1).xyz * exposure));
  vec4 curved = curve(vec4(color, dot(color / albedo.xyz, vec3(${MISSING_ALBEDO} / 3.0))));
  vec3 root = 3.0 * sqrt(albedo.xyz) - 1.5;
  if (group == 0) return vec4(curved.xyz, root.x);
  vec3 unit = clamp(finite(read_pixel(normal_texels, normal, image_origin + pixel)), -1.0, 1.0);
  return group == 1 ? vec4(root.yz, unit.xy) : vec4(unit.z, curved.w, 1, 0);
}

void main() {
  float exposure = coding.hdr == 1u ? exposure_of(coding, summaries) : 1.0;
  @unroll for (int i = 0; i < 4; i++) {
    vec4 quad = features_of(2 * (origin + fragment()) + ivec2(i % 2, i / 2), exposure);
    result[i] = stored_form(group == 2 ? vec4(quad.xyz, flags[i]) : quad);
  }
}
