// An image as a program describes it to a filter, checked against Open Image Denoise's limits.
#pragma once

#include "oidn/buffer.h"

namespace usp::oidn {

// As given. A stride of 0 means no gaps.
struct ImageLayout {
  PixelFormat format = PixelFormat::kUndefined;
  size_t width = 0, height = 0, offset = 0, pixel_stride = 0, row_stride = 0;
};

struct Image {
  Reference<Buffer> buffer;  // so that the program can release it without waiting for work in flight
  Address memory;
  ImageView view;  // of 0 to 4 channels: a format that no filter takes is an error only at the commit
};

Image image_in_buffer(Buffer& buffer, const ImageLayout& layout);
// Empty for a null pointer without pixels, which is how programs unset an image.
std::optional<Image> image_at_pointer(const Runtime& runtime, void* data, const ImageLayout& layout);

}  // namespace usp::oidn
