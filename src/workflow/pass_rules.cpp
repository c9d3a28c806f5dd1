#include "workflow/pass_rules.h"

#include <cfloat>
#include <future>
#include <vector>

#include "image/wrap.h"

namespace usp::workflow {
namespace {

using files::Picture;

constexpr int kLightCell = 64;          // pixels. Smaller cells turn fireflies into blotches
constexpr double kMostReturned = 0.25;  // of the light that a cell has kept
constexpr int kSettlingRounds = 2;      // sharing out takes back a part of the light that was returned
constexpr double kQuiet = 1e-3;         // the noise that a pass is taken to have at least, as a share of its value
constexpr double kFaintFactor = 0.003;
constexpr int kMatteRadius = 2;

// Calls work(range) for parts of 0..count, all at once.
void in_parallel(int count, int threads, const auto& work) {
  const int parts = std::clamp(threads, 1, std::max(count, 1));
  const auto part = [&](int i) { work(Range{count * i / parts, count * (i + 1) / parts}); };
  std::vector<std::future<void>> others;
  for (int i = 1; i < parts; ++i) others.push_back(std::async(std::launch::async, part, i));
  part(0);
  for (std::future<void>& other : others) other.get();
}

// Calls visit(y, i) for each value of each row.
void for_each_value_of(const Picture& picture, int threads, const auto& visit) {
  in_parallel(picture.size().height, threads, [&, length = picture.row(0).size()](Range rows) {
    for (int y = rows.begin; y < rows.end; ++y) {
      for (size_t i = 0; i < length; ++i) visit(y, i);
    }
  });
}

float saturated(double value) { return static_cast<float>(std::clamp<double>(value, -FLT_MAX, FLT_MAX)); }
double removed(float noisy, float result) { return std::isfinite(noisy) ? double{noisy} - result : 0; }

float held_share(double factor) {
  return static_cast<float>(factor * factor / (factor * factor + kFaintFactor * kFaintFactor));
}

// Linear interpolation along one axis, between nodes that are about a cell apart.
struct Tents {
  struct Place {
    int cell, next;  // the nodes on either side
    double share;    // of the next
  };

  Tents(int side, bool wraps) : cells(divide_up(side, kLightCell)) {
    for (int i = 0; i < side; ++i) {
      const double at = (i + 0.5) * cells / side;
      const int cell = static_cast<int>(at);
      places.push_back({cell, wraps ? (cell + 1) % cells : cell + 1, at - cell});
    }
  }

  int cells;
  std::vector<Place> places;
};

struct LightSums {
  double lost = 0, kept = 0, squares = 0;

  void add(const LightSums& other, double weight) {
    lost += weight * other.lost;
    kept += weight * other.kept;
    squares += weight * other.squares;
  }
  [[nodiscard]] double gain() const {
    return squares > 0 ? std::clamp(lost, -kMostReturned * kept, kMostReturned * kept) / squares : 0;
  }
};

// The root of the sum of squares of what was removed from the 3x3 around each value of a row.
void measure_noise(DenoisedPass pass, int y, Wrap wrap, std::span<double> column_sums, std::span<float> noise) {
  const auto [width, height] = pass.noisy->size();
  const int channels = pass.noisy->channels();
  std::ranges::fill(column_sums, 0);
  for (int near = y - 1; near <= y + 1; ++near) {
    const int row = fold(near, height, wrap.y);
    const std::span<const float> noisy = pass.noisy->row(row), result = pass.result->row(row);
    for (size_t i = 0; i < noise.size(); ++i) column_sums[i] += std::pow(removed(noisy[i], result[i]), 2);
  }
  for (int x = 0; x < width; ++x) {
    const int left = fold(x - 1, width, wrap.x) * channels, right = fold(x + 1, width, wrap.x) * channels;
    for (int c = 0, i = x * channels; c < channels; ++c, ++i)
      noise[i] = saturated(std::sqrt(column_sums[left + c] + column_sums[i] + column_sums[right + c]));
  }
}

// Of one value of each pass. The difference goes to those that are bright and were noisy, so a clean sky stays.
void share_value(double total, std::span<double> parts, std::span<double> noises, size_t largest) {
  double left = total, weights = 0;
  for (size_t k = 0; k < parts.size(); ++k) {
    left -= parts[k];
    weights += noises[k] = std::abs(parts[k]) * (noises[k] + kQuiet * std::abs(parts[k]));
  }
  const double rate = weights > 0 ? left / weights : 0;
  left = total, weights = 0;
  for (size_t k = 0; k < parts.size(); ++k) {
    left -= parts[k] = std::max(parts[k] + rate * noises[k], std::min(parts[k], 0.0));
    weights += std::abs(parts[k]);
  }
  if (weights == 0) {
    parts[largest] = total;
    return;
  }
  // What no part could give without turning negative.
  for (double& part : parts) part += std::abs(part) * (left / weights);
}

double magnitude_of(const Picture& picture) {
  double sum = 0;
  for (const float value : picture.values()) sum += std::abs(value);
  return sum;
}

bool is_grey(const Picture& picture) {
  const std::span<const float> values = picture.values();
  for (size_t i = 0; i < values.size(); i += picture.channels()) {
    for (int c = 1; c < picture.channels(); ++c) {
      if (std::abs(values[i + c] - values[i]) > 0) return false;
    }
  }
  return true;
}

}  // namespace

void PassRules::return_light(DenoisedPass pass) const {
  if (!settings_.returns_light) return;
  const Size size = pass.noisy->size();
  const size_t channels = pass.noisy->channels();
  const Tents columns(size.width, settings_.wraps_x), rows(size.height, settings_.wraps_y);
  const size_t pitch = (columns.cells + 1) * channels;

  // Each row has its own sums, so that the order of addition does not depend on the threads.
  std::vector<LightSums> of_rows(size.height * pitch), of_nodes((rows.cells + 1) * pitch);
  in_parallel(size.height, settings_.threads, [&](Range part) {
    for (int y = part.begin; y < part.end; ++y) {
      const std::span<const float> noisy = pass.noisy->row(y), result = pass.result->row(y);
      for (size_t i = 0; const auto& [cell, next, share] : columns.places) {
        for (size_t c = 0; c < channels; ++c, ++i) {
          const double lit = std::max(result[i], 0.0F);
          const LightSums own{removed(noisy[i], result[i]), lit, lit * lit};
          of_rows[y * pitch + cell * channels + c].add(own, 1 - share);
          of_rows[y * pitch + next * channels + c].add(own, share);
        }
      }
    }
  });
  for (size_t y = 0; const auto& [cell, next, share] : rows.places) {
    for (size_t i = 0; i < pitch; ++i) {
      of_nodes[cell * pitch + i].add(of_rows[y * pitch + i], 1 - share);
      of_nodes[next * pitch + i].add(of_rows[y * pitch + i], share);
    }
    ++y;
  }

  in_parallel(size.height, settings_.threads, [&](Range part) {
    std::vector<double> gains(pitch);
    for (int y = part.begin; y < part.end; ++y) {
      const Tents::Place row = rows.places[y];
      for (size_t i = 0; i < pitch; ++i)
        gains[i] = std::lerp(of_nodes[row.cell * pitch + i].gain(), of_nodes[row.next * pitch + i].gain(), row.share);
      const std::span<float> result = pass.result->row(y);
      for (size_t i = 0; const auto& [cell, next, share] : columns.places) {
        for (size_t c = 0; c < channels; ++c, ++i) {
          const double lit = std::max(result[i], 0.0F);
          const double gain = gains[cell * channels + c] * (1 - share) + gains[next * channels + c] * share;
          result[i] = saturated(result[i] + std::max(lit * lit * gain, -lit));
        }
      }
    }
  });
}

void PassRules::settle(const Picture& total, std::span<const DenoisedPass> passes) const {
  for (int round = 0; round < kSettlingRounds; ++round) {
    for (const DenoisedPass& pass : passes) return_light(pass);
    share_out(total, passes);
  }
}

void PassRules::share_out(const Picture& total, std::span<const DenoisedPass> passes) const {
  const size_t length = total.row(0).size();
  std::vector<Picture> noises;
  std::vector<double> magnitudes;
  for (const DenoisedPass& pass : passes) {
    Picture& noise = noises.emplace_back(total.size(), total.channels());
    in_parallel(total.size().height, settings_.threads, [&](Range rows) {
      std::vector<double> column_sums(length);
      for (int y = rows.begin; y < rows.end; ++y)
        measure_noise(pass, y, {settings_.wraps_x, settings_.wraps_y}, column_sums, noise.row(y));
    });
    magnitudes.push_back(magnitude_of(*pass.result));
  }
  const size_t largest = std::ranges::max_element(magnitudes) - magnitudes.begin();

  in_parallel(total.size().height, settings_.threads, [&](Range rows) {
    std::vector<double> parts(passes.size()), noise(passes.size());
    for (size_t i = rows.begin * length; i < rows.end * length; ++i) {
      for (size_t k = 0; k < passes.size(); ++k) {
        parts[k] = passes[k].result->values()[i];
        noise[k] = noises[k].values()[i];
      }
      share_value(total.values()[i], parts, noise, largest);
      for (size_t k = 0; k < passes.size(); ++k) passes[k].result->values()[i] = saturated(parts[k]);
    }
  });
}

void PassRules::hold(Picture& product, const Picture& factor) const {
  for_each_value_of(product, settings_.threads,
                    [&](int y, size_t i) { product.row(y)[i] *= held_share(factor.row(y)[i]); });
}

void PassRules::drop_unheld(DenoisedPass color, const Picture& product, const Picture& factor) const {
  for_each_value_of(product, settings_.threads, [&](int y, size_t i) {
    float& value = color.result->row(y)[i];
    if (color.noisy->row(y)[i] == 0 && value > 0)
      value = std::max(value - product.row(y)[i] * (1 - held_share(factor.row(y)[i])), 0.0F);
  });
}

void PassRules::divide(DenoisedPass product, const Picture& factor, float kept) const {
  constexpr double kGuard = kFaintFactor * kFaintFactor;
  for_each_value_of(factor, settings_.threads, [&](int y, size_t i) {
    const double by = factor.row(y)[i], given = product.noisy->row(y)[i];
    float& value = product.result->row(y)[i];
    value = saturated((value * by + (std::isfinite(given) ? kGuard * kept * given : 0)) / (by * by + kGuard));
  });
}

void PassRules::confine(DenoisedPass matte) const {
  const Size size = matte.noisy->size();
  const int channels = matte.noisy->channels();
  const bool stays_grey = is_grey(*matte.noisy);
  const auto confined = [&](float value, int x, int y, int c) {
    float least = FLT_MAX, most = -FLT_MAX;
    for (int row = y - kMatteRadius; row <= y + kMatteRadius; ++row) {
      const std::span<const float> noisy = matte.noisy->row(fold(row, size.height, settings_.wraps_y));
      for (int column = x - kMatteRadius; column <= x + kMatteRadius; ++column) {
        const float near = noisy[fold(column, size.width, settings_.wraps_x) * channels + c];
        if (!std::isfinite(near)) continue;
        least = std::min(least, near);
        most = std::max(most, near);
      }
    }
    return least <= most ? std::clamp(value, least, most) : value;
  };
  in_parallel(size.height, settings_.threads, [&](Range rows) {
    for (int y = rows.begin; y < rows.end; ++y) {
      for (int x = 0; x < size.width; ++x) {
        const std::span<float> pixel = matte.result->row(y).subspan(size_t{1} * x * channels, channels);
        double sum = 0;
        for (const float value : pixel) sum += value;
        if (stays_grey) std::ranges::fill(pixel, confined(static_cast<float>(sum / channels), x, y, 0));
        for (int c = 0; c < channels && !stays_grey; ++c) pixel[c] = confined(pixel[c], x, y, c);
      }
    }
  });
}

}  // namespace usp::workflow
