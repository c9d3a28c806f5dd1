// A later stage of the reduction: each workgroup combines up to THREADS summaries into one.

@group(0) @binding(0) var<uniform> count: u32;
@group(0) @binding(1) var<storage, read_write> combined: array<Summary>;
@group(0) @binding(2) var<storage, read> parts: array<Summary>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
  let index = group.x * THREADS + thread;
  var own = NOTHING;
  if (index < count) { own = parts[index]; }
  let whole = combine_workgroup(thread, own);
  if (thread == 0) { combined[group.x] = whole; }
}
