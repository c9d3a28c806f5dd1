// Copies or clears rows of a tensor. A copy command would do, but it would end the compute pass, which costs more.
// A thread takes one word, and a workgroup 128 in a row.

struct Params {
  first_read: u32,
  first_written: u32,
  count: u32,
  clears: u32,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read_write> written: array<u32>;
@group(0) @binding(2) var<storage, read> source: array<u32>;

@compute @workgroup_size(128)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
  let i = id.y * groups.x * 128 + id.x;
  if (i >= params.count) { return; }
  var value = 0u;
  if (params.clears == 0) { value = source[params.first_read + i]; }
  written[params.first_written + i] = value;
}
