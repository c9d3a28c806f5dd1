// Evaluates a Coding; image/coding.h has the rules. Compilers may assume that floats are finite, so NaN and Inf are
// only ever told by their bits.

const uint INFINITY_BITS = 0x7f800000u;

// CodingParam, in params.h.
struct Coding {
  float toe_slope, toe_end, toe_top;
  float power_scale, exponent, power_offset, power_end, power_top;
  float log_scale, log_shift, log_offset;
  float lowest, highest;
  uint hdr, is_signed;
  float given_exposure;  // 0 if it was measured
};

uvec3 magnitude_bits(vec3 v) { return floatBitsToUint(v) & 0x7fffffffu; }

bvec3 is_finite(vec3 v) { return lessThan(magnitude_bits(v), uvec3(INFINITY_BITS)); }

bvec3 is_nan(vec3 v) { return greaterThan(magnitude_bits(v), uvec3(INFINITY_BITS)); }

// NaN becomes 0, and Inf the largest float of its sign.
vec3 finite(vec3 v) {
  uvec3 magnitude = magnitude_bits(v);
  uvec3 bits = floatBitsToUint(v) - uvec3(equal(magnitude, uvec3(INFINITY_BITS)));
  return uintBitsToFloat(bits * uvec3(lessThanEqual(magnitude, uvec3(INFINITY_BITS))));
}

float encode_curve(Coding c, float y) {
  if (y <= c.toe_end) return c.toe_slope * y;
  if (y <= c.power_end) return c.power_scale * pow(y, c.exponent) + c.power_offset;
  return c.log_scale * log(y + c.log_shift) + c.log_offset;
}

float decode_curve(Coding c, float x) {
  if (x <= c.toe_top) return x / c.toe_slope;
  if (x <= c.power_top) return pow((x - c.power_offset) / c.power_scale, 1.0 / c.exponent);
  return exp(min((x - c.log_offset) / c.log_scale, 88.72)) - c.log_shift;
}

vec3 from_srgb(vec3 v) {
  return mix(pow((max(v, 0.0) + 0.055) / 1.055, vec3(2.4)), v / 12.92, lessThanEqual(v, vec3(0.04045)));
}

vec3 encode(Coding c, float exposure, vec3 stored) {
  vec3 v = clamp(finite(finite(stored) * exposure), c.lowest, c.highest);
  if (c.is_signed == 1u) v = v * 0.5 + 0.5;
  return vec3(encode_curve(c, v.x), encode_curve(c, v.y), encode_curve(c, v.z));
}

vec3 decode(Coding c, float exposure, bool to_grey, vec3 computed) {
  vec3 x = max(finite(computed), 0.0);
  vec3 v = vec3(decode_curve(c, x.x), decode_curve(c, x.y), decode_curve(c, x.z));
  if (to_grey) v = vec3(dot(v, vec3(1.0 / 3.0)));
  if (c.is_signed == 1u) v = v * 2.0 - 1.0;
  return finite(min(finite(v), c.highest) / exposure);
}
