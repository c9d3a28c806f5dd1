// A pixel's taps on the way up: the 3x3 of its own level, and then the 2x2 of the coarser one.

@group(0) @binding(5) var<storage, read> coarser: array<vec4f>;

struct Taps {
  // Places in the first plane are the sum of a row's and a column's. A tap beyond the edge reads the edge, with no
  // weight.
  near_rows: vec3i,
  near_columns: vec3i,
  coarse_rows: vec2i,
  coarse_columns: vec2i,
  states: array<f32, 9>,
  weights: array<f32, 13>,
  total: f32,
}

fn nearest_inside(rows: Rows, pixel: vec2i) -> vec2i {
  return clamp(pixel, vec2i(), vec2i(rows.stored_width - 2, rows.height) - 1);
}

fn is_inside(rows: Rows, pixel: vec2i) -> bool { return all(nearest_inside(rows, pixel) == pixel); }

fn near_value(taps: Taps, plane: i32, x: i32, y: i32) -> vec4f {
  return values[taps.near_rows[y] + plane * params.level.values.stored_width + taps.near_columns[x]];
}

fn coarse_value(taps: Taps, plane: i32, x: i32, y: i32) -> vec4f {
  return coarser[taps.coarse_rows[y] + plane * params.level.coarser.stored_width + taps.coarse_columns[x]];
}

fn find_taps(pixel: vec2i, logits: mat4x4f) -> Taps {
  let level = params.level;
  let is_last = level.index == ${LAST_LEVEL};
  let first_coarse = select((pixel - 1) >> vec2u(1), pixel, is_last);
  var taps: Taps;
  @unroll for (var i = 0; i < 3; i++) {
    let at = nearest_inside(level.values, pixel + i - 1);
    taps.near_rows[i] = place_of(level.values, level.planes, vec2i(0, at.y));
    taps.near_columns[i] = at.x;
  }
  @unroll for (var i = 0; i < 2; i++) {
    let at = nearest_inside(level.coarser, first_coarse + i);
    taps.coarse_rows[i] = place_of(level.coarser, level.planes, vec2i(0, at.y));
    taps.coarse_columns[i] = at.x;
  }

  var any_present = false;
  @unroll for (var i = 0; i < 9; i++) {
    let inside = is_inside(level.values, pixel + vec2i(i % 3, i / 3) - 1);
    taps.states[i] = select(OUTSIDE, near_value(taps, 0, i % 3, i / 3).w, inside);
    taps.weights[i] = select(0, weight_of(logits[i / 4][i % 4]), taps.states[i] > 0);
    any_present |= taps.states[i] == PRESENT;
  }
  let stays_clear = level.index == 1 && taps.states[4] == CLEAR && !any_present;
  let takes_coarser = !is_last && !stays_clear;
  @unroll for (var i = 0; i < 4; i++) {
    const TAP = vec2i(i % 2, i / 2);
    // Four times the weight that bilinear upsampling would give it.
    let prior = select(vec2f(1.5), vec2f(0.5), (pixel & vec2i(1)) == TAP);
    let weight = weight_of(logits[(9 + i) / 4][(9 + i) % 4]) * (prior.x * prior.y);
    let is_present = is_inside(level.coarser, first_coarse + TAP) & (coarse_value(taps, 0, TAP.x, TAP.y).w > 0);
    taps.weights[9 + i] = select(0, weight, is_present & takes_coarser);
  }
  @unroll for (var i = 0; i < 13; i++) { taps.total += taps.weights[i]; }
  return taps;
}

fn blend(taps: Taps, plane: i32) -> vec3f {
  var sum = vec3f();
  @unroll for (var i = 0; i < 9; i++) { sum += taps.weights[i] * near_value(taps, plane, i % 3, i / 3).xyz; }
  @unroll for (var i = 0; i < 4; i++) { sum += taps.weights[9 + i] * coarse_value(taps, plane, i % 2, i / 2).xyz; }
  return mean_of(sum, taps.total);
}
