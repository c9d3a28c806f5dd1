// Makes what the library gave for a batch into what its file is to hold.
#pragma once

#include "workflow/batch_pictures.h"

namespace usp::workflow {

// Leaves only the images.
void finish_pictures(const Batch& batch, const DenoiseOptions& options, int threads, BatchPictures& pictures);

}  // namespace usp::workflow
