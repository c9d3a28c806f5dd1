# Somebody else's project. It takes Unspeckle from GIT_URL if that is set, and else from an installation.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES C CXX)

set(CMAKE_C_STANDARD 99)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)

if(GIT_URL)
  include(FetchContent)
  FetchContent_Declare(unspeckle GIT_REPOSITORY "${GIT_URL}" GIT_TAG main)
  FetchContent_MakeAvailable(unspeckle)
else()
  find_package(unspeckle ${WANTED_VERSION} REQUIRED)
endif()

add_executable(consumer_c consumer.c)
add_executable(consumer_cpp consumer.cpp)
foreach(program consumer_c consumer_cpp)
  target_compile_definitions(${program} PRIVATE EXPECT_DEFAULT_SETTINGS)
  target_link_libraries(${program} PRIVATE unspeckle::unspeckle)
endforeach()
