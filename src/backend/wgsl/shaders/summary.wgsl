// What the reduction knows about a part of the colour image: Summary, in reduction.h.
struct Summary {
  sum: f32,  // of the finite values, times SUM_SCALE
  smallest: f32,
  largest: f32,
  smallest_at: u32,  // y * width + x
  largest_at: u32,
  bad_pixels: u32,
  log2_sum: f32,  // of the luminance of the lit bins
  lit_bins: u32,
}

const SUM_SCALE = ${SUM_SCALE};
const NOWHERE = 0xffffffffu;
const NOTHING = Summary(0, FLOAT_MAX, -FLOAT_MAX, NOWHERE, NOWHERE, 0, 0, 0);

// Of equal extremes the first wins, so the order of combining does not matter to them.
fn combine(a: Summary, b: Summary) -> Summary {
  let lower = b.smallest < a.smallest || (b.smallest == a.smallest && b.smallest_at < a.smallest_at);
  let higher = b.largest > a.largest || (b.largest == a.largest && b.largest_at < a.largest_at);
  return Summary(a.sum + b.sum, select(a.smallest, b.smallest, lower), select(a.largest, b.largest, higher),
                 select(a.smallest_at, b.smallest_at, lower), select(a.largest_at, b.largest_at, higher),
                 a.bad_pixels + b.bad_pixels, a.log2_sum + b.log2_sum, a.lit_bins + b.lit_bins);
}

fn exposure_of(coding: Coding, whole: Summary) -> f32 {
  if (coding.given_exposure > 0) { return coding.given_exposure; }
  if (whole.lit_bins == 0) { return 1; }
  // GPUs flush smaller numbers to zero.
  return max(${MIDDLE_GREY} * exp2(-whole.log2_sum / f32(whole.lit_bins)), 0x1p-126f);
}
