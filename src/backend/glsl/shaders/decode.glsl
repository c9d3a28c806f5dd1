// Turns a rectangle of the last tensor into pixels.
// A fragment is a pixel, and reads the tensor's first quad.

layout(std140) uniform Params {
  ivec2 origin;  // the place in the tensor of what would go to texel (0, 0)
  Image image;
  Tensor source;
  Coding coding;
};
uniform usampler2DArray summaries;
uniform sampler2DArray source_texels;

void main() {
  ivec2 at = origin + fragment();
  vec4 computed = texelFetch(source_texels, place_of(column_of(source, at.x), row_of(source, at.y), ivec2(0)), 0);
  write_pixel(image, decode(coding, exposure_of(coding, summaries), image.channels == 1, computed.xyz));
}
