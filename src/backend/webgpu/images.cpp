#include "backend/webgpu/images.h"

#include <algorithm>

#include "base/error.h"
#include "image/pixels.h"

namespace usp::webgpu {
namespace {

struct TexelLayout {
  WGPUTextureFormat texture_format;
  Format format;
  int channels;
  bool blue_first = false;
};

constexpr auto kTexelLayouts = std::to_array<TexelLayout>({{WGPUTextureFormat_R32Float, Format::kFloat, 1},
                                                           {WGPUTextureFormat_RG32Float, Format::kFloat, 2},
                                                           {WGPUTextureFormat_RGBA32Float, Format::kFloat, 4},
                                                           {WGPUTextureFormat_R16Float, Format::kHalf, 1},
                                                           {WGPUTextureFormat_RG16Float, Format::kHalf, 2},
                                                           {WGPUTextureFormat_RGBA16Float, Format::kHalf, 4},
                                                           {WGPUTextureFormat_R8Unorm, Format::kUint8, 1},
                                                           {WGPUTextureFormat_RG8Unorm, Format::kUint8, 2},
                                                           {WGPUTextureFormat_RGBA8Unorm, Format::kUint8, 4},
                                                           {WGPUTextureFormat_BGRA8Unorm, Format::kUint8, 4, true}});

ImageView adopt_texture(ImageView view, bool is_output, std::string_view name) {
  WGPUTexture texture = texture_of(view);
  const auto* layout = std::ranges::find(kTexelLayouts, api().TextureGetFormat(texture), &TexelLayout::texture_format);
  if (layout == kTexelLayouts.end() || layout->channels < view.channels) {
    fail(Fault::kInvalidArgument, name, " must be a 32float, 16float or 8unorm texture with at least ", view.channels,
         " channels");
  }
  const int64_t width = api().TextureGetWidth(texture), height = api().TextureGetHeight(texture);
  if (width < view.size.width || height < view.size.height) {
    fail(Fault::kInvalidArgument, name, " is ", view.size.width, "x", view.size.height, ", but its texture is ", width,
         "x", height);
  }
  const WGPUTextureUsage needed =
      is_output ? WGPUTextureUsage_CopySrc | WGPUTextureUsage_CopyDst : WGPUTextureUsage_TextureBinding;
  if ((api().TextureGetUsage(texture) & needed) != needed) {
    fail(Fault::kInvalidArgument, name, "'s texture needs the usage ",
         is_output ? "CopySrc and CopyDst" : "TextureBinding");
  }
  const int element = element_bytes(layout->format);
  view.format = layout->format;
  view.offset = layout->blue_first ? 2 * element : 0;
  view.channel_stride = layout->blue_first ? -element : element;
  view.pixel_stride = ptrdiff_t{element} * layout->channels;
  return view;
}

void check_buffer(const ImageView& view, std::string_view name) {
  const ByteRange bytes = view.bytes_of(view.size.rect());
  const auto size = static_cast<int64_t>(api().BufferGetSize(buffer_of(view)));
  if (bytes.begin < 0 || round_up<int64_t>(bytes.end, 4) > size) {
    fail(Fault::kInvalidArgument, name, " spans bytes ", bytes.begin, " to ", round_up<int64_t>(bytes.end, 4),
         " of a buffer of ", size);
  }
  if ((view.offset | view.channel_stride | view.pixel_stride | view.row_stride) % element_bytes(view.format) != 0) {
    fail(Fault::kInvalidArgument, name, " is in a buffer, so its offset and strides must be multiples of ",
         element_bytes(view.format));
  }
  if ((api().BufferGetUsage(buffer_of(view)) & WGPUBufferUsage_Storage) == 0) {
    fail(Fault::kInvalidArgument, name, "'s buffer needs the usage Storage");
  }
}

class BufferImage final : public OwnedImage {
 public:
  BufferImage(Context& context, Size size)
      : context_(context),
        size_(size),
        buffer_(context.create_buffer(packed_rgb_bytes(size),
                                      WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc | WGPUBufferUsage_CopyDst)) {}

  [[nodiscard]] ImageView view() const override {
    ImageView view = ImageView::packed(buffer_.get(), size_);
    view.memory = MemoryKind::kWebGpuBuffer;
    return view;
  }

  void write(const ImageView& from) override {
    std::vector<float> scratch(size_t{3} * kMaxImageSide);
    upload(context_, from, size_.rect(), false, buffer_.get(), scratch);
    context_.submit([](WGPUCommandEncoder) {});
  }

  void read(const ImageView& to) const override {
    const uint64_t bytes = packed_rgb_bytes(size_);
    const auto mappable = context_.create_buffer(bytes, WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst);
    context_.submit([&](WGPUCommandEncoder encoder) {
      api().CommandEncoderCopyBufferToBuffer(encoder, buffer_.get(), 0, mappable.get(), 0, bytes);
    });
    download(context_, mappable.get(), to, size_.rect(), false);
  }

 private:
  Context& context_;
  Size size_;
  Counted<WGPUBuffer> buffer_;
};

}  // namespace

ImageView adopt_image(ImageView view, bool is_output, std::string_view name) {
  if (view.memory == MemoryKind::kCuda) fail(Fault::kUnsupported, name, " is in CUDA memory, which WebGPU cannot read");
  if (view.size.rect().empty()) return view;
  if (view.memory == MemoryKind::kWebGpuBuffer) check_buffer(view, name);
  return view.memory == MemoryKind::kWebGpuTexture ? adopt_texture(view, is_output, name) : view;
}

void upload(Context& context, const ImageView& image, Rect rect, bool is_signed, WGPUBuffer buffer,
            std::span<float> scratch) {
  const int rows_at_once = static_cast<int>(scratch.size() / 3 / rect.x.size());
  context.checked([&] {
    for (int y = rect.y.begin; y < rect.y.end; y += rows_at_once) {
      const Rect part{rect.x, Range{y, y + rows_at_once}.within(rect.y)};
      for_each_run(part, [&](Range x, int row, size_t at) { read_pixels(image, x, row, is_signed, &scratch[at]); });
      api().QueueWriteBuffer(context.queue(), buffer, packed_rgb_bytes({rect.x.size(), y - rect.y.begin}),
                             scratch.data(), packed_rgb_bytes(part.size()));
    }
  });
}

void download(Context& context, WGPUBuffer buffer, const ImageView& image, Rect rect, bool is_signed) {
  context.read(buffer, packed_rgb_bytes(rect.size()), [&](const std::byte* bytes) {
    const auto* rgb = reinterpret_cast<const float*>(bytes);
    for_each_run(rect, [&](Range x, int y, size_t at) { write_pixels(image, x, y, is_signed, rgb + at); });
  });
}

std::unique_ptr<OwnedImage> create_buffer_image(Context& context, Size size) {
  return std::make_unique<BufferImage>(context, size);
}

}  // namespace usp::webgpu
