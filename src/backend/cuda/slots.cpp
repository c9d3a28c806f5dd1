#include "backend/cuda/slots.h"

#include <cassert>

namespace usp::cuda {

Slots::Slots(const CudaNetwork& network, const Plan& plan) : form_(network.form()) {
  for (const uint64_t bytes : plan.slots) slots_.push_back(network.gpu().context().allocate(bytes));
}

TensorView Slots::view(int tensor, const TensorRows& stored, Range rows) const {
  TensorView view{.rows = rows.within({0, stored.size.height}),
                  .width = stored.size.width,
                  .blocks = stored.channels / kBlockChannels,
                  .block_bytes = stored.stored_width * kPixelBytes,
                  .row_bytes = static_cast<int>(stored.row_bytes),
                  .swizzle = form_.swizzles[tensor]};
  size_t run = 0;
  for (int y = view.rows.begin; y < view.rows.end; y = stored.end_of_run(y)) {
    assert(run < view.runs.size());
    view.runs[run++] = {y, static_cast<int64_t>(row_address(stored, y) - view.row(y))};
  }
  return view;
}

RingView Slots::halves(const TensorRows& stored, Range rows) const {
  return ring(stored, rows, kBlockChannels, kPixelBytes);
}

RingView Slots::values(const TensorRows& stored, Range rows) const { return ring(stored, rows, 4, kQuadBytes); }

RingView Slots::ring(const TensorRows& stored, Range rows, int block_channels, int pixel_bytes) const {
  rows = rows.within({0, stored.size.height});
  assert(rows.size() <= stored.capacity && stored.parked[0].rows.empty() && stored.parked[1].rows.empty());
  return {.rows = rows,
          .origin = row_address(stored, rows.begin) - rows.begin * stored.row_bytes,
          .first_wrapped = stored.end_of_run(rows.begin),
          .capacity = stored.capacity,
          .width = stored.size.width,
          .blocks = stored.channels / block_channels,
          .block_bytes = stored.stored_width * pixel_bytes,
          .row_bytes = static_cast<int>(stored.row_bytes)};
}

DeviceAddress Slots::row_address(const TensorRows& stored, int y) const {
  const Address address = stored.address(y);
  return address_of(slots_[address.slot]) + address.offset;
}

}  // namespace usp::cuda
