#include "plan/plan.h"

#include <algorithm>
#include <cassert>
#include <climits>
#include <numeric>

#include "base/error.h"
#include "plan/streaming.h"

namespace usp {
namespace {

// Narrower columns would spend too much of their work on the overlap.
constexpr int kNarrowestColumn = 768;

// The largest n in [low, high] that fits, or `low` if none does. What fits must come before what does not.
int largest_fitting(int low, int high, const auto& fits) {
  while (low < high) {
    const int middle = low + (high - low + 1) / 2;
    if (fits(middle)) {
      low = middle;
    } else {
      high = middle - 1;
    }
  }
  return low;
}

class Planner {
 public:
  Planner(const Program& program, const Traits& traits, const PlanRequest& request)
      : program_(program),
        traits_(traits),
        request_(request),
        keeps_pixels_(!request.staging.rereads_images || request.aliasing != Aliasing::kNone),
        streaming_(stream_tensors(program, traits, request.layers, keeps_pixels_)),
        grid_(program.alignment()),
        band_quantum_(streaming_.tensors[0].period),
        span_{round_down(request.region.x.begin, grid_), round_up(request.region.x.end, grid_)} {}

  [[nodiscard]] Plan run() const {
    const int width = choose_column_width();
    const int whole = domain_of(request_.region.y, request_.image.height).size() + streaming_.output_lag;
    int most = divide_up(whole, band_quantum_);
    for (const int tallest : {traits_.tallest_band, request_.staging.tallest_band}) {
      if (tallest > 0) most = std::min(most, divide_up(tallest, band_quantum_));
    }
    const int quanta = largest_fitting(1, most, [&](int tried) { return fits(lay_out(width, tried)); });
    if (traits_.fixed_bands && quanta < most && most * band_quantum_ >= whole) {
      if (Plan plan = lay_out(width, most, true); fits(plan)) return plan;
    }
    return lay_out(width, quanta);
  }

 private:
  [[nodiscard]] bool allocatable(const Plan& plan) const {
    return std::max(std::ranges::max(plan.slots), std::ranges::max(plan.staging_bytes)) <= traits_.largest_allocation;
  }
  [[nodiscard]] bool fits(const Plan& plan) const {
    // A holding image of the whole output is the same in every layout, so squeezing the bands cannot pay for it.
    const uint64_t fixed = request_.aliasing == Aliasing::kArbitrary ? plan.holding_bytes() : 0;
    return allocatable(plan) && plan.bytes() - fixed <= request_.memory_limit;
  }

  [[nodiscard]] Range domain_of(Range output, int side) const {
    const Range needed = program_.support(output).within({0, side});
    return {round_down(needed.begin, grid_), round_up(needed.end, grid_)};
  }

  // In cells of the grid, of output.
  [[nodiscard]] int choose_column_width() const {
    const int whole = span_.size() / grid_;
    const Plan unsplit = lay_out(whole, 1);
    if (fits(unsplit)) return whole;

    // A column is wider than the overlap, so that in place only its next neighbour reads what it would overwrite.
    const int overlap = divide_up(-program_.support({0, grid_}).begin, grid_);
    const int narrowest = std::min(overlap + 1, whole);
    const int economical = std::clamp(kNarrowestColumn / grid_ - 2 * overlap, narrowest, whole);
    int width = largest_fitting(economical, whole, [&](int cells) { return fits(lay_out(cells, 1)); });
    width = largest_fitting(narrowest, width, [&](int cells) { return allocatable(lay_out(cells, 1)); });
    if (!allocatable(lay_out(width, 1))) {
      fail(Fault::kOutOfMemory, "the network needs a buffer of ", std::ranges::max(lay_out(width, 1).slots),
           " bytes, and the device allows ", traits_.largest_allocation);
    }
    if (allocatable(unsplit) && unsplit.bytes() <= lay_out(width, 1).bytes()) return whole;
    // As many columns, but equal ones.
    return std::max(divide_up(whole, divide_up(whole, width)), std::min(width, economical));
  }

  // A column that is sure to go through `at_once` carries no rows, so all its tensors can share slots.
  [[nodiscard]] Plan lay_out(int column_cells, int band_quanta, bool at_once = false) const {
    Plan plan{.traits = traits_,
              .image = request_.image,
              .band_quantum = (at_once ? band_quanta : 1) * band_quantum_,
              .band_rows = band_quanta * band_quantum_,
              .output_lag = streaming_.output_lag,
              .tensors = streaming_.tensors,
              .pyramid = streaming_.pyramid,
              .layers = request_.layers,
              .keeps_pixels = keeps_pixels_,
              .aliasing = request_.aliasing};
    const Range rows = domain_of(request_.region.y, request_.image.height);
    for (int x = span_.begin; x < span_.end; x += column_cells * grid_) {
      const Range output = Range{x, x + column_cells * grid_}.within(request_.region.x);
      plan.columns.push_back({.domain = {domain_of(output, request_.image.width), rows},
                              .output = {output, request_.region.y},
                              .held_from = output.end});
    }
    hold_output(plan);
    int width = 0;
    for (const Column& column : plan.columns) width = std::max(width, column.domain.x.size());
    assign_slots(plan, {width, rows.size()}, at_once);
    size_staging(plan, {width, rows.size()});
    return plan;
  }

  // Bands alone are safe in place, because the output trails the input.
  void hold_output(Plan& plan) const {
    const Rect& region = request_.region;
    const int last = static_cast<int>(plan.columns.size()) - 1;
    if (request_.aliasing == Aliasing::kArbitrary) {
      plan.holding = {region.x.size(), region.y.size()};
      for (Column& column : plan.columns) {
        column.held_from = column.output.x.begin;
        column.holding_x = column.output.x.begin - region.x.begin;
        column.released_by = last;
      }
    } else if (request_.aliasing == Aliasing::kInPlace && last > 0) {
      int strip = 0;
      for (int i = 0; i < last; ++i) {
        Column& column = plan.columns[i];
        // Sanitising an infinity looks one pixel beyond the domain.
        column.held_from = std::max(plan.columns[i + 1].domain.x.begin - 1, column.output.x.begin);
        column.released_by = i + 1;
        strip = std::max(strip, column.output.x.end - column.held_from);
      }
      for (int i = 0; i < last; ++i) plan.columns[i].holding_x = i % 2 * strip;
      plan.holding = {std::min(last, 2) * strip, region.y.size()};
    }
  }

  void size_staging(Plan& plan, Size domain) const {
    plan.staging = {std::max(domain.width, request_.staging.narrowest) + 2,
                    std::min(domain.height, plan.band_rows) + 2};
    std::ranges::transform(request_.staging.pixel_bytes, plan.staging_bytes.begin(), [&](int pixel_bytes) {
      return uint64_t{1} * round_up(plan.staging.width * pixel_bytes, StagingNeeds::kRowAlignment) *
             plan.staging.height;
    });
  }

  // Largest first, each tensor takes the first slot that is free for all its life.
  void assign_slots(Plan& plan, Size domain, bool at_once) const {
    const int width = domain.width, height = domain.height;
    for (TensorPlan& tensor : plan.tensors) {
      const int advance = round_up(plan.band_rows, tensor.period) >> tensor.level;
      tensor.rows = std::min(advance + tensor.carry, (height >> tensor.level) + 2);
      tensor.ring &= !at_once;
    }
    const auto bytes = [&](int t) { return plan.row_bytes(plan.tensors[t], width) * plan.tensors[t].rows; };
    std::vector<int> order(plan.tensors.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, [&](int a, int b) { return std::pair(bytes(b), a) < std::pair(bytes(a), b); });

    const Range always{0, INT_MAX};
    std::vector<std::vector<Range>> bookings;
    const auto book = [&](Range life, uint64_t size) {
      const auto clashes = [&](Range other) { return !other.within(life).empty(); };
      size_t slot = 0;
      while (slot < bookings.size() && std::ranges::any_of(bookings[slot], clashes)) ++slot;
      if (slot == bookings.size()) {
        bookings.emplace_back();
        plan.slots.push_back(size);
      }
      assert(size <= plan.slots[slot]);
      bookings[slot].push_back(life);
      return static_cast<int>(slot);
    };
    for (const int t : order) {
      if (!plan.tensors[t].stored) continue;
      plan.tensors[t].slot = book(plan.tensors[t].ring ? always : streaming_.lifetimes[t], bytes(t));
    }
    for (TensorPlan& tensor : plan.tensors) {
      if (at_once || tensor.ring || tensor.carry == 0) continue;
      const int rows = traits_.scattered_rows ? 2 * tensor.carry : tensor.carry;
      tensor.carry_slot = book(always, plan.row_bytes(tensor, width) * rows);
    }
  }

  const Program& program_;
  const Traits& traits_;
  const PlanRequest& request_;
  bool keeps_pixels_;
  Streaming streaming_;
  int grid_;
  int band_quantum_;
  Range span_;  // the region's columns, widened to the grid
};

}  // namespace

uint64_t Plan::row_bytes(const TensorPlan& tensor, int domain_width) const {
  return uint64_t{1} * (stored_width(domain_width >> tensor.level) + tensor.slack) * tensor.channels *
         tensor.element_bytes;
}

uint64_t Plan::bytes() const {
  return std::accumulate(slots.begin(), slots.end(),
                         std::accumulate(staging_bytes.begin(), staging_bytes.end(), holding_bytes()));
}

Plan make_plan(const Program& program, const Traits& traits, const PlanRequest& request) {
  assert(!request.region.empty() && request.region.x.end <= request.image.width &&
         request.region.y.end <= request.image.height);
  return Planner(program, traits, request).run();
}

}  // namespace usp
