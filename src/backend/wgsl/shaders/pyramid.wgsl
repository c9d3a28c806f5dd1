// What the pyramid's shaders share; image/pyramid.h has the rules, and codegen/pyramid.h the planes.
//
// A row is [plane][pixel]. Its margins, and the rows above and below, are neither written nor read.
//
// Predicting a filter's weights in place of its result follows Bako et al., "Kernel-Predicting Convolutional Networks
// for Denoising Monte Carlo Renderings" (SIGGRAPH 2017).

const HOLE = -1.0;
const OUTSIDE = 0.0;
const PRESENT = 1.0;
const CLEAR = 2.0;

// The index of a pixel in the first plane. The next plane is `stored_width` further on.
fn place_of(rows: Rows, planes: i32, pixel: vec2i) -> i32 { return row_start(rows, pixel.y, planes) + pixel.x + 1; }

fn weight_of(logit: f32) -> f32 { return exp(clamp(logit, -${LOGIT_LIMIT}, ${LOGIT_LIMIT})); }

// A GPU's division is not exact, but an alpha of 1 must stay 1, and one below must not pass it.
fn mean_of(sum: vec3f, weight: f32) -> vec3f {
  let divisor = vec3f(select(1, weight, weight > 0));
  let mean = sum / divisor;
  return select(select(mean, min(mean, vec3f(1)), sum < divisor), vec3f(1), sum == divisor);
}
