// A step. A fragment computes a tile of 2x2 pixels for PLANES quads of output, each into a render target of its own.
// So a weight serves 4 products and a fetch 72, all fragments of a draw read the same weight at the same time, and
// pooling needs no neighbour.
//
// Channel counts are uniforms, so a handful of these shaders serve all trained models, and no compiler unrolls them.
// Registers: 16 PLANES sums, and 32 inputs; over an upsampled source, 36 PLANES products and 36 inputs.

const int PLANES = ${PLANES};

// Three of these are a kernel, which turns one quad of input into the draw's outputs. WebGL clamps each index that is
// not constant, and this way one clamp serves them all.
struct RowOfTaps {
  vec4 weights[3 * 4 * PLANES];  // [tap][input channel][plane]
};

// The quads of a source whose kernels lie in one uniform block.
struct Part {
  ivec2 quads;
  int first_kernel;
};

layout(std140) uniform Params {
  ivec2 origin;  // the first pixel of the tile that texel (0, 0) would hold
  vec4 biases[${MOST_PLANES}];
  Tensor sources[${MOST_SOURCES}];
  Part parts[${MOST_PARTS}];
};

layout(location = 0) out vec4 result[${TARGETS}];

vec4 sums[4 * PLANES];  // [plane][y][x]

${SOURCES}

vec4 activate(vec4 sum) { return stored_form(clamp(sum, ${RELU} == 1 ? 0.0 : -FLOAT_MAX, FLOAT_MAX)); }

void main() {
  ivec2 corner = origin + 2 * fragment();
  @unroll for (int i = 0; i < ${SUMS}; i++) { sums[i] = biases[i / 4]; }
  ${PART_CALLS}

#if ${POOLED}
  @unroll for (int i = 0; i < ${TARGETS}; i++) {
    result[i] = activate(max(max(sums[4 * i], sums[4 * i + 1]), max(sums[4 * i + 2], sums[4 * i + 3])));
  }
#else
  @unroll for (int i = 0; i < ${TARGETS}; i++) { result[i] = activate(sums[i]); }
#endif
}
