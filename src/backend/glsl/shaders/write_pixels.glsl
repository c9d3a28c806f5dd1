// Writes the fragment's pixel of an image, rounded to its format. The draw's colour mask says which channels count.
// In a texture of WORDS each channel holds the bits of its value, since every device can draw and read back integers.

uniform sampler2D alpha_texels;

#if ${WORDS}
layout(location = 0) out uvec4 result;
#else
layout(location = 0) out vec4 result;
#endif

void write_pixel(Image image, vec3 rgb) {
  vec4 value = vec4(rgb, image.is_alpha == 1u ? rgb.x : texelFetch(alpha_texels, fragment(), 0).a);
  vec4 bytes = vec4(image.encoding == UNIT ? rgb * 127.5 + 128.0 : rgb * 255.0 + 0.5, value.a * 255.0 + 0.5);
  bytes = floor(clamp(bytes, 0.0, 255.0));
  if (image.format == HALF) value = nearest_half(value);

#if ${WORDS}
  result = image.format == UINT8 ? uvec4(bytes) : floatBitsToUint(value);
  if (image.format == HALF) {
    @unroll for (int c = 0; c < 4; c++) { result[c] = packHalf2x16(vec2(value[c], 0)); }
  }
#else
  result = image.format == UINT8 ? bytes / 255.0 : value;
#endif
}
