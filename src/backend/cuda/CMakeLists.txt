# A target of its own, so that lint sees it in a build that has CUDA too.
add_library(unspeckle_no_cuda OBJECT EXCLUDE_FROM_ALL absent.cpp)
target_link_libraries(unspeckle_no_cuda PRIVATE unspeckle_core)
if(NOT UNSPECKLE_CUDA)
  target_sources(unspeckle_engine PRIVATE $<TARGET_OBJECTS:unspeckle_no_cuda>)
  return()
endif()

# Machine code for the GPUs in CODE. Where that lists the architecture too, a driver can compile it for later ones.
function(unspeckle_add_kernels name source architecture code)
  add_custom_command(
    OUTPUT ${name}.fatbin
    COMMAND "${CUDAToolkit_NVCC_EXECUTABLE}" -fatbin -std=c++20 --expt-relaxed-constexpr -Werror all-warnings
            "-gencode=arch=${architecture},code=[${code}]" "-I${PROJECT_SOURCE_DIR}/src" -MD -MF ${name}.d
            -MT "${CMAKE_CURRENT_BINARY_DIR}/${name}.fatbin" -o ${name}.fatbin
            "${CMAKE_CURRENT_SOURCE_DIR}/kernels/${source}"
    DEPFILE ${name}.d
    COMMENT "Building the ${name} kernels"
    VERBATIM)
  set_property(SOURCE fat_binaries.cpp APPEND PROPERTY OBJECT_DEPENDS "${CMAKE_CURRENT_BINARY_DIR}/${name}.fatbin")
endfunction()
function(unspeckle_add_family family convolutions architecture code)
  unspeckle_add_kernels(${family}_convolutions ${convolutions} ${architecture} ${code})
  unspeckle_add_kernels(${family}_images images.cu ${architecture} ${code})
  unspeckle_add_kernels(${family}_pyramid pyramid.cu ${architecture} ${code})
endfunction()
unspeckle_add_family(hopper hopper.cu compute_90a sm_90a)
unspeckle_add_family(mma mma.cu compute_80 sm_80,sm_120,compute_80)
unspeckle_add_family(turing mma.cu compute_75 sm_75,compute_75)

add_library(
  unspeckle_cuda OBJECT
  context.cpp
  convolutions.cpp
  cuda_backend.cpp
  driver.cpp
  executor.cpp
  fat_binaries.cpp
  forms.cpp
  frame_images.cpp
  gpu.cpp
  images.cpp
  launch.cpp
  measuring.cpp
  network.cpp
  operator.cpp
  packing.cpp
  pyramid.cpp
  queue.cpp
  slots.cpp
  staging.cpp
  tiling.cpp)
set_property(SOURCE fat_binaries.cpp PROPERTY COMPILE_OPTIONS "-Wa,-I${CMAKE_CURRENT_BINARY_DIR}")
target_include_directories(unspeckle_cuda SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(unspeckle_cuda PRIVATE unspeckle_core)
target_sources(unspeckle_engine PRIVATE $<TARGET_OBJECTS:unspeckle_cuda>)
target_include_directories(unspeckle_engine SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
