cmake_minimum_required(VERSION 3.22)
project(
  unspeckle
  VERSION 0.1.0
  DESCRIPTION "A fast denoiser for path-traced images"
  LANGUAGES C CXX)

option(UNSPECKLE_BUILD_COMMAND "Build the unspeckle command" ${PROJECT_IS_TOP_LEVEL})
option(UNSPECKLE_BUILD_TESTS "Build the tests" OFF)

include(cmake/compiler.cmake)

add_subdirectory(src)
if(UNSPECKLE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
