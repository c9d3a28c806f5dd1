// The way up at full size, for one image: the head, the blend, the texture, and writing the pixel. A fragment is a
// pixel.
// The head is too large for the smallest uniform block, so each quad of logits has a page.

vec4 logits[6];

void run_head(ivec2 pixel) {
  int at = (pixel.y & 1) * 2 + (pixel.x & 1);
  logits = vec4[](head_0[at][0], head_1[at][0], head_2[at][0], head_3[at][0], head_4[at][0], head_5[at][0]);
  for (int quad = 0; quad < feature_quads; quad++) {
    vec4 inputs = feature(pixel / 2, quad);
    at += 4;
    logits[0] += head_0[at] * inputs;
    logits[1] += head_1[at] * inputs;
    logits[2] += head_2[at] * inputs;
    logits[3] += head_3[at] * inputs;
    logits[4] += head_4[at] * inputs;
    logits[5] += head_5[at] * inputs;
  }
}

// Moves a plane's blend towards one over the 3x3 alone, which has logits of its own.
vec3 sharpen(ivec2 pixel, int guide, vec3 blended) {
  vec3 sum = vec3(0);
  float sharp_total = 0.0;
  @unroll for (int i = 0; i < 9; i++) {
    const int LOGIT = ${FIRST_GUIDE_LOGIT} + i;
    float weight = states[i] > 0.0 ? weight_of(logits[LOGIT / 4][LOGIT % 4]) : 0.0;
    sum += weight * near_value(pixel, i, guide).xyz;
    sharp_total += weight;
  }
  float degree = 1.0 / (1.0 + exp(min(-logits[${TEXTURE_LOGIT} / 4][${TEXTURE_LOGIT} % 4], 80.0)));
  return blended + (sharp_total > 0.0 ? degree : 0.0) * (mean_of(sum, sharp_total) - blended);
}

vec3 stored_light(vec3 v) {
  if (image.channels == 1) v = vec3(dot(v, vec3(1.0 / 3.0)));
  if (coding.hdr == 1u) return v;
  v = clamp(v, 0.0, 1.0);
  v = vec3(encode_curve(coding, v.x), encode_curve(coding, v.y), encode_curve(coding, v.z));
  return finite(v / coding.given_exposure);
}

void main() {
  ivec2 pixel = origin + fragment();
  run_head(pixel);
  weigh_taps(pixel, mat4(logits[0], logits[1], logits[2], logits[3]));
  // A matte is its own guide. Light gets back the texture that the albedo has lost.
  int guide = is_matte == 1u ? plane : 0;
  vec3 blended = blend(pixel, guide), value = sharpen(pixel, guide, blended);
  if (is_matte == 0u) value = stored_light(blend(pixel, plane) * (value / (blended + 1e-20)));
  write_pixel(image, states[4] == OUTSIDE ? vec3(0) : value);
}
