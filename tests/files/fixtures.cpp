#include "files/fixtures.h"

#include <ImfChannelList.h>
#include <ImfDeepFrameBuffer.h>
#include <ImfDeepScanLineOutputPart.h>
#include <ImfFrameBuffer.h>
#include <ImfInputPart.h>
#include <ImfMultiPartInputFile.h>
#include <ImfMultiPartOutputFile.h>
#include <ImfOutputPart.h>
#include <ImfPartType.h>
#include <ImfStdIO.h>
#include <ImfTiledInputPart.h>
#include <ImfTiledOutputPart.h>
#include <half.h>
#include <jpeglib.h>
#include <png.h>
#include <zlib.h>

#include <array>
#include <bit>
#include <fstream>
#include <random>

#include "base/error.h"

namespace usp::fixtures {
namespace {

// Every value takes four bytes here, whatever its type.
using Cells = std::map<std::string, std::vector<uint32_t>>;

uint32_t to_cell(double value, Imf::PixelType type) {
  if (type == Imf::UINT) return static_cast<uint32_t>(value);
  return type == Imf::HALF ? half(static_cast<float>(value)).bits()
                           : std::bit_cast<uint32_t>(static_cast<float>(value));
}

double from_cell(uint32_t cell, Imf::PixelType type) {
  if (type == Imf::UINT) return cell;
  half value;
  value.setBits(static_cast<uint16_t>(cell));
  return type == Imf::HALF ? static_cast<float>(value) : std::bit_cast<float>(cell);
}

Imf::FrameBuffer slices_of(Cells& cells, const Imf::Header& header, const Imath::Box2i& window) {
  const size_t width = window.size().x + 1, height = window.size().y + 1;
  Imf::FrameBuffer slices;
  for (auto named = header.channels().begin(); named != header.channels().end(); ++named) {
    const Imf::Channel& channel = named.channel();
    cells[named.name()].resize(width * height);
    slices.insert(named.name(), Imf::Slice::Make(channel.type, cells[named.name()].data(), window, 4, 4 * width,
                                                 channel.xSampling, channel.ySampling));
  }
  return slices;
}

void write_deep(Imf::DeepScanLineOutputPart part, Cells& cells) {
  const Imath::V2i size = part.header().dataWindow().size() + Imath::V2i(1, 1);
  std::vector<uint32_t> counts(static_cast<size_t>(size.x) * size.y, 1);
  std::map<std::string, std::vector<uint32_t*>> pointers;
  Imf::DeepFrameBuffer slices;
  slices.insertSampleCountSlice(Imf::Slice(Imf::UINT, reinterpret_cast<char*>(counts.data()), 4, 4 * size.x));
  for (auto& [name, plane] : cells) {
    for (uint32_t& cell : plane) pointers[name].push_back(&cell);
    slices.insert(name,
                  Imf::DeepSlice(part.header().channels()[name].type, reinterpret_cast<char*>(pointers[name].data()),
                                 sizeof(void*), sizeof(void*) * size.x, 4));
  }
  part.setFrameBuffer(slices);
  part.writePixels(size.y);
}

void write_tiles(Imf::TiledOutputPart part, const Imf::FrameBuffer& slices) {
  part.setFrameBuffer(slices);
  for (int y = 0; y < part.numYLevels(); ++y) {
    for (int x = 0; x < part.numXLevels(); ++x) {
      if (part.isValidLevel(x, y)) part.writeTiles(0, part.numXTiles(x) - 1, 0, part.numYTiles(y) - 1, x, y);
    }
  }
}

void put_number(std::string& bytes, size_t at, uint32_t value, int count, bool big_endian) {
  for (int i = 0; i < count; ++i) bytes[at + (big_endian ? count - 1 - i : i)] = static_cast<char>(value >> 8 * i);
}

template <class Write>
std::string bytes_of(Write write) {
  const Scratch scratch;
  write(scratch / "image");
  return read_bytes(scratch / "image");
}

}  // namespace

Scratch::Scratch() {
  std::string pattern = std::filesystem::temp_directory_path() / "unspeckle-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make a scratch folder");
  folder_ = pattern;
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

std::set<std::string> Scratch::names() const {
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder_)) names.insert(entry.path().filename());
  return names;
}

std::string read_bytes(const Path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

void write_bytes(const Path& path, const std::string& bytes) {
  std::filesystem::remove(path);  // some file systems flush a file that is truncated and written again
  std::ofstream(path, std::ios::binary) << bytes;
}

std::string error_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

std::vector<float> noise(size_t count, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random() % 1025) / 1024;
  return values;
}

ExrPart::ExrPart(Size size, const Imath::V2i& origin) : header(size.width, size.height) {
  header.dataWindow() = {origin, origin + Imath::V2i(size.width - 1, size.height - 1)};
}

ExrPart& ExrPart::add(const std::string& prefix, const std::string& suffixes, std::span<const float> values,
                      Imf::PixelType type) {
  for (size_t c = 0; c < suffixes.size(); ++c) {
    header.channels().insert(prefix + suffixes[c], Imf::Channel(type));
    Plane& plane = planes[prefix + suffixes[c]];
    for (size_t i = c; i < values.size(); i += suffixes.size()) plane.push_back(values[i]);
  }
  return *this;
}

ExrPart& ExrPart::named(const std::string& name) {
  header.setName(name);
  return *this;
}

std::vector<float> ExrPart::interleaved(const std::string& prefix, const std::string& suffixes) const {
  std::vector<float> values(planes.at(prefix + suffixes[0]).size() * suffixes.size());
  for (size_t c = 0; c < suffixes.size(); ++c) {
    const Plane& plane = planes.at(prefix + suffixes[c]);
    for (size_t i = 0; i < plane.size(); ++i) values[i * suffixes.size() + c] = static_cast<float>(plane[i]);
  }
  return values;
}

void write_exr(const Path& path, std::vector<ExrPart> parts) {
  std::vector<Imf::Header> headers;
  for (ExrPart& part : parts) {
    if (!part.header.hasType())
      part.header.setType(part.header.hasTileDescription() ? Imf::TILEDIMAGE : Imf::SCANLINEIMAGE);
    part.header.displayWindow() = parts[0].header.displayWindow();
    headers.push_back(part.header);
  }
  Imf::MultiPartOutputFile file(path.c_str(), headers.data(), static_cast<int>(headers.size()));
  for (int i = 0; i < file.parts(); ++i) {
    const Imf::Header& header = headers[i];
    Cells cells;
    for (const auto& [name, plane] : parts[i].planes) {
      for (const double value : plane) cells[name].push_back(to_cell(value, header.channels()[name].type));
    }
    const Imf::FrameBuffer slices = slices_of(cells, header, header.dataWindow());
    if (header.type() == Imf::DEEPSCANLINE) {
      write_deep({file, i}, cells);
    } else if (header.type() == Imf::TILEDIMAGE) {
      write_tiles({file, i}, slices);
    } else {
      Imf::OutputPart part(file, i);
      part.setFrameBuffer(slices);
      part.writePixels(header.dataWindow().size().y + 1);
    }
  }
}

std::vector<ExrPart> read_exr(const Path& path, int level) {
  Imf::MultiPartInputFile file(path.c_str());
  std::vector<ExrPart> parts;
  for (int i = 0; i < file.parts(); ++i) {
    const Imf::Header& header = file.header(i);
    Cells cells;
    if (header.type() == Imf::TILEDIMAGE) {
      Imf::TiledInputPart part(file, i);
      part.setFrameBuffer(slices_of(cells, header, part.dataWindowForLevel(level)));
      part.readTiles(0, part.numXTiles(level) - 1, 0, part.numYTiles(level) - 1, level);
    } else if (header.type() == Imf::SCANLINEIMAGE) {
      Imf::InputPart part(file, i);
      part.setFrameBuffer(slices_of(cells, header, header.dataWindow()));
      part.readPixels(header.dataWindow().min.y, header.dataWindow().max.y);
    }
    ExrPart& part = parts.emplace_back(Size{1, 1});
    part.header = header;
    for (const auto& [name, plane] : cells) {
      for (const uint32_t cell : plane) part.planes[name].push_back(from_cell(cell, header.channels()[name].type));
    }
  }
  return parts;
}

std::map<std::string, std::string> attributes_of(const Imf::Header& header) {
  std::map<std::string, std::string> attributes;
  for (auto named = header.begin(); named != header.end(); ++named) {
    Imf::StdOSStream bytes;
    named.attribute().writeValueTo(bytes, 2);
    attributes[named.name()] = named.attribute().typeName() + bytes.str();
  }
  return attributes;
}

void write_png(const Path& path, const Png& png) {
  constexpr std::array kTypes{PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGBA};
  std::FILE* file = std::fopen(path.c_str(), "wb");
  png_structp writer = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
  png_infop info = png_create_info_struct(writer);
  png_init_io(writer, file);
  png_set_IHDR(writer, info, png.size.width, png.size.height, png.depth,
               png.palette.empty() ? kTypes[png.channels - 1] : PNG_COLOR_TYPE_PALETTE, png.interlaced ? 1 : 0, 0, 0);
  if (!png.palette.empty()) {
    png_set_PLTE(writer, info, reinterpret_cast<png_const_colorp>(png.palette.data()),
                 static_cast<int>(png.palette.size() / 3));
  }
  if (png.gamma > 0) png_set_gAMA(writer, info, png.gamma);
  std::string key = "Title", title = png.title;
  const png_text text{.compression = PNG_TEXT_COMPRESSION_NONE, .key = key.data(), .text = title.data()};
  if (!title.empty()) png_set_text(writer, info, &text, 1);

  std::vector<png_byte> bytes;
  for (const int sample : png.samples) {
    if (png.depth == 16) bytes.push_back(static_cast<png_byte>(sample >> 8));
    bytes.push_back(static_cast<png_byte>(sample));
  }
  std::vector<png_bytep> rows(png.size.height);
  for (size_t y = 0; y < rows.size(); ++y) rows[y] = &bytes[y * bytes.size() / rows.size()];
  png_set_rows(writer, info, rows.data());
  png_write_png(writer, info, PNG_TRANSFORM_PACKING, nullptr);
  png_destroy_write_struct(&writer, &info);
  std::fclose(file);
}

Png read_png(const Path& path) {
  std::FILE* file = std::fopen(path.c_str(), "rb");
  if (file == nullptr) throw std::runtime_error("there is no " + path.string());
  png_structp reader = png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
  png_infop info = png_create_info_struct(reader);
  png_init_io(reader, file);
  png_read_png(reader, info, PNG_TRANSFORM_IDENTITY, nullptr);
  Png png{{static_cast<int>(png_get_image_width(reader, info)), static_cast<int>(png_get_image_height(reader, info))},
          png_get_channels(reader, info),
          png_get_bit_depth(reader, info)};
  for (const png_byte* row : std::span(png_get_rows(reader, info), png.size.height)) {
    for (int i = 0; i < png.size.width * png.channels; ++i) {
      png.samples.push_back(png.depth == 16 ? row[2 * i] << 8 | row[2 * i + 1] : row[i]);
    }
  }
  png_get_gAMA(reader, info, &png.gamma);
  if (png_textp text = nullptr; png_get_text(reader, info, &text, nullptr) > 0) png.title = text->text;
  png_destroy_read_struct(&reader, &info, nullptr);
  std::fclose(file);
  return png;
}

void write_jpeg(const Path& path, Size size, int channels, std::vector<unsigned char> samples, bool progressive) {
  std::FILE* file = std::fopen(path.c_str(), "wb");
  jpeg_error_mgr errors{};
  jpeg_compress_struct jpeg{.err = jpeg_std_error(&errors)};
  jpeg_create_compress(&jpeg);
  jpeg_stdio_dest(&jpeg, file);
  jpeg.image_width = size.width;
  jpeg.image_height = size.height;
  jpeg.input_components = channels;
  jpeg.in_color_space = channels == 1 ? JCS_GRAYSCALE : channels == 3 ? JCS_RGB : JCS_CMYK;
  jpeg_set_defaults(&jpeg);
  jpeg_set_quality(&jpeg, 100, TRUE);
  if (progressive) jpeg_simple_progression(&jpeg);
  jpeg_start_compress(&jpeg, TRUE);
  for (int y = 0; y < size.height; ++y) {
    JSAMPROW row = &samples[y * size.width * channels];
    jpeg_write_scanlines(&jpeg, &row, 1);
  }
  jpeg_finish_compress(&jpeg);
  jpeg_destroy_compress(&jpeg);
  std::fclose(file);
}

std::string pfm_bytes(Size size, int channels, std::span<const float> values, bool half, bool big_endian) {
  const char* type = channels == 3 ? (half ? "PH" : "PF") : (half ? "Ph" : "Pf");
  std::string bytes = join(type, "\n", size.width, " ", size.height, big_endian ? "\n1.0\n" : "\n-1.0\n");
  const int count = half ? 2 : 4, row = size.width * channels;
  for (int y = size.height - 1; y >= 0; --y) {
    for (const float value : values.subspan(y * row, row)) {
      bytes.resize(bytes.size() + count);
      put_number(bytes, bytes.size() - count, to_cell(value, half ? Imf::HALF : Imf::FLOAT), count, big_endian);
    }
  }
  return bytes;
}

std::string exr_claiming(Size size) {
  std::string bytes = bytes_of([](const Path& path) {
    write_exr(path, {ExrPart({4, 4}).add("", "RGB", noise(48, 1))});
  });
  const size_t corner = bytes.find("dataWindow") + sizeof "dataWindow" + sizeof "box2i" + 12;
  put_number(bytes, corner, size.width - 1, 4, false);
  put_number(bytes, corner + 4, size.height - 1, 4, false);
  return bytes;
}

std::string png_claiming(Size size) {
  std::string bytes = bytes_of([](const Path& path) { write_png(path, {{4, 4}, 3, 8, std::vector<int>(48)}); });
  const size_t chunk = bytes.find("IHDR");
  put_number(bytes, chunk + 4, size.width, 4, true);
  put_number(bytes, chunk + 8, size.height, 4, true);
  put_number(bytes, chunk + 17, crc32(0, reinterpret_cast<const Bytef*>(&bytes[chunk]), 17), 4, true);
  return bytes;
}

std::string jpeg_claiming(Size size) {
  std::string bytes = bytes_of([](const Path& path) { write_jpeg(path, {4, 4}, 3, std::vector<unsigned char>(48)); });
  const size_t frame = bytes.find("\xFF\xC0");
  put_number(bytes, frame + 5, size.height, 2, true);
  put_number(bytes, frame + 7, size.width, 2, true);
  return bytes;
}

}  // namespace usp::fixtures
