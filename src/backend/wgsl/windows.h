// How a shader reaches a rectangle of an image: in the caller's buffer, in a texture, or through a staging buffer.
#pragma once

#include "backend/wgsl/commands.h"
#include "backend/wgsl/params.h"
#include "image/view.h"

namespace usp::shader {

// Shaders cannot see host memory, nor write a texture without losing its alpha.
inline bool is_staged(const ImageView& view, ImageRole role) {
  return view.memory == MemoryKind::kHost || (view.memory == MemoryKind::kWebGpuTexture && role == kOutputImage);
}

// What a pixel takes in a staging buffer.
inline int staged_pixel_bytes(const ImageView& view) {
  return view.memory == MemoryKind::kHost ? 3 * sizeof(float) : static_cast<int>(view.pixel_stride);
}

// The fourth channel of an RGBA buffer, or of an RGBA or BGRA texture.
ImageView alpha_of(ImageView view);

struct BoundWindow {
  Window window;
  Binding buffer, texture;
};

class ImageAccess {
 public:
  ImageAccess() = default;
  // `home` binds the image's buffer: the staging buffer if it is staged, and any readable one for a texture.
  ImageAccess(const ImageView& view, ImageRole role, bool is_signed, Binding home)
      : view_(view), role_(role), is_signed_(is_signed), home_(home) {}

  [[nodiscard]] const ImageView& view() const { return view_; }
  [[nodiscard]] ImageAccess alpha() const { return {alpha_of(view_), role_, false, home_}; }
  [[nodiscard]] bool is_signed() const { return is_signed_; }
  [[nodiscard]] bool staged() const { return is_staged(view_, role_); }
  [[nodiscard]] bool in_texture() const { return view_.memory == MemoryKind::kWebGpuTexture; }

  // The most rows of this width that can be bound at once, if the image is not staged. Throws if that is too few.
  [[nodiscard]] int rows_that_bind(int width, int at_least, uint64_t largest_binding) const;

  [[nodiscard]] BoundWindow bind(Rect rect) const;
  [[nodiscard]] Transfer transfer(Transfer::Direction direction, Rect rect) const;

 private:
  [[nodiscard]] int staged_row_bytes(int width) const;

  ImageView view_;
  ImageRole role_ = kColorImage;
  bool is_signed_ = false;
  Binding home_;
};

}  // namespace usp::shader
