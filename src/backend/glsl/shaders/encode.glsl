// Fills rows of the input tensor from the colour and its guides. A fragment is a pixel, and each image adds a quad.

const int IMAGES = ${IMAGES};

layout(std140) uniform Params {
  ivec2 origin;  // the pixel that texel (0, 0) would hold
  Coding codings[3];
  Image images[3];
};
uniform usampler2DArray summaries;
uniform sampler2D color_texels;
uniform sampler2D albedo_texels;
uniform sampler2D normal_texels;

layout(location = 0) out vec4 result[IMAGES];

void main() {
  vec3 color = vec3(0), albedo = vec3(0), normal = vec3(0);
  ivec2 pixel = origin + fragment();
  if (all(lessThan(pixel, images[0].size))) {
    color = read_pixel(color_texels, images[0], pixel);
    if (codings[0].hdr == 1u) color = sanitise_infinities(color_texels, images[0], pixel, color);
    color = encode(codings[0], exposure_of(codings[0], summaries), color);
    if (IMAGES > 1) albedo = encode(codings[1], 1.0, read_pixel(albedo_texels, images[1], pixel));
    if (IMAGES > 2) normal = encode(codings[2], 1.0, read_pixel(normal_texels, images[2], pixel));
  }

  vec4 quads[3] = vec4[](vec4(color, albedo.x), vec4(albedo.yz, normal.xy), vec4(normal.z, 0, 0, 0));
  @unroll for (int i = 0; i < ${IMAGES}; i++) { result[i] = stored_form(quads[i]); }
}
