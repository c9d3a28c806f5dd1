// One plane of one level of the way down. A fragment averages one 2x2 square.

layout(location = 0) out uvec4 result;

void main() {
  // At full size the square's pixels share their features, and below that their weights.
  ivec2 square = origin + fragment();
  vec4 logits = head_0[0][0];
  for (int quad = 0; quad < feature_quads; quad++) {
    mat4 weights = head_0[4 + 4 * quad];
    @unroll for (int i = 0; i < 4; i++) {
      logits[i] += (weights * feature(level == 0 ? square : 2 * square + ivec2(i % 2, i / 2), quad))[i];
    }
  }

  vec3 sum = vec3(0);
  float total = 0.0, state = OUTSIDE;
  @unroll for (int i = 0; i < 4; i++) {
    ivec2 pixel = 2 * square + ivec2(i % 2, i / 2);
    float own = value_at(value_texels, values, pixel, 0).w, weight = own > 0.0 ? weight_of(logits[i]) : 0.0;
    sum += weight * value_at(value_texels, values, pixel, plane).xyz;
    total += weight;
    if (own > 0.0 && state != PRESENT) state = level == 0 ? own : PRESENT;
  }
  result = floatBitsToUint(vec4(mean_of(sum, total), state));
}
