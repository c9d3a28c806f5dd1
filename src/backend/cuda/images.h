// Images in CUDA memory.
#pragma once

#include "backend/backend.h"
#include "backend/cuda/context.h"
#include "backend/cuda/kernels/params.h"

namespace usp::cuda {

// Throws unless the view is in host memory, or in memory that the kernels of GPU `ordinal` can reach.
void check_reachable(const Context& context, int ordinal, const ImageView& view, std::string_view name);

Pixels pixels_of(const ImageView& view);

std::unique_ptr<OwnedImage> create_image(const Context& context, Size size);

}  // namespace usp::cuda
