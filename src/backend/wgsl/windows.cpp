#include "backend/wgsl/windows.h"

#include <climits>
#include <cstdlib>

#include "base/error.h"
#include "plan/plan.h"

namespace usp::shader {

ImageAccess ImageAccess::in_working_buffer(int buffer, uint64_t offset, Size size, int channels, const Reach& reach) {
  ImageView view = ImageView::packed(nullptr, size);
  view.channels = channels;
  view.memory = MemoryKind::kWebGpuBuffer;
  view.offset = static_cast<int64_t>(offset);
  ImageAccess access(view, {.staging_buffer = buffer}, reach);
  access.is_working_ = true;
  return access;
}

ImageAccess ImageAccess::alpha() const {
  ImageAccess access = *this;
  access.view_ = alpha_of(view_);
  access.use_.is_signed = false;
  return access;
}

Size ImageAccess::largest_piece(int width, int at_least_rows) const {
  if (staged()) return reach_.staging;
  if (in_texture()) return {width, INT_MAX};
  const ByteRange row = view_.bytes_of({{0, width}, {0, 1}});
  const int64_t spare = static_cast<int64_t>(reach_.largest_binding) - kBindingAlignment - 4 - (row.end - row.begin);
  const int64_t rows = spare < 0 ? 0 : 1 + spare / std::max<int64_t>(std::abs(view_.row_stride), 1);
  if (rows >= view_.size.height) return {width, INT_MAX};
  if (rows < at_least_rows) {
    fail(Fault::kUnsupported, "an image's strides spread ", at_least_rows, " rows over more than the ",
         reach_.largest_binding, " bytes that the device can bind");
  }
  return {width, static_cast<int>(rows)};
}

BoundWindow ImageAccess::bind(Rect rect) const {
  ImageView stored = view_;
  if (view_.memory == MemoryKind::kHost) {
    stored.format = Format::kFloat;
    stored.channel_stride = sizeof(float);
    stored.encoding = ValueEncoding::kPlain;  // the host has decoded it
  }
  const bool sampled = in_texture() && !staged();
  Binding buffer = staged() || is_working_ ? working(use_.staging_buffer)
                   : sampled               ? use_.unread
                                           : Binding{Binding::Kind::kImageBuffer, use_.image};
  int64_t offset = 0;
  if (staged()) {
    stored.pixel_stride = staged_pixel_bytes(view_);
    stored.row_stride = staged_row_bytes(rect.x.size());
    if (in_texture()) offset = view_.offset;  // of red within a texel
  } else if (!in_texture()) {
    const ByteRange bytes = view_.bytes_of(rect);
    buffer.offset = round_down<int64_t>(bytes.begin, kBindingAlignment);
    buffer.bytes = round_up<int64_t>(bytes.end, 4) - buffer.offset;
    offset = view_.offset + rect.y.begin * view_.row_stride + rect.x.begin * view_.pixel_stride -
             static_cast<int64_t>(buffer.offset);
  } else if (view_.offset == alpha_of(view_).offset) {
    offset = 3;
  }
  // A stride too large for 32 bits is only ever multiplied by 0, since the window fits a binding.
  return {.window = {.channel_stride = static_cast<int>(stored.channel_stride),
                     .pixel_stride = static_cast<int>(stored.pixel_stride),
                     .row_stride = static_cast<int>(stored.row_stride),
                     .offset = static_cast<int>(offset),
                     .origin = {rect.x.begin, rect.y.begin},
                     .size = view_.size,
                     .channels = view_.channels,
                     .format = static_cast<int>(stored.format),
                     .encoding = resolved(stored.encoding, stored.format, use_.is_signed),
                     .in_texture = sampled},
          .buffer = buffer,
          .texture = {sampled ? Binding::Kind::kImageTexture : Binding::Kind::kSpareTexture, use_.image}};
}

BoundWindow ImageAccess::open_for_reading(Rect rect, CommandSink& sink) const {
  if (staged()) sink.add(transfer(Transfer::Direction::kToBuffer, rect));
  return bind(rect);
}

Transfer ImageAccess::transfer(Transfer::Direction direction, Rect rect) const {
  return {direction, use_.image, rect, use_.staging_buffer, static_cast<uint32_t>(staged_row_bytes(rect.x.size()))};
}

int ImageAccess::staged_row_bytes(int width) const {
  return round_up(width * staged_pixel_bytes(view_), in_texture() ? StagingNeeds::kRowAlignment : 1);
}

}  // namespace usp::shader
