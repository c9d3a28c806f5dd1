// Scratch folders, and image files made and read without the code under test.
#pragma once

#include <ImfHeader.h>
#include <ImfPixelType.h>

#include <filesystem>
#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/geometry.h"

namespace usp::fixtures {

using Path = std::filesystem::path;

// A fresh folder that is removed with all that it holds.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  [[nodiscard]] const Path& folder() const { return folder_; }
  Path operator/(const Path& name) const { return folder_ / name; }
  // Hidden ones too.
  [[nodiscard]] std::set<std::string> names() const;

 private:
  Path folder_;
};

std::string read_bytes(const Path& path);
void write_bytes(const Path& path, const std::string& bytes);

// The message of the usp::Error that `work` throws, or "" if it throws none.
std::string error_of(const std::function<void()>& work);

// Values in 0..1 that a half holds exactly.
std::vector<float> noise(size_t count, unsigned seed);

// ---- EXR ----

using Plane = std::vector<double>;  // holds any half, float or 32-bit id exactly

struct ExrPart {
  explicit ExrPart(Size size, const Imath::V2i& origin = {0, 0});

  // Channels `prefix` + each letter of `suffixes`, from interleaved values.
  ExrPart& add(const std::string& prefix, const std::string& suffixes, std::span<const float> values,
               Imf::PixelType type = Imf::FLOAT);
  ExrPart& named(const std::string& name);
  [[nodiscard]] std::vector<float> interleaved(const std::string& prefix, const std::string& suffixes) const;

  Imf::Header header;
  std::map<std::string, Plane> planes;  // a subsampled channel fills the start of each row
};

// Every smaller level of a tiled part is the top left corner of the largest. A deep part has one sample a pixel.
void write_exr(const Path& path, std::vector<ExrPart> parts);
// Deep parts come without planes. `level` is for MIP maps.
std::vector<ExrPart> read_exr(const Path& path, int level = 0);
// Each attribute as its type and bytes.
std::map<std::string, std::string> attributes_of(const Imf::Header& header);

// ---- PNG, JPEG and PFM ----

struct Png {
  Size size;
  int channels = 3, depth = 8;
  std::vector<int> samples;
  bool interlaced = false;
  std::vector<unsigned char> palette;  // RGB triples, which the samples then index
  std::string title;
  double gamma = 0;
};

void write_png(const Path& path, const Png& png);
Png read_png(const Path& path);

void write_jpeg(const Path& path, Size size, int channels, std::vector<unsigned char> samples,
                bool progressive = false);

// `values` run from the top row down.
std::string pfm_bytes(Size size, int channels, std::span<const float> values, bool half = false,
                      bool big_endian = false);

// Small files, sound but for the size in their headers.
std::string exr_claiming(Size size);
std::string png_claiming(Size size);
std::string jpeg_claiming(Size size);

}  // namespace usp::fixtures
