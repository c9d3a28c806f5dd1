add_library(unspeckle_test_support STATIC grid.cpp images.cpp networks.cpp pyramid_reference.cpp reference.cpp)
target_include_directories(unspeckle_test_support PUBLIC "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(unspeckle_test_support PUBLIC unspeckle_core GTest::gmock)
# The reference is slow enough when optimised.
set_property(SOURCE grid.cpp pyramid_reference.cpp reference.cpp PROPERTY COMPILE_OPTIONS -O2 -fno-sanitize=all)

add_executable(print_reference print_reference.cpp)
target_link_libraries(print_reference PRIVATE unspeckle_test_support)
set_target_properties(print_reference PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
