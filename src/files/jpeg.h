// Reads JPEG files.
#pragma once

#include "files/image_file.h"

namespace usp::files {

std::unique_ptr<ImageFile> open_jpeg(FileReader file);

}  // namespace usp::files
