#include "backend/host_operator.h"

#include <cmath>
#include <cstring>

#include "backend/rgb.h"
#include "image/exposure.h"
#include "image/pixels.h"

namespace usp {
namespace {

constexpr size_t kPixelBytes = 3 * sizeof(float);

Rgb pixel_of(const ImageView& scratch, int x, int y) {
  const auto* rgb = reinterpret_cast<const float*>(scratch.pixel(x, y));
  return Rgb{rgb[0], rgb[1], rgb[2], 0};
}

// Calls visit(x, y) for the pixels around one, leaving out those past an edge that does not wrap.
void for_each_neighbour(Point centre, int radius, Size size, Wrap wrap, const auto& visit) {
  for (int y = centre.y - radius; y <= centre.y + radius; ++y) {
    for (int x = centre.x - radius; x <= centre.x + radius; ++x) {
      const bool exists = (wrap.x || size.rect().x.contains(x)) && (wrap.y || size.rect().y.contains(y));
      if (exists && (x != centre.x || y != centre.y)) visit(fold(x, size.width, true), fold(y, size.height, true));
    }
  }
}

float peak_of(Rgb value) {
  const bool is_finite = std::isfinite(value[0]) && std::isfinite(value[1]) && std::isfinite(value[2]);
  return is_finite ? std::max(brightest(value), 0.0F) : 0;
}

// The second, because fireflies do come in pairs.
float second_peak_around(const ImageView& noisy, Point pixel, Wrap wrap) {
  float first = 0, second = 0;
  for_each_neighbour(pixel, kFireflyRadius, noisy.size, wrap, [&](int x, int y) {
    const float peak = peak_of(pixel_of(noisy, x, y));
    second = std::max(second, std::min(peak, first));
    first = std::max(first, peak);
  });
  return second;
}

// A sample that hit an emitter has the emitter's albedo. A firefly has that of the surface around it.
bool stands_out(const ImageView& albedo, Point pixel, Wrap wrap) {
  const Rgb own = pixel_of(albedo, pixel.x, pixel.y);
  int balance = 0;
  for_each_neighbour(pixel, 1, albedo.size, wrap, [&](int x, int y) {
    const auto exceeds = own - pixel_of(albedo, x, y) > kEmitterAlbedoStep;
    balance += (exceeds[0] | exceeds[1] | exceeds[2]) != 0 ? 1 : -1;
  });
  return balance > 0;
}

Rgb tamed(const Operation& operation, Point pixel) {
  const auto& [noisy, albedo, unused] = operation.sources;
  const Rgb value = pixel_of(*noisy, pixel.x, pixel.y);
  // Below white the network copes, and at a few samples a pixel such outliers carry much of the light.
  const float peak = peak_of(value), white = operation.amount;
  if (peak <= white) return value;
  const float around = second_peak_around(*noisy, pixel, operation.wrap), limit = kFireflyRatio * around + white;
  if (peak <= limit || (albedo && stands_out(*albedo, pixel, operation.wrap))) return value;
  // The further past the limit, the nearer to its surroundings. At the limit nothing changes, so nothing pops.
  return lesser(value, splat(std::max(around, limit * (limit / peak))));
}

Rgb confined(Rgb value, const ImageView& noisy, Point pixel, Wrap wrap) {
  Rgb least = splat(1), most = splat(0);
  for (int y = pixel.y - kConfineRadius; y <= pixel.y + kConfineRadius; ++y) {
    const int row = fold(y, noisy.size.height, wrap.y);
    for (int x = pixel.x - kConfineRadius; x <= pixel.x + kConfineRadius; ++x) {
      const Rgb near = clamped(pixel_of(noisy, fold(x, noisy.size.width, wrap.x), row), 0, 1);
      least = lesser(least, near);
      most = greater(most, near);
    }
  }
  return lesser(greater(value, least), most);
}

Rgb cleared(const Operation& operation, Point pixel) {
  const auto& [result, color, alpha] = operation.sources;
  for (int y = pixel.y - kConfineRadius; y <= pixel.y + kConfineRadius; ++y) {
    const int row = fold(y, color->size.height, operation.wrap.y);
    for (int x = pixel.x - kConfineRadius; x <= pixel.x + kConfineRadius; ++x) {
      const int column = fold(x, color->size.width, operation.wrap.x);
      const auto is_filled = (pixel_of(*color, column, row) != 0) | (pixel_of(*alpha, column, row) != 0);
      if ((is_filled[0] | is_filled[1] | is_filled[2]) != 0) return pixel_of(*result, pixel.x, pixel.y);
    }
  }
  return splat(0);
}

// a is our network's result and b is OIDN's. Where OIDN's is wrong, it has either left the noise in or changed what had
// none, so the two take very different amounts out. A gain keeps what a has right: grey stays grey, and black black.
Rgb reconciled(const Operation& operation, Point pixel) {
  const auto& [ours, theirs, noisy] = operation.sources;
  const auto mean = [scale = operation.amount / 3](Rgb value) { return (value[0] + value[1] + value[2]) * scale; };
  const Rgb own = pixel_of(*ours, pixel.x, pixel.y);
  Rgb removed{};  // by ours and by theirs
  for (int y = pixel.y - kReconcileRadius; y <= pixel.y + kReconcileRadius; ++y) {
    const int row = fold(y, noisy->size.height, operation.wrap.y);
    for (int x = pixel.x - kReconcileRadius; x <= pixel.x + kReconcileRadius; ++x) {
      const int column = fold(x, noisy->size.width, operation.wrap.x);
      const Rgb given = pixel_of(*noisy, column, row);
      if (!(given[0] >= 0 && given[1] >= 0 && given[2] >= 0)) return own;
      const Rgb change = Rgb{mean(pixel_of(*ours, column, row)), mean(pixel_of(*theirs, column, row))} - mean(given);
      removed += change * change;
    }
  }
  const float both = removed[0] + removed[1];
  if (!(mean(own) > 0 && both > 0 && both <= FLT_MAX)) return own;
  const float agreement = std::min(removed[0], removed[1]) / std::max(removed[0], removed[1]);
  const float trust = std::min(agreement / kFullAgreement, 1.0F);
  const float ratio = std::min(mean(pixel_of(*theirs, pixel.x, pixel.y)) / mean(own), 2.0F);
  return lesser(own * (1 + trust / 2 * (ratio - 1)), splat(FLT_MAX));
}

// Along one axis, of value_at(padded coordinate).
Rgb faded(int i, int side, int margin, int overlap, const auto& value_at) {
  const Rgb own = value_at(margin + i);
  if (i >= overlap) return own;
  const float share = (static_cast<float>(overlap - i) - 0.5F) / static_cast<float>(overlap);
  return own + (value_at(margin + side + i) - own) * share;
}

Rgb unpadded(const Operation& operation, Point pixel) {
  const Size size = operation.target.size;
  return faded(pixel.y, size.height, operation.margin.y, operation.overlap.y, [&](int y) {
    return faded(pixel.x, size.width, operation.margin.x, operation.overlap.x,
                 [&](int x) { return pixel_of(*operation.sources[0], x, y); });
  });
}

// A scratch image has three channels in memory, however many its view shows.
ImageView all_channels(ImageView scratch) {
  scratch.channels = 3;
  return scratch;
}

void convert_row(const ImageView& from, const ImageView& to, Range columns, int y, bool is_signed) {
  std::array<float, size_t{3} * kMaxRun> rgb;
  for_each_run({columns, {y, y + 1}}, [&](Range run, int /*y*/, size_t /*at*/) {
    read_pixels(from, run, y, is_signed, rgb.data());
    write_pixels(to, run, y, is_signed, rgb.data());
  });
}

void run_row(const Operation& operation, int y) {
  const Range columns = operation.rect.x;
  const auto write = [&, target = operation.target](const auto& value_at) {
    for (int x = columns.begin; x < columns.end; ++x) {
      const Rgb value = value_at(x);
      std::memcpy(target.pixel(x, y), &value, kPixelBytes);
    }
  };
  // Copies, which the compiler knows that no pixel overwrites.
  const std::optional<ImageView> a = operation.sources[0], b = operation.sources[1], c = operation.sources[2];
  const float amount = operation.amount;
  const Rgb zero = splat(0);

  switch (operation.kind) {
    case OperationKind::kLoad: return convert_row(*a, all_channels(operation.target), columns, y, operation.is_signed);
    case OperationKind::kStore: return convert_row(all_channels(*a), operation.target, columns, y, operation.is_signed);
    case OperationKind::kPad:
      return write([&, &image = *a, row = fold(y - operation.margin.y, a->size.height, true)](int x) {
        return pixel_of(image, fold(x - operation.margin.x, image.size.width, true), row);
      });
    case OperationKind::kUnpad: return write([&](int x) { return unpadded(operation, {x, y}); });
    case OperationKind::kTameFireflies: return write([&](int x) { return tamed(operation, {x, y}); });
    case OperationKind::kConfine:
      return write([&](int x) { return confined(pixel_of(*a, x, y), *b, {x, y}, operation.wrap); });
    case OperationKind::kClear: return write([&](int x) { return cleared(operation, {x, y}); });
    case OperationKind::kReconcile: return write([&](int x) { return reconciled(operation, {x, y}); });
    case OperationKind::kMix:
      return write([&](int x) {
        const Rgb own = pixel_of(*a, x, y), mixed = pixel_of(*b, x, y) * amount + own * (1 - amount);
        return (mixed >= -FLT_MAX && mixed <= FLT_MAX) ? mixed : own;
      });
    case OperationKind::kAccumulate:
      return write([&](int x) {
        return lesser((b ? pixel_of(*b, x, y) : zero) + greater(pixel_of(*a, x, y) * amount, zero), splat(FLT_MAX));
      });
    case OperationKind::kShare:
      return write([&](int x) {
        const Rgb part = pixel_of(*a, x, y), sum = pixel_of(*b, x, y);
        return lesser(part, zero) + pixel_of(*c, x, y) * (sum > 0 ? greater(part, zero) / sum : splat(amount));
      });
  }
}

}  // namespace

void HostOperator::run(const Operation& operation, void* /*cuda_stream*/) {
  const Range rows = operation.rect.y;
  threads_.for_each(rows.size(), [&](int row, int /*thread*/) { run_row(operation, rows.begin + row); });
}

Measurement HostOperator::measure(const ImageView& image, bool statistics, void* /*cuda_stream*/) {
  std::vector<LitBins> bin_rows(exposure_bin_count(image.size.height));
  threads_.for_each(static_cast<int>(bin_rows.size()),
                    [&](int row, int /*thread*/) { bin_rows[row] = measure_bin_row(image, row); });
  Measurement measurement{exposure_from(bin_rows)};
  if (statistics) measurement.statistics = measure_statistics(image, image.size.rect().y, false);
  return measurement;
}

}  // namespace usp
