#include "backend/wgsl/windows.h"

#include <climits>
#include <cstdlib>

#include "backend/wgsl/shaders.h"
#include "base/error.h"

namespace usp::shader {
namespace {

int alpha_offset(const ImageView& view) { return 3 * element_bytes(view.format); }

}  // namespace

ImageView alpha_of(ImageView view) {
  view.offset = (view.memory == MemoryKind::kWebGpuTexture ? 0 : view.offset) + alpha_offset(view);
  view.channels = 1;
  return view;
}

int ImageAccess::rows_that_bind(int width, int at_least, uint64_t largest_binding) const {
  if (view_.memory != MemoryKind::kWebGpuBuffer) return INT_MAX;
  const ByteRange row = view_.bytes_of({{0, width}, {0, 1}});
  const int64_t spare = static_cast<int64_t>(largest_binding) - kBindingAlignment - 4 - (row.end - row.begin);
  const int64_t rows = spare < 0 ? 0 : 1 + spare / std::max<int64_t>(std::abs(view_.row_stride), 1);
  if (rows >= view_.size.height) return INT_MAX;
  if (rows < at_least) {
    fail(Fault::kUnsupported, "an image's strides spread ", at_least, " rows over more than the ", largest_binding,
         " bytes that the device can bind");
  }
  return static_cast<int>(rows);
}

BoundWindow ImageAccess::bind(Rect rect) const {
  ImageView stored = view_;
  if (view_.memory == MemoryKind::kHost) {
    stored.format = Format::kFloat;
    stored.channel_stride = sizeof(float);
    stored.encoding = ValueEncoding::kPlain;  // the host has decoded it
  }
  Binding buffer = home_;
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
  } else if (view_.offset == alpha_offset(view_)) {
    offset = 3;
  }
  const bool sampled = in_texture() && !staged();
  // A stride too large for 32 bits is only ever multiplied by 0, since the window fits a binding.
  return {.window = {.channel_stride = static_cast<int>(stored.channel_stride),
                     .pixel_stride = static_cast<int>(stored.pixel_stride),
                     .row_stride = static_cast<int>(stored.row_stride),
                     .offset = static_cast<int>(offset),
                     .origin = {rect.x.begin, rect.y.begin},
                     .size = view_.size,
                     .channels = view_.channels,
                     .format = static_cast<int>(stored.format),
                     .encoding = resolved(stored.encoding, stored.format, is_signed_),
                     .in_texture = sampled},
          .buffer = buffer,
          .texture = {sampled ? Binding::Kind::kImageTexture : Binding::Kind::kSpareTexture, role_}};
}

Transfer ImageAccess::transfer(Transfer::Direction direction, Rect rect) const {
  return {direction, role_, rect, home_.index, static_cast<uint32_t>(staged_row_bytes(rect.x.size()))};
}

int ImageAccess::staged_row_bytes(int width) const {
  return round_up(width * staged_pixel_bytes(view_), in_texture() ? StagingNeeds::kRowAlignment : 1);
}

}  // namespace usp::shader
