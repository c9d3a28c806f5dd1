// Fills rows of one of the pyramid's planes at full size. A fragment is a pixel.

layout(std140) uniform Params {
  ivec2 origin;  // the pixel that texel (0, 0) would hold
  int plane;
  uint is_lightmap;
  Coding coding;
  Image image;  // the plane's own, or the colour
  Image albedo;
  Image coverage;
};
uniform sampler2D image_texels;
uniform sampler2D albedo_texels;
uniform sampler2D coverage_texels;

layout(location = 0) out uvec4 result;

bvec3 is_missing(vec3 v) { return bvec3(uvec3(is_nan(v)) | uvec3(equal(floatBitsToUint(v), uvec3(0xff800000u)))); }

vec3 filtered_form(ivec2 pixel, vec3 stored) {
  vec3 v = uintBitsToFloat(floatBitsToUint(stored) * uvec3(not(is_missing(stored))));
  if (coding.hdr == 1u) return within_limits(sanitise_infinities(image_texels, image, pixel, v));
  v = clamp(finite(finite(v) * coding.given_exposure), 0.0, 1.0);
  return vec3(decode_curve(coding, v.x), decode_curve(coding, v.y), decode_curve(coding, v.z));
}

float state_of(ivec2 pixel, vec3 stored, vec3 color) {
  bool is_hole = any(is_missing(stored));
  if (coverage.channels > 0) {
    vec3 covered = read_pixel(coverage_texels, coverage, pixel);
    if (is_lightmap == 1u && finite(covered).x <= 0.0) return OUTSIDE;
    if (!is_hole && magnitude_bits(covered).x == 0u && color == vec3(0)) return CLEAR;
  }
  return is_hole ? HOLE : PRESENT;
}

void main() {
  ivec2 pixel = origin + fragment();
  vec4 quad = vec4(0);
  if (all(lessThan(pixel, image.size))) {
    vec3 stored = read_pixel(image_texels, image, pixel);
    quad.xyz = filtered_form(pixel, stored);
    if (plane == 0) {
      vec3 floored = clamp(finite(read_pixel(albedo_texels, albedo, pixel)), 0.0, 1.0) + ${ALBEDO_FLOOR};
      quad = vec4(floored, state_of(pixel, stored, quad.xyz));
    }
  }
  result = floatBitsToUint(quad);
}
