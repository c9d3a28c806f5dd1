// A courtyard in the late sun: an arcade, a pool, a stair, a pergola and a few spheres. Lengths are metres, y is up.

const FAR = 1e4;
const SUN_DIRECTION = normalize(vec3f(-0.74, 0.54, 0.38));
const SUN_IRRADIANCE = vec3f(6.4, 4.7, 3);
const SUN_RADIUS = 0.018;  // radians; wider than the real one, for soft shadows

const PAVING = 0;
const ROSE = 1;
const OCHRE = 2;
const COBALT = 3;
const CHALK = 4;
const TIMBER = 5;
const CHROME = 6;
const BRASS = 7;
const GLAZE = 8;
const STRIPES = 9;

struct Ray { origin: vec3f, direction: vec3f }
struct Hit { distance: f32, normal: vec3f, material: i32 }

struct Surface {
  color: vec3f,
  normal: vec3f,
  gloss: f32,  // the share of light that is reflected head on; 1 for metal, 0 for no reflection at any angle
  roughness: f32,
}

fn hit_sphere(ray: Ray, centre: vec3f, radius: f32, material: i32, hit: ptr<function, Hit>) {
  let offset = ray.origin - centre;
  let b = dot(offset, ray.direction);
  let discriminant = b * b - dot(offset, offset) + radius * radius;
  if (discriminant < 0) { return; }
  let t = -b - sqrt(discriminant);
  if (t > 0 && t < hit.distance) { *hit = Hit(t, (offset + t * ray.direction) / radius, material); }
}

// Where the ray is inside a box, and the face through which it enters.
struct Crossing { enter: f32, leave: f32, normal: vec3f }

fn cross_box(ray: Ray, low: vec3f, high: vec3f) -> Crossing {
  let a = (low - ray.origin) / ray.direction;
  let b = (high - ray.origin) / ray.direction;
  let near = min(a, b);
  let far = max(a, b);
  let enter = max(near.x, max(near.y, near.z));
  return Crossing(enter, min(far.x, min(far.y, far.z)), -sign(ray.direction) * step(vec3f(enter), near));
}

fn hit_box(ray: Ray, low: vec3f, high: vec3f, material: i32, hit: ptr<function, Hit>) {
  let box = cross_box(ray, low, high);
  if (box.enter > 0 && box.enter < min(box.leave, hit.distance)) { *hit = Hit(box.enter, box.normal, material); }
}

// A wall with a row of round arches. An opening is convex, so a ray that gets into one can only hit it on the way out.
fn hit_arcade(ray: Ray, hit: ptr<function, Hit>) {
  const PITCH = 2.7;
  const RADIUS = 0.92;
  const SPRING = 2.3;  // the height at which an arch begins to curve
  let box = cross_box(ray, vec3f(-17.55, -1, -3.6), vec3f(17.55, 4.3, -3));
  let start = max(box.enter, 0);
  if (start >= min(box.leave, hit.distance)) { return; }

  let entry = ray.origin.xy + start * ray.direction.xy;
  let p = vec2f(entry.x - PITCH * round(entry.x / PITCH), entry.y - SPRING);
  if (length(vec2f(p.x, max(p.y, 0))) > RADIUS) {
    if (box.enter > 0) { *hit = Hit(box.enter, box.normal, ROSE); }
    return;
  }
  let d = ray.direction.xy;
  var t = (sign(d.x) * RADIUS - p.x) / d.x;
  if (p.y + t * d.y > 0) {
    let b = dot(p, d);
    t = (sqrt(max(b * b - dot(d, d) * (dot(p, p) - RADIUS * RADIUS), 0)) - b) / dot(d, d);
  }
  let q = p + t * d;
  if (start + t < min(box.leave, hit.distance)) {
    *hit = Hit(start + t, -normalize(vec3f(q.x, max(q.y, 0), 0)), ROSE);
  }
}

// Beams along x, repeated along z. Only the first that the ray comes to can be hit.
fn hit_pergola(ray: Ray, hit: ptr<function, Hit>) {
  const PITCH = 0.62;
  const WIDTH = 0.16;
  const LOW = vec3f(-14, 4.3, -3);
  const HIGH = vec3f(-3.2, 4.44, 0.9);
  let box = cross_box(ray, LOW, HIGH);
  let start = max(box.enter, 0);
  if (start >= box.leave) { return; }
  let z = ray.origin.z + start * ray.direction.z - LOW.z;
  let beam = LOW.z + PITCH * select(floor(z / PITCH), ceil((z - WIDTH) / PITCH), ray.direction.z > 0);
  hit_box(ray, vec3f(LOW.xy, beam), vec3f(HIGH.xy, beam + WIDTH), TIMBER, hit);
}

fn intersect(ray: Ray) -> Hit {
  var hit = Hit(FAR, vec3f(), PAVING);
  if (ray.direction.y < 0) { hit = Hit(min(-ray.origin.y / ray.direction.y, FAR), vec3f(0, 1, 0), PAVING); }
  hit_arcade(ray, &hit);
  hit_pergola(ray, &hit);
  hit_box(ray, vec3f(-30, 0, -8.9), vec3f(30, 5.5, -8.5), OCHRE, &hit);
  hit_box(ray, vec3f(-17.55, 4, -6.6), vec3f(17.55, 4.3, -3.6), ROSE, &hit);
  hit_box(ray, vec3f(5.3, 0, -3), vec3f(5.8, 3.6, 3.5), COBALT, &hit);
  for (var i = 0.0; i < 7; i += 1) {
    hit_box(ray, vec3f(4.1, 0, -3), vec3f(5.3, 0.26 * (i + 1), 1.6 - 0.48 * i), CHALK, &hit);
  }
  hit_box(ray, vec3f(1.35, 0, -0.75), vec3f(2.65, 0.55, 0.55), CHALK, &hit);
  hit_sphere(ray, vec3f(-0.9, 1.0, -0.2), 1.0, CHROME, &hit);
  hit_sphere(ray, vec3f(2, 1.17, -0.1), 0.62, BRASS, &hit);
  hit_sphere(ray, vec3f(-3.2, 0.6, 0.3), 0.6, STRIPES, &hit);
  hit_sphere(ray, vec3f(0.75, 0.42, 0.95), 0.42, GLAZE, &hit);
  hit_sphere(ray, vec3f(3.1, 0.3, 1.7), 0.3, COBALT, &hit);
  return hit;
}

fn pattern_noise(cell: vec2f) -> f32 { return fract(sin(dot(cell, vec2f(12.9898, 78.233))) * 437.585); }

fn paving(p: vec2f) -> vec3f {
  let tile = p / 0.6;
  let to_joint = 0.5 - abs(fract(tile) - 0.5);
  if (min(to_joint.x, to_joint.y) < 0.014) { return vec3f(0.27, 0.22, 0.18); }
  if (to_joint.x + to_joint.y < 0.17) { return vec3f(0.05, 0.16, 0.22); }
  return vec3f(0.58, 0.5, 0.41) * (0.86 + 0.2 * pattern_noise(floor(tile)));
}

fn water(p: vec2f, time: f32) -> Surface {
  let from_drop = p - vec2f(1.2, 3.2);
  let r = length(from_drop) + 1e-3;
  let slope = from_drop / r * 0.02 * sin(11 * r - 2.5 * time) / (1 + r * r) +
              0.004 * vec2f(sin(3 * p.x + 2 * p.y + time), cos(7 * p.y - p.x + 1.3 * time));
  return Surface(vec3f(0.3, 0.5, 0.55), normalize(vec3f(slope.x, 1, slope.y)), 1, 0);
}

fn surface_at(p: vec3f, hit: Hit, time: f32) -> Surface {
  let n = hit.normal;
  switch (hit.material) {
    case ROSE: { return Surface(vec3f(0.66, 0.14, 0.12) * select(1, 0.55, p.y < 0.3), n, 0, 0); }
    case OCHRE: { return Surface(vec3f(0.85, 0.47, 0.08), n, 0, 0); }
    case COBALT: { return Surface(vec3f(0.02, 0.075, 0.33), n, 0, 0); }
    case CHALK: { return Surface(vec3f(0.6, 0.58, 0.55), n, 0, 0); }
    case TIMBER: { return Surface(vec3f(0.3, 0.15, 0.07), n, 0, 0); }
    case CHROME: { return Surface(vec3f(0.9), n, 1, 0); }
    case BRASS: { return Surface(vec3f(0.98, 0.68, 0.26), n, 1, 0.22); }
    case GLAZE: { return Surface(vec3f(0.01, 0.33, 0.3), n, 0.06, 0); }
    case STRIPES: {
      let dark = fract(3.2 * asin(dot(n, normalize(vec3f(0.5, 1, 0.35))) * 0.999)) < 0.5;
      return Surface(select(vec3f(0.8, 0.78, 0.72), vec3f(0.03), dark), n, 0.05, 0);
    }
    default: {
      if (p.x > -4.2 && p.x < 2.4 && p.z > 1.8 && p.z < 7.2) { return water(p.xz, time); }
      return Surface(paving(p.xz), n, 0, 0);
    }
  }
}

fn sky(direction: vec3f) -> vec3f {
  let glow = pow(max(dot(direction, SUN_DIRECTION), 0), 8);
  return mix(vec3f(0.06, 0.2, 0.55), vec3f(0.85, 0.85, 0.85), exp(-6 * max(direction.y, 0))) + glow * vec3f(1, 0.7, 0.4);
}
