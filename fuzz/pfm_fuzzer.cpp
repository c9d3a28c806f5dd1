// Any bytes are either refused, or are a PFM or PHM whose every row lies inside them.
#include <cstdlib>

#include "files/pfm.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace usp::files;
  const std::span<const std::byte> file = std::as_bytes(std::span(data, size));
  try {
    const PfmHeader header = parse_pfm_header(file, size);
    if (header.data_offset + header.row_bytes() * header.size.height > size) std::abort();
    Picture picture(header.size, header.channels);
    for (int y = 0; y < header.size.height; ++y) {
      decode_pfm_row(header, file.subspan(header.data_offset + y * header.row_bytes(), header.row_bytes()),
                     picture.row(y));
    }
  } catch (const usp::Error&) {
    return 0;
  }
  return 0;
}
