// What the pyramid's shaders share; image/pyramid.h has the rules, and codegen/pyramid.h the planes.
//
// Its tensors hold the bits of floats, since every device can draw integers. Each plane is a group of one quad, and
// takes a draw of its own. Beyond the edges are zeros, which are absent pixels.
//
// Predicting a filter's weights in place of its result follows Bako et al., "Kernel-Predicting Convolutional Networks
// for Denoising Monte Carlo Renderings" (SIGGRAPH 2017).

const float HOLE = -1.0, OUTSIDE = 0.0, PRESENT = 1.0, CLEAR = 2.0;

vec4 value_at(usampler2DArray texels, Tensor tensor, ivec2 pixel, int plane) {
  ivec3 place = place_of(column_of(tensor, pixel.x), row_of(tensor, pixel.y), quad_of(tensor, plane));
  return uintBitsToFloat(texelFetch(texels, place, 0));
}

vec3 within_limits(vec3 v) { return clamp(v, -${LARGEST_FILTERED}, ${LARGEST_FILTERED}); }

float weight_of(float logit) { return exp(clamp(logit, -${LOGIT_LIMIT}, ${LOGIT_LIMIT})); }

// A GPU's division is not exact, but an alpha of 1 must stay 1, and one below must not pass it.
vec3 mean_of(vec3 sum, float weight) {
  vec3 divisor = vec3(weight > 0.0 ? weight : 1.0), mean = sum / divisor;
  return mix(mix(mean, min(mean, 1.0), lessThan(sum, divisor)), vec3(1), equal(sum, divisor));
}
