// Reads and writes OpenEXR files: scan lines or tiles, in one part or many.
#pragma once

#include <ImfForward.h>

#include "files/image_file.h"

namespace usp::files {

std::unique_ptr<ImageFile> open_exr(FileReader file, int threads);

// RGB or Y, and A if there is alpha.
void write_exr(const Pixels& pixels, Storage storage, AtomicFile& output);

// Copies `input` with `picture` in the channels of `layer`. Other parts are copied without being decoded. The layer's
// own part streams through in bands, and the layer's smaller levels, if it has any, are made anew from the picture.
void rewrite_exr(Imf::MultiPartInputFile& input, const Layer& layer, const Picture& picture, AtomicFile& output);

bool has_lossy_compression(const Imf::Header& header);

}  // namespace usp::files
