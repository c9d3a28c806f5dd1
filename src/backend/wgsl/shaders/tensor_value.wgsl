// Four channels of a tensor of floats, as they are stored.
alias Quad = vec4<${SCALAR}>;

// WGSL may convert to either neighbouring half, and Direct3D goes towards zero, which darkens the picture layer by
// layer. So the 13 bits that a half lacks are rounded away first. The value is within a half's range. Below 2^-14 a
// half has fewer bits still, and the device's own rounding is left an error of under 2^-24.
fn stored_form(value: vec4f) -> Quad {
  let nearest = bitcast<vec4f>((bitcast<vec4u>(value) + 0x1000) & vec4u(0xffffe000));
  return Quad(select(value, nearest, ${HALF} == 1));
}
