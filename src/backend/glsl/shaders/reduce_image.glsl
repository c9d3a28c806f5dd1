// The start of the reduction. A fragment sums up one exposure bin; past the last of a row, it finds no pixels.
//
// The exposure is the scaling by log-average luminance of Reinhard et al., "Photographic Tone Reproduction for Digital
// Images" (SIGGRAPH 2002), taken over bins in place of pixels.

const float BIN_SIDE = float(${BIN_SIDE});

layout(std140) uniform Params {
  Image image;
  ivec2 bins;
};
uniform sampler2D color;

layout(location = 0) out uvec4 result[2];

void main() {
  ivec2 begin = fragment() * image.size / bins;
  ivec2 end = min((fragment() + 1) * image.size / bins, image.size);

  Summary own = NOTHING;
  float light = 0.0;
  for (int y = begin.y; y < end.y; y++) {
    for (int x = begin.x; x < end.x; x++) {
      vec3 stored = read_pixel(color, image, ivec2(x, y));
      bvec3 good = is_finite(stored);
      uint at = uint(y * image.size.x + x);
      @unroll for (int c = 0; c < 3; c++) {
        float v = stored[c];
        if (c < image.channels && good[c]) own = combine(own, Summary(v * ${SUM_SCALE}, v, v, at, at, 0u, 0.0, 0u));
      }
      own.bad_pixels += uint(!all(good));
      // Each term is scaled first, so that the largest floats cannot overflow.
      vec3 sanitised = max(finite(sanitise_infinities(color, image, ivec2(x, y), stored)), 0.0);
      light += dot(sanitised, vec3(${LUMINANCE_WEIGHTS}) / (2.0 * BIN_SIDE * BIN_SIDE));
    }
  }

  float to_mean = 2.0 * BIN_SIDE * BIN_SIDE / float(max((end.x - begin.x) * (end.y - begin.y), 1));
  if (light > ${DARKEST_LIT_BIN} / to_mean) {
    own.log2_sum = log2(light) + log2(to_mean);
    own.lit_bins = 1u;
  }
  result[0] = first_words(own);
  result[1] = second_words(own);
}
