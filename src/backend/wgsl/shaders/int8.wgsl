// What a direct step adds for its sources of bytes. They come first and share one set of integer sums, whose registers
// then pass to the sums of floats.
//
// Integer sums with a scale and a zero point follow Jacob et al., "Quantization and Training of Neural Networks for
// Efficient Integer-Arithmetic-Only Inference" (CVPR 2018).

var<workgroup> staged_plain_bytes: array<array<vec4u, 9 * BLOCKS>, STAGED_BLOCKS>;
var<workgroup> staged_folded_bytes: array<array<vec4u, 4 * BLOCKS + 1>, STAGED_BLOCKS * 4>;

var<private> dots: array<array<vec4i, BLOCKS>, 4>;

// Its weights are each output's scale, and then its offset for each phase. Returns the index of those that follow.
fn scale_dots(first_weight: u32, pixel: vec2i) -> u32 {
  let offsets = first_weight + (1 + phase_of(pixel)) * BLOCKS;
  @unroll for (var b = 0; b < ${BLOCKS}; b++) {
    let scale = weight(first_weight + b);
    let offset = weight(offsets + b);
    @unroll for (var r = 0; r < 4; r++) { sums[r][b] = fma(vec4f(dots[r][b]), scale, offset); }
  }
  return first_weight + 5 * BLOCKS;
}
