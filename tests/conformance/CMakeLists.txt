find_package(nlohmann_json REQUIRED)

unspeckle_add_test(
  conformance_test
  SOURCES cases.cpp cases_test.cpp cpu_test.cpp devices_test.cpp int8_test.cpp pixels_test.cpp streaming_test.cpp
  LIBRARIES unspeckle_engine unspeckle_test_support nlohmann_json::nlohmann_json)
if(UNSPECKLE_WEBGPU)
  target_sources(conformance_test PRIVATE webgpu_operator_test.cpp webgpu_test.cpp)
endif()
if(UNSPECKLE_CUDA)
  target_sources(conformance_test PRIVATE cuda_host_test.cpp cuda_test.cpp)
endif()
target_compile_definitions(conformance_test PRIVATE UNSPECKLE_CONFORMANCE_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
# CTest lists a program's tests anew only when the program is newer than its list.
set_property(TARGET conformance_test APPEND PROPERTY LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/cases.json")
add_dependencies(conformance_test unspeckle_weights)

# The engine looks for its resources beside itself, and here it is inside the test program.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
file(CREATE_LINK "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/unspeckle" "${PROJECT_BINARY_DIR}/tests/unspeckle" SYMBOLIC)
