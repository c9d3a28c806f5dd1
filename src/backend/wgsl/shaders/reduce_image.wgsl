// The first stage of the reduction. A workgroup sums up a run of exposure bins, and a thread one column of one bin.
//
// The exposure is the scaling by log-average luminance of Reinhard et al., "Photographic Tone Reproduction for Digital
// Images" (SIGGRAPH 2002), taken over bins in place of pixels.

const BIN_SIDE = ${BIN_SIDE};
const RUN_BINS = THREADS / BIN_SIDE;

struct Params {
  first_run: vec2i,
  bins: vec2i,  // in the whole image
  window: Window,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read_write> summaries: array<Summary>;

var<workgroup> column_light: array<f32, THREADS>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
  let size = params.window.size;
  let run = params.first_run + vec2i(group.xy);
  let bin = vec2i(run.x * RUN_BINS + i32(thread) / BIN_SIDE, run.y);
  let begin = min(bin * size / params.bins, size);
  let end = min((bin + 1) * size / params.bins, size);
  let x = begin.x + i32(thread) % BIN_SIDE;

  var own = NOTHING;
  var light = 0.0;
  for (var y = begin.y; y < end.y && x < end.x; y++) {
    let stored = read_color(params.window, vec2i(x, y));
    let at = u32(y * size.x + x);
    for (var c = 0; c < params.window.channels; c++) {
      let v = stored[c];
      if (is_finite(stored)[c]) { own = combine(own, Summary(v * SUM_SCALE, v, v, at, at, 0, 0, 0)); }
    }
    own.bad_pixels += u32(!all(is_finite(stored)));
    // Each term is scaled first, so that the largest floats cannot overflow.
    let sanitised = max(finite(sanitise_infinities(params.window, vec2i(x, y), stored)), vec3f());
    light += dot(sanitised, vec3f(${LUMINANCE_WEIGHTS}) / (2 * BIN_SIDE * BIN_SIDE));
  }

  column_light[thread] = light;
  workgroupBarrier();
  if (thread % BIN_SIDE == 0 && x < end.x) {
    for (var i = 1u; i < BIN_SIDE; i++) { light += column_light[thread + i]; }
    let to_mean = 2 * BIN_SIDE * BIN_SIDE / f32((end.x - begin.x) * (end.y - begin.y));
    if (light > ${DARKEST_LIT_BIN} / to_mean) {
      own.log2_sum = log2(light) + log2(to_mean);
      own.lit_bins = 1;
    }
  }

  let whole = combine_workgroup(thread, own);
  if (thread == 0) { summaries[run.y * ((params.bins.x + RUN_BINS - 1) / RUN_BINS) + run.x] = whole; }
}
