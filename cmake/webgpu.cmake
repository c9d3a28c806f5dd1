# Finds wgpu-native, or installs it from conda-forge. The build needs only its headers; the library is loaded on demand.
include("${CMAKE_CURRENT_LIST_DIR}/conda.cmake")

option(UNSPECKLE_WEBGPU "Build the WebGPU back end, if wgpu-native can be had" ON)
if(NOT UNSPECKLE_WEBGPU)
  return()
endif()

find_path(UNSPECKLE_WGPU_INCLUDE_DIR wgpu.h PATH_SUFFIXES webgpu DOC "The folder of wgpu-native 27's wgpu.h and webgpu.h")
if(NOT UNSPECKLE_WGPU_INCLUDE_DIR AND UNSPECKLE_CONDA)
  unspeckle_conda_prefix(wgpu_prefix wgpu-native 27.0.4.0 webgpu-headers==0.0.0.2024.11.12.bac5208)
  find_path(UNSPECKLE_WGPU_INCLUDE_DIR wgpu.h HINTS "${wgpu_prefix}/include")
endif()
if(NOT UNSPECKLE_WGPU_INCLUDE_DIR)
  message(STATUS "No wgpu-native and no conda client: building without WebGPU")
  set(UNSPECKLE_WEBGPU OFF)
  return()
endif()

find_library(UNSPECKLE_WGPU_LIBRARY libwgpu_native.so HINTS "${UNSPECKLE_WGPU_INCLUDE_DIR}/../lib"
             DOC "The copy of wgpu-native that goes beside the library")
if(UNSPECKLE_WGPU_LIBRARY)
  set(unspeckle_wgpu_copy "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/unspeckle/libwgpu_native.so")
  configure_file("${UNSPECKLE_WGPU_LIBRARY}" "${unspeckle_wgpu_copy}" COPYONLY)
endif()
