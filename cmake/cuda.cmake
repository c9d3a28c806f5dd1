# Finds nvcc. Only kernels go through it, and they are embedded as data: nothing links a CUDA library.
option(UNSPECKLE_CUDA "Build the CUDA back end, if nvcc is found" ON)
if(NOT UNSPECKLE_CUDA)
  return()
endif()

find_package(CUDAToolkit 12.8 QUIET)
if(NOT CUDAToolkit_FOUND OR NOT CUDAToolkit_NVCC_EXECUTABLE)
  message(STATUS "No nvcc 12.8 or later: building without CUDA")
  set(UNSPECKLE_CUDA OFF)
endif()
