// Runs a schedule on labels in place of pixels, and fails at the first task that would read the wrong row.
#pragma once

#include <gtest/gtest.h>

#include <map>
#include <set>

#include "plan/schedule.h"

namespace usp::test {

class PlanSimulator {
 public:
  PlanSimulator(const Program& program, const Plan& plan, const PlanRequest& request)
      : program_(program),
        plan_(plan),
        request_(request),
        slots_(plan.slots.size()),
        writes_(size_t{1} * request.image.width * request.image.height),
        holding_(size_t{1} * plan.holding.width * plan.holding.height) {}

  // `next_height` says how tall each band should be.
  void run(const auto& next_height) {
    for (Schedule schedule(program_, plan_); !schedule.done();) {
      for (const Task& task : schedule.next_band(next_height())) {
        std::visit([this](const auto& specific) { this->apply(specific); }, task);
        if (::testing::Test::HasFailure()) return;
      }
    }
    for (int y = 0; y < request_.image.height; ++y) {
      for (int x = 0; x < request_.image.width; ++x) {
        const bool wanted = request_.region.x.contains(x) && request_.region.y.contains(y);
        ASSERT_EQ(writes_[y * request_.image.width + x], wanted ? 1 + plan_.layers : 0) << "at " << x << ", " << y;
      }
    }
  }

 private:
  static constexpr int kZeros = -1;

  struct Row {
    uint64_t bytes;
    int column, tensor, y;
  };

  void write(Address at, Row row) {
    ASSERT_LE(at.offset + row.bytes, plan_.slots[at.slot]);
    std::erase_if(slots_[at.slot], [&](const auto& other) {
      return other.first < at.offset + row.bytes && at.offset < other.first + other.second.bytes;
    });
    slots_[at.slot][at.offset] = row;
  }

  void produce(const TensorRows& rows, int tensor, int y) {
    ASSERT_TRUE(computed_.insert({column_, tensor, y}).second) << "row " << y << " of " << tensor << " again";
    write(rows.address(y), {rows.row_bytes, column_, tensor, y});
  }

  void expect(const TensorRows& rows, int tensor, int y) {
    y = std::clamp(y, -1, rows.size.height);
    const Address at = rows.address(y);
    const auto found = slots_[at.slot].find(at.offset);
    ASSERT_NE(found, slots_[at.slot].end()) << "row " << y << " of " << tensor << " is missing";
    const Row& row = found->second;
    ASSERT_EQ(row.bytes, rows.row_bytes);
    if (y == -1 || y == rows.size.height) {
      ASSERT_EQ(row.tensor, kZeros);
    } else {
      ASSERT_EQ(std::tuple(row.column, row.tensor, row.y), std::tuple(column_, tensor, y));
    }
  }

  // Rows `y` of a tensor, and `halo` more each way.
  void expect_rows(const TensorRows& rows, int tensor, Range y, int halo = 0) {
    if (!plan_.tensors[tensor].stored) return;
    for (int row = y.begin - halo; row < y.end + halo; ++row) expect(rows, tensor, row);
  }

  void produce_rows(const TensorRows& rows, int tensor, Range y) {
    for (int row = y.begin; row < y.end && plan_.tensors[tensor].stored; ++row) produce(rows, tensor, row);
  }

  static Range scaled(Range rows, int level) { return {rows.begin >> level, divide_up(rows.end, 1 << level)}; }

  void write_output(Point corner, Size size, int images) {
    for (int y = corner.y; y < corner.y + size.height; ++y) {
      for (int x = corner.x; x < corner.x + size.width; ++x) writes_.at(y * request_.image.width + x) += images;
    }
    wrote_output_ = true;
  }

  void apply(const EncodeTask& task) {
    if (task.rows.begin == 0) ++column_;
    produce_rows(task.target, 0, task.rows);
    const int scale = plan_.pyramid ? 2 : 1;
    const Range rows{task.rows.begin * scale, task.rows.end * scale};
    if (plan_.pyramid) produce_rows(task.values, plan_.pyramid->values[0], rows);
    ASSERT_TRUE(plan_.keeps_pixels || request_.aliasing == Aliasing::kNone);
    ASSERT_FALSE(request_.aliasing == Aliasing::kArbitrary && wrote_output_);
    if (request_.aliasing != Aliasing::kInPlace) return;
    const Range xs =
        Range{-1, task.target.size.width * scale + 1}.shifted(task.origin.x).within({0, request_.image.width});
    const Range ys = Range{rows.begin - 1, rows.end + 1}.shifted(task.origin.y).within({0, request_.image.height});
    int overwritten = 0;
    for (int y = ys.begin; y < ys.end && task.origin.y + rows.begin < request_.image.height; ++y) {
      for (int x = xs.begin; x < xs.end; ++x) overwritten += writes_[y * request_.image.width + x];
    }
    ASSERT_EQ(overwritten, 0);
  }

  void apply(const StepTask& task) {
    const Step& step = program_.steps[task.step];
    if (plan_.traits.on_chip[task.step + 1]) return;
    const int quantum = plan_.traits.row_quantum, scale = step.pooled ? 2 : 1;
    ASSERT_TRUE(Range({task.first_tile_row, task.first_tile_row + quantum}).contains(task.rows.begin));
    if (step.pooled || step.has_upsampled_source()) {
      ASSERT_EQ(task.first_tile_row % 2, 0);
    }
    // Writing first exposes a target that lands on its own sources.
    for (int y = task.rows.begin / scale; y < task.rows.end / scale; ++y) produce(task.target, task.step + 1, y);
    if (step.unpooled) produce_rows(task.unpooled, *step.unpooled, task.rows);
    const int end = task.first_tile_row + round_up(task.rows.end - task.first_tile_row, quantum);
    const int chained = task.step > 0 && plan_.traits.on_chip[task.step] ? 1 : 0;
    const std::vector<Source>& sources = program_.steps[task.step - chained].sources;
    for (size_t i = 0; i < sources.size(); ++i) {
      if (!plan_.tensors[sources[i].tensor].stored) continue;
      ASSERT_NE(task.sources[i].slot, task.target.slot);
      ASSERT_FALSE(step.unpooled && task.sources[i].slot == task.unpooled.slot);
      for (int y = task.first_tile_row - 1 - chained; y <= end + chained; ++y) {
        expect(task.sources[i], sources[i].tensor, sources[i].upsampled ? y >> 1 : y);
      }
    }
  }

  void apply(const PoolTask& task) {
    const PyramidTensors& pyramid = plan_.pyramid.value();
    ASSERT_EQ(task.rows.begin % kPyramidCell + task.rows.end % kPyramidCell, 0);
    for (int level = 1; level < kPyramidLevels; ++level) {
      produce_rows(task.values[level], pyramid.values[level], scaled(task.rows, level));
      produce_rows(task.logits[level], pyramid.logits[level], scaled(task.rows, level));
    }
    for (int level = 0; level < kPyramidLevels; ++level) {
      expect_rows(task.features[level], program_.heads[level].tensor, scaled(task.rows, std::max(level, 1)));
      expect_rows(task.values[level], pyramid.values[level], scaled(task.rows, level));
    }
  }

  void apply(const BlendTask& task) {
    const PyramidTensors& pyramid = plan_.pyramid.value();
    produce_rows(task.target, pyramid.blended[task.level], task.rows);
    expect_rows(task.values, pyramid.values[task.level], task.rows, 1);
    expect_rows(task.logits, pyramid.logits[task.level], task.rows);
    if (plan_.traits.logit_bytes == 0) expect_rows(task.features, program_.heads[task.level].tensor, task.rows);
    if (task.level + 1 == kPyramidLevels) return;
    ASSERT_EQ(task.rows.begin % 2 + task.rows.end % 2, 0);
    expect_rows(task.coarser, pyramid.blended[task.level + 1], scaled(task.rows, 1), 1);
  }

  void apply(const FilterTask& task) {
    const PyramidTensors& pyramid = plan_.pyramid.value();
    const Range blocks = scaled(task.rect.y, 1);
    expect_rows(task.features, program_.heads[0].tensor, blocks);
    expect_rows(task.values, pyramid.values[0], {2 * blocks.begin, 2 * blocks.end}, 1);
    expect_rows(task.coarser, pyramid.blended[1], blocks, 1);
    deliver(task);
  }

  void apply(const DecodeTask& task) {
    expect_rows(task.source, static_cast<int>(program_.steps.size()), task.rect.y);
    deliver(task);
  }

  void deliver(const auto& task) {
    const Size size{task.rect.x.size(), task.rect.y.size()};
    const Rect& domain = plan_.columns[column_].domain;
    const Point corner{domain.x.begin + task.rect.x.begin, domain.y.begin + task.rect.y.begin};
    if (!task.held) {
      ASSERT_EQ(std::pair(task.destination.x, task.destination.y), std::pair(corner.x, corner.y));
      return write_output(corner, size, 1 + plan_.layers);
    }
    ASSERT_LE(task.destination.x + size.width, plan_.holding.width);
    for (int y = 0; y < size.height; ++y) {
      for (int x = 0; x < size.width; ++x) {
        holding_.at((task.destination.y + y) * plan_.holding.width + task.destination.x + x) = {corner.x + x,
                                                                                                corner.y + y};
      }
    }
  }

  void apply(const ReleaseTask& task) {
    const Size size{task.rect.x.size(), task.rect.y.size()};
    int misplaced = 0;
    for (int y = 0; y < size.height; ++y) {
      for (int x = 0; x < size.width; ++x) {
        const Point held = holding_.at((task.rect.y.begin + y) * plan_.holding.width + task.rect.x.begin + x);
        misplaced += static_cast<int>(held.x != task.destination.x + x || held.y != task.destination.y + y);
      }
    }
    ASSERT_EQ(misplaced, 0);
    ASSERT_LE(task.image, plan_.layers);
    write_output(task.destination, size, 1);
  }

  void apply(const ClearTask& task) { write(task.first, {task.bytes, 0, kZeros, 0}); }

  void apply(const CopyTask& task) {
    ASSERT_NE(task.from.slot, task.to.slot);
    ASSERT_FALSE(plan_.traits.scattered_rows);
    for (const auto& [offset, row] : slots_[task.from.slot]) {
      if (offset < task.from.offset || offset + row.bytes > task.from.offset + task.bytes) continue;
      write({task.to.slot, task.to.offset + offset - task.from.offset}, row);
    }
  }

  const Program& program_;
  const Plan& plan_;
  const PlanRequest& request_;
  std::vector<std::map<uint64_t, Row>> slots_;
  std::set<std::tuple<int, int, int>> computed_;
  std::vector<int> writes_;
  std::vector<Point> holding_;
  int column_ = -1;
  bool wrote_output_ = false;
};

}  // namespace usp::test
