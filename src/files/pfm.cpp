#include "files/pfm.h"

#include <bit>
#include <charconv>
#include <cmath>

#include "base/half.h"

namespace usp::files {
namespace {

constexpr size_t kLongestHeader = 4096;
constexpr std::string_view kSpace = " \t\r\n";

size_t value_bytes(Storage storage) { return storage == Storage::kHalf ? 2 : 4; }

// Leaves `text` at the space after the word. Comments run from # to the end of the line, as in the other Netpbm
// formats.
std::string_view take_word(std::string_view& text) {
  const auto skip_to = [&](size_t position) {
    if (position == std::string_view::npos) refuse("it is truncated in its header");
    text.remove_prefix(position);
  };
  for (skip_to(text.find_first_not_of(kSpace)); text[0] == '#'; skip_to(text.find_first_not_of(kSpace))) {
    skip_to(text.find('\n'));
  }
  const std::string_view word = text.substr(0, text.find_first_of(kSpace));
  skip_to(text.find_first_of(kSpace));
  return word;
}

template <class Number>
Number take_number(std::string_view& text, std::string_view what) {
  const std::string_view word = take_word(text);
  const char* const last = word.data() + word.size();
  Number number{};
  const auto [end, error] = std::from_chars(word.data() + (word[0] == '+' ? 1 : 0), last, number);
  if (error != std::errc() || end != last) refuse("its header gives {} as the {}", quote(word), what);
  return number;
}

class PfmFile final : public ImageFile {
 public:
  PfmFile(FileReader input, FileFormat format)
      : ImageFile(std::move(input), format), header_(parse_pfm_header(file().head(kLongestHeader), file().size())) {
    set_single_layer(header_.size, header_.channels, false, header_.storage);
  }

 private:
  Pixels decode(const Layer& /*layer*/, bool /*with_alpha*/) override {
    Picture picture(header_.size, header_.channels);
    std::vector<std::byte> stored(header_.row_bytes());
    file().seek(header_.data_offset);
    for (int y = header_.size.height - 1; y >= 0; --y) {
      file().read(stored);
      decode_pfm_row(header_, stored, picture.row(y));
    }
    return {std::move(picture)};
  }

  PfmHeader header_;
};

}  // namespace

size_t PfmHeader::row_bytes() const { return value_bytes(storage) * channels * size.width; }

PfmHeader parse_pfm_header(std::span<const std::byte> head, uint64_t file_size) {
  std::string_view text = as_text(head);
  const std::string_view type = take_word(text);
  if (type != "PF" && type != "Pf" && type != "PH" && type != "Ph") {
    refuse("its header gives {} as the type, not PF, Pf, PH or Ph", quote(type));
  }
  const auto width = take_number<int64_t>(text, "width");
  const auto height = take_number<int64_t>(text, "height");
  const auto scale = take_number<float>(text, "scale");
  if (!std::isfinite(scale) || scale == 0) refuse("its header gives a scale of {}, which tells no byte order", scale);

  PfmHeader header{.size = checked_size(width, height, "it"),
                   .channels = type == "PF" || type == "PH" ? 3 : 1,
                   .storage = type == "PF" || type == "Pf" ? Storage::kFloat : Storage::kHalf,
                   .big_endian = scale > 0,
                   .scale = std::abs(scale),
                   .data_offset = head.size() - text.size() + 1};
  const uint64_t data_bytes = uint64_t{header.row_bytes()} * header.size.height;
  if (file_size < header.data_offset + data_bytes) {
    refuse("it is truncated: {}x{} pixels take {} bytes, and it holds {}", width, height, data_bytes,
           file_size - header.data_offset);
  }
  // One space ends the header, but writers add more (CR LF, or a blank before the line's end). Pixels can look like
  // spaces too, so only bytes that the pixels have no need of count as such.
  const uint64_t spare = file_size - header.data_offset - data_bytes;
  const size_t line_end = text.find('\n');
  if (line_end <= spare && text.find_first_not_of(kSpace) > line_end) header.data_offset += line_end;
  return header;
}

void decode_pfm_row(const PfmHeader& header, std::span<const std::byte> stored, std::span<float> values) {
  const size_t bytes = value_bytes(header.storage);
  for (size_t i = 0; i < values.size(); ++i) {
    uint32_t bits = 0;
    for (size_t b = 0; b < bytes; ++b) {
      bits = bits << 8 | std::to_integer<uint32_t>(stored[i * bytes + (header.big_endian ? b : bytes - 1 - b)]);
    }
    values[i] = header.scale * (bytes == 2 ? half_to_float(static_cast<uint16_t>(bits)) : std::bit_cast<float>(bits));
  }
}

std::unique_ptr<ImageFile> open_pfm(FileReader file, FileFormat format) {
  return std::make_unique<PfmFile>(std::move(file), format);
}

void write_pfm(const Picture& picture, Storage storage, AtomicFile& output) {
  static_assert(std::endian::native == std::endian::little);
  const bool half = storage == Storage::kHalf, grey = picture.channels() == 1;
  const std::string header = fmt::format("P{}\n{} {}\n-1.0\n", half ? (grey ? 'h' : 'H') : (grey ? 'f' : 'F'),
                                         picture.size().width, picture.size().height);
  output.write(std::as_bytes(std::span(header)));
  std::vector<uint16_t> halves;
  for (int y = picture.size().height - 1; y >= 0; --y) {
    const std::span<const float> row = picture.row(y);
    if (half) {
      halves.resize(row.size());
      std::transform(row.begin(), row.end(), halves.begin(), float_to_half);
    }
    output.write(half ? std::as_bytes(std::span(halves)) : std::as_bytes(row));
  }
}

}  // namespace usp::files
