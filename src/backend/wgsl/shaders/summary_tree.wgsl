// Combines the summaries of a workgroup's threads. Only thread 0 gets the result.
//
// Each round folds the upper half of the threads onto the lower: the sequential addressing of Harris, "Optimizing
// Parallel Reduction in CUDA" (NVIDIA 2007).

const THREADS = ${FAN_IN};
var<workgroup> tree: array<Summary, THREADS>;

fn combine_workgroup(thread: u32, own: Summary) -> Summary {
  var whole = own;
  for (var half = u32(THREADS / 2); half > 0; half /= 2) {
    if (thread >= half && thread < 2 * half) { tree[thread] = whole; }
    workgroupBarrier();
    if (thread < half) { whole = combine(whole, tree[thread + half]); }
  }
  return whole;
}
