// One plane of one level of the way up, below full size. A fragment is a pixel.

layout(location = 0) out uvec4 result;

void main() {
  ivec2 pixel = origin + fragment();
  mat4 logits = mat4(head_0[0][0], head_0[1][0], head_0[2][0], head_0[3][0]);
  for (int quad = 0; quad < feature_quads; quad++) {
    vec4 inputs = feature(pixel, quad);
    @unroll for (int i = 0; i < 4; i++) { logits[i] += head_0[4 + 4 * quad + i] * inputs; }
  }
  weigh_taps(pixel, logits);
  result = floatBitsToUint(vec4(blend(pixel, plane), total > 0.0 ? PRESENT : OUTSIDE));
}
