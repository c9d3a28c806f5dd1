// Pools a step's result that is also needed whole; the two would take more render targets than there are. A fragment is
// one tile of that result, for one group of quads.

layout(std140) uniform Params {
  ivec2 origin;  // the pooled pixel that texel (0, 0) would hold
  int group;
  Tensor source;
};
uniform sampler2DArray source_texels;

layout(location = 0) out vec4 result[${MOST_PLANES}];

void main() {
  ivec2 corner = 2 * (origin + fragment());
  int planes = 1 << source.plane_bits;
  @unroll for (int plane = 0; plane < ${MOST_PLANES}; plane++) {
    ivec2 quad = quad_of(source, group * planes + min(plane, planes - 1));
    ivec3 place = place_of(column_of(source, corner.x), row_of(source, corner.y), quad);
    vec4 largest = texelFetch(source_texels, place, 0);
    @unroll for (int i = 0; i < 3; i++) {
      largest = max(largest, texelFetch(source_texels, place + ivec3(0, 0, 1 + i), 0));
    }
    result[plane] = largest;
  }
}
