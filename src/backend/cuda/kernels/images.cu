// The kernels that work on images, for any family: measuring, encoding, copying, and the operations around a network.
#include "backend/cuda/kernels/encode.cuh"
#include "backend/cuda/kernels/operations.cuh"
#include "backend/cuda/kernels/publish.cuh"
#include "backend/cuda/kernels/reduce_image.cuh"
