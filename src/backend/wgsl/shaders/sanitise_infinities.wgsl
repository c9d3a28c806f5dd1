// As in image/pixels.h, for a pixel of the colour that was just read.
fn sanitise_infinities(window: Window, pixel: vec2i, value: vec3f) -> vec3f {
  let infinite = bitcast<vec3u>(value) == vec3u(INFINITY_BITS);
  if (!any(infinite)) { return value; }

  var largest = vec3f(-FLOAT_MAX);
  var found = vec3<bool>();
  for (var i = 0; i < 9; i++) {
    let neighbour = read_color(window, clamp(pixel + vec2i(i % 3, i / 3) - 1, vec2i(), window.size - 1));
    largest = select(largest, max(largest, neighbour), is_finite(neighbour));
    found |= is_finite(neighbour);
  }
  return select(value, select(vec3f(${LARGEST_HALF}), largest, found), infinite);
}
