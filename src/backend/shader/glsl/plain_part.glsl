// Adds a part of a source that is not upsampled. The tile sees 4x4 of its pixels.

layout(std140) uniform Page_${I} { Kernel kernels_${I}[${PAGE_KERNELS}]; };

void add_part_${I}(ivec2 corner) {
  Tensor source = sources[${SOURCE}];
  Part part = parts[${I}];
  Column columns[4];
  ivec2 rows[4];
  @unroll for (int i = 0; i < 4; i++) {
    columns[i] = column_of(source, corner.x + i - 1);
    rows[i] = row_of(source, corner.y + i - 1);
  }

  for (int quad = part.quads.x, kernel = part.first_kernel; quad < part.quads.y; quad++, kernel++) {
    ivec2 home = quad_of(source, quad);
    vec4 pixels[16];
    @unroll for (int i = 0; i < 16; i++) {
      pixels[i] = texelFetch(source_${SOURCE}, place_of(columns[i % 4], rows[i / 4], home), 0);
    }
    @unroll for (int tap = 0; tap < 9; tap++) {
      const int first = tap / 3 * 4 + tap % 3;
      @unroll for (int c = 0; c < 4; c++) {
        @unroll for (int plane = 0; plane < ${PLANES}; plane++) {
          vec4 w = kernels_${I}[kernel].weights[(tap * 4 + c) * PLANES + plane];
          @unroll for (int i = 0; i < 4; i++) { sums[4 * plane + i] += w * pixels[first + i / 2 * 4 + i % 2][c]; }
        }
      }
    }
  }
}
