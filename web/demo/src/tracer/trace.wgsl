// A path tracer with one light sample a bounce. It keeps running means of the colour and of the two guides.

const PI = 3.14159265;
const BOUNCES = 5;
const FOCAL_LENGTH = 2.1;  // in half heights of the image

struct Frame {
  eye: vec3f,
  time: f32,
  size: vec2u,
  samples: u32,
  earlier_samples: u32,
  focus: vec3f,
  seed: u32,
}

@group(0) @binding(0) var<uniform> frame: Frame;
@group(0) @binding(1) var<storage, read_write> color: array<vec4f>;
@group(0) @binding(2) var<storage, read_write> albedo: array<vec4f>;
@group(0) @binding(3) var<storage, read_write> normal: array<vec4f>;

var<private> random_state: u32;

// PCG, with the RXS-M-XS output function.
fn random_bits() -> u32 {
  random_state = random_state * 747796405 + 2891336453;
  let word = ((random_state >> ((random_state >> 28) + 4)) ^ random_state) * 277803737;
  return (word >> 22) ^ word;
}

fn random() -> f32 { return f32(random_bits() >> 8) * 0x1p-24f; }

fn random_direction() -> vec3f {
  let z = 2 * random() - 1;
  let angle = 2 * PI * random();
  return vec3f(sqrt(1 - z * z) * vec2f(cos(angle), sin(angle)), z);
}

fn sunlight(p: vec3f, n: vec3f) -> vec3f {
  let direction = normalize(SUN_DIRECTION + SUN_RADIUS * random_direction());
  let cosine = dot(direction, n);
  if (cosine <= 0 || intersect(Ray(p, direction)).distance < FAR) { return vec3f(); }
  return SUN_IRRADIANCE * cosine / PI;
}

struct Sample { color: vec3f, albedo: vec3f, normal: vec3f }

fn trace(camera_ray: Ray) -> Sample {
  var ray = camera_ray;
  var result = Sample();
  var throughput = vec3f(1);
  // The guides look through perfect mirrors, so that reflections stay as sharp as what they show.
  var guided = false;

  for (var bounce = 0; bounce < BOUNCES; bounce++) {
    let hit = intersect(ray);
    if (hit.distance >= FAR) {
      result.color += throughput * sky(ray.direction);
      if (!guided) { result.albedo = throughput * min(sky(ray.direction), vec3f(1)); }
      break;
    }
    let p = ray.origin + hit.distance * ray.direction + 1e-3 * hit.normal;
    let surface = surface_at(p, hit, frame.time);
    let is_metal = surface.gloss == 1;
    if (!guided && !(is_metal && surface.roughness == 0)) {
      result.albedo = throughput * surface.color;
      result.normal = surface.normal;
      guided = true;
    }

    let grazing = pow(saturate(1 + dot(ray.direction, surface.normal)), 5);
    if (surface.gloss > 0 && random() < mix(surface.gloss, 1, grazing)) {
      if (is_metal) { throughput *= mix(surface.color, vec3f(1), grazing); }
      ray = Ray(p, normalize(reflect(ray.direction, surface.normal) + surface.roughness * random_direction()));
      if (dot(ray.direction, hit.normal) < 0) { ray.direction = reflect(ray.direction, hit.normal); }
    } else {
      throughput *= surface.color;
      result.color += throughput * sunlight(p, surface.normal);
      ray = Ray(p, normalize(surface.normal + 0.999 * random_direction()));
    }
  }
  return result;
}

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
  if (any(id.xy >= frame.size)) { return; }
  let pixel = id.y * frame.size.x + id.x;
  random_state = frame.seed;
  random_state = random_bits() + pixel;
  random_state = random_bits();

  let forward = normalize(frame.focus - frame.eye);
  let right = normalize(cross(forward, vec3f(0, 1, 0)));
  let down = cross(forward, right);

  var sum = Sample();
  for (var i = 0u; i < frame.samples; i++) {
    // All pixels share one even sequence of offsets, so edges are straight after few samples and do not crawl.
    let offset = fract(0.5 + f32(frame.earlier_samples + i) * vec2f(0.618034, 0.414214));
    let film = (2 * (vec2f(id.xy) + offset) - vec2f(frame.size)) / f32(frame.size.y);
    let path = trace(Ray(frame.eye, normalize(FOCAL_LENGTH * forward + film.x * right + film.y * down)));
    sum = Sample(sum.color + path.color, sum.albedo + path.albedo, sum.normal + path.normal);
  }

  let total = f32(frame.earlier_samples + frame.samples);
  let earlier = f32(frame.earlier_samples);
  color[pixel] = vec4f((select(vec3f(), color[pixel].rgb * earlier, earlier > 0) + sum.color) / total, 1);
  albedo[pixel] = vec4f((select(vec3f(), albedo[pixel].rgb * earlier, earlier > 0) + sum.albedo) / total, 1);
  normal[pixel] = vec4f((select(vec3f(), normal[pixel].xyz * earlier, earlier > 0) + sum.normal) / total, 1);
}
