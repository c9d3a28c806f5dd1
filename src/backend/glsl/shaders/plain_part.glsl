// Adds a part of a source that is not upsampled. The tile sees 4x4 of its pixels.

layout(std140) uniform Page_${I} { RowOfTaps taps_${I}[3 * ${PAGE_KERNELS}]; };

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
    vec4 upper[4], lower[4];
    @unroll for (int x = 0; x < 4; x++) {
      lower[x] = texelFetch(source_${SOURCE}, place_of(columns[x], rows[0], home), 0);
    }

    // A row of taps needs only two rows of pixels. Not writing this loop out makes the shader a third as long.
    for (int dy = 0; dy < 3; dy++) {
      ivec2 row = dy == 0 ? rows[1] : dy == 1 ? rows[2] : rows[3];
      @unroll for (int x = 0; x < 4; x++) {
        upper[x] = lower[x];
        lower[x] = texelFetch(source_${SOURCE}, place_of(columns[x], row, home), 0);
      }
      @unroll for (int dx = 0; dx < 3; dx++) {
        @unroll for (int c = 0; c < 4; c++) {
          @unroll for (int plane = 0; plane < ${PLANES}; plane++) {
            vec4 w = taps_${I}[3 * kernel + dy].weights[(dx * 4 + c) * PLANES + plane];
            @unroll for (int x = 0; x < 2; x++) {
              sums[4 * plane + x] += w * upper[x + dx][c];
              sums[4 * plane + 2 + x] += w * lower[x + dx][c];
            }
          }
        }
      }
    }
  }
}
