#include "workflow/custom_model.h"

#include "calibration/calibration.h"
#include "files/file_reader.h"
#include "model/tza.h"
#include "workflow/description.h"

namespace usp::workflow {
namespace {

// A graph as the C interface takes it. It points into the graph.
class BorrowedGraph {
 public:
  explicit BorrowedGraph(const Graph& graph) : inputs_(graph.nodes.size()), nodes_(graph.nodes.size()) {
    for (size_t i = 0; i < nodes_.size(); ++i) {
      const Node& node = graph.nodes[i];
      for (const std::string& input : node.inputs) inputs_[i].push_back(input.c_str());
      nodes_[i].id = node.id.c_str();
      nodes_[i].inputs = inputs_[i].data();
      nodes_[i].input_count = inputs_[i].size();
      nodes_[i].weight = node.weight.c_str();
      nodes_[i].bias = node.bias.c_str();
      nodes_[i].op = static_cast<unspeckle_op>(node.op);
      nodes_[i].activation = node.relu ? UNSPECKLE_ACTIVATION_RELU : UNSPECKLE_ACTIVATION_IDENTITY;
    }
    graph_.id = graph.id.c_str();
    graph_.input = graph.input.c_str();
    graph_.output = graph.output.c_str();
    for (const std::string& head : graph.logits) logits_.push_back(head.c_str());
    graph_.logits = logits_.data();
    graph_.logit_count = logits_.size();
    graph_.nodes = nodes_.data();
    graph_.node_count = nodes_.size();
    graph_.schema_version = graph.schema_version;
    graph_.allow_additional_tensors = graph.allow_additional_tensors ? 1 : 0;
  }

  [[nodiscard]] const unspeckle_graph* get() const { return &graph_; }

 private:
  std::vector<std::vector<const char*>> inputs_;
  std::vector<const char*> logits_;
  std::vector<unspeckle::Node> nodes_;
  unspeckle::Graph graph_;
};

std::string read_calibration_text(const files::Path& path) {
  return files::naming_file("read", path, [&] {
    files::FileReader file(path);
    check_calibration_size(file.size());
    return std::string(files::as_text(file.head(file.size())));
  });
}

}  // namespace

std::vector<std::byte> read_weights(const files::Path& path) {
  return files::naming_file("read", path, [&] {
    files::FileReader file(path);
    check_weights_size(file.size());
    return file.head(file.size());
  });
}

Graph read_description(const files::Path& path) {
  return files::naming_file("read", path, [&] {
    return parse_description(files::as_text(files::FileReader(path).head(kMaxDescriptionBytes + 1)));
  });
}

unspeckle::Denoiser make_denoiser(const unspeckle::Device& device, unspeckle::Options options,
                                  const files::Path& weights, const files::Path& description,
                                  const files::Path& calibration) {
  const std::string ranges = calibration.empty() ? "" : read_calibration_text(calibration);
  if (!calibration.empty()) options.calibration = ranges.data();
  options.calibration_size = ranges.size();

  const Graph graph = description.empty() ? Graph() : read_description(description);
  const BorrowedGraph borrowed(graph);
  if (!description.empty()) options.graph = borrowed.get();
  if (weights.empty()) return unspeckle::Denoiser(device, options);

  const std::vector<std::byte> bytes = read_weights(weights);
  options.weights = bytes.data();
  options.weights_size = bytes.size();
  const auto make = [&] {
    try {
      return unspeckle::Denoiser(device, options);
    } catch (const unspeckle::Error& error) {
      if (error.status() == UNSPECKLE_ERROR_DEVICE) fail(Fault::kDevice, error.what());  // and not the file's fault
      throw;
    }
  };
  if (calibration.empty()) return files::naming_file("use", weights, make);
  return files::naming_file(join("use ", files::quote_path(weights), " with"), calibration, make);
}

}  // namespace usp::workflow
