// Reads an image, which is the corner of a texture.

const int HALF = 1;
const int UINT8 = 2;

const int SRGB = 2;
const int UNIT = 3;

// ImageParam, in fragment_params.h.
struct Image {
  ivec2 size;
  int channels;
  int format;
  int encoding;
  uint is_alpha;
  float everywhere;
};

vec3 read_pixel(sampler2D texels, Image image, ivec2 pixel) {
  if (image.channels == 0) return vec3(image.everywhere);
  vec4 texel = texelFetch(texels, pixel, 0);
  if (image.is_alpha == 1u) return texel.aaa;
  vec3 v = image.channels == 1 ? texel.rrr : image.channels == 2 ? texel.rgg : texel.rgb;
  if (image.encoding == UNIT) return mix(v, v * 2.0 - 1.0, is_finite(v));
  if (image.encoding == SRGB) return mix(v, from_srgb(v), is_finite(v));
  return v;
}

// As in image/pixels.h, for a pixel that was just read.
vec3 sanitise_infinities(sampler2D texels, Image image, ivec2 pixel, vec3 value) {
  bvec3 infinite = equal(floatBitsToUint(value), uvec3(INFINITY_BITS));
  if (!any(infinite)) return value;

  vec3 largest = vec3(-FLOAT_MAX);
  uvec3 found = uvec3(0);
  for (int i = 0; i < 9; i++) {
    vec3 neighbour = read_pixel(texels, image, clamp(pixel + ivec2(i % 3, i / 3) - 1, ivec2(0), image.size - 1));
    largest = mix(largest, max(largest, finite(neighbour)), is_finite(neighbour));
    found |= uvec3(is_finite(neighbour));
  }
  return mix(value, mix(vec3(LARGEST_HALF), largest, bvec3(found)), infinite);
}
