#include "oidn/image.h"

namespace usp::oidn {
namespace {

constexpr size_t kMaxValues = INT32_MAX;

// A view without its data, and the bytes from its first value to the end of its last.
struct Extent {
  ImageView view;
  size_t bytes = 0;
};

size_t multiply_add(size_t count, size_t stride, size_t base) {
  size_t result = 0;
  if (__builtin_mul_overflow(count, stride, &result) || __builtin_add_overflow(result, base, &result)) {
    refuse(Status::kInvalidArgument, "the image has a stride of ", stride, " bytes, which no memory can hold");
  }
  return result;
}

ImageView packed_view(const ImageLayout& layout) {
  const int number = static_cast<int>(layout.format);
  const bool is_half = layout.format >= PixelFormat::kHalf;
  const int channels = is_half ? number - static_cast<int>(PixelFormat::kHalf) + 1 : number;
  if (channels < 0 || channels > 4) refuse(Status::kInvalidArgument, number, " is not an image format");
  constexpr size_t kMaxSide = kMaxImageSide;
  if (layout.width > kMaxSide || layout.height > kMaxSide || layout.width * layout.height * channels > kMaxValues) {
    refuse(Status::kInvalidArgument, "the image is ", layout.width, "x", layout.height, "; the limits are ", kMaxSide,
           " pixels a side and ", kMaxValues, " values");
  }
  return ImageView::packed(nullptr, {static_cast<int>(layout.width), static_cast<int>(layout.height)}, channels,
                           is_half ? Format::kHalf : Format::kFloat);
}

Extent measure(const ImageLayout& layout) {
  ImageView view = packed_view(layout);
  const auto pixel_bytes = static_cast<size_t>(view.pixel_stride);
  const size_t pixel_stride = layout.pixel_stride != 0 ? layout.pixel_stride : pixel_bytes;
  if (pixel_stride < pixel_bytes) {
    refuse(Status::kInvalidArgument, "the pixel stride is ", pixel_stride, " bytes, but a pixel takes ", pixel_bytes);
  }
  const size_t row_bytes = multiply_add(layout.width, pixel_stride, 0);
  const size_t row_stride = layout.row_stride != 0 ? layout.row_stride : row_bytes;
  if (row_stride < row_bytes) {
    refuse(Status::kInvalidArgument, "the row stride is ", row_stride, " bytes, but a row takes ", row_bytes);
  }
  if (view.size.rect().empty()) return {view};

  // A stride that leads to no second pixel or row may be anything, so the engine is spared it.
  if (layout.width > 1) view.pixel_stride = static_cast<ptrdiff_t>(pixel_stride);
  view.row_stride = layout.height > 1 ? static_cast<ptrdiff_t>(row_stride) : view.pixel_stride;
  return {view, multiply_add(layout.height - 1, row_stride, multiply_add(layout.width - 1, pixel_stride, pixel_bytes))};
}

Image place(ImageView view, Address memory, const Runtime& runtime) {
  view.data = memory.get();
  view.memory = runtime.memory_kind_of(view.data);
  return {nullptr, std::move(memory), view};
}

}  // namespace

Image image_in_buffer(Buffer& buffer, const ImageLayout& layout) {
  const Extent extent = measure(layout);
  Image image = place(extent.view, buffer.at(layout.offset, extent.bytes), buffer.device().runtime());
  image.buffer = share(buffer);
  return image;
}

std::optional<Image> image_at_pointer(const Runtime& runtime, void* data, const ImageLayout& layout) {
  const Extent extent = measure(layout);
  if (data == nullptr && layout.offset == 0 && extent.bytes == 0) return std::nullopt;
  return place(extent.view, advance(borrow(require(data, "the image's pointer")), layout.offset, extent.bytes),
               runtime);
}

}  // namespace usp::oidn
