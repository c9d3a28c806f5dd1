// Walks a plan band by band, and says what to do in each.
#pragma once

#include <span>
#include <vector>

#include "plan/plan.h"
#include "plan/task.h"

namespace usp {

// The program and the plan must outlive it. It allocates only when it is made.
class Schedule {
 public:
  Schedule(const Program& program, const Plan& plan);

  void restart();
  [[nodiscard]] bool done() const { return column_ == plan_.columns.size(); }

  // The tasks of the next band, valid until the next call. Its height may differ from call to call: it is
  // Plan::band_height(rows).
  std::span<const Task> next_band(int rows);

  // Of a direct convolution, over the whole plan.
  [[nodiscard]] uint64_t multiply_adds(const Step& step) const;

 private:
  // Row ranges of one tensor in one band, including the zero rows above and below it.
  struct Window {
    Range carried_in, written, carried_out;
    TensorRows rows;
  };

  [[nodiscard]] bool finishes_column() const;
  [[nodiscard]] Window window(int tensor) const;
  [[nodiscard]] TensorRows rows_of(int tensor) const { return window(tensor).rows; }
  [[nodiscard]] Point origin() const;
  [[nodiscard]] bool advances(int tensor) const;
  // Before and after the task that writes a tensor. The first returns the rows to compute, which may be none.
  Range open(int tensor);
  void close(int tensor);

  void add_encode();
  void add_step(int index);
  void add_pool();
  void add_blend(int level);
  void add_output();
  void add_releases();

  const Program& program_;
  const Plan& plan_;
  size_t column_ = 0;
  Range band_;              // in rows of the column's domain
  std::vector<int> turns_;  // how often each tensor has advanced, which picks the half of its carry slot
  std::vector<Task> tasks_;
};

}  // namespace usp
