// Integer ranges and rectangles, and rounding to a grid.
#pragma once

#include <algorithm>

namespace usp {

// For value >= 0 and step > 0.
template <class T>
constexpr T divide_up(T value, T step) {
  return (value + step - 1) / step;
}
template <class T>
constexpr T round_up(T value, T step) {
  return divide_up(value, step) * step;
}
template <class T>
constexpr T round_down(T value, T step) {
  return value / step * step;
}

// Half open: begin <= i < end.
struct Range {
  int begin = 0, end = 0;

  [[nodiscard]] constexpr int size() const { return std::max(end - begin, 0); }
  [[nodiscard]] constexpr bool empty() const { return end <= begin; }
  [[nodiscard]] constexpr bool contains(int i) const { return begin <= i && i < end; }
  [[nodiscard]] constexpr Range shifted(int by) const { return {begin + by, end + by}; }
  [[nodiscard]] constexpr Range within(Range other) const {
    return {std::max(begin, other.begin), std::min(end, other.end)};
  }
  bool operator==(const Range&) const = default;
};

struct Point {
  int x = 0, y = 0;

  bool operator==(const Point&) const = default;
};

struct Rect;

struct Size {
  int width = 0, height = 0;

  [[nodiscard]] constexpr Rect rect() const;
  bool operator==(const Size&) const = default;
};

struct Rect {
  Range x, y;

  [[nodiscard]] constexpr Size size() const { return {x.size(), y.size()}; }
  [[nodiscard]] constexpr bool empty() const { return x.empty() || y.empty(); }
  [[nodiscard]] constexpr Rect shifted(Point by) const { return {x.shifted(by.x), y.shifted(by.y)}; }
  bool operator==(const Rect&) const = default;
};

constexpr Rect Size::rect() const { return {{0, width}, {0, height}}; }

}  // namespace usp
