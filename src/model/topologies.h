// The two published topologies.
#pragma once

#include "model/graph.h"
#include "model/tza.h"

namespace usp {

Graph unet_graph();        // 16 convolutions: the small and base models
Graph large_unet_graph();  // 19 convolutions

// The topology that has the most of its tensors in the archive, so that validation can name what is missing.
Graph detect_topology(const TensorArchive& weights);

}  // namespace usp
