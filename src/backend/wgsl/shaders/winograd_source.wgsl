// One source of a Winograd step. An upsampled one is read at its own size. Its lines a b b c transform to zero at
// point 2, so that row of positions has nothing to multiply.

@group(0) @binding(${BINDING}) var<storage, read> source_${I}: array<Quad>;

// Returns the index of the weights that follow its own.
fn add_source_${I}(first_weight: u32, corner: vec2i, role: Role) -> u32 {
  const BLOCKS = ${SOURCE_BLOCKS};

  // Spare threads load too, and the last round loads the last block again. Nothing reads what they get, but with no
  // branch in the way, compilers start the loads early.
  let at = vec2u(role.thread % PATCH.x, role.thread / PATCH.x);
  let place = params.sources[${I}];
  let pixel = min(corner + vec2i(min(at, PATCH - 1)) - 1, params.size) >> vec2u(${UPSAMPLED});
  let first_quad = u32(row_start(place, pixel.y, BLOCKS) + pixel.x + 1);
  let stride = u32(place.stored_width);
  @unroll for (var b = 0; b < 2; b++) {
    pixels[b][at.y][at.x % 2][at.x / 2] = vec4f(source_${I}[first_quad + min(b, BLOCKS - 1) * stride]);
  }

  let own_weight = first_weight + role.position.y * 16 + role.position.x * 4 + role.first_block;
  for (var block = 0u; block < BLOCKS; block += 2) {
    let w = load_weights(own_weight + block * BLOCK_WEIGHTS);
    workgroupBarrier();
    transform_patch(role.thread);
    workgroupBarrier();

    var upcoming: array<Quad, 2>;
    @unroll for (var b = 0; b < 2; b++) {
      upcoming[b] = source_${I}[first_quad + min(block + 2 + b, BLOCKS - 1) * stride];
    }
    if (${UPSAMPLED} == 0 || role.position.y != 2) {
      multiply(role, 0, w);
      if (BLOCKS % 2 == 0 || block + 1 < BLOCKS) {
        multiply(role, 1, load_weights(own_weight + (block + 1) * BLOCK_WEIGHTS));
      }
    }
    @unroll for (var b = 0; b < 2; b++) { pixels[b][at.y][at.x % 2][at.x / 2] = vec4f(upcoming[b]); }
  }
  return first_weight + BLOCKS * BLOCK_WEIGHTS;
}
