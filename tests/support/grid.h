// What the references of both families share: images of doubles, and a graph evaluated on them node by node.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/model.h"
#include "support/images.h"

namespace usp::test {

inline constexpr double kWhite = 65504;

struct Grid {
  Grid() = default;
  Grid(int w, int h, int c) : width(w), height(h), channels(c), values(size_t{1} * w * h * c) {}
  double& at(int x, int y, int c) { return values[(size_t{1} * y * width + x) * channels + c]; }
  [[nodiscard]] double at(int x, int y, int c) const { return values[(size_t{1} * y * width + x) * channels + c]; }

  int width = 0, height = 0, channels = 0;
  std::vector<double> values;
};

Grid generate(int width, int height, int channels, const auto& value_at) {
  Grid grid(width, height, channels);
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      for (int c = 0; c < channels; ++c) grid.at(x, y, c) = value_at(x, y, c);
    }
  }
  return grid;
}

// With NaN as 0.
double clean(double value, double low, double high);
// An image that lacks a channel repeats its last one.
double rgb(const Image& image, int x, int y, int c);
// The same, with +Inf replaced.
double sanitised(const Image& image, int x, int y, int c);

// Every node's result, by its id.
std::map<std::string, Grid> evaluate(const Model& model, Grid input);

}  // namespace usp::test
