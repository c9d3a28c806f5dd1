cmake_minimum_required(VERSION 3.22)
project(
  unspeckle
  VERSION 0.1.0
  DESCRIPTION "A fast denoiser for path-traced images"
  LANGUAGES C CXX)

option(UNSPECKLE_BUILD_COMMAND "Build the unspeckle command" ${PROJECT_IS_TOP_LEVEL})
option(UNSPECKLE_BUILD_OIDN "Build the drop-in for Open Image Denoise" ${PROJECT_IS_TOP_LEVEL})
option(UNSPECKLE_BUILD_TESTS "Build the tests and the example" OFF)
option(UNSPECKLE_BUILD_FUZZERS "Build the libFuzzer targets; needs Clang and the flags of the fuzz preset" OFF)
option(UNSPECKLE_INSTALL "Add install rules" ${PROJECT_IS_TOP_LEVEL})

include(cmake/compiler.cmake)
include(cmake/weights.cmake)
if(EMSCRIPTEN)
  add_subdirectory(src)
  add_subdirectory(web/native)
  return()
endif()
include(cmake/webgpu.cmake)
include(cmake/cuda.cmake)

add_subdirectory(src)
add_dependencies(unspeckle unspeckle_weights)
if(UNSPECKLE_BUILD_OIDN)
  add_subdirectory(compat/oidn)
endif()

if(UNSPECKLE_INSTALL)
  include(cmake/install.cmake)
  if(PROJECT_IS_TOP_LEVEL)
    include(cmake/package.cmake)
  endif()
endif()

if(UNSPECKLE_BUILD_TESTS)
  include(cmake/peer.cmake)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
  add_subdirectory(web/native)
endif()
if(UNSPECKLE_LINT)
  include(cmake/ruff.cmake)
endif()
if(UNSPECKLE_BUILD_FUZZERS)
  add_subdirectory(fuzz)
endif()
