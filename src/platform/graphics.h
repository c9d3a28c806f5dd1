// What the operating system has to do with finding GPUs.
#pragma once

namespace usp {

// CUDA is taken unasked only on a system where it has been run. Windows shares memory between GPU APIs by handles.
#ifdef _WIN32
inline constexpr const char* kCudaDriver = "nvcuda.dll";
inline constexpr bool kCudaHasBeenRun = false, kGpusShareByDescriptor = false;
#else
inline constexpr const char* kCudaDriver = "libcuda.so.1";
inline constexpr bool kCudaHasBeenRun = true, kGpusShareByDescriptor = true;
#endif

// Whether the kernel knows of any, which is far quicker to learn than by loading the drivers.
bool has_gpu();

// For the file descriptors by which GPU APIs share memory. Negative if it is not open.
int duplicate_descriptor(int descriptor);
void close_descriptor(int descriptor);

// To be called before Vulkan lists its devices. Mesa then looks for a display, and complains on stderr of finding none.
void silence_search_for_display();

}  // namespace usp
