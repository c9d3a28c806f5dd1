// One source of a Winograd step. An upsampled one is read at its own size, and needs only the first 9 seats.

@group(0) @binding(${BINDING}) var<storage, read> source_${I}: array<Quad>;

// Returns the index of the weights that follow its own.
fn add_source_${I}(first_weight: u32, corner: vec2i, role: Role) -> u32 {
  const BLOCKS = ${SOURCE_BLOCKS};
  const SEATS = ${SEATS};
  const BLOCK_QUADS = SEATS * 32;

  // The patch has fewer pixels than the group has threads. The rest load too, and drop what they get.
  let index = role.thread % (PATCH.x * PATCH.y);
  let at = vec2u(index % PATCH.x, index / PATCH.x);
  let fills = role.thread == index;
  let place = params.sources[${I}];
  let pixel = min(corner + vec2i(at) - 1, params.size) >> vec2u(${UPSAMPLED});
  let first_quad = u32(row_start(place, pixel.y, BLOCKS) + pixel.x + 1);
  let stride = u32(place.stored_width);
  if (fills) {
    @unroll for (var b = 0; b < 2; b++) {
      pixels[b][at.y][at.x % 2][at.x / 2] = vec4f(source_${I}[first_quad + min(b, BLOCKS - 1) * stride]);
    }
  }

  // Idle seats load what the last busy one does, so that no branch keeps the compiler from starting loads early.
  let own_weight = first_weight + min(role.seat, SEATS - 1) * 4 + role.block_pair;
  for (var block = 0u; block < BLOCKS; block += 2) {
    let w = load_weights(own_weight + block * BLOCK_QUADS, SEATS);
    workgroupBarrier();
    transform_patch(role.thread);
    workgroupBarrier();

    var upcoming: array<Quad, 2>;
    @unroll for (var b = 0; b < 2; b++) { upcoming[b] = source_${I}[first_quad + min(block + 2 + b, BLOCKS - 1) * stride]; }
    if (SEATS == 16 || role.seat < SEATS) {
      multiply(role, 0, w);
      if (BLOCKS % 2 == 0 || block + 1 < BLOCKS) {
        multiply(role, 1, load_weights(own_weight + (block + 1) * BLOCK_QUADS, SEATS));
      }
    }
    if (fills) {
      @unroll for (var b = 0; b < 2; b++) { pixels[b][at.y][at.x % 2][at.x / 2] = vec4f(upcoming[b]); }
    }
  }
  return first_weight + BLOCKS * BLOCK_QUADS;
}
