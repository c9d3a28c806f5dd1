add_library(unspeckle_test_support STATIC images.cpp networks.cpp reference.cpp)
target_include_directories(unspeckle_test_support PUBLIC "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(unspeckle_test_support PUBLIC unspeckle_core GTest::gmock)
# The reference is slow enough when optimised.
set_property(SOURCE reference.cpp PROPERTY COMPILE_OPTIONS -O2 -fno-sanitize=all)
