#include "files/jpeg.h"

#include <array>
#include <cstdio>  // jpeglib.h uses FILE without including it

#include <jpeglib.h>

#include <jerror.h>

namespace usp::files {
namespace {

// libjpeg wants an error handler that does not return. Its frames own nothing, so an exception may unwind them.
[[noreturn]] void throw_error(j_common_ptr jpeg) {
  if (jpeg->err->msg_code == JWRN_JPEG_EOF) refuse("it is truncated");
  std::array<char, JMSG_LENGTH_MAX> message{};
  jpeg->err->format_message(jpeg, message.data());
  refuse("{}", message.data());
}

// libjpeg only warns of missing or corrupt data, and goes on with pixels that it makes up.
void throw_if_data_is_lost(j_common_ptr jpeg, int level) {
  const int code = jpeg->err->msg_code;
  if (level < 0 && code != JWRN_EXTRANEOUS_DATA && code != JWRN_JFIF_MAJOR) throw_error(jpeg);
}

class Decoder {
 public:
  Decoder() {
    jpeg_.err = jpeg_std_error(&errors_);
    errors_.error_exit = throw_error;
    errors_.emit_message = throw_if_data_is_lost;
    jpeg_create_decompress(&jpeg_);
  }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder() { jpeg_destroy_decompress(&jpeg_); }

  jpeg_decompress_struct& read_header(FileReader& file) {
    file.seek(0);
    jpeg_stdio_src(&jpeg_, file.stream());
    jpeg_read_header(&jpeg_, TRUE);
    return jpeg_;
  }

 private:
  jpeg_error_mgr errors_{};
  jpeg_decompress_struct jpeg_{};
};

class JpegFile final : public ImageFile {
 public:
  explicit JpegFile(FileReader input) : ImageFile(std::move(input), FileFormat::kJpeg) {
    Decoder decoder;
    const jpeg_decompress_struct& jpeg = decoder.read_header(file());
    const Size size = checked_size(jpeg.image_width, jpeg.image_height, "it");
    if (jpeg.out_color_space != JCS_RGB && jpeg.out_color_space != JCS_GRAYSCALE) {
      refuse("it is CMYK or the like; only RGB and grey JPEGs are read");
    }
    // Huffman coding spends a bit or more on each block of 8x8 pixels.
    if (jpeg.arith_code == FALSE && file().size() < uint64_t{jpeg.image_width} * jpeg.image_height / 64 / 8) {
      refuse("it is truncated: {} bytes cannot hold {}x{} pixels", file().size(), size.width, size.height);
    }
    set_single_layer(size, jpeg.num_components, false, Storage::kUint8);
  }

 private:
  Pixels decode(const Layer& layer, bool /*with_alpha*/) override {
    Decoder decoder;
    jpeg_decompress_struct& jpeg = decoder.read_header(file());
    jpeg_start_decompress(&jpeg);
    Picture picture({static_cast<int>(jpeg.output_width), static_cast<int>(jpeg.output_height)},
                    jpeg.output_components);
    if (picture.size() != layer.size()) refuse("it changed while it was being read");
    std::vector<JSAMPLE> stored(picture.row(0).size());
    for (int y = 0; y < picture.size().height; ++y) {
      JSAMPROW row = stored.data();
      jpeg_read_scanlines(&jpeg, &row, 1);
      std::transform(stored.begin(), stored.end(), picture.row(y).begin(),
                     [](JSAMPLE value) { return static_cast<float>(value) / 255; });
    }
    jpeg_finish_decompress(&jpeg);
    return {std::move(picture)};
  }
};

}  // namespace

std::unique_ptr<ImageFile> open_jpeg(FileReader file) { return std::make_unique<JpegFile>(std::move(file)); }

}  // namespace usp::files
