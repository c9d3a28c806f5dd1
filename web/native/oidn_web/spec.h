// oidn-web's model descriptions, its "specs", as graphs.
#pragma once

#include "js.h"
#include "model/graph.h"

namespace usp::oidn_web {

// Throws, naming the node, if the spec asks for an operation that a graph cannot hold.
Graph graph_of(js::Value spec);

}  // namespace usp::oidn_web
