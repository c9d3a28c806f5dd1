#include "shot/wrap.h"

namespace usp {

Margins::Margins(Size image, Wrap wrap, int reach) {
  constexpr int kOverlap = 32;
  const auto axis = [&](int side, bool wraps) {
    return wraps ? Axis{side, reach, std::min(side, kOverlap)} : Axis{side};
  };
  x_ = axis(image.width, wrap.x);
  y_ = axis(image.height, wrap.y);
  checked_size(x_.padded(), y_.padded(), "with the margins that wrapping takes, the image");
}

void Margins::pad(Host& host, const ImageView& image, const Coding& coding, const Plane<Rgb>& padded) const {
  host.for_each_row({0, y_.padded()}, [&](int y) {
    Rgb* row = padded.row(y) + x_.margin;
    for_each_value(image, coding, {0, x_.side}, fold(y - y_.margin, y_.side, true),
                   [&](int x, Rgb value) { row[x] = value; });
    for (const Range margin : {Range{-x_.margin, 0}, Range{x_.side, x_.padded() - x_.margin}}) {
      for (int x = margin.begin; x < margin.end; ++x) row[x] = row[fold(x, x_.side, true)];
    }
  });
}

void Margins::unpad(Host& host, const Plane<Rgb>& padded, Rect region, const Plane<Rgb>& image) const {
  host.for_each_row(region.y, [&](int y) {
    for (int x = region.x.begin; x < region.x.end; ++x) {
      image.row(y)[x] =
          y_.faded(y, [&](int row) { return x_.faded(x, [&](int column) { return padded.row(row)[column]; }); });
    }
  });
}

}  // namespace usp
