// How a shader reaches a rectangle of an image: in the caller's buffer, in a texture, or through a staging buffer.
#pragma once

#include "backend/wgsl/commands.h"
#include "backend/wgsl/params.h"
#include "image/view.h"

namespace usp::shader {

// Shaders cannot see host memory, nor write a texture without losing its alpha.
inline bool is_staged(const ImageView& view, bool is_output) {
  return view.memory == MemoryKind::kHost || (view.memory == MemoryKind::kWebGpuTexture && is_output);
}

// What a pixel takes in a staging buffer.
inline int staged_pixel_bytes(const ImageView& view) {
  return view.memory == MemoryKind::kHost ? 3 * sizeof(float) : static_cast<int>(view.pixel_stride);
}

void for_each_piece(Rect rect, Size piece, const auto& visit) {
  piece = {std::min(piece.width, rect.x.size()), std::min(piece.height, rect.y.size())};
  for (int y = rect.y.begin; y < rect.y.end; y += piece.height) {
    for (int x = rect.x.begin; x < rect.x.end; x += piece.width) {
      visit(Rect{Range{x, x + piece.width}.within(rect.x), Range{y, y + piece.height}.within(rect.y)});
    }
  }
}

struct BoundWindow {
  Window window;
  Binding buffer, texture;
};

// The limits on what one dispatch can reach of an image.
struct Reach {
  Size staging;
  uint64_t largest_binding = 0;
};

class ImageAccess {
 public:
  struct Use {
    int image = kColorImage;  // its number in commands
    bool is_output = false, is_signed = false;
    int staging_buffer = 0;  // a working buffer, for if it is staged
    Binding unread;          // any buffer that may be bound for reading, for if it is sampled
  };

  ImageAccess() = default;
  ImageAccess(const ImageView& view, const Use& use, const Reach& reach) : view_(view), use_(use), reach_(reach) {}
  // An image of packed floats, `offset` bytes into a working buffer.
  static ImageAccess in_working_buffer(int buffer, uint64_t offset, Size size, int channels, const Reach& reach);

  [[nodiscard]] const ImageView& view() const { return view_; }
  [[nodiscard]] ImageAccess alpha() const;
  [[nodiscard]] bool is_signed() const { return use_.is_signed; }
  [[nodiscard]] bool staged() const { return is_staged(view_, use_.is_output); }
  [[nodiscard]] bool in_texture() const { return view_.memory == MemoryKind::kWebGpuTexture; }

  // That one dispatch can reach, when it is at most `width` wide. Throws if that has too few rows.
  [[nodiscard]] Size largest_piece(int width, int at_least_rows = 1) const;

  [[nodiscard]] BoundWindow bind(Rect rect) const;
  // Also stages the rectangle, if it must.
  [[nodiscard]] BoundWindow open_for_reading(Rect rect, CommandSink& sink) const;
  // Calls write(piece) for the pieces of a rectangle, each of at most `most_rows`, and brings what is staged home.
  void write_in_pieces(Rect rect, int most_rows, CommandSink& sink, const auto& write) const {
    const Size largest = largest_piece(rect.x.size());
    for_each_piece(rect, {largest.width, std::min(largest.height, most_rows)}, [&](Rect piece) {
      // A texture's other channels make the round trip.
      if (in_texture()) sink.add(transfer(Transfer::Direction::kToBuffer, piece));
      write(piece);
      if (staged()) sink.add(transfer(Transfer::Direction::kToImage, piece));
    });
  }

 private:
  [[nodiscard]] Transfer transfer(Transfer::Direction direction, Rect rect) const;
  [[nodiscard]] int staged_row_bytes(int width) const;

  ImageView view_;
  Use use_;
  Reach reach_;
  bool is_working_ = false;  // then it lies in `use_.staging_buffer`
};

}  // namespace usp::shader
