// The two topologies that OIDN has published, and ours.
#pragma once

#include <functional>

#include "model/graph.h"
#include "model/tza.h"

namespace usp {

Graph unet_graph();        // 16 convolutions: the small and base models
Graph large_unet_graph();  // 19 convolutions

// Ours, with as many convolutions in each stage, such as "encoder1_" or "decoder3_", as `count` says.
Graph pyramid_graph(const std::function<int(const std::string& stage)>& count);

// The topology that has the most of its tensors in the archive, so that validation can name what is missing.
Graph detect_topology(const TensorArchive& weights);

}  // namespace usp
