// Image files of any format, as layers of floats. Pictures are upright, but their values are as stored: what they mean
// is the caller's business.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "files/color_space.h"
#include "files/exr_codecs.h"
#include "files/file_reader.h"
#include "files/formats.h"
#include "files/layers.h"
#include "files/orientation.h"
#include "files/picture.h"
#include "platform/atomic_file.h"

namespace usp::files {

// The format that `path` asks for. Throws if there is none.
FileFormat output_format(const Path& path);
// The same, but it also throws unless the file could be written there now.
FileFormat check_output(const Path& path);

// Makes the one folder of these outputs, and clears it of what a killed process left of them.
void prepare_folder_for(std::span<const Path> outputs);

// Whether a file is there and can be read to its end.
bool is_whole_image(const Path& path, int threads);

// How a file is written, apart from its pixels.
struct WriteOptions {
  // A format without room leaves it out. An earlier record is never carried over, since it tells of other pixels.
  std::string record;
  const ExrCodec* compression = nullptr;  // of an EXR. Null: the input's own unless that is lossy, or else ZIP
  // Of a new file. EXR, TIFF and Radiance hold its primaries, and PNG, JPEG and TIFF its profile.
  ColorSpace color_space;
  // Runs when all is written but nothing is replaced yet. If it throws, nothing is.
  std::function<void()> before_commit;
};

// Writes 1 or 3 channels as a new file, in the storage that storage_in gives.
void write_image(const Path& path, const Pixels& pixels, Storage storage, const WriteOptions& options = {});

enum class Alpha { kSkip, kRead };

struct WantedLayer {
  const Layer* layer;
  Alpha alpha = Alpha::kSkip;
};

// New values for some channels of an EXR part.
struct Replacement {
  int part = 0;
  std::vector<std::string> channels;
  std::vector<std::string> models;  // for each, a channel of the part whose type it takes if it is new
  const Picture* picture = nullptr;
  Rect changed;  // from the picture's corner. Other pixels keep their bits
};

// Opening reads the header alone, and refuses sizes past the limits.
class ImageFile {
 public:
  // The content tells the format, whatever the extension. A large EXR is read and written on `threads` threads.
  static std::unique_ptr<ImageFile> open(const Path& path, int threads = 1);
  ImageFile(const ImageFile&) = delete;
  ImageFile& operator=(const ImageFile&) = delete;
  virtual ~ImageFile() = default;

  [[nodiscard]] const Path& path() const { return file_.path(); }
  [[nodiscard]] FileFormat format() const { return format_; }
  [[nodiscard]] const std::vector<Layer>& layers() const { return layers_; }
  // Empty if there is none.
  [[nodiscard]] const std::string& record() const { return record_; }
  [[nodiscard]] virtual ColorSpace color_space(const Layer& /*layer*/) const { return color_space_; }
  // Whether colour is stored multiplied by its alpha.
  [[nodiscard]] virtual bool is_premultiplied() const { return false; }

  // Throws Fault::kUnsupported for a layer that is sound but no flat picture: deep, subsampled, or integer ids.
  Pixels read(const Layer& layer, Alpha alpha = Alpha::kSkip);
  // Several layers, in as few passes over the file as can be.
  std::vector<Pixels> read(std::span<const WantedLayer> wanted);

  // Writes this file again, in its own format and with all else that it holds, but with new pixels in one layer.
  // An EXR keeps its own alpha; other formats take that of `pixels`. `path` may be this file's.
  void write_replacing(const Layer& layer, const Pixels& pixels, const Path& path, const WriteOptions& options = {});
  // Of an EXR only.
  void write_replacing(std::span<const Replacement> replacements, const Path& path, const WriteOptions& options = {});

  // Whether write_replacing must change the layer's compression, to spare the other channels a second loss.
  [[nodiscard]] virtual bool is_lossy(const Layer& /*layer*/) const { return false; }

 protected:
  ImageFile(FileReader file, FileFormat format) : file_(std::move(file)), format_(format) {}

  FileReader& file() { return file_; }
  void set_parts(std::span<const Part> parts) { layers_ = group_into_layers(parts); }
  void set_record(std::string record) { record_ = std::move(record); }
  void set_color_space(ColorSpace space) { color_space_ = std::move(space); }
  // For formats that hold one picture: grey or RGB. They decode and rewrite it as it is stored, and `size` is that too.
  void set_single_layer(Size size, int channels, bool has_alpha, Storage storage, Orientation orientation = {});

 private:
  virtual Pixels decode(const Layer& layer, bool with_alpha) = 0;
  virtual std::vector<Pixels> decode_all(std::span<const WantedLayer> wanted);
  virtual void rewrite(const Layer& layer, const Pixels& pixels, const WriteOptions& options, AtomicFile& output);
  virtual void rewrite_channels(std::span<const Replacement> replacements, const WriteOptions& options,
                                AtomicFile& output);
  void write_copy(const Path& path, const WriteOptions& options, const std::function<void(AtomicFile&)>& write) const;

  FileReader file_;
  FileFormat format_;
  std::vector<Layer> layers_;
  std::string record_;
  ColorSpace color_space_;
  Orientation orientation_;
};

}  // namespace usp::files
