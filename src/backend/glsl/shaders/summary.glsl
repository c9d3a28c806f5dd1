// What the reduction knows about a part of the colour image: Summary, in reduction.h. Its eight words are one texel of
// two layers.
struct Summary {
  float sum;  // of the finite values, times SUM_SCALE
  float smallest, largest;
  uint smallest_at, largest_at;  // y * width + x
  uint bad_pixels;
  float log2_sum;  // of the luminance of the lit bins
  uint lit_bins;
};

const uint NOWHERE = 0xffffffffu;
const Summary NOTHING = Summary(0.0, FLOAT_MAX, -FLOAT_MAX, NOWHERE, NOWHERE, 0u, 0.0, 0u);

Summary read_summary(usampler2DArray summaries, ivec2 at) {
  uvec4 first = texelFetch(summaries, ivec3(at, 0), 0), second = texelFetch(summaries, ivec3(at, 1), 0);
  vec3 values = uintBitsToFloat(first.xyz);
  return Summary(values.x, values.y, values.z, first.w, second.x, second.y, uintBitsToFloat(second.z), second.w);
}

uvec4 first_words(Summary s) { return uvec4(floatBitsToUint(vec3(s.sum, s.smallest, s.largest)), s.smallest_at); }
uvec4 second_words(Summary s) { return uvec4(s.largest_at, s.bad_pixels, floatBitsToUint(s.log2_sum), s.lit_bins); }

// Of equal extremes the first wins, so the order of combining does not matter to them.
Summary combine(Summary a, Summary b) {
  bool lower = b.smallest < a.smallest || (b.smallest == a.smallest && b.smallest_at < a.smallest_at);
  bool higher = b.largest > a.largest || (b.largest == a.largest && b.largest_at < a.largest_at);
  return Summary(a.sum + b.sum, lower ? b.smallest : a.smallest, higher ? b.largest : a.largest,
                 lower ? b.smallest_at : a.smallest_at, higher ? b.largest_at : a.largest_at,
                 a.bad_pixels + b.bad_pixels, a.log2_sum + b.log2_sum, a.lit_bins + b.lit_bins);
}

float exposure_of(Coding coding, usampler2DArray summaries) {
  if (coding.given_exposure > 0.0) return coding.given_exposure;
  Summary whole = read_summary(summaries, ivec2(0));
  if (whole.lit_bins == 0u) return 1.0;
  // GPUs flush smaller numbers to zero.
  return max(${MIDDLE_GREY} * exp2(-whole.log2_sum / float(whole.lit_bins)), ${SMALLEST_NORMAL});
}
