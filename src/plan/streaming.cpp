#include "plan/streaming.h"

#include <algorithm>
#include <span>

namespace usp {
namespace {

constexpr int kLongestParkedCarry = 4;

int period_at(int level, const Program& program, const Traits& traits) {
  const int wanted = std::min(traits.shortest_run << level, traits.longest_wait);
  return std::max({program.alignment(), traits.row_quantum << level, wanted});
}

// A step writes at the pace of its own level.
void assign_periods(const Program& program, const Traits& traits, std::span<TensorPlan> tensors) {
  tensors[0].period = period_at(tensors[0].level, program, traits);
  for (int t = 1; t < std::ssize(tensors); ++t)
    tensors[t].period = period_at(program.steps[program.step_of(t)].level, program, traits);
}

// A step trails its slowest source by a row, and by what that source may have sat out. Its tile grid starts at its own
// lag, so tiles add none, except that pooling and folded upsampling pair rows up and so need an even start.
void assign_lags(const Program& program, std::span<TensorPlan> tensors) {
  for (size_t i = 0; i < program.steps.size(); ++i) {
    const Step& step = program.steps[i];
    TensorPlan& result = tensors[i + 1];
    int lag = 0;
    for (const Source& source : step.sources) {
      const TensorPlan& read = tensors[source.tensor];
      const int sat_out = std::max(read.period - result.period, 0) >> step.level;
      lag = std::max(lag, read.lag * (source.upsampled ? 2 : 1) + sat_out + 1);
    }
    if (step.pooled || step.has_upsampled_source()) lag = round_up(lag, 2);
    result.lag = step.pooled ? lag / 2 : lag;
    if (step.unpooled) tensors[*step.unpooled].lag = lag;
  }
}

// One task's use of one stored tensor.
struct TensorRead {
  int tensor = 0;
  int period = 0;  // the reader's
  int lag = 0;     // the reader's, in rows of this tensor
  int time = 0;    // the reader's
};

std::vector<TensorRead> list_reads(const Program& program, const Traits& traits, std::span<const TensorPlan> tensors) {
  std::vector<TensorRead> reads;
  for (size_t i = 0; i < program.steps.size(); ++i) {
    const TensorPlan& result = tensors[i + 1];
    // Through a tensor on chip, a step reads that one's sources, a row further each way.
    const bool chained = i > 0 && traits.on_chip[i];
    const int lag = result.lag * (program.steps[i].pooled ? 2 : 1) + (chained ? 1 : 0);
    for (const Source& source : program.steps[chained ? i - 1 : i].sources)
      reads.push_back({.tensor = source.tensor,
                       .period = result.period,
                       .lag = source.upsampled ? lag / 2 : lag,
                       .time = static_cast<int>(i) + 1});
  }
  return reads;
}

// A tensor keeps its rows back to the one above its slowest reader, and those that pile up while a reader sits out.
void assign_carries(std::span<const TensorRead> reads, std::span<TensorPlan> tensors) {
  for (const TensorRead& read : reads) {
    TensorPlan& tensor = tensors[read.tensor];
    const int piled_up = std::max(read.period - tensor.period, 0) >> tensor.level;
    tensor.carry = std::max(tensor.carry, read.lag + piled_up + 1 - tensor.lag);
  }
}

// A tensor gets a ring of its own where its carry cannot be parked, or is not worth parking.
void choose_rings(const Traits& traits, std::span<const TensorRead> reads, std::span<TensorPlan> tensors) {
  for (const TensorRead& read : reads) {
    TensorPlan& tensor = tensors[read.tensor];
    const bool long_carry = tensor.carry > kLongestParkedCarry;
    const bool out_of_step = tensor.period != read.period;
    const bool small = tensor.level >= traits.first_unshared_level;
    // Parked in place, the rows that a band takes over and those that it hands on must not be the same rows.
    const bool carries_overlap = traits.scattered_rows && tensor.carry > tensor.period >> tensor.level;
    tensor.ring |= long_carry || out_of_step || small || carries_overlap;
  }
}

// Appends the filter's tensors, which all advance with the input, and what its tasks read.
void add_pyramid(const Program& program, const Traits& traits, int layers, bool keeps_pixels, Streaming& streaming,
                 std::vector<TensorRead>& reads) {
  constexpr int kLast = kPyramidLevels - 1;
  std::vector<TensorPlan>& tensors = streaming.tensors;
  PyramidTensors& pyramid = streaming.pyramid.emplace();
  const int period = tensors[0].period;
  const auto add = [&](int level, int lag, int time, int channels, int element_bytes) {
    tensors.push_back({.channels = channels,
                       .element_bytes = element_bytes,
                       .level = level,
                       .period = period,
                       .lag = lag,
                       .ring = true,
                       .stored = element_bytes > 0,
                       .slack = traits.pyramid_slack});
    streaming.lifetimes.push_back({time, time + 1});
    return static_cast<int>(tensors.size()) - 1;
  };
  const auto add_values = [&](int level, int lag, int time) {
    return add(level, lag, time, pyramid_channels(layers), sizeof(float));
  };
  const auto read = [&](int tensor, int lag, int time) {
    reads.push_back({tensor, period, lag, time});
    tensors[tensor].ring = true;
  };

  // The way down waits for the slowest head, and takes whole cells.
  int lag = 0, time = static_cast<int>(program.steps.size()) + 1;
  for (const Head& head : program.heads) {
    const TensorPlan& features = tensors[head.tensor];
    lag = std::max(lag, round_up((features.lag << features.level) + features.period - period, kPyramidCell));
  }
  pyramid.values[0] = add_values(0, 0, 0);
  tensors.back().stored = keeps_pixels;
  for (int level = 1; level <= kLast; ++level) {
    pyramid.values[level] = add_values(level, lag >> level, time);
    pyramid.logits[level] = add(level, lag >> level, time, kCoarseLogits, traits.logit_bytes);
    read(program.heads[level].tensor, lag >> level, time);
  }

  // Each level of the way up trails the coarser one by a row of that, which keeps its own rows in pairs.
  lag = (lag >> kLast) + 1;
  for (int level = kLast; level >= 0; --level) {
    ++time;
    if (level < kLast) {
      read(pyramid.blended[level + 1], lag + 1, time);
      lag = 2 * (lag + 1);
    }
    read(pyramid.values[level], lag, time);
    if (level == 0) break;
    read(traits.logit_bytes > 0 ? pyramid.logits[level] : program.heads[level].tensor, lag, time);
    pyramid.blended[level] = add_values(level, lag, time);
  }
  read(program.heads[0].tensor, lag / 2, time);
  streaming.output_lag = lag;
}

}  // namespace

Streaming stream_tensors(const Program& program, const Traits& traits, int layers, bool keeps_pixels) {
  Streaming streaming;
  std::vector<TensorPlan>& tensors = streaming.tensors;
  for (int t = 0; t < std::ssize(program.tensors); ++t) {
    tensors.push_back({.channels = round_up(program.tensors[t].channels, traits.channel_block),
                       .element_bytes = traits.one_byte_elements[t] ? 1 : traits.element_bytes,
                       .level = program.tensors[t].level,
                       .stored = !traits.on_chip[t]});
    const int time = program.step_of(t) + 1;
    streaming.lifetimes.push_back({time, time + 1});
  }
  assign_periods(program, traits, tensors);
  assign_lags(program, tensors);
  streaming.output_lag = tensors.back().lag;
  std::vector<TensorRead> reads = list_reads(program, traits, tensors);
  if (program.family() == Family::kPyramid) add_pyramid(program, traits, layers, keeps_pixels, streaming, reads);
  std::erase_if(reads, [&](const TensorRead& read) { return !tensors[read.tensor].stored; });
  assign_carries(reads, tensors);
  choose_rings(traits, reads, tensors);
  for (const TensorRead& read : reads) {
    int& end = streaming.lifetimes[read.tensor].end;
    end = std::max(end, read.time + 1);
  }
  return streaming;
}

}  // namespace usp
