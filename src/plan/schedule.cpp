#include "plan/schedule.h"

#include <algorithm>
#include <cassert>

namespace usp {

Schedule::Schedule(const Program& program, const Plan& plan)
    : program_(program), plan_(plan), turns_(plan.tensors.size()) {
  constexpr size_t kTasksPerTensor = 5;  // two copies, two clears, and what writes it
  tasks_.reserve(kTasksPerTensor * plan.tensors.size() + 2 + plan.columns.size() * (1 + plan.layers));
}

void Schedule::restart() {
  std::ranges::fill(turns_, 0);
  column_ = 0;
  band_ = {};
}

std::span<const Task> Schedule::next_band(int rows) {
  assert(!done());
  band_ = {band_.end, band_.end + plan_.band_height(rows)};
  tasks_.clear();
  add_encode();
  for (int step = 0; step < std::ssize(program_.steps); ++step) add_step(step);
  if (plan_.pyramid) {
    add_pool();
    for (int level = kPyramidLevels - 1; level >= 1; --level) add_blend(level);
  }
  add_output();

  if (finishes_column()) {
    add_releases();
    ++column_;
    band_ = {};
  }
  return tasks_;
}

uint64_t Schedule::multiply_adds(const Step& step) const {
  uint64_t pixels = 0;
  for (const Column& column : plan_.columns) pixels += uint64_t{1} * column.domain.x.size() * column.domain.y.size();
  return step.multiply_adds(pixels >> 2 * step.level);
}

bool Schedule::finishes_column() const {
  const Column& column = plan_.columns[column_];
  return column.domain.y.begin + band_.end - plan_.output_lag >= column.output.y.end;
}

Schedule::Window Schedule::window(int tensor) const {
  const TensorPlan& layout = plan_.tensors[tensor];
  const Rect& domain = plan_.columns[column_].domain;
  const Size size{domain.x.size() >> layout.level, domain.y.size() >> layout.level};
  const Range stored{-1, size.height + 1};
  // Even with no lag, the zero row above the tensor is still to be written at the start.
  const int before = band_.begin == 0 ? std::min(layout.frontier(0), stored.begin) : layout.frontier(band_.begin);
  const int after = layout.frontier(band_.end);
  Window now{.carried_in = Range{before - layout.carry, before}.within(stored),
             .written = Range{before, after}.within(stored),
             .carried_out = Range{after - layout.carry, after}.within(stored),
             .rows = {.slot = layout.slot,
                      .first_row = layout.ring ? stored.begin : std::max(before - layout.carry, stored.begin),
                      .capacity = layout.rows,
                      .row_bytes = plan_.row_bytes(layout, domain.x.size()),
                      .size = size,
                      .stored_width = plan_.stored_width(size.width),
                      .channels = layout.channels}};
  if (layout.carry_slot && plan_.traits.scattered_rows) {
    const auto half = [&](int turn) {
      return Address{*layout.carry_slot, turn % 2 * layout.carry * now.rows.row_bytes};
    };
    now.rows.parked = {{{now.carried_in, half(turns_[tensor] + 1)}, {now.carried_out, half(turns_[tensor])}}};
  }
  return now;
}

Point Schedule::origin() const {
  const Rect& domain = plan_.columns[column_].domain;
  return {domain.x.begin, domain.y.begin};
}

bool Schedule::advances(int tensor) const {
  return plan_.tensors[tensor].frontier(band_.begin) != plan_.tensors[tensor].frontier(band_.end);
}

Range Schedule::open(int tensor) {
  if (!advances(tensor)) return {};
  ++turns_[tensor];
  const TensorPlan& layout = plan_.tensors[tensor];
  const Window now = window(tensor);
  const TensorRows& rows = now.rows;
  if (layout.carry_slot && !plan_.traits.scattered_rows && !now.carried_in.empty()) {
    tasks_.emplace_back(
        CopyTask{{*layout.carry_slot, 0}, rows.address(now.carried_in.begin), now.carried_in.size() * rows.row_bytes});
  }
  for (const int border : {-1, rows.size.height}) {
    if (now.written.contains(border) && layout.stored)
      tasks_.emplace_back(ClearTask{rows.address(border), rows.row_bytes});
  }
  return now.written.within({0, rows.size.height});
}

void Schedule::close(int tensor) {
  const std::optional<int> parking = plan_.tensors[tensor].carry_slot;
  if (!parking || plan_.traits.scattered_rows || !advances(tensor) || finishes_column()) return;
  const Window now = window(tensor);
  if (now.carried_out.empty()) return;
  tasks_.emplace_back(
      CopyTask{now.rows.address(now.carried_out.begin), {*parking, 0}, now.carried_out.size() * now.rows.row_bytes});
}

void Schedule::add_encode() {
  if (plan_.pyramid) open(plan_.pyramid->values[0]);
  if (const Range rows = open(0); !rows.empty()) {
    tasks_.emplace_back(EncodeTask{rows_of(0), rows, origin(), plan_.columns[column_].output,
                                   plan_.pyramid ? rows_of(plan_.pyramid->values[0]) : TensorRows{}});
  }
  close(0);
}

void Schedule::add_step(int index) {
  const Step& step = program_.steps[index];
  if (step.unpooled) open(*step.unpooled);
  if (const Range computed = open(index + 1); !computed.empty()) {
    const TensorRows target = rows_of(index + 1);
    const int scale = step.pooled ? 2 : 1;
    const int lag = plan_.tensors[index + 1].lag * scale;
    StepTask task{.step = index,
                  .size = {target.size.width * scale, target.size.height * scale},
                  .rows = {computed.begin * scale, computed.end * scale},
                  .target = target,
                  .unpooled = step.unpooled ? rows_of(*step.unpooled) : TensorRows{}};
    task.first_tile_row = round_down(task.rows.begin + lag, plan_.traits.row_quantum) - lag;
    const bool chained = index > 0 && plan_.traits.on_chip[index];
    const std::vector<Source>& sources = program_.steps[chained ? index - 1 : index].sources;
    for (size_t i = 0; i < sources.size(); ++i) task.sources[i] = rows_of(sources[i].tensor);
    tasks_.emplace_back(task);
  }
  close(index + 1);
  if (step.unpooled) close(*step.unpooled);
}

void Schedule::add_pool() {
  const PyramidTensors& pyramid = *plan_.pyramid;
  PoolTask task{.origin = origin()};
  for (int level = 0; level < kPyramidLevels; ++level) {
    if (level > 0) {
      open(pyramid.logits[level]);
      const Range rows = open(pyramid.values[level]);
      task.rows = {rows.begin << level, rows.end << level};
      task.logits[level] = rows_of(pyramid.logits[level]);
    }
    task.features[level] = rows_of(program_.heads[level].tensor);
    task.values[level] = rows_of(pyramid.values[level]);
  }
  if (!task.rows.empty()) tasks_.emplace_back(task);
}

void Schedule::add_blend(int level) {
  const PyramidTensors& pyramid = *plan_.pyramid;
  const Range rows = open(pyramid.blended[level]);
  if (rows.empty()) return;
  tasks_.emplace_back(
      BlendTask{.level = level,
                .rows = rows,
                .values = rows_of(pyramid.values[level]),
                .logits = rows_of(pyramid.logits[level]),
                .features = rows_of(program_.heads[level].tensor),
                .coarser = level + 1 < kPyramidLevels ? rows_of(pyramid.blended[level + 1]) : TensorRows{},
                .target = rows_of(pyramid.blended[level])});
}

void Schedule::add_output() {
  const Column& column = plan_.columns[column_];
  const Range y = band_.shifted(column.domain.y.begin - plan_.output_lag).within(column.output.y);
  const auto add = [&](Range x, Point destination, bool held) {
    if (x.empty() || y.empty()) return;
    const Rect rect{x.shifted(-column.domain.x.begin), y.shifted(-column.domain.y.begin)};
    if (plan_.pyramid) {
      tasks_.emplace_back(FilterTask{rows_of(program_.heads[0].tensor), rows_of(plan_.pyramid->values[0]),
                                     rows_of(plan_.pyramid->blended[1]), origin(), rect, destination, held});
    } else {
      tasks_.emplace_back(DecodeTask{rows_of(static_cast<int>(program_.steps.size())), rect, destination, held});
    }
  };
  add({column.output.x.begin, column.held_from}, {column.output.x.begin, y.begin}, false);
  add({column.held_from, column.output.x.end}, {column.holding_x, y.begin - column.output.y.begin}, true);
}

void Schedule::add_releases() {
  for (const Column& column : plan_.columns) {
    const int width = column.output.x.end - column.held_from;
    if (width == 0 || column.released_by != static_cast<int>(column_)) continue;
    for (int image = 0; image <= plan_.layers; ++image) {
      tasks_.emplace_back(ReleaseTask{{{column.holding_x, column.holding_x + width}, {0, column.output.y.size()}},
                                      {column.held_from, column.output.y.begin},
                                      image});
    }
  }
}

}  // namespace usp
