# The portable core: no threads, files or third-party code, so that it stays small as WebAssembly.
add_library(
  unspeckle_core STATIC
  image/coding.cpp
  image/exposure.cpp
  image/pixels.cpp
  image/view.cpp
  model/catalog.cpp
  model/graph.cpp
  model/model.cpp
  model/topologies.cpp
  model/tza.cpp
  plan/plan.cpp
  plan/program.cpp
  plan/schedule.cpp)
target_include_directories(unspeckle_core PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")

if(UNSPECKLE_BUILD_COMMAND)
  add_subdirectory(files)
  add_subdirectory(cli)
endif()
