#include "support/grid.h"

#include <algorithm>
#include <cmath>

namespace usp::test {
namespace {

std::vector<float> values_of(const StoredTensor& tensor) {
  std::vector<float> values(tensor.element_count());
  tensor.read(0, values);
  return values;
}

Grid convolve(const Grid& in, const Node& node, const TensorArchive& weights) {
  const std::vector<float> kernel = values_of(*weights.find(node.weight)), bias = values_of(*weights.find(node.bias));
  const auto side = static_cast<int>(weights.find(node.weight)->shape[2]);
  return generate(in.width, in.height, static_cast<int>(bias.size()), [&](int x, int y, int o) {
    double sum = bias[o];
    for (int tap = 0; tap < side * side; ++tap) {
      const int i = x + tap % side - side / 2, j = y + tap / side - side / 2;
      if (i < 0 || j < 0 || i >= in.width || j >= in.height) continue;
      for (int c = 0; c < in.channels; ++c) sum += kernel[(o * in.channels + c) * side * side + tap] * in.at(i, j, c);
    }
    return node.relu ? std::max(sum, 0.0) : sum;
  });
}

}  // namespace

double clean(double value, double low, double high) { return std::isnan(value) ? 0 : std::clamp(value, low, high); }

double rgb(const Image& image, int x, int y, int c) { return image.at(x, y, std::min(c, image.channels - 1)); }

double sanitised(const Image& image, int x, int y, int c) {
  if (rgb(image, x, y, c) != INFINITY) return rgb(image, x, y, c);
  std::optional<double> largest;
  for (int j = std::max(y - 1, 0); j <= std::min(y + 1, image.size.height - 1); ++j) {
    for (int i = std::max(x - 1, 0); i <= std::min(x + 1, image.size.width - 1); ++i) {
      const double neighbour = rgb(image, i, j, c);
      if (std::isfinite(neighbour)) largest = std::max(largest.value_or(neighbour), neighbour);
    }
  }
  return largest.value_or(kWhite);
}

std::map<std::string, Grid> evaluate(const Model& model, Grid input) {
  std::map<std::string, Grid> values{{model.graph().input, std::move(input)}};
  for (const Node& node : model.graph().nodes) {
    const Grid& in = values[node.inputs[0]];
    Grid& out = values[node.id] = in;
    if (node.op == Op::kConv2d) out = convolve(in, node, model.weights());
    if (node.op == Op::kMaxPool2d) {
      out = generate(in.width / 2, in.height / 2, in.channels, [&](int x, int y, int c) {
        return std::max({in.at(2 * x, 2 * y, c), in.at(2 * x + 1, 2 * y, c), in.at(2 * x, 2 * y + 1, c),
                         in.at(2 * x + 1, 2 * y + 1, c)});
      });
    }
    if (node.op == Op::kUpsample2d) {
      out = generate(in.width * 2, in.height * 2, in.channels,
                     [&](int x, int y, int c) { return in.at(x / 2, y / 2, c); });
    }
    for (size_t i = 1; i < node.inputs.size(); ++i) {
      const Grid& more = values[node.inputs[i]];
      out = generate(in.width, in.height, out.channels + more.channels, [&](int x, int y, int c) {
        return c < out.channels ? out.at(x, y, c) : more.at(x, y, c - out.channels);
      });
    }
  }
  return values;
}

}  // namespace usp::test
