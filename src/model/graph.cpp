#include "model/graph.h"

#include "base/error.h"

namespace usp {

void check_node_count(size_t nodes) {
  if (nodes == 0 || nodes > kMaxGraphNodes) {
    fail(Fault::kBadModel, "the graph has ", nodes, " nodes; it must have 1 to ", kMaxGraphNodes);
  }
}

void check_input_count(const std::string& id, Op op, size_t inputs) {
  if (op == Op::kConcat && (inputs < 2 || inputs > kMaxConcatInputs)) {
    fail(Fault::kBadModel, "node ", quote(id), " has ", inputs, " inputs; a concat takes 2 to ", kMaxConcatInputs);
  }
  if (op != Op::kConcat && inputs != 1) {
    fail(Fault::kBadModel, "node ", quote(id), " has ", inputs, " inputs; it takes one");
  }
}

}  // namespace usp
