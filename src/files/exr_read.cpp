#include <IexBaseExc.h>
#include <ImfChannelList.h>
#include <ImfFrameBuffer.h>
#include <ImfHeader.h>
#include <ImfIO.h>
#include <ImfInputPart.h>
#include <ImfMultiPartInputFile.h>
#include <ImfPartType.h>
#include <ImfStandardAttributes.h>
#include <ImfStringAttribute.h>
#include <ImfThreading.h>
#include <ImfTiledInputPart.h>
#include <ImfVersion.h>
#include <ImfXdr.h>

#include <map>

#include "files/exr.h"

namespace usp::files {
namespace {

// Below this many pixels, starting threads costs more than they save.
constexpr int64_t kPixelsWorthThreads = int64_t{256} * 256;

class InputStream final : public Imf::IStream {
 public:
  explicit InputStream(FileReader& file) : Imf::IStream(file.path().string().c_str()), file_(file) {}

  bool read(char* bytes, int count) override {
    if (count < 0) refuse("it is damaged");
    ran_out_ |= file_.position() + count > file_.size();
    file_.read(std::as_writable_bytes(std::span(bytes, count)));
    return true;
  }
  uint64_t tellg() override { return file_.position(); }
  void seekg(uint64_t position) override {
    ran_out_ |= position > file_.size();
    file_.seek(position);
  }

  // Runs a call into OpenEXR, whose newer versions put words of their own in place of our errors.
  template <class Call>
  void naming_truncation(Call call) {
    ran_out_ = false;
    try {
      call();
    } catch (const Iex::BaseExc&) {
      if (ran_out_) refuse("it is truncated");
      throw;
    }
  }

 private:
  FileReader& file_;
  bool ran_out_ = false;
};

// OpenEXR forgets the number of a codec that it lacks, so this finds it among the bytes of the header just read.
void refuse_codec(FileReader& file) {
  constexpr std::string_view kAttribute("compression\0compression\0\1\0\0\0", 28);  // name, type and size
  const std::vector<std::byte> headers = file.head(file.position());
  const size_t start = as_text(headers).rfind(kAttribute);
  if (start != std::string_view::npos) require_exr_codec(std::to_integer<int>(headers.at(start + kAttribute.size())));
  refuse("its header is damaged");
}

// Opening a file makes OpenEXR allocate by what the headers claim, so they are read and checked once before that.
// Returns the pixels of all parts together.
int64_t check_headers(FileReader& file) {
  InputStream stream(file);
  constexpr uint64_t kMagicBytes = 4;
  stream.seekg(kMagicBytes);
  int version = 0;
  Imf::Xdr::read<Imf::StreamIO>(stream, version);
  int64_t pixels = 0;
  do {
    Imf::Header header;
    header.readFrom(stream, version);
    if (header.readsNothing()) break;
    if (header.compression() >= Imf::NUM_COMPRESSION_METHODS) refuse_codec(file);
    const Imath::Box2i& box = header.dataWindow();
    const Size size = checked_size(int64_t{box.max.x} - box.min.x + 1, int64_t{box.max.y} - box.min.y + 1, "it");
    pixels += int64_t{size.width} * size.height;
  } while (Imf::isMultiPart(version));
  stream.seekg(0);
  return pixels;
}

Part describe(const Imf::Header& header, bool is_one_of_many) {
  const Imath::Box2i& box = header.dataWindow();
  Part part{.window = {{box.min.x, box.max.x + 1}, {box.min.y, box.max.y + 1}}};
  if (is_one_of_many) part.name = header.name();
  if (Imf::hasMultiView(header)) part.views = Imf::multiView(header);
  if (header.hasView()) part.views = {header.view()};
  for (auto named = header.begin(); named != header.end(); ++named) {
    const auto* text = header.findTypedAttribute<Imf::StringAttribute>(named.name());
    constexpr size_t kLongestOfUse = 256;  // a Cryptomatte's manifest takes megabytes
    part.attributes[named.name()] = text != nullptr ? text->value().substr(0, kLongestOfUse) : "";
  }
  for (auto channel = header.channels().begin(); channel != header.channels().end(); ++channel) {
    const Imf::PixelType type = channel.channel().type;
    part.channels.push_back({channel.name(), type == Imf::HALF    ? Storage::kHalf
                                             : type == Imf::FLOAT ? Storage::kFloat
                                                                  : Storage::kUint32});
  }
  return part;
}

// Renderers that use OpenColorIO tend to name their space and leave out its chromaticities.
std::optional<Primaries> primaries_of(const Imf::Header& header) {
  if (Imf::hasChromaticities(header)) {
    const auto& [red, green, blue, white] = Imf::chromaticities(header);
    return Primaries{red.x, red.y, green.x, green.y, blue.x, blue.y, white.x, white.y};
  }
  for (const char* name : {"colorInteropID", "oiio:ColorSpace", "arnold/color_space"}) {
    if (const auto* space = header.findTypedAttribute<Imf::StringAttribute>(name)) {
      return primaries_named(space->value()).value_or(kRec709);
    }
  }
  return {};
}

void check_is_flat_color(const Imf::Header& header, const Layer& layer) {
  const auto unsupported = [&](std::string_view why) { fail(Fault::kUnsupported, "layer ", quote(layer.name), why); };
  if (Imf::isDeepData(header.type())) unsupported(" is deep, with many samples to a pixel; flatten it first");
  if (layer.storage == Storage::kUint32) unsupported(" holds integer ids, not a picture");
  for (const std::string& name : layer.channels) {
    const Imf::Channel& channel = header.channels()[name];
    if (name.ends_with('Y') && header.channels().findChannel(name.substr(0, name.size() - 1) + "RY") != nullptr) {
      unsupported(" is luminance with subsampled chroma (Y, RY, BY); convert it to RGB first");
    }
    if (channel.xSampling != 1 || channel.ySampling != 1) unsupported(" is subsampled");
  }
}

void add_slices(Imf::FrameBuffer& slices, std::span<const std::string> names, const Picture& picture,
                const Imath::Box2i& window) {
  const ImageView view = picture.view();
  for (size_t c = 0; c < names.size(); ++c) {
    slices.insert(names[c], Imf::Slice::Make(Imf::FLOAT, view.data + c * sizeof(float), window, view.pixel_stride,
                                             view.row_stride));
  }
}

class ExrFile final : public ImageFile {
 public:
  ExrFile(FileReader input, int threads) : ImageFile(std::move(input), FileFormat::kExr), stream_(file()) {
    if (check_headers(file()) >= kPixelsWorthThreads) Imf::setGlobalThreadCount(threads > 1 ? threads : 0);
    std::vector<Part> parts;
    stream_.naming_truncation([&] {
      exr_ = std::make_unique<Imf::MultiPartInputFile>(stream_, Imf::globalThreadCount(),
                                                       /*reconstructChunkOffsetTable=*/false);
      for (int part = 0; part < exr_->parts(); ++part) {
        if (!exr_->partComplete(part)) refuse("it is truncated: the program that wrote it did not finish");
        parts.push_back(describe(exr_->header(part), exr_->parts() > 1));
      }
    });
    set_parts(parts);
    if (const auto* record = exr_->header(0).findTypedAttribute<Imf::StringAttribute>(kRecordName)) {
      set_record(record->value());
    }
    if (layers().empty()) refuse("it has no channels");
  }

  // Many programs describe a file in its first part alone.
  [[nodiscard]] ColorSpace color_space(const Layer& layer) const override {
    return {primaries_of(exr_->header(layer.part)).value_or(primaries_of(exr_->header(0)).value_or(kRec709))};
  }
  [[nodiscard]] bool is_premultiplied() const override { return true; }
  [[nodiscard]] bool is_lossy(const Layer& layer) const override {
    return has_lossy_compression(exr_->header(layer.part));
  }

 private:
  Pixels decode(const Layer& layer, bool with_alpha) override {
    const WantedLayer wanted{&layer, with_alpha ? Alpha::kRead : Alpha::kSkip};
    return std::move(decode_all({&wanted, 1})[0]);
  }

  std::vector<Pixels> decode_all(std::span<const WantedLayer> wanted) override {
    std::vector<Pixels> all;
    std::map<int, Imf::FrameBuffer> by_part;
    const auto add = [&](int part, std::span<const std::string> names, const Picture& picture) {
      Imf::FrameBuffer& slices = by_part[part];
      // One pass has one place for each channel.
      if (std::any_of(names.begin(), names.end(), [&](const std::string& name) { return slices.findSlice(name); })) {
        read_part(part, std::exchange(slices, {}));
      }
      add_slices(slices, names, picture, exr_->header(part).dataWindow());
    };
    for (const auto& [layer, alpha] : wanted) {
      check_is_flat_color(exr_->header(layer->part), *layer);
      Pixels& pixels = all.emplace_back(Pixels{Picture(layer->size(), static_cast<int>(layer->channels.size()))});
      add(layer->part, layer->channels, pixels.color);
      if (alpha == Alpha::kRead && !layer->alpha.empty()) {
        add(layer->part, {&layer->alpha, 1}, pixels.alpha.emplace(layer->size(), 1));
      }
    }
    for (const auto& [part, slices] : by_part) read_part(part, slices);
    return all;
  }

  void read_part(int index, const Imf::FrameBuffer& slices) {
    const Imf::Header& header = exr_->header(index);
    stream_.naming_truncation([&] {
      // OpenEXR ties a part to the class that first opens it, and rewriting a tiled part needs the tiled one.
      if (Imf::isTiled(header.type())) {
        Imf::TiledInputPart part(*exr_, index);
        part.setFrameBuffer(slices);
        part.readTiles(0, part.numXTiles() - 1, 0, part.numYTiles() - 1);
      } else {
        Imf::InputPart part(*exr_, index);
        part.setFrameBuffer(slices);
        part.readPixels(header.dataWindow().min.y, header.dataWindow().max.y);
      }
    });
  }

  void rewrite(const Layer& layer, const Pixels& pixels, const WriteOptions& options, AtomicFile& output) override {
    const Replacement whole{layer.part, layer.channels, layer.channels, &pixels.color, layer.size().rect()};
    rewrite_channels({&whole, 1}, options, output);
  }

  void rewrite_channels(std::span<const Replacement> replacements, const WriteOptions& options,
                        AtomicFile& output) override {
    stream_.naming_truncation([&] { rewrite_exr(*exr_, replacements, options, output); });
  }

  InputStream stream_;
  std::unique_ptr<Imf::MultiPartInputFile> exr_;
};

}  // namespace

std::unique_ptr<ImageFile> open_exr(FileReader file, int threads) {
  return std::make_unique<ExrFile>(std::move(file), threads);
}

}  // namespace usp::files
