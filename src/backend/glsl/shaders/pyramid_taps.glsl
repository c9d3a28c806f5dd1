// A pixel's taps on the way up: the 3x3 of its own level, and then the 2x2 of the coarser one.

uniform usampler2DArray coarser_texels;

float states[9];
float weights[13];
float total;

vec4 near_value(ivec2 pixel, int tap, int plane) {
  return value_at(value_texels, values, pixel + ivec2(tap % 3, tap / 3) - 1, plane);
}

vec4 coarse_value(ivec2 pixel, int tap, int plane) {
  return value_at(coarser_texels, coarser, (pixel + 1) / 2 + ivec2(tap % 2, tap / 2) - 1, plane);
}

void weigh_taps(ivec2 pixel, mat4 logits) {
  bool any_present = false;
  @unroll for (int i = 0; i < 9; i++) {
    states[i] = near_value(pixel, i, 0).w;
    weights[i] = states[i] > 0.0 ? weight_of(logits[i / 4][i % 4]) : 0.0;
    any_present = any_present || states[i] == PRESENT;
  }
  bool stays_clear = level == 1 && states[4] == CLEAR && !any_present;
  @unroll for (int i = 0; i < 4; i++) {
    // Four times the weight that bilinear upsampling would give it.
    vec2 prior = mix(vec2(1.5), vec2(0.5), equal(pixel & 1, ivec2(i % 2, i / 2)));
    float weight = weight_of(logits[(9 + i) / 4][(9 + i) % 4]) * (prior.x * prior.y);
    weights[9 + i] = coarse_value(pixel, i, 0).w > 0.0 && !stays_clear ? weight : 0.0;
  }
  total = 0.0;
  @unroll for (int i = 0; i < 13; i++) { total += weights[i]; }
}

vec3 blend(ivec2 pixel, int plane) {
  vec3 sum = vec3(0);
  @unroll for (int i = 0; i < 9; i++) { sum += weights[i] * near_value(pixel, i, plane).xyz; }
  @unroll for (int i = 0; i < 4; i++) { sum += weights[9 + i] * coarse_value(pixel, i, plane).xyz; }
  return mean_of(sum, total);
}
