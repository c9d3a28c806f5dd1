// Gives the size of a texture, which WebGL tells only to shaders.

uniform sampler2D texels;

layout(location = 0) out uvec4 result;

void main() { result = uvec4(textureSize(texels, 0), 0, 0); }
