// What every fragment shader begins with.

precision highp float;
precision highp int;
precision highp sampler2D;
precision highp sampler2DArray;
precision highp usampler2DArray;

const float FLOAT_MAX = ${FLOAT_MAX};
const float LARGEST_HALF = ${LARGEST_HALF};

ivec2 fragment() { return ivec2(gl_FragCoord.xy); }

// The nearest half, saturated. Left to itself, a GPU may round towards zero, which darkens the picture layer by layer.
vec4 nearest_half(vec4 value) {
  const float SUBNORMAL_STEPS = 16777216.0;  // in 1
  value = clamp(value, -LARGEST_HALF, LARGEST_HALF);
  uvec4 bits = floatBitsToUint(value);
  vec4 normal = uintBitsToFloat((bits + 0xfffu + ((bits >> 13) & 1u)) & ~0x1fffu);
  vec4 subnormal = roundEven(value * SUBNORMAL_STEPS) / SUBNORMAL_STEPS;
  return mix(normal, subnormal, lessThan(abs(value), vec4(1024.0 / SUBNORMAL_STEPS)));
}
