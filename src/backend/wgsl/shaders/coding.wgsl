// Evaluates a Coding; image/coding.h has the rules. Compilers may assume that floats are finite, so NaN and Inf are
// only ever told by their bits.

const FLOAT_MAX = 0x1.fffffep127f;
const INFINITY_BITS = 0x7f800000u;

struct Coding {
  toe_slope: f32, toe_end: f32, toe_top: f32,
  power_scale: f32, exponent: f32, power_offset: f32, power_end: f32, power_top: f32,
  log_scale: f32, log_shift: f32, log_offset: f32,
  lowest: f32, highest: f32,
  hdr: u32, is_signed: u32,
  given_exposure: f32,  // 0 if it was measured
}

fn magnitude_bits(v: vec3f) -> vec3u { return bitcast<vec3u>(v) & vec3u(0x7fffffffu); }

fn is_finite(v: vec3f) -> vec3<bool> { return magnitude_bits(v) < vec3u(INFINITY_BITS); }

fn is_nan(v: vec3f) -> vec3<bool> { return magnitude_bits(v) > vec3u(INFINITY_BITS); }

// NaN becomes 0, and Inf the largest float of its sign.
fn finite(v: vec3f) -> vec3f {
  let magnitude = magnitude_bits(v);
  let bits = bitcast<vec3u>(v) - select(vec3u(), vec3u(1), magnitude == vec3u(INFINITY_BITS));
  return bitcast<vec3f>(select(bits, vec3u(), magnitude > vec3u(INFINITY_BITS)));
}

fn encode_curve(c: Coding, y: f32) -> f32 {
  if (y <= c.toe_end) { return c.toe_slope * y; }
  if (y <= c.power_end) { return c.power_scale * pow(y, c.exponent) + c.power_offset; }
  return c.log_scale * log(y + c.log_shift) + c.log_offset;
}

fn decode_curve(c: Coding, x: f32) -> f32 {
  if (x <= c.toe_top) { return x / c.toe_slope; }
  if (x <= c.power_top) { return pow((x - c.power_offset) / c.power_scale, 1 / c.exponent); }
  return exp(min((x - c.log_offset) / c.log_scale, 88.72)) - c.log_shift;
}

fn from_srgb(v: vec3f) -> vec3f {
  return select(pow((max(v, vec3f()) + 0.055) / 1.055, vec3f(2.4)), v / 12.92, v <= vec3f(0.04045));
}

fn encode(c: Coding, exposure: f32, stored: vec3f) -> vec3f {
  var v = clamp(finite(finite(stored) * exposure), vec3f(c.lowest), vec3f(c.highest));
  if (c.is_signed == 1) { v = v * 0.5 + 0.5; }
  return vec3f(encode_curve(c, v.x), encode_curve(c, v.y), encode_curve(c, v.z));
}

fn decode(c: Coding, exposure: f32, to_grey: bool, computed: vec3f) -> vec3f {
  let x = max(finite(computed), vec3f());
  var v = vec3f(decode_curve(c, x.x), decode_curve(c, x.y), decode_curve(c, x.z));
  if (to_grey) { v = vec3f(dot(v, vec3f(1.0 / 3))); }
  if (c.is_signed == 1) { v = v * 2 - 1; }
  return finite(min(finite(v), vec3f(c.highest)) / exposure);
}
