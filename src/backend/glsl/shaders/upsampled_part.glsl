// Adds a part of an upsampled source, which is read at its own size. Along one axis the tile's two pixels see a b b and
// b b c, so with s = w0 + w1 + w2 they are s b + w0 (a - b) and s b + w2 (c - b). That makes 9 products in place of 36.

layout(std140) uniform Page_${I} { RowOfTaps taps_${I}[3 * ${PAGE_KERNELS}]; };

void add_part_${I}(ivec2 corner) {
  Tensor source = sources[${SOURCE}];
  Part part = parts[${I}];
  Column columns[3];
  ivec2 rows[3];
  @unroll for (int i = 0; i < 3; i++) {
    columns[i] = column_of(source, (corner.x >> 1) + i - 1);
    rows[i] = row_of(source, (corner.y >> 1) + i - 1);
  }
  vec4 products[9 * PLANES];  // [plane][tap]
  @unroll for (int plane = 0; plane < ${PLANES}; plane++) {
    @unroll for (int tap = 0; tap < 9; tap++) { products[9 * plane + tap] = vec4(0); }
  }

  for (int quad = part.quads.x, kernel = part.first_kernel; quad < part.quads.y; quad++, kernel++) {
    ivec2 home = quad_of(source, quad);
    vec4 pixels[9];
    @unroll for (int i = 0; i < 9; i++) {
      pixels[i] = texelFetch(source_${SOURCE}, place_of(columns[i % 3], rows[i / 3], home), 0);
    }
    @unroll for (int y = 0; y < 3; y++) {
      pixels[3 * y] -= pixels[3 * y + 1];
      pixels[3 * y + 2] -= pixels[3 * y + 1];
    }
    @unroll for (int x = 0; x < 3; x++) {
      pixels[x] -= pixels[x + 3];
      pixels[x + 6] -= pixels[x + 3];
    }
    @unroll for (int tap = 0; tap < 9; tap++) {
      @unroll for (int c = 0; c < 4; c++) {
        @unroll for (int plane = 0; plane < ${PLANES}; plane++) {
          vec4 w = taps_${I}[3 * kernel + tap / 3].weights[(tap % 3 * 4 + c) * PLANES + plane];
          products[9 * plane + tap] += w * pixels[tap][c];
        }
      }
    }
  }

  @unroll for (int plane = 0; plane < ${PLANES}; plane++) {
    @unroll for (int i = 0; i < 4; i++) {
      const int mid = 9 * plane + 4, dx = i % 2 * 2 - 1, dy = i / 2 * 6 - 3;
      sums[4 * plane + i] += products[mid] + products[mid + dx] + products[mid + dy] + products[mid + dx + dy];
    }
  }
}
