// The caller's images: checking them, and moving pixels between the host and buffers.
#pragma once

#include <vector>

#include "backend/webgpu/context.h"

namespace usp::webgpu {

inline WGPUBuffer buffer_of(const ImageView& view) { return reinterpret_cast<WGPUBuffer>(view.data); }
inline WGPUTexture texture_of(const ImageView& view) { return reinterpret_cast<WGPUTexture>(view.data); }

// Throws unless a buffer or texture can serve as this image. A texture's view gets the layout of its texels.
ImageView adopt_image(ImageView view, bool is_output, std::string_view name);

// Fills the start of a buffer with a rectangle of a host image, as packed RGB floats, ahead of the next submit.
// `scratch` has room for at least a row.
void upload(Context& context, const ImageView& image, Rect rect, bool is_signed, WGPUBuffer buffer,
            std::span<float> scratch);

// The reverse, from a mappable buffer, once all that was submitted is done.
void download(Context& context, WGPUBuffer buffer, const ImageView& image, Rect rect, bool is_signed);

std::unique_ptr<OwnedImage> create_buffer_image(Context& context, Size size);

}  // namespace usp::webgpu
