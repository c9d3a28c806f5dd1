// The operations on images; backend/operation.h has the rules.
// A fragment is a pixel. The kind is a uniform, so that one program serves them all.

// It begins with OperationParam, in codegen/operation_param.h.
layout(std140) uniform Params {
  int kind;
  float amount;
  ivec2 wrap;
  ivec2 margin;
  ivec2 overlap;
  ivec2 size;  // of the target
  uint has_b;
  Image source;  // the first; the others are scratch images
  Image image;
};
uniform sampler2D a_texels;
uniform sampler2D b_texels;
uniform sampler2D c_texels;

vec3 read_a(ivec2 pixel) { return texelFetch(a_texels, pixel, 0).rgb; }
vec3 read_b(ivec2 pixel) { return texelFetch(b_texels, pixel, 0).rgb; }
vec3 read_c(ivec2 pixel) { return texelFetch(c_texels, pixel, 0).rgb; }

// GLSL leaves % of a negative number undefined.
int wrapped(int i, int side) { return i >= 0 ? i % side : side - 1 - (-1 - i) % side; }

// The pixel that stands for one of the endless image: round the back if that wraps, and else the edge.
ivec2 fold(ivec2 pixel) {
  ivec2 edge = clamp(pixel, ivec2(0), size - 1);
  return ivec2(wrap.x == 1 ? wrapped(pixel.x, size.x) : edge.x, wrap.y == 1 ? wrapped(pixel.y, size.y) : edge.y);
}

bool exists(ivec2 pixel) { return (pixel - clamp(pixel, ivec2(0), size - 1)) * (1 - wrap) == ivec2(0); }

// GPUs divide by multiplying with a reciprocal, which is 0 for the largest floats.
vec3 quotient(vec3 a, vec3 b) {
  vec3 scale = mix(vec3(1), vec3(1.0 / 256.0), greaterThan(b, vec3(1e36)));
  return a * scale / (b * scale);
}

float peak_of(vec3 v) { return all(is_finite(v)) ? max(max(v.x, v.y), max(v.z, 0.0)) : 0.0; }

float second_peak_around(ivec2 pixel) {
  const int RADIUS = ${FIREFLY_RADIUS}, SIDE = 2 * RADIUS + 1;
  float first = 0.0, second = 0.0;
  for (int i = 0; i < SIDE * SIDE; i++) {
    ivec2 near = pixel + ivec2(i % SIDE, i / SIDE) - RADIUS;
    float peak = near != pixel && exists(near) ? peak_of(read_a(fold(near))) : 0.0;
    second = max(second, min(peak, first));
    first = max(first, peak);
  }
  return second;
}

bool albedo_stands_out(ivec2 pixel) {
  vec3 own = read_b(pixel);
  int balance = 0;
  for (int i = 0; i < 9; i++) {
    ivec2 near = pixel + ivec2(i % 3, i / 3) - 1;
    vec3 other = read_b(fold(near));
    vec3 excess = mix(mix(finite(own) - finite(other), vec3(0), is_nan(own)), vec3(0), is_nan(other));
    if (near != pixel && exists(near)) balance += any(greaterThan(excess, vec3(${EMITTER_ALBEDO_STEP}))) ? 1 : -1;
  }
  return balance > 0;
}

vec3 tamed(ivec2 pixel, vec3 value, float white) {
  float peak = peak_of(value);
  if (peak <= white) return value;
  float around = second_peak_around(pixel);
  if ((peak - white) / ${FIREFLY_RATIO} <= around || (has_b == 1u && albedo_stands_out(pixel))) return value;
  float limit = ${FIREFLY_RATIO} * around + white;
  return min(value, max(around, limit * quotient(vec3(limit), vec3(peak)).x));
}

vec3 confined(ivec2 pixel, vec3 value) {
  const int RADIUS = ${CONFINE_RADIUS}, SIDE = 2 * RADIUS + 1;
  vec3 least = vec3(1), most = vec3(0);
  for (int i = 0; i < SIDE * SIDE; i++) {
    vec3 near = clamp(finite(read_b(fold(pixel + ivec2(i % SIDE, i / SIDE) - RADIUS))), 0.0, 1.0);
    least = min(least, near);
    most = max(most, near);
  }
  return min(max(value, least), most);
}

bool is_empty_around(ivec2 pixel) {
  const int RADIUS = ${CONFINE_RADIUS}, SIDE = 2 * RADIUS + 1;
  uvec3 bits = uvec3(0);
  for (int i = 0; i < SIDE * SIDE; i++) {
    ivec2 near = fold(pixel + ivec2(i % SIDE, i / SIDE) - RADIUS);
    bits |= magnitude_bits(read_b(near)) | magnitude_bits(read_c(near));
  }
  return bits == uvec3(0);
}

float brightness(vec3 v) { return (v.x + v.y + v.z) * (amount / 3.0); }

vec3 reconciled(ivec2 pixel, vec3 own) {
  const int RADIUS = ${RECONCILE_RADIUS}, SIDE = 2 * RADIUS + 1;
  vec2 removed = vec2(0);
  for (int i = 0; i < SIDE * SIDE; i++) {
    ivec2 near = fold(pixel + ivec2(i % SIDE, i / SIDE) - RADIUS);
    vec3 given = read_c(near);
    if (!all(is_finite(given)) || any(lessThan(given, vec3(0)))) return own;
    vec2 change = vec2(brightness(read_a(near)), brightness(read_b(near))) - brightness(given);
    removed += change * change;
  }
  float both = removed.x + removed.y;
  if (!is_finite(vec3(both)).x || both <= 0.0 || brightness(own) <= 0.0) return own;
  vec3 shares = quotient(vec3(min(removed.x, removed.y), brightness(read_b(pixel)), 0),
                         vec3(max(removed.x, removed.y), brightness(own), 1));
  return finite(own * (1.0 + min(shares.x / ${FULL_AGREEMENT}, 1.0) / 2.0 * (min(shares.y, 2.0) - 1.0)));
}

vec3 unpadded_row(ivec2 at, float share) {
  vec3 own = read_a(at);
  return share == 0.0 ? own : own + (read_a(at + ivec2(size.x, 0)) - own) * share;
}

vec3 unpadded(ivec2 pixel) {
  vec2 share = max(vec2(overlap - pixel) - 0.5, 0.0) / vec2(max(overlap, 1));
  vec3 own = unpadded_row(pixel + margin, share.x);
  return share.y == 0.0 ? own : own + (unpadded_row(pixel + margin + ivec2(0, size.y), share.x) - own) * share.y;
}

vec3 operate(ivec2 pixel) {
  if (kind == ${PAD}) {
    return read_a(ivec2(wrapped(pixel.x - margin.x, source.size.x), wrapped(pixel.y - margin.y, source.size.y)));
  }
  if (kind == ${UNPAD}) return unpadded(pixel);
  vec3 a = read_pixel(a_texels, source, pixel), b = has_b == 1u ? read_b(pixel) : vec3(0);
  if (kind == ${TAME_FIREFLIES}) return tamed(pixel, a, amount);
  if (kind == ${CONFINE}) return confined(pixel, a);
  if (kind == ${CLEAR}) return is_empty_around(pixel) ? vec3(0) : a;
  if (kind == ${RECONCILE}) return reconciled(pixel, a);
  if (kind == ${MIX}) {
    vec3 mixed = b * amount + a * (1.0 - amount);
    return mix(a, mix(a, mixed, is_finite(mixed)), is_finite(b));
  }
  if (kind == ${ACCUMULATE}) return finite(b + max(finite(a * amount), 0.0));
  if (kind == ${SHARE}) {
    vec3 share = mix(vec3(amount), quotient(max(a, 0.0), b), greaterThan(b, vec3(0)));
    return min(a, 0.0) + read_c(pixel) * share;
  }
  return a;
}

void main() { write_pixel(image, operate(fragment())); }
