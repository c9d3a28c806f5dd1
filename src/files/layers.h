// Groups a file's channels into layers, by their names alone.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/geometry.h"

namespace usp::files {

// How a file holds a value. Pictures hold 8- and 16-bit integers as 0..1.
enum class Storage { kUint8, kUint16, kHalf, kFloat, kUint32 };

constexpr bool is_integer(Storage storage) { return storage != Storage::kHalf && storage != Storage::kFloat; }
std::string_view storage_name(Storage storage);

struct StoredChannel {
  std::string name;
  Storage storage = Storage::kFloat;
};

// An EXR part, or all of any other file.
struct Part {
  std::string name;                // empty if it is the only part
  std::vector<std::string> views;  // stereo views; the first owns the channels that name none
  Rect window;
  std::vector<StoredChannel> channels;
};

// For the channels ViewLayer.Combined.left.{R,G,B,A}:
struct Layer {
  std::string name;                   // "ViewLayer.Combined.left"; unique in its file
  std::string scope;                  // "ViewLayer"
  std::string pass;                   // "Combined"
  std::string view;                   // "left"
  std::vector<std::string> channels;  // 1 to 3 whole names, red or x first
  std::string alpha;                  // a whole name, or empty
  bool is_plain = false;              // R, G, B or Y with no prefix. Such a layer is named after its part, if any
  Storage storage = Storage::kFloat;  // the widest among `channels`
  int part = 0;
  Rect window;

  [[nodiscard]] Size size() const { return {window.x.size(), window.y.size()}; }
};

// A layer to stand beside `layer`: ViewLayer.Combined_denoised.left, or "denoised" beside plain channels.
Layer denoised_twin(const Layer& layer);

// Every channel ends up in exactly one layer.
std::vector<Layer> group_into_layers(std::span<const Part> parts);

}  // namespace usp::files
