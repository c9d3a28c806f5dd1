// Moves finished pixels from the holding image to the output.
// A fragment is a pixel. The holding image keeps the bits of its floats in an integer texture.

layout(std140) uniform Params {
  ivec2 origin;  // the place in the holding image of what would go to texel (0, 0)
  Image image;
};
uniform usampler2DArray holding;

void main() { write_pixel(image, uintBitsToFloat(texelFetch(holding, ivec3(origin + fragment(), 0), 0).xyz)); }
