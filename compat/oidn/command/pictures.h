// Image files by the conventions of Intel's command: integer formats are display-encoded, and alpha is dropped.
#pragma once

#include <vector>

#include "files/layer_choice.h"
#include "files/picture.h"
#include "files/text.h"

namespace usp::oidn::command {

// Pixels as a filter takes them.
struct PackedImage {
  Size size;
  int channels = 3;
  Format format = Format::kFloat;
  std::vector<std::byte> bytes;

  [[nodiscard]] files::Picture picture() const;
};

// Whether the values in memory are linear, so that a display-encoded file needs converting.
enum class Linear { kNo, kYes };

// An empty `format` is the file's own.
PackedImage load_image(const files::Path& path, files::Role role, Linear linear, std::optional<Format> format);

// Throws unless save_image could write that file now.
void check_output(const files::Path& path);
void save_image(const files::Path& path, const PackedImage& image, Linear linear);

}  // namespace usp::oidn::command
