// Counts the values of one image; image/census.h has the rules. Fragments cannot add to a common sum, so each packs the
// counts of a square of pixels, and the host adds those up.

const int SIDE = ${CENSUS_SIDE};

layout(std140) uniform Params {
  Coding coding;
  Image image;
  ivec4 counted;  // left, right, top and bottom
  int first_row;  // of the target, for this image
};
uniform sampler2D texels;

layout(location = 0) out uvec4 result;

uint how_many(bvec3 holds) { return uint(holds.x) + uint(holds.y) + uint(holds.z); }

uint three_counts(uint first, uint second, uint third) {
  return first | second << ${COUNT_BITS} | third << 2 * ${COUNT_BITS};
}

void main() {
  ivec2 corner = (fragment() - ivec2(0, first_row)) * SIDE;
  ivec2 begin = max(corner, counted.xz), end = min(corner + SIDE, counted.yw);
  float scale = (coding.hdr == 1u ? 1.0 : coding.given_exposure) / ${RANGE_SLACK};
  bool is_signed = coding.is_signed == 1u;

  result = uvec4(0);
  for (int y = begin.y; y < end.y; y++) {
    for (int x = begin.x; x < end.x; x++) {
      vec3 as_read = read_pixel(texels, image, ivec2(x, y));
      vec3 stored = mix(vec3(0), as_read, lessThan(ivec3(0, 1, 2), ivec3(image.channels)));
      uvec3 magnitude = magnitude_bits(stored);
      vec3 v = mix(vec3(0), finite(stored), is_finite(stored));
      uint clamped = how_many(lessThan(v * scale, vec3(coding.lowest))) +
                     how_many(greaterThan(v * scale, vec3(coding.highest)));
      result.x += three_counts(how_many(greaterThan(magnitude, uvec3(INFINITY_BITS))),
                               how_many(equal(magnitude, uvec3(INFINITY_BITS))), clamped);

      bool is_surface = is_signed && v != vec3(0) && v != vec3(-1);
      uint filled = is_signed ? uint(is_surface) : how_many(notEqual(v, vec3(0)));
      bool is_too_long = is_surface && dot(v, v) > ${LONGEST_NORMAL} * ${LONGEST_NORMAL};
      result.y += three_counts(how_many(lessThan(v, vec3(0))), filled, uint(is_too_long));
    }
  }
}
