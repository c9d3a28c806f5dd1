find_package(Vulkan QUIET)
if(NOT UNSPECKLE_WEBGPU OR NOT TARGET unspeckle_command OR NOT Vulkan_FOUND)
  add_test(NAME LostGpu COMMAND "${CMAKE_COMMAND}" -E echo "Skipped. It needs WebGPU, the command and Vulkan's headers")
  set_tests_properties(LostGpu PROPERTIES SKIP_REGULAR_EXPRESSION Skipped)
  return()
endif()

add_library(losing_vulkan SHARED losing_vulkan.cpp)
set_target_properties(losing_vulkan PROPERTIES OUTPUT_NAME vulkan SOVERSION 1 CXX_VISIBILITY_PRESET default
                                               LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
target_compile_definitions(losing_vulkan PRIVATE REAL_LOADER="${Vulkan_LIBRARY}")
target_link_libraries(losing_vulkan PRIVATE Vulkan::Headers ${CMAKE_DL_LIBS})

unspeckle_add_test(
  lost_gpu_test
  SOURCES lost_gpu_test.cpp
  LIBRARIES losing_vulkan unspeckle::unspeckle unspeckle_engine unspeckle_test_support)

find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME LostGpu.Command COMMAND Python3::Interpreter -B -m unittest --verbose command_test
         WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
set(environment "PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/setup" "BUILD_DIR=${PROJECT_BINARY_DIR}"
                "CMAKE=${CMAKE_COMMAND}" "VERSION=${PROJECT_VERSION}")
set_tests_properties(LostGpu.Command PROPERTIES ENVIRONMENT "${environment}" LABELS slow
                                                SKIP_REGULAR_EXPRESSION "OK \\(skipped=")
