// The operations from one scratch image to another; backend/operation.h has the rules.
// A thread takes one pixel, and a workgroup 64 x 2. The kind is a uniform, so that one pipeline serves them all.

struct Params {
  rect: vec4i,  // left, right, top and bottom
  operation: Operation,
  output: Window,
  sources: array<Source, 3>,
}

// OperationParam, in codegen/operation_param.h.
struct Operation {
  kind: i32,
  amount: f32,
  wrap: vec2i,
  margin: vec2i,
  overlap: vec2i,
  size: vec2i,  // of the target
  has_b: u32,
}

// A binding may not hold a whole image, and wrapping reads both its ends, so each is bound twice.
struct Source {
  near: Window,
  far: Window,
  near_rows: vec2i,
}

@group(0) @binding(0) var<uniform> params: Params;

const ZERO = vec3f();

fn wrapped(pixel: vec2i, size: vec2i) -> vec2i {
  // No operand of % is negative, since some drivers get that wrong.
  return select(size - 1 - max(-1 - pixel, vec2i()) % size, max(pixel, vec2i()) % size, pixel >= vec2i());
}

// The pixel that stands for one of the endless image: round the back if that wraps, and else the edge.
fn fold(pixel: vec2i) -> vec2i {
  let size = params.operation.size;
  return select(clamp(pixel, vec2i(), size - 1), wrapped(pixel, size), params.operation.wrap == vec2i(1));
}

fn exists(pixel: vec2i) -> bool {
  return all((params.operation.wrap == vec2i(1)) | ((pixel >= vec2i()) & (pixel < params.operation.size)));
}

fn peak_of(v: vec3f) -> f32 { return select(0, max(max(v.x, v.y), max(v.z, 0)), all(is_finite(v))); }

fn second_peak_around(pixel: vec2i) -> f32 {
  const RADIUS = ${FIREFLY_RADIUS};
  var first = 0.0;
  var second = 0.0;
  for (var y = -RADIUS; y <= RADIUS; y++) {
    for (var x = -RADIUS; x <= RADIUS; x++) {
      if ((x == 0 && y == 0) || !exists(pixel + vec2i(x, y))) { continue; }
      let peak = peak_of(read_a(fold(pixel + vec2i(x, y))));
      second = max(second, min(peak, first));
      first = max(first, peak);
    }
  }
  return second;
}

fn albedo_stands_out(pixel: vec2i) -> bool {
  let own = read_b(pixel);
  var balance = 0;
  for (var i = 0; i < 9; i++) {
    let near = pixel + vec2i(i % 3, i / 3) - 1;
    if (i == 4 || !exists(near)) { continue; }
    let other = read_b(fold(near));
    let exceeds = finite(own) - finite(other) > vec3f(${EMITTER_ALBEDO_STEP});
    balance += select(-1, 1, any(exceeds & !is_nan(own) & !is_nan(other)));
  }
  return balance > 0;
}

fn tamed(pixel: vec2i, value: vec3f, white: f32) -> vec3f {
  let peak = peak_of(value);
  if (peak <= white) { return value; }
  let around = second_peak_around(pixel);
  if ((peak - white) / ${FIREFLY_RATIO} <= around) { return value; }
  if (params.operation.has_b == 1 && albedo_stands_out(pixel)) { return value; }
  let limit = ${FIREFLY_RATIO} * around + white;
  return min(value, vec3f(max(around, limit * quotient(vec3f(limit), vec3f(peak)).x)));
}

fn confined(pixel: vec2i, value: vec3f) -> vec3f {
  const RADIUS = ${CONFINE_RADIUS};
  var least = vec3f(1);
  var most = ZERO;
  for (var y = -RADIUS; y <= RADIUS; y++) {
    for (var x = -RADIUS; x <= RADIUS; x++) {
      let near = saturate(finite(read_b(fold(pixel + vec2i(x, y)))));
      least = min(least, near);
      most = max(most, near);
    }
  }
  return min(max(value, least), most);
}

fn is_empty_around(pixel: vec2i) -> bool {
  const RADIUS = ${CONFINE_RADIUS};
  var bits = vec3u();
  for (var y = -RADIUS; y <= RADIUS; y++) {
    for (var x = -RADIUS; x <= RADIUS; x++) {
      let near = fold(pixel + vec2i(x, y));
      bits |= magnitude_bits(read_b(near)) | magnitude_bits(read_c(near));
    }
  }
  return all(bits == vec3u());
}

fn brightness(v: vec3f) -> f32 { return (v.x + v.y + v.z) * (params.operation.amount / 3); }

fn reconciled(pixel: vec2i, own: vec3f) -> vec3f {
  const RADIUS = ${RECONCILE_RADIUS};
  var removed = vec2f();
  for (var y = -RADIUS; y <= RADIUS; y++) {
    for (var x = -RADIUS; x <= RADIUS; x++) {
      let near = fold(pixel + vec2i(x, y));
      let given = read_c(near);
      if (!all(is_finite(given)) || any(given < ZERO)) { return own; }
      let change = vec2f(brightness(read_a(near)), brightness(read_b(near))) - brightness(given);
      removed += change * change;
    }
  }
  let both = removed.x + removed.y;
  if (!is_finite(vec3f(both)).x || both <= 0 || brightness(own) <= 0) { return own; }
  let shares = quotient(vec3f(min(removed.x, removed.y), brightness(read_b(pixel)), 0),
                        vec3f(max(removed.x, removed.y), brightness(own), 1));
  return finite(own * (1 + min(shares.x / ${FULL_AGREEMENT}, 1) / 2 * (min(shares.y, 2) - 1)));
}

// Of the padded image's second copy of a pixel, along each axis.
fn fade(pixel: vec2i) -> vec2f {
  let overlap = params.operation.overlap;
  return max(vec2f(overlap - pixel) - 0.5, vec2f()) / vec2f(max(overlap, vec2i(1)));
}

fn unpadded_row(at: vec2i, share: f32) -> vec3f {
  let own = read_a(at);
  if (share == 0) { return own; }
  return own + (read_a(at + vec2i(params.operation.size.x, 0)) - own) * share;
}

fn unpadded(pixel: vec2i) -> vec3f {
  let at = pixel + params.operation.margin;
  let share = fade(pixel);
  let own = unpadded_row(at, share.x);
  if (share.y == 0) { return own; }
  return own + (unpadded_row(at + vec2i(0, params.operation.size.y), share.x) - own) * share.y;
}

// GPUs divide by multiplying with a reciprocal, which is 0 for the largest floats.
fn quotient(a: vec3f, b: vec3f) -> vec3f {
  let scale = select(vec3f(1), vec3f(0x1p-8f), b > vec3f(0x1p120f));
  return a * scale / (b * scale);
}

fn operate(pixel: vec2i) -> vec3f {
  let operation = params.operation;
  if (operation.kind == ${PAD}) { return read_a(wrapped(pixel - operation.margin, params.sources[0].near.size)); }
  if (operation.kind == ${UNPAD}) { return unpadded(pixel); }
  let a = read_a(pixel);
  if (operation.kind == ${TAME_FIREFLIES}) { return tamed(pixel, a, operation.amount); }
  if (operation.kind == ${CONFINE}) { return confined(pixel, a); }
  if (operation.kind == ${CLEAR}) { return select(a, ZERO, is_empty_around(pixel)); }
  if (operation.kind == ${RECONCILE}) { return reconciled(pixel, a); }
  let b = select(ZERO, read_b(pixel), operation.has_b == 1);
  if (operation.kind == ${MIX}) {
    let mixed = b * operation.amount + a * (1 - operation.amount);
    return select(a, mixed, is_finite(b) & is_finite(mixed));
  }
  if (operation.kind == ${ACCUMULATE}) { return finite(b + max(finite(a * operation.amount), ZERO)); }
  return min(a, ZERO) + read_c(pixel) * select(vec3f(operation.amount), quotient(max(a, ZERO), b), b > ZERO);
}

@compute @workgroup_size(64, 2)
fn main(@builtin(global_invocation_id) id: vec3u) {
  let pixel = params.rect.xz + vec2i(id.xy);
  if (all(pixel < params.rect.yw)) { write_pixel(params.output, pixel, operate(pixel)); }
}
