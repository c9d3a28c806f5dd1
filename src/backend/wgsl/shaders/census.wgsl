// Counts the values of up to three images; image/census.h has the rules. A workgroup of at most 256 threads sums packed
// counts in its own memory, and then adds each to the frame's.

const COUNTS = 6;
const COUNT_BITS = ${COUNT_BITS};

@group(0) @binding(9) var<storage, read_write> census: array<atomic<u32>>;

var<workgroup> packed_counts: array<atomic<u32>, 2 * IMAGES>;

fn how_many(holds: vec3<bool>) -> u32 { return dot(vec3u(holds), vec3u(1)); }

fn add_counts(word: u32, counts: vec3u) {
  let packed = counts.x | (counts.y << COUNT_BITS) | (counts.z << (2 * COUNT_BITS));
  if (packed != 0) { atomicAdd(&packed_counts[word], packed); }
}

fn count_pixel(image: u32, c: Coding, channels: i32, as_read: vec3f) {
  let stored = select(vec3f(), as_read, vec3i(0, 1, 2) < vec3i(channels));
  let magnitude = magnitude_bits(stored);
  let v = select(vec3f(), stored, is_finite(stored));
  let scaled = v * (select(c.given_exposure, 1, c.hdr == 1) / ${RANGE_SLACK});
  add_counts(2 * image, vec3u(how_many(magnitude > vec3u(INFINITY_BITS)), how_many(magnitude == vec3u(INFINITY_BITS)),
                              how_many((scaled < vec3f(c.lowest)) | (scaled > vec3f(c.highest)))));

  let is_surface = c.is_signed == 1 && any(v != vec3f()) && any(v != vec3f(-1));
  let filled = select(how_many(v != vec3f()), u32(is_surface), c.is_signed == 1);
  let is_too_long = is_surface && dot(v, v) > ${LONGEST_NORMAL} * ${LONGEST_NORMAL};
  add_counts(2 * image + 1, vec3u(how_many(v < vec3f()), filled, u32(is_too_long)));
}

// This and the next are for all the threads of a workgroup. WGSL promises zeros, but wgpu-native 27 on lavapipe leaves
// what an earlier workgroup wrote.
fn clear_counts(thread: u32) {
  if (thread < 2 * IMAGES) { atomicStore(&packed_counts[thread], 0); }
  workgroupBarrier();
}

fn publish_counts(thread: u32) {
  workgroupBarrier();
  if (thread >= COUNTS * IMAGES) { return; }
  let count = extractBits(atomicLoad(&packed_counts[thread / 3]), thread % 3 * COUNT_BITS, COUNT_BITS);
  if (count != 0) { atomicAdd(&census[thread], count); }
}
