# The shaders go into the library as raw strings, without their comments and indentation.
file(GLOB shaders CONFIGURE_DEPENDS wgsl/*.wgsl)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${shaders})
set(table "")
foreach(shader IN LISTS shaders)
  cmake_path(GET shader STEM name)
  file(READ "${shader}" text)
  string(REGEX REPLACE " *//[^\n]*" "" text "${text}")
  string(REGEX REPLACE "\n[\n ]+" "\n" text "${text}")
  string(APPEND table "{\"${name}\", R\"wgsl(${text})wgsl\"},\n")
endforeach()
file(CONFIGURE OUTPUT wgsl_files.inc CONTENT "@table@" @ONLY)

add_library(unspeckle_shader STATIC dispatcher.cpp matrix_kernel.cpp reduction.cpp shaders.cpp step_kernels.cpp
                                    template.cpp windows.cpp)
target_include_directories(unspeckle_shader PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(unspeckle_shader PUBLIC unspeckle_core)
