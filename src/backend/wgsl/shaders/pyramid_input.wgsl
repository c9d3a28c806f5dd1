// Takes a pixel of the colour or of a layer, which read_color gave, to what is filtered.

fn is_missing(v: vec3f) -> vec3<bool> { return is_nan(v) | (bitcast<vec3u>(v) == vec3u(0xff800000u)); }

fn filtered_form(c: Coding, window: Window, pixel: vec2i, stored: vec3f) -> vec3f {
  let v = select(stored, vec3f(), is_missing(stored));
  if (c.hdr == 1) { return within_limits(sanitise_infinities(window, pixel, v)); }
  let unit = saturate(finite(finite(v) * c.given_exposure));
  return vec3f(decode_curve(c, unit.x), decode_curve(c, unit.y), decode_curve(c, unit.z));
}

fn within_limits(v: vec3f) -> vec3f { return clamp(v, vec3f(-${LARGEST_FILTERED}), vec3f(${LARGEST_FILTERED})); }
