// What the direct and Winograd steps share. A block is one quad. Tensors may be stored in half precision, but floats
// are multiplied in full. For a result of bytes, the weights are scaled so that the largest byte is 1.

@group(0) @binding(1) var<storage, read> weights: array<vec4u>;
@group(0) @binding(2) var<storage, read_write> result: array<${RESULT}>;
@group(0) @binding(3 + ${SOURCES}) var<storage, read_write> unpooled: array<${RESULT}>;  // if the step has it

// Weights are bound as integers, because some hold bytes, and a float need not keep the bits of a NaN.
fn weight(index: u32) -> vec4f { return bitcast<vec4f>(weights[index]); }
